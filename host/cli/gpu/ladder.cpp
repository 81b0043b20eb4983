#include "host/cli/ladder.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "host/cli/session.hpp"
#include "host/measure/comparison.hpp"

namespace gemmsteps {
namespace {

constexpr Method kMethod{.budget = 0.15, .longest_call = 4};
constexpr int kLargeCard = 64;  // multiprocessors

struct Family {
  const char* title;
  Precision precision;
};

// In this order, because a card that has just run its tensor cores holds FP32 back for a while.
constexpr std::array<Family, 9> kFamilies{{{"CUDA cores", Precision::f32},
                                           {"Tensor cores", Precision::f16},
                                           {"Hopper's tensor cores", Precision::bf16},
                                           {"FP32 on tensor cores", Precision::f32},
                                           {"FP32 on tensor cores", Precision::f32_fast},
                                           {"Eight bits", Precision::int8},
                                           {"Eight bits", Precision::fp8},
                                           {"Matrix times vector", Precision::f32},
                                           {"Matrix times vector", Precision::bf16}}};

std::string_view title_of(const Step& step) {
  if (step.op == Op::gemv) return "Matrix times vector";
  if (is_8_bit(step.kernels.front().precision)) return "Eight bits";
  const Traits& traits = step.kernels.front().traits;
  if (traits.products > 1) return "FP32 on tensor cores";
  if (traits.needs.wgmma) return "Hopper's tensor cores";
  return traits.units == Units::tensor_cores ? "Tensor cores" : "CUDA cores";
}

std::vector<Job> ladder_jobs() {
  const Shape cube = parse_shape(current_device().multiprocessors >= kLargeCard ? "4096" : "2048");
  std::vector<Job> jobs;
  for (const Family& family : kFamilies) {
    Job job;
    std::ranges::copy_if(library_steps(), std::back_inserter(job.steps), [&](const Step* step) {
      return step->name != "auto" && title_of(*step) == family.title &&
             std::ranges::count(precisions_of(*step), family.precision) > 0;
    });
    if (job.steps.empty()) continue;
    job.steps.push_back(&step_named("auto"));  // the last rung of every family
    job.shape = job.steps.front()->op == Op::gemv ? parse_shape("8192x1x8192") : cube;
    job.test = case_of({.inputs = Inputs::normal}, job.shape, family.precision);
    jobs.push_back(job);
  }
  return jobs;
}

}  // namespace

int run_ladder() {
  Session session(ladder_jobs());
  fmt::print("{}\nEvery step is verified, then timed by turns with cuBLAS. Errors are relative to |A| |B|.\n",
             platform_line());
  for (const Job& job : session.jobs()) {
    const bool is_gemv = job.steps.front()->op == Op::gemv;
    fmt::print("\n{}: {} {}\n", title_of(*job.steps.front()), name_of(job.test.precision), describe(job.shape));
    Table table({session.columns().front(),
                 {"time", 9},
                 {is_gemv ? "GB/s" : "TFLOP/s", 7},
                 {"gain", 6},
                 {"vs cuBLAS", 9},
                 {"error", 7},
                 {"idea", -1}});
    double seconds_before = 0;
    for (const Step* step : job.steps) {
      const Result& result = session.keep(session.bench(job, *step, kMethod));
      if (result.outcome != Outcome::timed) {
        table.row({step->name, why_no_time(result)});
        continue;
      }
      std::string gain = seconds_before > 0 ? fmt::format("{:.2f}x", seconds_before / result.time.seconds) : "";
      if (step->detour) gain = "detour";
      if (!step->detour) seconds_before = result.time.seconds;
      table.row({step->name, time_text(result.time.seconds), rate_text(is_gemv ? result.gbps() : result.tflops()), gain,
                 rate_text(result.vs_cublas()), error_text(result.errors.max), step->idea});
    }
  }
  return session.finish();
}

}  // namespace gemmsteps
