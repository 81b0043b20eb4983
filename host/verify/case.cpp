#include "host/verify/case.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "host/launcher/validate.hpp"
#include "kernels/core/arithmetic.hpp"
#include "kernels/core/views.hpp"

namespace gemmsteps {
namespace {

View place(const Placement& placement, Type type, Index rows, Index cols) {
  View view{.type = type, .rows = rows, .cols = cols, .layout = placement.layout};
  view.ld = placement.ld > 0 ? placement.ld : stored_cols(view) + placement.padding;
  // Sizes may be absurd here: they are refused later, and must not overflow before.
  const double elements = static_cast<double>(view.ld) * static_cast<double>(stored_rows(view));
  view.batch_stride = placement.batch_stride.value_or(static_cast<Index>(std::clamp(elements, 0.0, 0x1p62)));
  return view;
}

char letter_of(const Placement& placement) { return placement.layout == Layout::row_major ? 'n' : 't'; }

std::string describe(std::string_view name, const Placement& placement) {
  std::string text;
  if (name != "a" && name != "b" && placement.layout == Layout::col_major) text += fmt::format(" {}=t", name);
  if (placement.ld > 0) text += fmt::format(" ld{}={}", name, placement.ld);
  if (placement.padding > 0) text += fmt::format(" ld{}+{}", name, placement.padding);
  if (placement.offset > 0) text += fmt::format(" {}+{}", name, placement.offset);
  if (placement.batch_stride) text += fmt::format(" stride_{}={}", name, *placement.batch_stride);
  return text;
}

std::optional<ConstView> bias_of(const Case& test, Type type) {
  const BiasPlacement& bias = test.bias;
  if (bias.axis == BiasAxis::none) return std::nullopt;
  const bool per_row = bias.axis == BiasAxis::per_row;
  const View column = place({.ld = bias.stride, .batch_stride = bias.batched ? std::nullopt : std::optional<Index>(0)},
                            bias.as_floats ? accumulator_of(type) : type, per_row ? test.m : test.n, 1);
  return per_row ? column : transposed(column);
}

std::string describe(const BiasPlacement& bias, bool has_floats) {
  std::string text = fmt::format(" bias={}", name_of(bias.axis));
  if (has_floats) text += " float_bias";
  if (bias.batched) text += " batched_bias";
  if (bias.stride != 1) text += fmt::format(" bias_stride={}", bias.stride);
  if (bias.offset > 0) text += fmt::format(" bias+{}", bias.offset);
  return text;
}

std::optional<ConstView> scales_of(const ConstView& operand, Scaling scaling, Placement placement, Operand which) {
  if (scaling == Scaling::none) return std::nullopt;
  if (operand.batch_stride == 0 && !placement.batch_stride) placement.batch_stride = 0;
  const bool of_a = which == kA;
  if (scaling == Scaling::block) {
    return place(placement, Type::f32, of_a ? operand.rows : ceil_div(operand.rows, kScaleBlock),
                 ceil_div(operand.cols, kScaleBlock));
  }
  const bool per_row = scaling == Scaling::row;
  return place(placement, Type::f32, per_row && of_a ? operand.rows : 1, per_row && !of_a ? operand.cols : 1);
}

// Gives an 8-bit problem its scales and its types of A and B. Returns the type of D.
Type quantize(Problem& problem, const Case& test) {
  const Quantization& how = test.quantization;
  if (test.precision == Precision::fp8 && how.a_in_e5m2) problem.a.type = Type::e5m2;
  if (test.precision == Precision::fp8 && how.b_in_e5m2) problem.b.type = Type::e5m2;
  problem.a_scales = scales_of(problem.a, how.scaling, how.a_scales, kA);
  problem.b_scales = scales_of(problem.b, how.of_b.value_or(how.scaling), how.b_scales, kB);
  if (keeps_integers(problem) && test.bias.axis == BiasAxis::none) return how.output.value_or(Type::i32);
  return how.output.value_or(test.float_output ? Type::f32 : Type::bf16);
}

std::string describe(const Quantization& how, const Problem& problem) {
  std::string text = fmt::format(" scales={}", name_of(how.scaling));
  if (how.of_b) text += fmt::format(",{}", name_of(*how.of_b));
  if (problem.a_scales) text += describe("sa", how.a_scales);
  if (problem.b_scales) text += describe("sb", how.b_scales);
  return text +
         fmt::format(" types={},{},{}", name_of(problem.a.type), name_of(problem.b.type), name_of(problem.d.type));
}

}  // namespace

std::string describe(const Case& test) {
  std::string text = fmt::format("{} {}x{}x{} {}{}", name_of(test.precision), test.m, test.n, test.k, letter_of(test.a),
                                 letter_of(test.b));
  if (test.batch != 1) text += fmt::format(" batch={}", test.batch);
  if (test.alpha != 1) text += fmt::format(" alpha={}", test.alpha);
  if (test.beta != 0) text += fmt::format(" beta={}{}", test.beta, reads_d(test) ? " in_place" : "");
  const Problem problem = outline(test);
  if (problem.bias) text += describe(test.bias, problem.bias->type != epilogue_type_of(problem));
  if (test.activation != Activation::none) text += fmt::format(" {}", name_of(test.activation));
  text += describe("a", test.a) + describe("b", test.b);
  if (test.beta != 0 && !reads_d(test)) text += describe("c", test.c);
  text += describe("d", test.d);
  if (problem.d.type != epilogue_type_of(problem)) text += " float_output";
  if (is_8_bit(test.precision)) text += describe(test.quantization, problem);
  return text + fmt::format(" {} seed={}", name_of(test.inputs), test.seed);
}

Case with_inputs(Case test, Inputs inputs) {
  test.inputs = inputs;
  if (is_exact(inputs) && !is_simple(test.alpha)) test.alpha = 2;
  if (is_exact(inputs) && !is_simple(test.beta)) test.beta = 0.5;
  return test;
}

bool is_simple(double scalar) { return std::abs(scalar) <= 4 && 2 * scalar == std::round(2 * scalar); }

Problem outline(const Case& test) {
  const Type input = storage_of(test.precision);
  Problem problem{.a = place(test.a, input, test.m, test.k),
                  .b = place(test.b, input, test.k, test.n),
                  .alpha = test.alpha,
                  .beta = test.beta,
                  .batch = test.batch,
                  .precision = test.precision,
                  .activation = test.activation};
  Type output = test.float_output ? accumulator_of(input) : input;
  if (is_8_bit(input)) output = quantize(problem, test);
  problem.d = place(test.d, output, test.m, is_gated(problem) ? test.n / 2 : test.n);
  problem.c = reads_d(test) || test.beta == 0 ? problem.d : place(test.c, output, test.m, test.n);
  problem.bias = bias_of(test, epilogue_type_of(problem));
  return problem;
}

}  // namespace gemmsteps
