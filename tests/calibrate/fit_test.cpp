// The fit, and the built-in costs, on the recorded timings.
#include "host/calibrate/fit.hpp"

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "host/auto/cost_model.hpp"
#include "host/launcher/plan.hpp"
#include "host/shapes/shape.hpp"

namespace gemmsteps::test {
namespace {

Timings recorded(const std::string& card) {
  std::ifstream file(GEMMSTEPS_BENCH "/timings/" + card + ".txt");
  return read_timings(file);
}

TEST(Fit, BuiltInCostsPickWithinFourPercentOnProblemsThatTheyHaveNotSeen) {
  const Score score = score_of(recorded("h100"), built_in_costs());
  EXPECT_GE(score.problems, 400);
  EXPECT_LE(score.regret, 1.04);
  EXPECT_LE(score.error, 0.08);
}

// If this fails, the model has changed: put the table that `calibrate --from` prints into built_in_costs.inc.
TEST(Fit, BuiltInCostsAreFittedToTheRecordedTimings) {
  const Timings timings = recorded("h100");
  const Score built_in = score_of(timings, built_in_costs()),
              fitted = score_of(timings, fit_costs(timings, built_in_costs()));
  EXPECT_NEAR(built_in.regret, fitted.regret, 0.003);
  EXPECT_NEAR(built_in.error, fitted.error, 0.005);
}

TEST(Fit, LearnsACardWhoseCostsAreFarFromTheBuiltInOnes) {
  Costs truth = built_in_costs();
  for (std::size_t i = 0; const Coefficient& each : coefficients_of(truth)) {
    *each.value = std::clamp(*each.value * std::array{0.5, 1.3, 2.0}.at(i++ % 3), each.least, each.most);
  }
  Timings timings = recorded("h100");
  timings.problems.resize(800);
  PlanWork launches;
  for (auto& [test, plans] : timings.problems) {
    for (auto& [plan, microseconds] : plans) {
      count_work(plan, normalized(outline(test)), timings.device, timings.peaks, launches);
      microseconds = microseconds_of(launches, timings.peaks, truth);
    }
  }
  EXPECT_GT(score_of(timings, built_in_costs()).regret, 1.04);
  const Score score = score_of(timings, fit_costs(timings, built_in_costs()));
  EXPECT_LT(score.regret, 1.01);
  EXPECT_LT(score.error, 0.02);
}

TEST(Fit, NeverSeesTheHeldOutProblems) {
  Timings timings = recorded("h100");
  timings.problems.resize(40);
  const std::string before = text_of(fit_costs(timings, built_in_costs()));
  for (std::size_t i = 0; i < timings.problems.size(); ++i) {
    if (is_held_out(i)) timings.problems[i].plans.front().microseconds *= 3;
  }
  EXPECT_EQ(text_of(fit_costs(timings, built_in_costs())), before);
}

TEST(Timings, HoldNoShapeOfTheSuites) {
  const Timings timings = recorded("h100");
  for (const auto& suite : std::filesystem::directory_iterator(GEMMSTEPS_BENCH "/suites")) {
    for (const Shape& shape : read_shape_file(suite.path()).shapes) {
      for (const auto& [test, plans] : timings.problems) {
        ASSERT_FALSE(std::minmax(test.m, test.n) == std::minmax(shape.m, shape.n) && test.k == shape.k &&
                     test.batch == shape.batch)
            << describe(shape);
      }
    }
  }
}

constexpr std::string_view kHead =
    "gemmsteps timings 1\ncard NVIDIA A40\nrates 86 86 0 84 101376 6291456 1740 696 0 0 0 0 0 0 0 0\n"
    "kernel thin_mma warp=16x8\n";

Timings parsed(const std::string& text) {
  std::istringstream stream(text);
  return read_timings(stream);
}

TEST(Timings, AreReadBackWhole) {
  const std::string text = std::string(kHead) + "bf16 30 20 900 2 ntt 1 1 1 gelu 0:3.5 0sk4:12.25\n";
  const Timings timings = parsed(text);
  EXPECT_EQ(timings.problems.at(0).plans.at(1).plan.k_splits, 4);
  EXPECT_EQ(text_of(timings), text);
}

TEST(Timings, LeaveOutKernelsThatAreGone) {
  const Timings timings = parsed(std::string(kHead) + "kernel gone\nbf16 30 20 900 2 ntt 1 1 1 gelu 1:2 0:3.5\n");
  EXPECT_EQ(timings.unknown_plans, 1);
  EXPECT_EQ(timings.problems.at(0).plans.size(), 1);
}

TEST(Timings, RefuseBadLines) {
  for (const char* line :
       {"", "f16 1 1 1 1 nnn 0 0 0 sine 0:1", "f8 1 1 1 1 nnn 0 0 0 none 0:1", "f16 0 1 1 1 nnn 0 0 0 none 0:1",
        "f16 1 1 1 1 nx 0 0 0 none 0:1", "f16 1 1 1 1 nnn 0 0 0 none 1:1", "f16 1 1 1 1 nnn 0 0 0 none 0:0",
        "f16 1 1 1 1 nnn 0 0 0 none 0k0:1", "f16 1 1 1 1 nnn 0 0 0 none 0c2:1",
        "f16 1 1 1 1 nnn 0 0 0 none 0:", "f16 9999999999 9999999999 1 1 nnn 0 0 0 none 0:1"}) {
    EXPECT_THROW(parsed(std::string(kHead) + line), std::invalid_argument) << line;
  }
}

}  // namespace
}  // namespace gemmsteps::test
