// int8 and fp8: their scales, their types of D, the ends of their ranges, and what is refused.
#include <cmath>
#include <limits>

#include "host/baselines/baselines.hpp"
#include "host/launcher/plan.hpp"
#include "host/verify/passes.hpp"
#include "tests/harness/expect.hpp"

namespace gemmsteps::test {
namespace {

constexpr Placement kShared{.batch_stride = 0};

bool is_fp8(const Subject& subject) { return subject.precision == Precision::fp8; }

// The tuned families have tests of their own kernels.
bool is_shipped(const Subject& subject) { return find_step(subject.step.name) != nullptr; }

Case scaled(Case test, Scaling scaling) {
  test.quantization.scaling = scaling;
  return test;
}

Cases in_all_scalings(const Subject& subject, const Cases& cases) {
  Cases result;
  for (const Case& test : cases) {
    for (const Scaling scaling : {Scaling::none, Scaling::tensor, Scaling::row, Scaling::block}) {
      if (scaling != Scaling::block || is_fp8(subject)) result.push_back(scaled(test, scaling));
    }
  }
  return result;
}

EIGHT_BIT_TEST(EightBitLayouts, is_shipped(subject)) {
  const Case ragged{.m = 37, .n = 131, .k = 139}, odd{.m = 3, .n = 5, .k = 7, .a = {.offset = 1}, .b = {.padding = 3}};
  expect_right(subject, in_all_layouts({ragged, laid_out(odd, "nnt"), {.m = 1, .n = 1, .k = 1}}));
}

EIGHT_BIT_TEST(EightBitScales, is_shipped(subject)) {
  const Case dense = laid_out({.m = 70, .n = 136, .k = 272}, "nt");
  Case strided = laid_out({.m = 9, .n = 130, .k = 129, .batch = 2, .a = kShared}, "ntt");
  strided.quantization.a_scales = {.layout = Layout::col_major, .padding = 3, .offset = 1, .batch_stride = 100};
  strided.quantization.b_scales = {.layout = Layout::col_major, .padding = 2, .offset = 3};
  Cases cases = in_all_scalings(subject, {dense, strided});
  for (const Scaling of_b : {Scaling::none, Scaling::tensor}) {
    cases.emplace_back(scaled(strided, Scaling::row)).quantization.of_b = of_b;
  }
  cases.emplace_back(scaled(strided, Scaling::none)).quantization.of_b = Scaling::row;
  expect_right(subject, in_both_checks(cases));
}

EIGHT_BIT_TEST(EightBitOutputs, is_shipped(subject)) {
  const Case plain = laid_out({.m = 19, .n = 24, .k = 160}, "nt");
  Cases cases;
  for (const Type output : {Type::f32, Type::f16, Type::bf16}) {
    Case test = plain;
    test.quantization.output = output;
    cases.push_back(test);
    test.alpha = -2;
    test.beta = 0.5;
    cases.push_back(with_epilogue(scaled(test, Scaling::row), BiasAxis::per_column, Activation::gelu));
    test.bias.as_floats = true;
    test = scaled(test, is_fp8(subject) ? Scaling::block : Scaling::row);
    cases.push_back(with_epilogue(test, BiasAxis::per_row, Activation::swiglu));
  }
  for (const bool in_place : {false, true})
    cases.push_back({.m = 19, .n = 23, .k = 40, .beta = 1, .in_place = in_place});
  expect_right(subject, in_both_checks(cases));
}

// A, B and the scales then hold NaN, or -1.
EIGHT_BIT_TEST(EightBitEmptySums, is_shipped(subject)) {
  expect_right(subject, in_all_scalings(subject, {{.m = 5, .n = 200, .k = 0, .beta = 1},
                                                  {.m = 5, .n = 6, .k = 300, .alpha = 0, .beta = 0.5},
                                                  {.m = 0, .n = 6, .k = 300}}));
}

EIGHT_BIT_TEST(EightBitRandomProblems, is_shipped(subject)) {
  Cases cases;
  for (std::uint64_t seed = 1; seed <= (kEmulated ? 12 : 100); ++seed) {
    const Index largest = kEmulated ? 200 : 700;
    const Case test = seed % 3 == 0 ? random_case_with_epilogue(seed, largest) : random_case(seed, largest);
    const auto scaling = static_cast<Scaling>(passes::random_bits(seed, 0) % (is_fp8(subject) ? 4 : 3));
    cases.push_back(with_inputs(scaled(test, scaling), seed % 2 == 0 ? Inputs::integers : Inputs::normal));
  }
  expect_right(subject, cases, {.worth_the_time = true});
}

EIGHT_BIT_TEST(EightBitTypesOfFp8, is_shipped(subject) && is_fp8(subject)) {
  for (const auto& [of_a, of_b] : {std::pair{true, true}, {true, false}, {false, true}}) {
    Case test = laid_out({.precision = Precision::fp8, .m = 20, .n = 24, .k = 48, .inputs = Inputs::normal}, "nt");
    test.quantization = {.scaling = Scaling::tensor, .a_in_e5m2 = of_a, .b_in_e5m2 = of_b};
    if (of_a == of_b || subject.is_auto()) {
      expect_right(subject, {test, laid_out(test, "tnt")});
    } else {
      expect_refusal(Failure::unsupported, {"one type"}, [&] { default_plan(subject.step, outline(test)); });
    }
  }
}

EIGHT_BIT_TEST(EightBitFoldedBatches, subject.is_auto()) {
  const Case tokens = laid_out({.m = 5, .n = 136, .k = 144, .batch = 3, .b = kShared}, "nt");
  const Case vectors{.m = 40, .n = 1, .k = 144, .batch = 3, .a = kShared};
  const auto matrices = [&](const Case& test) {
    return as_seen_by(subject.step, outline(suited_to(subject, test))).product().batch;
  };
  EXPECT_EQ(matrices(scaled(tokens, Scaling::row)), 1);
  EXPECT_EQ(matrices(scaled(vectors, Scaling::tensor)), 1);
  EXPECT_EQ(matrices(scaled(tokens, Scaling::tensor)), 3);  // each has a scale of its own
  expect_right(subject, in_all_scalings(subject, {tokens, vectors}));
}

// What the launcher does with a problem that is too large for one grid.
EIGHT_BIT_TEST(EightBitSlices, subject.is_auto()) {
  for (const Case& test : in_all_scalings(subject, {laid_out({.m = 10, .n = 300, .k = 144, .batch = 2}, "nt")})) {
    Trial trial(suited_to(subject, test));
    for (const Index first : {0, 1}) {
      for (const auto& [row, col, rows, cols] : {std::array{0, 0, 10, 128}, {0, 128, 3, 172}, {3, 128, 7, 172}}) {
        Problem slice = block_of(trial.problem(), first, row, col, rows, cols);
        slice.batch = 1;
        run(subject.step, slice);
      }
    }
    EXPECT_TRUE(trial.inspect().passed()) << describe(test) << ": " << describe(trial.inspect());
  }
}

EIGHT_BIT_TEST(LargestInt8Sum, is_shipped(subject) && !is_fp8(subject)) {
  const Case test = laid_out({.m = 2, .n = 2, .k = kLongestInt8K}, "nt");
  const auto terms = static_cast<double>(test.k);
  const bool is_quick = subject.is_auto() || !kEmulated;
  for (const double of_b : {-128, 127}) {
    expect_right(subject, {test},
                 {.edit = with_elements(all(-128), all(of_b)),
                  .first_element = -128 * of_b * terms,
                  .worth_the_time = is_quick});
  }
}

// Values beyond the range become the largest one, and their products are far beyond f16's.
EIGHT_BIT_TEST(SaturatedFp8, is_shipped(subject) && is_fp8(subject)) {
  for (const auto& [is_e5m2, largest] : {std::pair{false, 448.0}, {true, 57344.0}}) {
    Case test{
        .m = 8, .n = 8, .k = 256, .float_output = true, .quantization = {.a_in_e5m2 = is_e5m2, .b_in_e5m2 = is_e5m2}};
    const Edit edit = with_elements(all(1e6), all(-1e6));
    expect_right(subject, {test}, {.edit = edit, .first_element = -largest * largest * 256});
    test.quantization.output = Type::f16;
    expect_right(subject, {test}, {.edit = edit, .first_element = -std::numeric_limits<double>::infinity()});
  }
}

// They reach the rows and columns that they belong to, and no others.
EIGHT_BIT_TEST(Fp8NanAndInfinity, is_shipped(subject) && is_fp8(subject)) {
  const auto at = [](Index row, Index col, double value) -> Elements {
    return [=](Position here, double present) { return here.row == row && here.col == col ? value : present; };
  };
  Case test = scaled({.m = 20, .n = 24, .k = 150, .inputs = Inputs::normal}, Scaling::block);
  expect_right(subject, {test}, {.edit = with_elements(at(3, 149, NAN), at(0, 23, NAN))});
  test.quantization.a_in_e5m2 = test.quantization.b_in_e5m2 = true;
  expect_right(subject, {test}, {.edit = with_elements(at(3, 149, INFINITY), at(0, 23, -INFINITY))});
}

EIGHT_BIT_TEST(ZeroScale, is_shipped(subject)) {
  const Edit first_is_zero = [](const Problem& problem) {
    constexpr float kZero = 0;
    copy_bytes(writable(problem.a_scales.value()).data, &kZero, sizeof kZero);
  };
  const Case test{.m = 9, .n = 8, .k = 200, .inputs = Inputs::normal};
  expect_right(subject, {scaled(test, Scaling::tensor), scaled(test, Scaling::row)},
               {.edit = first_is_zero, .first_element = 0});
  if (is_fp8(subject)) expect_right(subject, {scaled(test, Scaling::block)}, {.edit = first_is_zero});
}

// An accumulator of 14 bits that was never added to a wider one would stop growing long before the end.
EIGHT_BIT_TEST(Fp8ErrorDoesNotGrowWithK, is_shipped(subject) && is_fp8(subject)) {
  constexpr double kOfOneBlock = kScaleBlock * 0x1p-14;  // each term loses half of the last bit, on average
  const Case test{.m = 8, .n = 8, .k = kEmulated ? 4096 : 65536, .float_output = true, .inputs = Inputs::positive};
  const Verdict verdict = Trial(suited_to(subject, laid_out(test, "nt"))).check(subject.step);
  EXPECT_TRUE(verdict.passed() && verdict.max_error < kOfOneBlock) << describe(verdict);
}

EIGHT_BIT_TEST(EightBitRefusals, is_shipped(subject)) {
  Trial trial(suited_to(subject, scaled({.m = 6, .n = 5, .k = 300}, Scaling::row)));
  std::vector<float> host(10);
  const auto expect_refused = [&](std::initializer_list<std::string_view> words,
                                  const std::function<void(Problem&)>& spoil) {
    Problem problem = trial.problem();
    spoil(problem);
    expect_refusal(Failure::invalid_argument, words, [&] { run(subject.step, problem); });
  };
  const auto in_blocks = [](Problem& p) { p.a_scales->cols = p.a_scales->ld = 3; };
  expect_refused({"a_scales is 5x1", "1x1 or 6x1"}, [](Problem& p) { p.a_scales->rows = 5; });
  expect_refused({"b_scales is 5x1", "1x1 or 1x5"}, [](Problem& p) { p.b_scales = transposed(*p.b_scales); });
  expect_refused({"a_scales is 6x3", is_fp8(subject) ? "6x3 and 3x1" : "no scales in blocks"}, in_blocks);
  expect_refused({"b_scales is absent"}, [&](Problem& p) {
    in_blocks(p);
    p.b_scales.reset();
  });
  expect_refused({"a_scales holds f16"}, [](Problem& p) { p.a_scales->type = Type::f16; });
  expect_refused({"b_scales.ld"}, [](Problem& p) { p.b_scales->ld = 4; });
  expect_refused({"a_scales is a null"}, [](Problem& p) { p.a_scales->data = nullptr; });
  expect_refused({"b_scales is in host memory"}, [&](Problem& p) { p.b_scales->data = host.data(); });
  expect_refused({"D shares elements with a_scales"}, [](Problem& p) { p.a_scales->data = p.d.data; });
  expect_refused({"D holds i32"}, [](Problem& p) { p.d.type = Type::i32; });
  expect_refused({"D holds", "f32, f16 or bf16"}, [](Problem& p) { p.d.type = p.a.type; });
  expect_refused({"B holds"}, [&](Problem& p) { p.b.type = is_fp8(subject) ? Type::i8 : Type::e4m3; });
  expect_refused({"bias holds f16", "bf16 or f32"}, [](Problem& p) { (p.bias = p.b_scales)->type = Type::f16; });
  expect_refused({"only int8 and fp8 take scales"}, [](Problem& p) {
    p.a.type = p.b.type = Type::bf16;
    p.precision.reset();
  });
  if (!is_fp8(subject)) {
    expect_refused({"overflow", "at most 131071"},
                   [](Problem& p) { p.a.cols = p.a.ld = p.b.rows = kLongestInt8K + 1; });
    expect_refused({"alpha = 1"},
                   [](Problem& p) { p = {.a = p.a, .b = p.b, .d = {p.d.data, Type::i32, 6, 5, {}, 5}, .alpha = 2}; });
  }
  EXPECT_EQ(trial.inspect().unwritten, 6 * 5);
}

TEST(EightBits, OlderCardsAreToldWhatFp8Needs) {
  const Device a100{.arch = 80, .code_arch = 80, .shared_bytes = 163 * 1024};
  EXPECT_EQ(why_unavailable(*find_step("auto"), Precision::fp8, a100), "needs sm_89 or newer; this GPU is sm_80");
  EXPECT_EQ(why_unavailable(*find_step("auto"), Precision::int8, a100), std::nullopt);
}

// Every route of cuBLASLt that it offers, which for all but scales in blocks must be at least one.
EIGHT_BIT_TEST(EightBitBaseline, !subject.is_step()) {
  Case test = laid_out({.m = 64, .n = 256, .k = 512, .inputs = Inputs::normal}, "nt");
  test.quantization.a_scales = test.quantization.b_scales = {Layout::col_major};
  const bool has_blocks = current_device().arch == 90 && !cublas_version().starts_with("12.8.");
  const Case fused = with_epilogue(test, BiasAxis::per_column, Activation::relu);
  for (const Case& each : in_all_scalings(subject, {test, laid_out(fused, "nn")})) {
    if (has_blocks || each.quantization.scaling != Scaling::block) expect_every_plan_right(subject, {each});
  }
}

Verdict verdict_on(const Case& test, const std::function<void(Problem&)>& spoil, const Edit& edit = {}) {
  Trial trial(test, edit);
  Problem problem = trial.problem();
  spoil(problem);
  run(*find_step("auto"), problem);
  return trial.inspect();
}

EIGHT_BIT_TEST(CheckerSeesScales, subject.is_auto()) {
  for (const Case& test :
       in_both_checks(in_all_scalings(subject, {suited_to(subject, {.m = 8, .n = 136, .k = 256})}))) {
    const Scaling scaling = test.quantization.scaling;
    const auto spoil = [&](Problem& p) {
      if (scaling == Scaling::none) p.a.cols = p.b.rows = p.k() - 32;
      if (scaling == Scaling::tensor) p.a_scales = p.b_scales = std::nullopt;
      if (scaling == Scaling::row) p.b_scales->cols = 1;
      if (scaling == Scaling::block) p.a_scales = ConstView{p.a_scales->data, Type::f32, 8, 2, Layout::col_major, 8};
    };
    EXPECT_FALSE(verdict_on(test, spoil).passed()) << describe(test);
  }
}

// No integer is a NaN, so a right sum can have the bits that D was poisoned with.
TEST(Checker, AcceptsAnIntegerThatLooksLikePoison) {
  constexpr auto kPoison = static_cast<std::int32_t>(passes::kPoison);
  const Case test{.precision = Precision::int8, .m = 2, .n = 2, .k = 1, .beta = 1};
  const Verdict verdict = verdict_on(test, [](Problem& /*right*/) {}, with_elements(all(1), all(1), all(kPoison - 1)));
  EXPECT_TRUE(verdict.passed()) << describe(verdict);
}

}  // namespace
}  // namespace gemmsteps::test
