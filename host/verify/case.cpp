#include "host/verify/case.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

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

std::string describe(char name, const Placement& placement) {
  std::string text;
  if (name >= 'c' && placement.layout == Layout::col_major) text += fmt::format(" {}=t", name);
  if (placement.ld > 0) text += fmt::format(" ld{}={}", name, placement.ld);
  if (placement.padding > 0) text += fmt::format(" ld{}+{}", name, placement.padding);
  if (placement.offset > 0) text += fmt::format(" {}+{}", name, placement.offset);
  if (placement.batch_stride) text += fmt::format(" stride_{}={}", name, *placement.batch_stride);
  return text;
}

std::optional<ConstView> bias_of(const Case& test, Type input) {
  const BiasPlacement& bias = test.bias;
  if (bias.axis == BiasAxis::none) return std::nullopt;
  const bool per_row = bias.axis == BiasAxis::per_row;
  const View column = place({.ld = bias.stride, .batch_stride = bias.batched ? std::nullopt : std::optional<Index>(0)},
                            bias.as_floats ? accumulator_of(input) : input, per_row ? test.m : test.n, 1);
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

}  // namespace

std::string describe(const Case& test) {
  std::string text = fmt::format("{} {}x{}x{} {}{}", name_of(test.precision), test.m, test.n, test.k, letter_of(test.a),
                                 letter_of(test.b));
  if (test.batch != 1) text += fmt::format(" batch={}", test.batch);
  if (test.alpha != 1) text += fmt::format(" alpha={}", test.alpha);
  if (test.beta != 0) text += fmt::format(" beta={}{}", test.beta, reads_d(test) ? " in_place" : "");
  const Problem problem = outline(test);
  if (problem.bias) text += describe(test.bias, problem.bias->type != problem.a.type);
  if (test.activation != Activation::none) text += fmt::format(" {}", name_of(test.activation));
  text += describe('a', test.a) + describe('b', test.b);
  if (test.beta != 0 && !reads_d(test)) text += describe('c', test.c);
  text += describe('d', test.d);
  if (problem.d.type != problem.a.type) text += " float_output";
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
  const Type output = test.float_output ? accumulator_of(input) : input;
  const View d = place(test.d, output, test.m, test.activation == Activation::swiglu ? test.n / 2 : test.n);
  return {.a = place(test.a, input, test.m, test.k),
          .b = place(test.b, input, test.k, test.n),
          .c = reads_d(test) || test.beta == 0 ? d : place(test.c, output, test.m, test.n),
          .d = d,
          .alpha = test.alpha,
          .beta = test.beta,
          .batch = test.batch,
          .precision = test.precision,
          .bias = bias_of(test, input),
          .activation = test.activation};
}

}  // namespace gemmsteps
