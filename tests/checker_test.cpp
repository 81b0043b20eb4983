// A checker that cannot fail is worthless: these tests give it broken kernels, and check its reference and inputs.
#include <cmath>
#include <limits>
#include <numeric>
#include <set>

#include "host/verify/activations.hpp"
#include "host/verify/reference.hpp"
#include "tests/harness/expect.hpp"

namespace gemmsteps::test {
namespace {

void run_rightly(const Problem& problem) { run(*find_step("coalesced"), problem); }

void run_on_block(const Problem& problem, Index row, Index col, Index rows, Index cols) {
  run_rightly(block_of(problem, 0, row, col, rows, cols));
}

void poke(const ConstView& view, Position at, double value) {
  alignas(double) std::array<std::byte, sizeof(double)> bytes{};
  write_element({bytes.data(), view.type}, {}, value);
  copy_bytes(block_of(writable(view), at.matrix, at.row, at.col, 1, 1).data, bytes.data(), size_of(view.type));
}

using Broken = std::function<void(const Problem&)>;

Verdict verdict_on(const Case& test, const Broken& kernel) {
  Trial trial(test);
  trial.reset_output();
  kernel(trial.problem());
  return trial.inspect({32, 32, 1});
}

// Both checks must fail in every type, and say this.
void expect_caught(const Broken& kernel, std::string_view words,
                   Case test = {.m = 64, .n = 64, .k = 12, .d = {.padding = 3}}) {
  for (const Precision precision : {Precision::f64, Precision::f32, Precision::f16, Precision::bf16}) {
    test.precision = precision;
    for (const Case& each : in_both_checks({test})) {
      const Verdict verdict = verdict_on(each, kernel);
      EXPECT_FALSE(verdict.passed()) << describe(each);
      EXPECT_NE(describe(verdict).find(words), std::string::npos) << describe(each) << ": " << describe(verdict);
    }
  }
}

Broken rightly_but(const Broken& damage) {
  return [=](const Problem& problem) {
    run_rightly(problem);
    damage(problem);
  };
}

void drop_last_k(Problem problem) {
  problem.a.cols = problem.b.rows = problem.k() - 1;
  run_rightly(problem);
}

TEST(Checker, CatchesAKernelThatDoesNothing) {
  expect_caught([](const Problem& /*problem*/) {}, "4096 of 4096 wrong (all); 4096 never written");
}

TEST(Checker, CatchesASkippedTile) {
  const auto kernel = [](const Problem& problem) {
    run_on_block(problem, 0, 0, 32, 64);
    run_on_block(problem, 32, 32, 32, 32);
  };
  expect_caught(kernel, "(one tile: rows 32-63, columns 0-31); 1024 never written; first D[32, 0]");
}

TEST(Checker, NamesTheLastRowColumnOrMatrix) {
  expect_caught([](const Problem& problem) { run_on_block(problem, 0, 0, 64, 63); }, "(the last column)");
  expect_caught([](const Problem& problem) { run_on_block(problem, 0, 0, 63, 64); }, "(the last row)");
  const auto all_but_one = [](Problem problem) {
    --problem.batch;
    run_rightly(problem);
  };
  expect_caught(all_but_one, "(all in the last matrix)", {.m = 4, .n = 4, .k = 4, .batch = 3});
}

TEST(Checker, CatchesADroppedTerm) { expect_caught(drop_last_k, "all)"); }

// This is why there are two checks.
TEST(Checker, OnlyIntegersShowATermDroppedFromALongSum) {
  for (const double alpha : {1.0, 0.7}) {
    EXPECT_EQ(verdict_on({.m = 2, .n = 2, .k = 20'000, .alpha = alpha}, drop_last_k).wrong, 4);
    EXPECT_TRUE(
        verdict_on({.m = 2, .n = 2, .k = 20'000, .alpha = alpha, .inputs = Inputs::normal}, drop_last_k).passed());
  }
}

TEST(Checker, OnlyRandomInputsShowLostPrecision) {
  const auto in_tf32 = [](const Problem& problem) {
    with_elements([](Position /*at*/, double present) { return rounded_to(Type::f16, present); }, {})(problem);
    run_rightly(problem);
  };
  EXPECT_TRUE(verdict_on({.m = 16, .n = 16, .k = 32}, in_tf32).passed());
  EXPECT_GT(verdict_on({.m = 16, .n = 16, .k = 32, .inputs = Inputs::normal}, in_tf32).wrong, 128);
  EXPECT_EQ(verdict_on({.m = 16, .n = 16, .k = 32, .inputs = Inputs::normal}, run_rightly).wrong, 0);
}

TEST(Checker, CatchesOneNanOrInfinity) {
  for (const double value : {std::numeric_limits<double>::quiet_NaN(), std::numeric_limits<double>::infinity()}) {
    expect_caught(rightly_but([=](const Problem& p) { poke(p.d, {0, 5, 7}, value); }), "(one element); first D[5, 7]");
  }
}

TEST(Checker, CatchesAWriteOutsideD) {
  for (const Position at : {Position{0, 64, 0}, Position{0, 0, -1}, Position{0, 9, 64}}) {
    expect_caught(rightly_but([=](const Problem& p) { poke(p.d, at, 0); }), "1 written outside D");
  }
  expect_caught(rightly_but([](const Problem& p) { poke(p.b, {0, 11, 63}, 9); }), "overwritten");
}

TEST(Checker, CatchesAReadOfPaddingOrOfAnUnusedC) {
  const auto one_k_too_many = [](Problem problem) {
    problem.a.cols = problem.b.rows = problem.k() + 1;
    run_rightly(problem);
  };
  expect_caught(one_k_too_many, "nan", {.m = 8, .n = 8, .k = 8, .a = {.padding = 1}});
  const auto reads_c = [](Problem problem) {
    problem.beta = 1e-30;
    run_rightly(problem);
  };
  expect_caught(reads_c, "nan");
}

TEST(Checker, MeasuresErrorsAgainstTheMagnitudes) {
  Trial trial({.m = 2, .n = 2, .k = 4, .alpha = -2, .inputs = Inputs::normal},
              with_elements([](Position at, double /*present*/) { return at.col % 2 == 0 ? 1 : -1; }, all(0.5)));
  ASSERT_TRUE(trial.check(*find_step("naive")).passed());
  poke(trial.problem().d, {0, 1, 0}, 1);  // the product is 0, and |alpha| |A| |B| is 4
  const Verdict verdict = trial.inspect();
  EXPECT_EQ(verdict.wrong, 1);
  EXPECT_EQ(verdict.max_error, 0.25);
  EXPECT_EQ(verdict.rms_error, 0.125);
}

constexpr std::array kActivations{Activation::relu, Activation::gelu, Activation::gelu_tanh, Activation::silu,
                                  Activation::swiglu};

Broken with_changed(const std::function<void(Problem&)>& change) {
  return [=](Problem problem) {
    change(problem);
    run_rightly(problem);
  };
}

TEST(Checker, CatchesAWrongBias) {
  for (const Activation activation : kActivations) {
    const Case test{.m = 16,
                    .n = 16,
                    .k = 4,
                    .batch = 2,
                    .bias = {.axis = BiasAxis::per_row, .batched = true},
                    .activation = activation};
    expect_caught(with_changed([](Problem& p) { p.bias.reset(); }), "wrong", test);
    expect_caught(with_changed([](Problem& p) { p.bias = transposed(*p.bias); }), "wrong", test);
    expect_caught(with_changed([](Problem& p) { p.bias->batch_stride = 0; }), "in the last matrix", test);
    expect_caught(with_changed([](Problem& p) { p.bias = block_of(*p.bias, 0, 1, 0, 16, 1); }), "wrong", test);
    expect_caught(rightly_but([](const Problem& p) { poke(*p.bias, {0, -1, 0}, 9); }), "overwritten", test);
  }
}

// The two GELUs differ by 5e-4 at most.
TEST(Checker, TellsTheActivationsApart) {
  for (const Activation wanted : std::span(kActivations).first(4)) {
    for (const Activation given : std::span(kActivations).first(4)) {
      for (const Case& test : in_both_checks({{.m = 16, .n = 16, .k = 4, .activation = wanted}})) {
        EXPECT_EQ(verdict_on(test, with_changed([=](Problem& p) { p.activation = given; })).passed(), given == wanted)
            << describe(test) << " given " << name_of(given);
      }
    }
  }
}

// An activation hides the sums that are negative, which are half.
TEST(Checker, IntegersShowATermDroppedBeforeAnyActivation) {
  for (const Activation activation : kActivations) {
    const Case test = with_epilogue({.m = 6, .n = 6, .k = 20'000}, BiasAxis::per_column, activation);
    EXPECT_GE(verdict_on(test, drop_last_k).wrong, 12) << describe(test);
  }
}

TEST(Checker, CatchesAReluThatLosesNan) {
  const Case test{.m = 4, .n = 4, .k = 4, .activation = Activation::relu, .inputs = Inputs::nan};
  EXPECT_EQ(verdict_on(test, rightly_but([](const Problem& p) { poke(p.d, {}, 0); })).wrong, 1);
}

TEST(Checker, AllowsASecondRoundingOnlyWithLeeway) {
  const auto in_two_passes = [](Problem problem) {
    run_rightly({.a = problem.a, .b = problem.b, .d = problem.d});
    problem.alpha = 0;
    problem.beta = 1;
    run_rightly(problem);
  };
  Case test{.precision = Precision::bf16, .m = 16, .n = 16, .k = 2000, .bias = {BiasAxis::per_column}};
  EXPECT_FALSE(verdict_on(test, in_two_passes).passed());
  test.leeway.rounds_early = true;
  EXPECT_TRUE(verdict_on(test, in_two_passes).passed());
}

// From Python's math.erf, math.tanh and math.exp.
TEST(Reference, ActivationsHaveTheirKnownValues) {
  EXPECT_NEAR(reference_activation(Activation::gelu, -1.5), -0.10021080190328713, 1e-15);
  EXPECT_NEAR(reference_activation(Activation::gelu_tanh, -1.5), -0.10042842301976707, 1e-15);
  EXPECT_NEAR(reference_activation(Activation::silu, -1.5), -0.2736382857095345, 1e-15);
}

std::vector<double> elements_of(const ConstView& view, Index batch = 1) {
  std::vector<double> elements;
  for (Index i = 0; i < view.rows * view.cols * batch; ++i) {
    elements.push_back(read_element(view, position_of(i, view.rows, view.cols, Layout::row_major)));
  }
  return elements;
}

// On a GPU, the first is cuBLAS DGEMM and the second Eigen.
TEST(Reference, LargeAndSmallProductsAgree) {
  if (kEmulated) GTEST_SKIP() << "needs cuBLAS";
  for (const double beta : {0.0, 1.0}) {
    const Case shape{
        .precision = Precision::f64, .m = 150, .n = 130, .k = 170, .batch = 2, .beta = beta, .in_place = true};
    for (const Case& test : in_all_layouts({shape})) {
      const Operands large(test), small(test);
      multiply_large(large.problem());
      multiply_small(small.problem());
      EXPECT_TRUE(elements_of(HostCopy(large.problem()).problem().d, 2) ==
                  elements_of(HostCopy(small.problem()).problem().d, 2))
          << describe(test);
    }
  }
}

TEST(Operands, NormalInputsHaveMeanZeroAndDeviationOne) {
  const Operands operands({.m = 200, .n = 1, .k = 200, .inputs = Inputs::normal});
  const std::vector<double> a = elements_of(HostCopy(operands.problem()).problem().a);
  const auto count = static_cast<double>(a.size());
  EXPECT_NEAR(std::reduce(a.begin(), a.end()) / count, 0, 0.02);
  EXPECT_NEAR(std::transform_reduce(a.begin(), a.end(), a.begin(), 0.0) / count, 1, 0.03);
}

TEST(Operands, RotatingCopiesFillTheL2TwiceAndDiffer) {
  const Index side = 8 * static_cast<Index>(std::sqrt(current_device().l2_bytes / 1024));
  const Operands operands = rotating_operands({.m = side, .n = side, .k = 8, .batch = 2, .a = {.offset = 1}});
  ASSERT_GT(operands.count(), 1);
  EXPECT_GE(operands.count() * 2 * (side * side + 16 * side) * 4, 2 * current_device().l2_bytes);
  std::set<double> sums;
  for (Index copy = 0; copy < operands.count(); ++copy) {
    Problem problem = operands.problem(copy);
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(problem.a.data) % 256, sizeof(float));
    problem.d.rows = 0;  // not worth copying
    const std::vector<double> a = elements_of(HostCopy(problem).problem().a, 2);
    const double sum = std::reduce(a.begin(), a.end());
    EXPECT_TRUE(std::isfinite(sum) && sums.insert(sum).second) << "copy " << copy;
  }
}

}  // namespace
}  // namespace gemmsteps::test
