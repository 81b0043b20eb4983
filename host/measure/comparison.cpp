#include "host/measure/comparison.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "host/baselines/baselines.hpp"
#include "host/launcher/device.hpp"
#include "host/measure/gpu.hpp"
#include "kernels/core/arithmetic.hpp"

namespace gemmsteps {
namespace {

// A replay costs a few microseconds to start, so it should last far longer. But every call in it must be captured.
constexpr double kReplaySeconds = 400e-6;
constexpr int kMostCalls = 64;
constexpr int kMostCallsBriefly = 24;
constexpr double kLongReplaySeconds = 4e-3;  // slow steps get fewer calls instead
constexpr double kPickingShare = 0.1;        // of the budget, for each of cuBLAS's plans...
constexpr double kLongestPicking = 30e-3;    // ...but no more than this
constexpr double kFarBehind = 5;             // a step this many times slower than cuBLAS needs no fine timing
constexpr double kHostSeconds = 200e-6;      // that the wall clock may add to one call

bool on_cpu(const Plan& plan) { return plan.kernel->traits.units == Units::cpu; }

// Of the fastest units that the step can use here, so that choosing slow ones does not raise its share.
double best_peak_of(const Step& step, Precision precision, const Peaks& peaks) {
  double best = 0;
  for (const Kernel& kernel : step.kernels) {
    if (kernel.precision == precision && meets(current_device(), kernel.traits.needs)) {
      best = std::max(best, peaks.of(kernel));
    }
  }
  return best;
}

// The number of calls follows from the problem alone, so that plans of like speed are treated alike.
Replay replay_for(const Case& test, Index sets, double call_seconds, bool briefly) {
  const Peaks& peaks = current_peaks();
  const double peak = best_peak_of(*find_baseline("cublas"), test.precision, peaks);
  const double floor = peaks.floor_seconds(bytes_of(test), flops_of(test), peak);
  const auto wanted = static_cast<Index>(std::ceil(kReplaySeconds / std::max(floor, 1e-6)));
  Index calls = std::min<Index>(round_up(wanted, sets), briefly ? kMostCallsBriefly : kMostCalls);
  if (call_seconds * static_cast<double>(calls) > kLongReplaySeconds) {
    calls = static_cast<Index>(std::ceil(kLongReplaySeconds / call_seconds));
  }
  if (calls > sets) calls -= calls % sets;
  // Where the operands of one replay would stay in the L2, each is used once and the cache is emptied in between.
  const double touched = bytes_of(test) * static_cast<double>(std::min(calls, sets));
  return {.calls = static_cast<int>(calls), .evict = touched < 2 * static_cast<double>(current_device().l2_bytes)};
}

// Extrapolates from growing slices of k, and stops as soon as it is plain on which side of `limit` a call lies.
double estimate_call(const Step& step, const Plan& plan, const Problem& problem, double limit) {
  const auto k = static_cast<double>(problem.k());
  double last_depth = 0;
  double last_seconds = 0;
  double estimate = 0;
  for (const Index share : {512, 64, 8}) {
    Problem slice = problem;
    slice.a.cols = slice.b.rows = problem.k() / share;
    if (slice.k() == 0) continue;
    if (slice.a_scales && slice.b_scales && has_block_scales(problem))
      slice.a_scales->cols = slice.b_scales->rows = ceil_div(slice.k(), kScaleBlock);
    const auto depth = static_cast<double>(slice.k());
    double seconds = run_and_wait(step, slice, plan);
    if (seconds * k / depth > limit) seconds = std::min(seconds, run_and_wait(step, slice, plan));  // now loaded
    if (seconds * k / depth <= limit) return seconds * k / depth;
    if (last_depth > 0) estimate = seconds + (seconds - last_seconds) * (k - depth) / (depth - last_depth);
    if (estimate > 1.5 * limit) break;
    last_depth = depth;
    last_seconds = seconds;
  }
  return estimate;
}

}  // namespace

Operands& Comparison::operands() {
  return operands_ ? *operands_ : operands_.emplace(rotating_operands(checks_.test(), kEmulated ? 1 : kMostCalls));
}

HostCopy& Comparison::host_copy() { return host_copy_ ? *host_copy_ : host_copy_.emplace(operands().problem()); }

bool Comparison::skip_if_too_slow(const Step& step, const Plan& plan, Result& result) {
  // A step that picks its kernel by the problem is never slow, and its plan may not fit a slice.
  if (step.candidates != nullptr || (kEmulated && !on_cpu(plan))) return false;
  const double limit = std::max(method_.budget, method_.longest_call);
  const double estimate = estimate_call(step, plan, on_cpu(plan) ? host_copy().problem() : checks_.problem(), limit);
  if (estimate <= limit) return false;
  result.note = fmt::format("one call would take about {:.1f} s; --budget {:.0f}000 allows it", estimate,
                            std::ceil(1.5 * estimate));
  return true;
}

// The fastest of cuBLAS's plans that keeps to the rounding bound; null on the emulator, and for the 8-bit problems that
// it cannot do. Some plans are not exact on long 16-bit sums of integers, and leaving those out would weaken the
// baseline.
const Comparison::TimedPlan* Comparison::cublas(bool sums_in_f16) {
  const Step* step = sums_in_f16 ? cublas_with_f16_sums() : find_baseline("cublas");
  if (step == nullptr) return nullptr;
  std::optional<TimedPlan>& best = sums_in_f16 ? cublas_in_f16_ : cublas_;
  if (best) return &*best;
  if (!why_no_cublas_.empty()) return nullptr;
  std::vector<Plan> offered;
  Result last = checks_.attempt(*step, [&](Result&) { offered = candidate_plans(*step, operands().problem()); });
  std::vector<TimedPlan> plans;
  for (const Plan& plan : offered) {
    // Only a run tells whether cuBLAS accepts a plan.
    last = checks_.attempt(*step, [&](Result&) { run_and_wait(*step, operands().problem(), plan); });
    if (last.note.empty()) plans.push_back({step, plan});
  }
  const std::vector<Timing> timings =
      plans.empty() ? std::vector<Timing>()
                    : time(plans, true, std::min(kPickingShare * method_.budget, kLongestPicking));
  for (std::size_t i = 0; i < plans.size(); ++i) plans[i].call_seconds = timings[i].seconds;
  std::ranges::sort(plans, {}, &TimedPlan::call_seconds);
  for (const TimedPlan& timed : plans) {
    checks_.verify(*step, timed.plan, last, CheckLevel::bound_only);
    if (last.outcome == Outcome::verified) return &best.emplace(timed);
  }
  if (!is_8_bit(checks_.test().precision))
    throw Error(Failure::gpu_fault, "cuBLAS, the baseline, gave no right result: " + last.note);
  why_no_cublas_ = (plans.empty() ? "" : "cuBLASLt is wrong ") + last.note;
  return nullptr;
}

// The plans never run at the same time, so they can share it.
DeviceBuffer Comparison::workspace_for(std::span<const TimedPlan> plans) {
  std::size_t bytes = 0;
  for (const TimedPlan& timed : plans) {
    bytes = std::max(bytes, workspace_bytes(*timed.step, operands().problem(), timed.plan));
  }
  return DeviceBuffer(static_cast<Index>(bytes));
}

std::unique_ptr<Side> Comparison::side_of(const TimedPlan& timed, [[maybe_unused]] bool briefly,
                                          const DeviceBuffer& workspace) {
  const Step& step = *timed.step;
  const Call call{.workspace = workspace.bytes(), .plan = timed.plan};
  if (on_cpu(timed.plan)) {
    return wall_clock_side([&step, call, &host = host_copy()] { run(step, host.problem(), {.plan = call.plan}); });
  }
  if (kEmulated) throw Error(Failure::unsupported, "timing needs a GPU");
  const Operands& sets = operands();
  if (method_.transfers && !briefly) {
    return wall_clock_side([&step, call, &sets, &host = host_copy()] {
      host.upload_inputs();
      run(step, sets.problem(), call);
      host.download_output();
      check_cuda(cudaStreamSynchronize(nullptr), "running the timed call");
    });
  }
  Replay replay = replay_for(checks_.test(), sets.count(), timed.call_seconds, briefly);
  replay.back_to_back = method_.back_to_back;
  return graph_side(replay, [&](int i, cudaStream_t stream) {
    run(step, sets.problem(i % sets.count()), {.stream = stream, .workspace = call.workspace, .plan = call.plan});
  });
}

std::vector<Timing> Comparison::time(std::span<const TimedPlan> plans, bool briefly, double budget) {
  const DeviceBuffer workspace = workspace_for(plans);
  std::vector<std::unique_ptr<Side>> owned;
  std::vector<Side*> sides;
  for (const TimedPlan& timed : plans) {
    sides.push_back(owned.emplace_back(side_of(timed, briefly, workspace)).get());
  }
  if (briefly) return race(sides, budget);
  return method_.sustained ? sustain(sides, budget) : alternate(sides, budget);
}

// The call that was verified serves, unless it included copies or was so short that the host may have held it up.
double Comparison::one_sample(const Step& step, const Plan& plan, double verified_seconds) {
  if (on_cpu(plan)) return run_and_wait(step, host_copy().problem(), plan);
  return verified_seconds > 0.5 ? verified_seconds : run_and_wait(step, checks_.problem(), plan);
}

void Comparison::record(const Step& step, const Plan& plan, const Timing& timing, Result& result) {
  result.time = timing;
  result.outcome = Outcome::timed;
  if (!kEmulated) {
    const Peaks& peaks = current_peaks();
    result.floor_seconds = peaks.floor_seconds(result.bytes, result.flops, best_peak_of(step, result.precision, peaks));
    const double limit = peaks.of(*plan.kernel) * peaks.headroom() / 1e12;
    if (limit > 0 && result.tflops() > limit) {
      result.outcome = Outcome::failed;
      result.note = fmt::format("{:.1f} TFLOP/s is more than the step's units can do ({:.1f})", result.tflops(), limit);
    }
  }
}

Result Comparison::bench(const Step& step) {
  return checks_.attempt(step, [&](Result& result) {
    Plan plan = default_plan(step, checks_.problem());
    if (result.flops == 0) throw Error(Failure::unsupported, "there is no product to time");
    if (skip_if_too_slow(step, plan, result)) return;
    const bool is_cublas = &step == find_baseline("cublas");
    if (is_cublas && cublas() == nullptr) throw Error(Failure::unsupported, why_no_cublas_);
    if (is_cublas) plan = cublas()->plan;
    const double call_seconds =
        checks_.verify(step, plan, result, is_cublas ? CheckLevel::bound_only : CheckLevel::both);
    if (result.outcome != Outcome::verified || (kEmulated && !on_cpu(plan))) return;

    std::vector<TimedPlan> plans;
    const TimedPlan* baseline = cublas(result.sums_in_f16 && !checks_.test().float_output);
    if (baseline != nullptr) plans.push_back(*baseline);
    // A step whose every call overruns the budget gets one sample.
    const bool spent = call_seconds > std::max(method_.budget, 0.02) && (on_cpu(plan) || !method_.transfers) &&
                       (baseline == nullptr || call_seconds > kFarBehind * baseline->call_seconds);
    if (!spent) {
      const bool alike = baseline != nullptr && call_seconds < kFarBehind * baseline->call_seconds + kHostSeconds;
      plans.push_back({&step, plan, alike ? baseline->call_seconds : call_seconds});
    }
    std::vector<Timing> timings = time(plans, false, method_.budget);
    if (spent) timings.push_back(timing_of({one_sample(step, plan, call_seconds)}));
    if (baseline != nullptr) {
      result.cublas = timings.front();
      result.cublas_plan = describe(baseline->plan);
    }
    if (baseline == nullptr) result.note = why_no_cublas_;
    record(step, plan, timings.back(), result);
  });
}

std::vector<Candidate> Comparison::tune(const Step& step) {
  std::vector<Candidate> candidates;
  const Result overall = checks_.attempt(step, [&](Result& work) {
    const Plan usual = default_plan(step, checks_.problem());
    if (work.flops == 0) throw Error(Failure::unsupported, "there is no product to time");
    if (skip_if_too_slow(step, usual, work)) return;
    const TimedPlan* baseline = cublas();  // before the candidates heat the card
    std::vector<TimedPlan> plans;
    for (const Plan& plan : candidate_plans(step, checks_.problem())) {
      double seconds = 0;
      const Result result = checks_.attempt(step, [&](Result& r) { seconds = checks_.verify(step, plan, r); });
      candidates.push_back({plan, plan == usual, result});
      if (result.outcome == Outcome::verified) plans.push_back({&step, plan, seconds});
      if (result.outcome == Outcome::failed && cudaDeviceSynchronize() != cudaSuccess) return;
    }
    if (kEmulated || plans.empty()) return;

    const std::vector<Timing> timings = time(plans, true, method_.budget);
    auto timing = timings.begin();
    for (auto& [plan, is_default, result] : candidates) {
      if (result.outcome != Outcome::verified) continue;
      if (baseline != nullptr) {
        result.cublas = timing_of({baseline->call_seconds});
        result.cublas_plan = describe(baseline->plan);
      }
      record(step, plan, *timing++, result);
    }
  });
  if (!overall.note.empty()) candidates.push_back({.result = overall});
  std::ranges::stable_sort(candidates, {}, [](const Candidate& candidate) {
    return std::pair{candidate.result.outcome, candidate.result.time.seconds};
  });
  return candidates;
}

}  // namespace gemmsteps
