#include "tests/harness/expect.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <string>
#include <tuple>

#include "host/auto/candidates.hpp"
#include "host/baselines/baselines.hpp"
#include "host/launcher/plan.hpp"
#include "kernels/core/arithmetic.hpp"

namespace gemmsteps::test {
namespace {

// What one test may ask of a CPU: multiply-adds, counting those in the empty parts of tiles; bytes of one case.
constexpr double kCpuWork = 4e8;
constexpr double kCpuBytes = 32e6;
constexpr double kWorkPerElement = 50;  // starting a thread, and its epilogue
constexpr double kWorkPerBlock = 1e4;

constexpr double kKeptBytes = 1e9;

struct Kept {
  std::map<std::string, Trial> trials;
  double bytes = 0;
};

// Never destroyed: by then the CUDA runtime may be gone.
Kept& kept() {
  static auto* const kept = new Kept;
  return *kept;
}

Cases suited_to(const Subject& subject, const Cases& cases) {
  Cases suited;
  for (Case test : cases) {
    const bool is_vector = test.m <= 1 || test.n <= 1;
    test.precision = subject.precision;
    suited.push_back(is_vector ? test : suited_to(subject, test));
    if (is_vector || subject.step.op != Op::gemv) continue;
    test.m = 1;
    suited.push_back(test);
  }
  return suited;
}

double work_of(const Plan& plan, const Case& test) {
  const auto padded = [](Index size, int tile) { return static_cast<double>(round_up(size, std::max(tile, 1))); };
  const Traits& traits = plan.kernel->traits;
  const Tile& block = traits.tiles.block;
  const double elements =
      padded(plan.swapped ? test.n : test.m, block.m) * padded(plan.swapped ? test.m : test.n, block.n);
  // One tensor-core instruction is emulated in one go, at a fraction of the cost.
  const double depth =
      padded(test.alpha == 0 ? 0 : test.k, block.k) * traits.products / (traits.units == Units::tensor_cores ? 4 : 1);
  const double per_matrix = traits.units == Units::cpu ? 0 : kWorkPerBlock;
  return (elements * (depth + kWorkPerElement) + per_matrix) * static_cast<double>(test.batch);
}

bool fits_a_cpu(const Step& step, const Cases& cases, const Plans& plans) {
  double work = 0;
  for (const Case& test : cases) {
    if (Operands::bytes_of(test) > kCpuBytes) return false;
    const Problem problem = outline(test);
    for (const Plan& plan : plans ? plans(step, problem) : std::vector{default_plan(step, problem)}) {
      work += work_of(plan, test);
    }
  }
  return work <= kCpuWork;
}

// An odd start leaves no slack in what workspace_bytes allows for alignment.
Verdict check_on_own_workspace(Trial& trial, const Step& step, const Plan& plan) {
  const std::size_t size = workspace_bytes(step, trial.problem(), plan);
  if (size == 0) return trial.check(step, {.plan = plan});
  constexpr std::size_t kStart = 1, kGuard = 1024;
  const std::size_t end = round_up(kStart + size, 8);
  const DeviceBuffer memory(static_cast<Index>(end + kGuard));
  check_cuda(cudaMemsetAsync(memory.data(), 0xff, end + kGuard, nullptr), "filling the workspace with NaN");
  const std::uint64_t guard = fingerprint(memory.bytes().subspan(end));
  Verdict verdict = trial.check(step, {.workspace = memory.bytes().subspan(kStart, size), .plan = plan});
  if (fingerprint(memory.bytes().subspan(end)) != guard) throw std::runtime_error("wrote past its workspace");
  return verdict;
}

// What went wrong, if anything. Without a plan the launcher chooses.
std::optional<std::string> fault_of(Trial& trial, const Step& step, const std::optional<Plan>& plan,
                                    std::optional<double> expected) {
  try {
    trial.allow(leeway_of(step, plan ? *plan : default_plan(step, trial.problem())));
    const Verdict verdict = plan ? check_on_own_workspace(trial, step, *plan) : trial.check(step);
    if (!verdict.passed()) return describe(verdict);
    const std::optional got = expected ? std::optional(first_element(trial.problem())) : std::nullopt;
    if (got != expected) return fmt::format("D[0, 0] = {}, expected {}", *got, *expected);
    return std::nullopt;
  } catch (const std::exception& error) {
    return error.what();
  }
}

bool expect_right(const Step& step, Trial& trial, const Options& options) {
  std::vector<std::optional<Plan>> plans(options.plans ? 0 : 1);
  if (options.plans) std::ranges::copy(options.plans(step, trial.problem()), std::back_inserter(plans));
  for (const std::optional<Plan>& plan : plans) {
    const std::optional<std::string> fault = fault_of(trial, step, plan, options.first_element);
    if (!fault) continue;
    ADD_FAILURE() << describe(trial.test()) << " [" << describe(plan.value_or(default_plan(step, trial.problem())))
                  << "]: " << *fault;
    return false;
  }
  return true;
}

}  // namespace

Case suited_to(const Subject& subject, Case test) {
  test.precision = subject.precision;
  if (subject.step.op == Op::gemv && test.m > 1) {
    Index& side = test.activation == Activation::swiglu ? test.m : test.n;
    side = std::min<Index>(side, 1);
  }
  return test;
}

Trial& shared_trial(const Case& test) {
  const std::string key = describe(test) + (test.bare_inputs ? " bare" : "") + (test.in_place ? " in place" : "");
  if (const auto found = kept().trials.find(key); found != kept().trials.end()) return found->second;
  const double bytes = Operands::bytes_of(test) + reference_bytes(outline(test), true);
  if (kept().bytes + bytes > (kEmulated ? kKeptBytes / 10 : kKeptBytes)) kept() = {};
  kept().bytes += bytes;
  return kept().trials.try_emplace(key, test).first->second;
}

void expect_right(const Subject& subject, const Cases& cases, const Options& options) {
  const Cases suited = suited_to(subject, cases);
  ASSERT_FALSE(suited.empty());
  const bool is_limited = (kEmulated || subject.on_cpu()) && !options.worth_the_time;
  if (is_limited && !fits_a_cpu(subject.step, suited, options.plans)) GTEST_SKIP() << kTooLarge;
  try {
    for (const Case& test : suited) {
      std::optional<Trial> edited;
      if (expect_right(subject.step, options.edit ? edited.emplace(test, options.edit) : shared_trial(test), options)) {
        continue;
      }
      kept() = {};  // a wrong kernel may have written anywhere
      return;
    }
  } catch (const Error& error) {
    if (error.failure() != Failure::out_of_memory) throw;
    GTEST_SKIP() << "too large for this GPU's memory";
  }
}

std::vector<Plan> every_kernel(const Step& step, const Problem& problem) {
  std::vector<Plan> plans = candidate_plans(step, problem);
  if (step.name != "auto") return plans;
  const auto kind_of = [](const Plan& plan) {
    return std::tuple{plan.kernel, plan.k_splits > 1, plan.cluster_splits > 1};
  };
  for (const PricedPlan& priced : priced_plans(step, as_seen_by(step, problem).product(), current_device())) {
    if (std::ranges::count(plans, kind_of(priced.plan), kind_of) == 0) plans.push_back(priced.plan);
  }
  return plans;
}

void expect_every_plan_right(const Subject& subject, const Cases& cases, Options options) {
  options.plans = candidate_plans;
  expect_right(subject, cases, options);
}

void expect_refusal(Failure failure, std::initializer_list<std::string_view> words, const std::function<void()>& call) {
  try {
    call();
    ADD_FAILURE() << "not refused; expected a message about " << *words.begin();
  } catch (const Error& error) {
    const std::string_view message = error.what();
    EXPECT_TRUE(error.failure() == failure) << message;
    for (const std::string_view word : words) {
      if (message.find(word) == std::string_view::npos) ADD_FAILURE() << "no \"" << word << "\" in: " << message;
    }
  }
}

Stream side_stream() {
  cudaStream_t stream = nullptr;
  check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating a stream");
  return Stream(stream);
}

}  // namespace gemmsteps::test
