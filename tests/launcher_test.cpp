// What the launcher does around a step, seen from a stand-in step; and cards that cannot run a step.
#include "host/baselines/baselines.hpp"
#include "host/launcher/peaks.hpp"
#include "tests/harness/expect.hpp"

namespace gemmsteps::test {
namespace {

// Refuses a problem that no grid of 1x1 tiles could cover, and computes any other on the CPU.
void run_within_grid(const Problem& problem, Context& context) {
  if (std::max({problem.m(), problem.n(), problem.batch}) > 65535) throw std::runtime_error("past the grid's limit");
  if (context.measuring) return;
  const HostCopy copy(problem);
  run(*find_baseline("cpu_loop"), copy.problem());
  copy.upload_output();
}

Step stand_in(const Needs& needs) {
  return {.name = "stand_in",
          .kernels = {{.traits = {.tiles = {.block = {1, 1, 1}}, .needs = needs}, .run = run_within_grid}}};
}

TEST(Launcher, SlicesWhatOneGridCannotCover) {
  const Cases cases{{.m = 65537, .n = 2, .k = 2, .beta = 1},
                    laid_out({.m = 2, .n = 65537, .k = 2, .beta = 1, .in_place = true}, "tt"),
                    laid_out({.m = 65537, .n = 2, .k = 2}, "nnt"),
                    {.m = 1, .n = 2, .k = 2, .batch = 65537, .b = {.batch_stride = 0}, .beta = 1}};
  expect_every_plan_right({stand_in({}), Precision::f32}, cases, {.worth_the_time = true});
  expect_every_plan_right({stand_in({.alignment = 16}), Precision::f32}, {cases[0]});
}

TEST(Launcher, RefusesAStepThatTheCardCannotRun) {
  Trial& trial = shared_trial({.m = 4, .n = 4, .k = 4});
  const Step step = stand_in({.arch = 990});
  trial.reset_output();
  expect_refusal(Failure::unsupported, {"stand_in", "sm_990"}, [&] { run(step, trial.problem()); });
  EXPECT_EQ(trial.inspect().unwritten, 16);
}

TEST(Launcher, RefusesAPrecisionThatTheStepLacks) {
  Trial& trial = shared_trial({.precision = Precision::tf32, .m = 4, .n = 4, .k = 4});
  expect_refusal(Failure::unsupported, {"naive", "no tf32"}, [&] { trial.check(*find_step("naive")); });
}

TEST(Launcher, StepsHaveDistinctNamesAndAnIdea) {
  for (const Step& step : all_steps()) {
    EXPECT_EQ(find_step(step.name), &step);
    EXPECT_EQ(find_baseline(step.name), nullptr);
    EXPECT_FALSE(step.idea.empty() || step.kernels.empty()) << step.name;
  }
}

TEST(WrongArchitecture, EveryStepSaysWhyItIsUnavailable) {
  constexpr int kShared = 227 * 1024;
  const Device no_code{.arch = 90}, without_a{.arch = 90, .code_arch = 90, .shared_bytes = kShared};
  const Device with_a{.arch = 90, .code_arch = 90, .has_wgmma = true, .shared_bytes = kShared};
  const Device t4{.arch = 75, .code_arch = 75, .shared_bytes = 64 * 1024};
  for (const Step& step : all_steps()) {
    for (const Precision precision : precisions_of(step)) {
      const Subject subject{step, precision};
      const auto says = [&](const Device& device, const char* words) {
        return why_unavailable(step, precision, device).value_or("").find(words) != std::string::npos;
      };
      const bool needs_wgmma = !subject.any_kernel([](const Traits& traits) { return !traits.needs.wgmma; });
      EXPECT_TRUE(says(no_code, "no code for this GPU")) << step.name;
      EXPECT_EQ(says(without_a, "rebuild with -DCMAKE_CUDA_ARCHITECTURES=90a"), needs_wgmma) << step.name;
      EXPECT_EQ(says(t4, "needs a Hopper GPU"), needs_wgmma) << step.name;
      EXPECT_EQ(why_unavailable(step, precision, with_a), std::nullopt) << step.name;
    }
  }
}

TEST(Peaks, MatchTheDataSheets) {
  const Peaks a100{.arch = 80, .multiprocessors = 108, .clock_hz = 1.41e9};
  EXPECT_NEAR(a100.cuda_cores(Precision::f32), 19.5e12, 0.1e12);
  EXPECT_NEAR(a100.cuda_cores(Precision::f64), 9.7e12, 0.1e12);
  EXPECT_NEAR(a100.tensor_cores(Precision::bf16), 312e12, 1e12);
  EXPECT_NEAR(a100.tensor_cores(Precision::tf32), 156e12, 1e12);
  EXPECT_NEAR(a100.tensor_cores(Precision::f32, 6), 52e12, 1e12);
  EXPECT_NEAR(a100.tensor_cores(Precision::int8), 624e12, 1e12);
  EXPECT_EQ(a100.tensor_cores(Precision::fp8), 0);
  const Peaks t4{.arch = 75, .multiprocessors = 40, .clock_hz = 1.59e9};
  EXPECT_NEAR(t4.cuda_cores(Precision::f32), 8.1e12, 0.1e12);
  EXPECT_NEAR(t4.tensor_cores(Precision::f16), 65e12, 1e12);
  const auto tensor_peak = [](const char* name, int arch, int multiprocessors, double clock_hz, Precision precision) {
    return Peaks{arch, multiprocessors, clock_hz, 0, tensor_core_rate_of(name, arch)}.tensor_cores(precision) / 1e12;
  };
  EXPECT_NEAR(tensor_peak("NVIDIA GeForce RTX 4090", 89, 128, 2.52e9, Precision::f16), 165.2, 0.1);
  EXPECT_NEAR(tensor_peak("NVIDIA GeForce RTX 4090", 89, 128, 2.52e9, Precision::tf32), 82.6, 0.1);
  EXPECT_NEAR(tensor_peak("NVIDIA GeForce RTX 4090", 89, 128, 2.52e9, Precision::int8), 660.6, 0.1);
  EXPECT_NEAR(tensor_peak("NVIDIA GeForce RTX 4090", 89, 128, 2.52e9, Precision::fp8), 330.3, 0.1);
  EXPECT_NEAR(tensor_peak("NVIDIA GeForce RTX 5090", 120, 170, 2.407e9, Precision::bf16), 209.5, 0.1);
  EXPECT_NEAR(tensor_peak("NVIDIA RTX A6000", 86, 84, 1.8e9, Precision::f16), 154.8, 0.1);
  EXPECT_NEAR(tensor_peak("Tesla T4", 75, 40, 1.59e9, Precision::f16), 65.1, 0.1);
  EXPECT_EQ(tensor_peak("NVIDIA GeForce GTX 1660 SUPER", 75, 22, 1.785e9, Precision::f16), 0);
  EXPECT_EQ(tensor_peak("Quadro T2000", 75, 16, 1.785e9, Precision::f16), 0);
  EXPECT_EQ((Peaks{.arch = 999, .multiprocessors = 1, .clock_hz = 1e9}.cuda_cores(Precision::f32)), 0);
}

}  // namespace
}  // namespace gemmsteps::test
