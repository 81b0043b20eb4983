// Every plan that `auto` could choose, on each kind of awkward shape: once small, and once at a size that people use.
#include <array>
#include <cmath>
#include <random>

#include "host/auto/candidates.hpp"
#include "host/launcher/device.hpp"
#include "host/launcher/plan.hpp"
#include "tests/harness/expect.hpp"

namespace gemmsteps::test {
namespace {

// In all layouts. The two checks, and the kinds of epilogue, take turns.
void expect_candidates_right(const Subject& subject, const Cases& shapes) {
  Cases cases = in_all_layouts(shapes);
  for (std::size_t i = 0; i < cases.size(); ++i) {
    Case& test = cases[i];
    test.inputs = i % 5 == 4 ? Inputs::normal : Inputs::integers;
    test.float_output = i % 7 == 3;
    test.bare_inputs = i % 2 == 1;
    test.in_place = i % 2 == 0;
    if (i % 3 == 1) test.alpha = test.beta = -0.5;
    if (i % 5 == 2) test.d.layout = Layout::col_major;
  }
  expect_every_plan_right(subject, cases, {.worth_the_time = true});
}

STEP_TEST(AutoMatrixVector, subject.is_auto()) {
  expect_candidates_right(subject, {{.m = 75, .n = 1, .k = 130}, {.m = 1, .n = 136, .k = 72}});
}

STEP_TEST(AutoSkinny, subject.is_auto()) {
  expect_candidates_right(subject, {{.m = 3, .n = 136, .k = 72}, {.m = 70, .n = 13, .k = 99}});
}

STEP_TEST(AutoTall, subject.is_auto()) {
  expect_candidates_right(subject, {{.m = 523, .n = 3, .k = 5}, {.m = 16, .n = 520, .k = 16}});
}

STEP_TEST(AutoGram, subject.is_auto()) { expect_candidates_right(subject, {{.m = 5, .n = 4, .k = 601}}); }

STEP_TEST(AutoSmallBatched, subject.is_auto()) {
  expect_candidates_right(subject, {{.m = 3, .n = 5, .k = 7, .batch = 9}, {.m = 24, .n = 24, .k = 24, .batch = 3}});
}

STEP_TEST(AutoMatrixVectorLarge, subject.is_auto()) {
  if (kEmulated) GTEST_SKIP() << kTooLarge;
  expect_candidates_right(
      subject, {{.m = 4096, .n = 1, .k = 4096}, {.m = 1, .n = 3001, .k = 2999}, {.m = 1, .n = 1, .k = 100'003}});
}

STEP_TEST(AutoSkinnyLarge, subject.is_auto()) {
  if (kEmulated) GTEST_SKIP() << kTooLarge;
  expect_candidates_right(subject, {{.m = 2, .n = 4096, .k = 4096},
                                    {.m = 7, .n = 1001, .k = 3001},
                                    {.m = 16, .n = 1760, .k = 1760},
                                    {.m = 2560, .n = 35, .k = 2048}});
}

STEP_TEST(AutoTallLarge, subject.is_auto()) {
  if (kEmulated) GTEST_SKIP() << kTooLarge;
  expect_candidates_right(
      subject, {{.m = 200'003, .n = 3, .k = 3}, {.m = 131'072, .n = 16, .k = 16}, {.m = 7, .n = 100'001, .k = 12}});
}

STEP_TEST(AutoGramLarge, subject.is_auto()) {
  if (kEmulated) GTEST_SKIP() << kTooLarge;
  expect_candidates_right(
      subject, {{.m = 4, .n = 4, .k = 65'536}, {.m = 16, .n = 16, .k = 65'536}, {.m = 3, .n = 11, .k = 50'001}});
}

STEP_TEST(AutoSmallBatchedLarge, subject.is_auto()) {
  if (kEmulated) GTEST_SKIP() << kTooLarge;
  expect_candidates_right(subject, {{.m = 4, .n = 4, .k = 4, .batch = 20'000},
                                    {.m = 16, .n = 16, .k = 16, .batch = 3001},
                                    {.m = 31, .n = 7, .k = 13, .batch = 2000, .b = {.batch_stride = 0}},
                                    {.m = 197, .n = 64, .k = 197, .batch = 24}});
}

STEP_TEST(AutoMisalignedLarge, subject.is_auto()) {
  if (kEmulated) GTEST_SKIP() << kTooLarge;
  const Placement moved{.offset = 1};
  expect_candidates_right(
      subject, {{.m = 1001, .n = 1003, .k = 999}, {.m = 1024, .n = 768, .k = 512, .a = moved, .b = moved, .d = moved}});
}

STEP_TEST(AutoLongKLarge, subject.is_auto()) {
  if (kEmulated) GTEST_SKIP() << kTooLarge;
  expect_candidates_right(subject, {{.m = 256, .n = 128, .k = 16'384}, {.m = 130, .n = 70, .k = 10'001, .batch = 2}});
}

STEP_TEST(AutoRandomLarge, subject.is_auto()) {
  if (kEmulated) GTEST_SKIP() << kTooLarge;
  Cases cases;
  for (std::uint64_t seed = 1; seed <= 8; ++seed) cases.push_back(random_case(seed, 2000));
  expect_every_plan_right(subject, cases);
}

// A price that is not a number would sort anywhere. Nothing is run, so nothing is allocated.
STEP_TEST(AutoPricesAnyProblem, subject.is_auto()) {
  std::mt19937_64 random(1);
  const auto size = [&](int bits) { return static_cast<Index>(random() % (Index{1} << random() % bits)) + 1; };
  const Device& device = current_device();
  for (std::uint64_t seed = 1; seed <= 150; ++seed) {
    Case test{.precision = subject.precision, .m = size(24), .n = size(14), .k = size(24), .batch = size(12)};
    if (seed % 2 == 0) std::swap(test.m, test.n);
    const Problem problem = normalized(outline(laid_out(test, std::array{"nn", "nt", "tn", "tt", "nnt"}.at(seed % 5))));
    const std::vector<PricedPlan> priced = priced_plans(subject.step, problem, device);
    ASSERT_FALSE(priced.empty()) << describe(test);
    for (const auto& [plan, microseconds] : priced) {
      ASSERT_TRUE(std::isfinite(microseconds) && microseconds > 0) << describe(test) << ' ' << describe(plan);
    }
  }
}

// One block, working through a million terms alone, takes a thousand times too long.
STEP_TEST(AutoSplitsAVeryLongK, subject.is_auto()) {
  for (const Index side : {1, 4, 16, 40}) {
    const Case test{.precision = subject.precision, .m = side, .n = side, .k = Index{1} << 20};
    const Plan plan = choose_plan(subject.step, normalized(outline(laid_out(test, "tn"))), current_device());
    EXPECT_GE(2 * plan.k_splits * plan.cluster_splits, current_device().multiprocessors / 2) << describe(plan);
  }
}

// Twins that differ only in whether their rows start on cache lines. Nothing is run, so nothing is allocated.
STEP_TEST(AutoChoiceIgnoresEarlierCalls, subject.is_auto() && subject.precision == Precision::bf16) {
  alignas(128) static char memory[128];
  const Device& device = current_device();
  for (const Index m : {64, 256, 1024, 1536, 3072}) {
    for (const Index padding : {0, 8}) {
      const auto view = [&](Index rows, Index cols) {
        return View{memory, Type::bf16, rows, cols, Layout::row_major, cols + padding};
      };
      const Problem problem = normalized({.a = view(m, 2048), .b = view(2048, 512), .d = view(m, 512)});
      EXPECT_EQ(choose_plan(subject.step, problem, device), priced_plans(subject.step, problem, device).at(0).plan);
    }
  }
}

}  // namespace
}  // namespace gemmsteps::test
