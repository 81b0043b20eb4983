// The default step. It has no kernel of its own: it prices every way to run a problem, and takes the cheapest.
#include "host/auto/auto.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <utility>

#include "host/auto/candidates.hpp"
#include "host/auto/cost_model.hpp"

namespace gemmsteps {
namespace {

// `tune` tries the cheapest plans, and the best plan of any other kernel that is not far behind.
constexpr std::size_t kCheapestCandidates = 20;
constexpr double kFarBehind = 3;

// All that a choice depends on.
using Key = std::array<Index, 17>;

Key key_of(const Problem& problem, const Device& device) {
  const auto placement = [](const ConstView& view) {
    const auto address = static_cast<Index>(reinterpret_cast<std::uintptr_t>(view.data) % kCacheLineBytes);
    return address << 4 | static_cast<Index>(view.type) << 1 | static_cast<Index>(view.layout);
  };
  const Index how = Index{device.ordinal} << 12 | static_cast<Index>(scaling_of(problem)) << 10 |
                    Index{problem.bias && problem.bias->rows > 1} << 9 |
                    Index{problem.bias && problem.bias->cols > 1} << 8 |
                    static_cast<Index>(precision_of(problem)) << 4 | static_cast<Index>(problem.activation) << 1 |
                    static_cast<Index>(problem.beta == 0);
  const auto &a = problem.a, &b = problem.b;
  const auto& c = problem.c;
  const auto& d = problem.d;
  return {problem.m(),    problem.n(),  problem.k(),   problem.batch,  how,          placement(a), a.ld,
          a.batch_stride, placement(b), b.ld,          b.batch_stride, placement(d), d.ld,         d.batch_stride,
          placement(c),   c.ld,         c.batch_stride};
}

// Pricing takes longer than launching, so each thread remembers its recent choices.
template <auto Choose>
Plan remembering(const Step& step, const Problem& problem, const Device& device, Plan usual) {
  constexpr std::size_t kRemembered = 4096;
  thread_local std::map<std::pair<Key, const Step*>, Plan> recent;
  const std::pair key{key_of(problem, device), &step};
  if (const auto known = recent.find(key); known != recent.end()) return known->second;
  if (recent.size() == kRemembered) recent.clear();
  return recent.emplace(key, Choose(step, problem, device, usual)).first->second;
}

Plan best_plan(const Step& step, const Problem& problem, const Device& device, Plan /*usual*/) {
  return pick_from(priced_plans(step, problem, device), problem, card_model(device).tuning);
}

Plan cheapest_kernel(const Step& step, const Problem& problem, const Device& device, Plan plan) {
  const CardModel& model = card_model(device);
  PlanWork launches;
  const auto rank = [&](const Kernel& kernel) {
    count_work({&kernel, plan.swapped}, problem, device, model.peaks, launches);
    return std::pair{std::max<Index>(kernel.traits.needs.shortest_k - problem.k(), 0),
                     price_of(launches, model.peaks, model.costs())};
  };
  plan.kernel = &*std::ranges::min_element(step.kernels, {}, rank);
  return plan;
}

std::vector<Plan> candidates(const Step& step, const Problem& problem, const Device& device) {
  const std::vector<PricedPlan> priced = priced_plans(step, problem, device);
  std::vector<Plan> plans;
  for (const auto& [plan, microseconds] : priced) {
    if (microseconds > kFarBehind * priced.front().microseconds) break;
    const auto same_kernel = [kernel = plan.kernel](const Plan& other) { return other.kernel == kernel; };
    if (plans.size() < kCheapestCandidates || std::ranges::none_of(plans, same_kernel)) plans.push_back(plan);
  }
  const Plan pick = pick_from(priced, problem, card_model(device).tuning);
  if (std::ranges::count(plans, pick) == 0) plans.push_back(pick);
  return plans;
}

}  // namespace

Plan with_cheapest_kernel(const Step& step, const Problem& problem, const Device& device, Plan usual) {
  return remembering<cheapest_kernel>(step, problem, device, usual);
}

Step auto_step() {
  return {.name = "auto",
          .idea = "The fastest kernel for the problem and the card",
          .kernels = auto_kernels(),
          .folds_batches = true,
          .choose = remembering<best_plan>,
          .candidates = candidates};
}

}  // namespace gemmsteps
