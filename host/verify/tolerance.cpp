#include "host/verify/tolerance.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "host/verify/activations.hpp"
#include "kernels/core/views.hpp"

namespace gemmsteps {
namespace {

struct Spacing {
  double ulp;  // of 1: the most that truncation loses, and twice what rounding does
  double smallest;
};

Spacing spacing_of(Type type) {
  constexpr std::array<Spacing, 4> kSpacings{{{0x1p-52, std::numeric_limits<double>::denorm_min()},
                                              {0x1p-23, 0x1p-149},
                                              {0x1p-10, 0x1p-24},
                                              {0x1p-7, 0x1p-133}}};
  return kSpacings.at(static_cast<std::size_t>(type));
}

// What the products may lose before they reach the sum, as a share of their magnitudes.
double input_error(Precision precision, Index k) {
  // FP8 tensor cores cut each term, and the sum so far, to 13 bits after the point of the largest. That goes on for
  // 128 terms at most, in instructions that each cut the sum twice.
  if (precision == Precision::fp8) return static_cast<double>(std::min<Index>(k, kScaleBlock) + 8) * 0x1p-13;
  if (precision == Precision::tf32) return 2 * 0x1p-10;      // two inputs cut to 11 bits
  if (precision == Precision::f32_fast) return 4 * 0x1p-22;  // two cut to 22, and the product of their low halves
  return 0;
}

// What a bias and an activation add. The slopes of GELU and SiLU peak at 1.129 and 1.100.
Tolerance of_epilogue(const Case& test, const Problem& problem) {
  constexpr double kSteepest = 1.13, kActivationRoundings = 8, kApproximateTanh = 0x1p-11;
  Tolerance tolerance;
  if (test.leeway.rounds_early && has_bias_or_activation(problem)) {
    tolerance.of_terms = spacing_of(problem.d.type).ulp;
    tolerance.underflow = spacing_of(problem.d.type).smallest;
  }
  if (is_smooth(test.activation)) {
    tolerance.slope = kSteepest;
    tolerance.of_activation = kActivationRoundings * spacing_of(accumulator_of(problem.d.type)).ulp +
                              (test.leeway.tanh_gelu ? kApproximateTanh : 0);
  }
  return tolerance;
}

}  // namespace

Tolerance tolerance_of(const Case& test) {
  const Problem problem = outline(test);
  if (problem.d.type == Type::i32) return {.exact = true};
  Tolerance tolerance = of_epilogue(test, problem);
  const bool exact_sums = is_exact(test.inputs) || test.precision == Precision::int8;
  tolerance.exact = is_exact(test.inputs) && is_simple(test.alpha) && is_simple(test.beta);
  if (tolerance.exact) return tolerance;

  // Roundings beside the k additions: the two scalars, the scales, the epilogue, and the pieces of a split float.
  constexpr double kOtherRoundings = 8;
  const double roundings = (exact_sums ? 0 : static_cast<double>(test.k)) + kOtherRoundings;
  const Type output = problem.d.type;
  const Spacing sum = spacing_of(test.sums_in_f16 ? Type::f16 : accumulator_of(output)), result = spacing_of(output);
  // However many roundings there are, FP16 sums may not be off by more than all their terms together.
  const double growth = std::expm1(roundings * sum.ulp + (exact_sums ? 0 : input_error(test.precision, test.k)));
  tolerance.of_magnitude = test.sums_in_f16 ? std::min(growth, 1.0) : growth;
  tolerance.underflow += roundings * (1 + std::abs(test.alpha)) * sum.smallest;
  tolerance.of_result = result.ulp / 2;
  tolerance.result_underflow = result.smallest;
  return tolerance;
}

}  // namespace gemmsteps
