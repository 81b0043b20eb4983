#include "host/calibrate/sweep.hpp"

#include <algorithm>
#include <chrono>

#include "host/api/steps.hpp"
#include "host/auto/candidates.hpp"
#include "host/calibrate/fit.hpp"
#include "host/launcher/launcher.hpp"
#include "host/launcher/plan.hpp"
#include "host/measure/gpu.hpp"
#include "host/shapes/draw.hpp"
#include "host/verify/operands.hpp"

namespace gemmsteps {
namespace {

constexpr Index kMostProblems = 20'000;
constexpr double kMostBytes = 600e6;
// In microseconds. A problem is passed over the more often, the longer it takes beyond the first of these.
constexpr double kQuickCall = 80, kLongestCall = 2000, kReplay = 80;
constexpr int kMostCalls = 8;

constexpr std::size_t kCheapestPlans = 13, kOtherKernels = 6, kAnyPlans = 2;
constexpr double kPlausible = 1.6, kWorthExploring = 4;  // times the lowest price

// The cheapest plans decide the picks. The rest show where the model is wrong, and time families that win only on
// other cards.
std::vector<PricedPlan> plans_to_time(const std::vector<PricedPlan>& priced, Draw& draw) {
  const auto within = [&](double factor) {
    return static_cast<std::size_t>(
        std::ranges::upper_bound(priced, factor * priced.front().microseconds, {}, &PricedPlan::microseconds) -
        priced.begin());
  };
  const auto plan_of = [](const PricedPlan& each) { return each.plan; };
  const auto kernel_of = [](const PricedPlan& each) { return each.plan.kernel; };
  const auto family_of = [](const PricedPlan& each) { return each.plan.kernel->traits.family; };
  std::vector<PricedPlan> plans;
  const auto add_if_new = [&](const PricedPlan& next, const auto& key) {
    if (std::ranges::count(plans, key(next), key) == 0) plans.push_back(next);
  };
  const std::size_t plausible = within(kPlausible), explored = within(kWorthExploring);
  for (std::size_t i = 0; i < plausible; ++i) {
    if (plans.size() < kCheapestPlans) add_if_new(priced[i], plan_of);
    if (plans.size() < kCheapestPlans + kOtherKernels) add_if_new(priced[i], kernel_of);
  }
  for (std::size_t i = 0; i < explored; ++i) add_if_new(priced[i], family_of);
  for (std::size_t i = 0; i < kAnyPlans; ++i) {
    add_if_new(priced[draw.below(plausible)], plan_of);
    add_if_new(priced[draw.below(explored)], plan_of);
  }
  std::vector<PricedPlan> for_older_cards;
  std::ranges::copy_if(priced, std::back_inserter(for_older_cards),
                       [](const PricedPlan& each) { return !each.plan.kernel->traits.needs.wgmma; });
  const PricedPlan& older = for_older_cards.at(draw.below(std::min(for_older_cards.size(), kCheapestPlans)));
  if (older.microseconds < kLongestCall) add_if_new(older, plan_of);
  return plans;
}

ProblemTimings time_plans(const Step& step, const Case& test, const std::vector<PricedPlan>& plans) {
  const int calls = static_cast<int>(std::min<double>(std::ceil(kReplay / plans.front().microseconds), kMostCalls));
  const Operands sets = rotating_operands(test, calls + 1);
  std::size_t bytes = 0;
  for (const PricedPlan& each : plans) bytes = std::max(bytes, workspace_bytes(step, sets.problem(), each.plan));
  const DeviceBuffer workspace(static_cast<Index>(bytes));

  std::vector<std::unique_ptr<Side>> owned;
  std::vector<Side*> sides;
  for (const PricedPlan& each : plans) {
    const auto enqueue = [&](int call, cudaStream_t stream) {
      const Index set = (call + 1) % (calls + 1) % sets.count();  // the call that warms up comes first
      run(step, sets.problem(set), {.stream = stream, .workspace = workspace.bytes(), .plan = each.plan});
    };
    sides.push_back(owned.emplace_back(graph_side({.calls = calls, .evict = true, .warms_up = true}, enqueue)).get());
  }
  ProblemTimings timed{test};
  for (const Timing& timing : race(sides, 0)) {
    timed.plans.push_back({plans[timed.plans.size()].plan, 1e6 * timing.seconds});
  }
  return timed;
}

void add_problems(Timings& timings, const CardModel& model, double seconds, std::uint64_t seed) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
  const Step& step = *find_step("auto");
  Draw draw(seed, 1);
  for (const Case& test : sweep_problems(kMostProblems, seed)) {
    if (std::chrono::steady_clock::now() > end) break;
    if (Operands::bytes_of(test) > kMostBytes || why_unavailable(step, test.precision, timings.device)) continue;
    const std::vector<PricedPlan> priced = priced_plans(step, normalized(outline(test)), timings.device, model);
    const double price = priced.front().microseconds;
    if (price > kLongestCall || draw.below(static_cast<std::size_t>(std::ceil(price / kQuickCall))) > 0) continue;
    try {
      timings.problems.push_back(time_plans(step, test, plans_to_time(priced, draw)));
    } catch (const Error& error) {
      if (error.failure() != Failure::out_of_memory) throw Error(error.failure(), describe(test) + ": " + error.what());
    }
  }
}

}  // namespace

// Plans are chosen by their prices, which may be far off on a new card. So most are chosen after a first fit.
Timings sweep(double seconds, std::uint64_t seed) {
  constexpr double kFirstShare = 0.25;
  constexpr std::uint64_t kSecondSeed = std::uint64_t{1} << 50;
  CardModel model = card_model(current_device());
  Timings timings{current_device(), model.peaks};
  add_problems(timings, model, kFirstShare * seconds, seed);
  if (timings.problems.size() >= kFewestProblems) model.tuning.costs = fit_costs(timings, model.costs());
  add_problems(timings, model, (1 - kFirstShare) * seconds, seed + kSecondSeed);
  return timings;
}

}  // namespace gemmsteps
