// A bias and an activation, by every route that takes an accumulator to D.
#include <array>
#include <cmath>
#include <iterator>

#include "host/baselines/elementwise.hpp"
#include "host/launcher/plan.hpp"
#include "host/launcher/workspace.hpp"
#include "tests/harness/expect.hpp"

namespace gemmsteps::test {
namespace {

using enum Activation;
constexpr BiasAxis kNoBias = BiasAxis::none, kPerColumn = BiasAxis::per_column, kPerRow = BiasAxis::per_row;
constexpr std::array kActivations{none, relu, gelu, gelu_tanh, silu, swiglu};
constexpr Placement kShared{.batch_stride = 0};

bool is_persistent(const Subject& subject) { return subject.step.name == "tuned_wgmma_persistent"; }

// The shape with each activation. The kinds of bias take turns, beginning with another one for each `turn`.
Cases with_each_activation(const Case& shape, std::size_t turn = 0) {
  constexpr std::array<BiasPlacement, 7> kBiases{{{kPerColumn},
                                                  {kPerRow, /*as_floats=*/true},
                                                  {.axis = kPerColumn, .batched = true, .stride = 3},
                                                  {.axis = kPerRow, .batched = true, .stride = 2},
                                                  {.axis = kPerColumn, .as_floats = true, .batched = true},
                                                  {.axis = kPerColumn, .offset = 1},
                                                  {kNoBias}}};
  Cases cases;
  for (const Activation activation : kActivations) {
    Case test = shape;
    test.bias = kBiases.at(turn++ % kBiases.size());
    cases.push_back(with_epilogue(test, test.bias.axis, activation));
  }
  return cases;
}

Cases with_each_activation(const Cases& shapes) {
  Cases cases;
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    std::ranges::copy(with_each_activation(shapes[i], i), std::back_inserter(cases));
  }
  return cases;
}

// On the emulator, each case runs only every `stride`-th plan, beginning with the next one each time.
void expect_plans_right(const Subject& subject, const Cases& cases, const Plans& plans, std::size_t stride) {
  std::size_t turn = 0;
  const auto sample = [&](const Step& step, const Problem& problem) {
    const std::vector<Plan> all = plans(step, problem);
    const std::size_t apart = kEmulated ? std::max<std::size_t>(std::min(stride, all.size()), 1) : 1;
    std::vector<Plan> chosen;
    for (std::size_t i = turn++ % apart; i < all.size(); i += apart) chosen.push_back(all[i]);
    return chosen;
  };
  expect_right(subject, cases, {.plans = sample, .worth_the_time = true});
}

// Small inputs keep the sums where the activations bend.
STEP_TEST(Epilogue, true) {
  Cases cases = with_each_activation(
      Cases{{.m = 35, .n = 21, .k = 3, .batch = 2, .alpha = 0.5, .beta = -0.5, .in_place = true, .bare_inputs = true},
            laid_out({.m = 19, .n = 24, .k = 8, .beta = 1.3, .float_output = true, .inputs = Inputs::normal}, "nttn")});
  cases.push_back(with_epilogue({.m = 32, .n = 64, .k = 16}, kPerColumn, relu));
  cases.push_back(with_epilogue({.m = 1, .n = 1, .k = 5}, kPerRow, gelu));
  expect_right(subject, cases);
}

STEP_TEST(EpilogueWithoutAProduct, subject.is_auto() || subject.in_one_precision()) {
  expect_right(subject, with_each_activation(Cases{{.m = 9, .n = 7, .k = 0, .batch = 2},
                                                   {.m = 5, .n = 12, .k = 4, .alpha = 0, .beta = 2, .in_place = true},
                                                   {.m = 0, .n = 4, .k = 4}}));
}

// Ragged in every direction. Rows of whole vectors take the fast store routes, and the others the slow ones.
Cases store_routes() {
  const Case whole{.m = 136, .n = 72, .k = 72, .alpha = 2, .bare_inputs = true};
  Cases shapes{laid_out(whole, "nt"),
               laid_out(whole, "tnt"),
               {.m = 24, .n = 136, .k = 24, .batch = 2, .beta = -0.5, .in_place = true},
               laid_out({.m = 21, .n = 168, .k = 136, .c = {.padding = 8}, .beta = 1, .inputs = Inputs::normal}, "nt"),
               {.m = 37, .n = 43, .k = 40, .a = {.offset = 1}, .d = {.offset = 1}, .bare_inputs = true},
               laid_out({.m = 19, .n = 27, .k = 264, .batch = 2, .beta = 1, .float_output = true}, "ttnt"),
               {.m = 8, .n = 4, .k = 600, .beta = 0.5},
               {.m = 1, .n = 136, .k = 72},
               laid_out({.m = 75, .n = 1, .k = 130}, "tn")};
  return with_each_activation(shapes);
}

STEP_TEST(EpilogueOfEveryKernel, subject.is_auto()) { expect_plans_right(subject, store_routes(), every_kernel, 13); }

STEP_TEST(EpilogueOfEveryBaselineKernel, subject.step.name == "cublas") {
  Cases cases = store_routes();
  for (const Activation activation : kActivations) {
    for (const BiasAxis axis : {kNoBias, kPerColumn}) {
      if (axis == kNoBias && activation == none) continue;
      cases.push_back(with_epilogue(laid_out({.m = 256, .n = 512, .k = 64, .batch = 2}, "nt"), axis, activation));
    }
  }
  std::erase_if(cases, [](const Case& test) { return !has_bias_or_activation(outline(test)); });
  expect_every_plan_right(subject, in_both_checks(cases));
}

STEP_TEST(EpilogueOfCublasLtIsTried, subject.step.name == "cublas" && subject.precision == Precision::f16) {
  const Case test = with_epilogue({.precision = subject.precision, .m = 512, .n = 512, .k = 512}, kPerColumn, gelu);
  const std::vector<Plan> plans = candidate_plans(subject.step, shared_trial(test).problem());
  for (const char* label : {"gemmEx + elementwise", "lt0 + elementwise", "lt0 fused as gelu_tanh"}) {
    EXPECT_EQ(std::ranges::count(plans, label, [](const Plan& plan) { return describe(plan); }), 1) << label;
  }
}

// A block carries its staged bias, its strips of C and its unfinished stores from one tile to the next. With a short k
// it finishes each at once.
STEP_TEST(EpilogueOverSeveralTiles, is_persistent(subject)) {
  const Index tiles = 2 * Index{current_device().multiprocessors} + 2;
  Cases shapes;
  for (const Index k : {24, 584}) {
    shapes.push_back(laid_out({.m = 9, .n = 136, .k = k, .batch = tiles}, "nt"));
    shapes.push_back(laid_out({.m = 64 * tiles + 9, .n = 104, .k = k, .beta = 1, .in_place = k < 64}, "nt"));
  }
  expect_plans_right(subject, with_each_activation(shapes), candidate_plans, 29);
}

std::vector<Plan> plans_that_gate(const Step& step, const Problem& problem) {
  std::vector<Plan> plans = candidate_plans(step, problem);
  std::erase_if(plans, [&](const Plan& plan) { return plan.leaves_gate_to_a_pass(normalized(problem)); });
  EXPECT_GE(plans.size(), 2);
  return plans;
}

STEP_TEST(EpilogueGatesInRegisters, is_persistent(subject) && subject.precision != Precision::tf32) {
  const Index rows = 128 * Index{current_device().multiprocessors} + 9;
  Cases cases{with_epilogue(laid_out({.m = 137, .n = 136, .k = 72, .alpha = 0.5}, "nt"), kPerColumn, swiglu),
              with_epilogue({.m = 21, .n = 8, .k = 8, .batch = 9, .bias = {.batched = true}}, kPerColumn, swiglu),
              with_epilogue({.m = 24, .n = 200, .k = 24, .inputs = Inputs::normal}, kNoBias, swiglu),
              with_epilogue(laid_out({.m = rows, .n = 72, .k = kEmulated ? 24 : 584}, "nt"), kPerColumn, swiglu)};
  for (Case& test : cases) test.bare_inputs = true;
  expect_plans_right(subject, cases, plans_that_gate, 1);
}

// Tiles whose width is no multiple of a chunk must leave their neighbours' part of an in-place C alone.
STEP_TEST(EpilogueReadsCInEveryTileWidth, is_persistent(subject) && subject.precision == Precision::bf16) {
  const Case test = laid_out({.m = 24, .n = 296, .k = 24, .beta = -0.5, .bias = {kPerColumn}, .in_place = true}, "nt");
  expect_every_plan_right(subject, {test}, {.worth_the_time = true});
}

STEP_TEST(EpilogueOfFoldedBatches, subject.is_auto()) {
  const Cases shapes{{.m = 9, .n = 16, .k = 8, .batch = 3, .b = kShared},
                     {.m = 1, .n = 7, .k = 8, .batch = 5, .b = kShared, .beta = 1},
                     laid_out({.m = 10, .n = 4, .k = 15, .batch = 3, .a = kShared, .beta = 1, .in_place = true}, "ntt"),
                     {.m = 10, .n = 1, .k = 15, .batch = 3, .a = kShared}};
  Cases cases;
  for (const Case& shape : shapes) {
    for (const BiasAxis axis : {kPerColumn, kPerRow}) {
      for (const bool batched : {false, true}) {
        Case test = shape;
        test.bias.batched = batched;
        for (const Activation activation : {relu, swiglu}) cases.push_back(with_epilogue(test, axis, activation));
      }
    }
  }
  EXPECT_EQ(as_seen_by(subject.step, outline(cases.at(1))).product().batch, 1) << "a gated linear layer";
  expect_right(subject, cases);
}

STEP_TEST(EpilogueOfFoldedBatchesThatNeedCopies,
          subject.is_auto() && (!kEmulated || subject.precision == Precision::f64)) {
  const Case shape{.m = 250, .n = 3, .k = 260, .batch = kEmulated ? 33 : 130, .a = kShared, .beta = 0.5};
  Case left = laid_out(shape, "tnt");
  std::swap(left.m, left.n);
  std::swap(left.a.batch_stride, left.b.batch_stride);
  left.bias.batched = true;
  for (const Case& test : {with_epilogue(shape, kPerColumn, relu), with_epilogue(left, kPerColumn, silu)}) {
    ASSERT_EQ(as_seen_by(subject.step, outline(suited_to(subject, test))).product().batch, 1) << describe(test);
    expect_right(subject, {test}, {.worth_the_time = true});
  }
}

// --gtest_random_seed=N draws other problems.
Cases random_cases(std::uint64_t count, Index largest) {
  Cases cases;
  const std::uint64_t first = 1000 * static_cast<std::uint64_t>(GTEST_FLAG_GET(random_seed)) + largest;
  for (std::uint64_t i = 0; i < count; ++i) {
    cases.push_back(random_case_with_epilogue(first + i, largest));
    if (i % 3 == 2) cases.back().inputs = Inputs::normal;
  }
  return cases;
}

STEP_TEST(EpilogueOnRandomProblems, subject.is_step() || subject.on_cpu()) {
  expect_right(subject, random_cases(subject.is_auto() ? 40 : 4, 60));
}

STEP_TEST(EpilogueOnRandomProblemsLarge, subject.is_auto()) {
  if (kEmulated) GTEST_SKIP() << kTooLarge;
  expect_every_plan_right(subject, random_cases(24, 1200));
}

STEP_TEST(EpilogueOfModelLayersLarge, subject.is_auto()) {
  if (kEmulated) GTEST_SKIP() << kTooLarge;
  expect_every_plan_right(subject, with_each_activation(Cases{
                                       laid_out({.m = 3209, .n = 2304, .k = 768}, "nt"),
                                       laid_out({.m = 2056, .n = 1544, .k = 1096, .beta = 1, .in_place = true}, "nt"),
                                       laid_out({.m = 16, .n = 1760, .k = 4096, .inputs = Inputs::normal}, "nt")}));
}

// The launcher cuts these into slices, each with its own part of the bias.
STEP_TEST(EpiloguePastTheGrid, subject.step.name == "coalesced" && subject.in_one_precision()) {
  constexpr Index kLong = 65535 * 32 + 5;
  expect_right(subject, {{.m = kLong, .n = 2, .k = 2, .bias = {kPerRow}},
                         {.m = 2, .n = kLong, .k = 2, .bias = {kPerColumn}},
                         with_epilogue({.m = kLong, .n = 1, .k = 2}, kPerRow, swiglu)});
}

STEP_TEST(EpiloguePastTheGridOfABatch, subject.is_auto() && subject.in_one_precision()) {
  expect_right(subject, with_each_activation(Case{.m = 2, .n = 3, .k = 5, .batch = 65537}, 2));
}

// What the launcher does to such a problem, on one that is small enough for the emulator.
STEP_TEST(EpilogueOfASlice, subject.is_auto()) {
  for (const Case& test :
       with_each_activation(Case{.precision = subject.precision, .m = 9, .n = 12, .k = 4, .batch = 2})) {
    Trial& trial = shared_trial(test);
    trial.reset_output();
    const Index rows = 3, cols = test.activation == swiglu ? test.n : 4;
    for (Index i = 0; i < test.batch * (test.m / rows) * (test.n / cols); ++i) {
      const Position at = position_of(i, test.m / rows, test.n / cols, Layout::row_major);
      Problem slice = block_of(trial.problem(), at.matrix, at.row * rows, at.col * cols, rows, cols);
      slice.batch = 1;
      run(subject.step, slice);
    }
    const Verdict verdict = trial.inspect();
    EXPECT_TRUE(verdict.passed()) << describe(test) << ": " << describe(verdict);
  }
}

// B is the identity, so the activation sees A's own elements: every binade of the type, of either sign.
STEP_TEST(EpilogueOverTheWholeRange, subject.is_auto() && subject.precision != Precision::f32_fast) {
  const double largest = subject.precision == Precision::f16 ? 15 : (subject.precision == Precision::f64 ? 1022 : 126);
  const auto spread = [=](Position at, double /*present*/) {
    const double share = static_cast<double>(at.row * 8 + at.col) / 511;
    return (at.col % 2 == 0 ? 1 : -1) * std::exp2(share < 0.5 ? 20 * share - 6 : largest * (2 * share - 1));
  };
  for (const Activation activation : {relu, gelu, gelu_tanh, silu}) {
    expect_right(subject, {{.m = 64, .n = 8, .k = 8, .activation = activation, .inputs = Inputs::normal}},
                 {.edit = with_elements(spread, identity)});
  }
}

STEP_TEST(EpilogueKeepsNanAndInfinity, subject.is_auto() || is_persistent(subject)) {
  expect_right(subject, with_each_activation(Cases{{.m = 24, .n = 16, .k = 8, .inputs = Inputs::nan},
                                                   {.m = 24, .n = 16, .k = 8, .inputs = Inputs::infinite}}));
}

// The kernel that follows cuBLAS, after a product of ours, so that the emulator runs it too.
STEP_TEST(EpilogueOfTheElementwiseKernel, subject.is_auto() && subject.precision != Precision::f32_fast) {
  for (const Case& test : with_each_activation(Cases{{.m = 9, .n = 16, .k = 3, .batch = 2},
                                                     {.m = 5, .n = 7, .k = 3, .float_output = true},
                                                     laid_out({.m = 12, .n = 6, .k = 3, .batch = 2}, "nnt")})) {
    Trial trial(suited_to(subject, test));
    Case plain = trial.test();
    plain.activation = none;
    plain.bias = {};
    const Operands product(plain);
    run(subject.step, product.problem());
    CountingWorkspace unused;
    Context context{current_device(), nullptr, unused, false, {}};
    finish_elementwise(product.problem().d, normalized(trial.problem()), context);
    const Verdict verdict = trial.inspect();
    EXPECT_TRUE(verdict.passed()) << describe(trial.test()) << ": " << describe(verdict);
  }
}

}  // namespace
}  // namespace gemmsteps::test
