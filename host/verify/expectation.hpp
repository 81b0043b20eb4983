// What an element of D should be before its final rounding, and how far from that a right kernel may drift.
#pragma once

#include <cmath>

#include "host/verify/activations.hpp"
#include "host/verify/elements.hpp"
#include "host/verify/tolerance.hpp"

namespace gemmsteps {

struct Expected {
  double value = 0;
  double drift = 0;
  double size = 0;          // that errors are reported against
  bool may_be_nan = false;  // the usual formulas multiply minus infinity by zero
};

struct Expectation {
  Index m, n;         // of the product
  ConstView c, bias;  // a bias that is not there has no address
  double alpha, beta;
  Activation activation;
  const double* product;    // null if A and B are not read
  const double* magnitude;  // null if the sums are exact
  Tolerance tolerance;

  [[nodiscard]] __host__ __device__ Expected of(Position at) const {
    const Expected left = activated(before_activation(at));
    if (activation != Activation::swiglu) return left;
    const Expected right = before_activation({at.matrix, at.row, at.col + n / 2});
    const double value = left.value * right.value;
    const double drift = left.drift * (std::fabs(right.value) + right.drift) + std::fabs(left.value) * right.drift;
    return {value, std::isfinite(value) ? drift : 0,
            left.size * std::fabs(right.value) + std::fabs(left.value) * right.size, left.may_be_nan};
  }

  [[nodiscard]] __host__ __device__ Expected before_activation(Position at) const {
    const Index i = (at.matrix * m + at.row) * n + at.col;
    const double from_ab = product != nullptr ? alpha * product[i] : 0;
    const double from_bias = bias.data != nullptr ? read_bias(bias, at) : 0;
    const double from_c = beta != 0 ? beta * read_element(c, at) : 0;
    const double value = from_ab + from_bias + from_c, others = std::fabs(from_bias) + std::fabs(from_c);
    const double size = std::fabs(magnitude != nullptr ? alpha * magnitude[i] : from_ab) + others;
    const double in_sums = tolerance.of_magnitude * size + tolerance.underflow;
    const double drift = in_sums + tolerance.of_terms * (std::fabs(from_ab) + others + in_sums);
    return {value, std::isfinite(value) ? drift : 0, size};
  }

  [[nodiscard]] __host__ __device__ Expected activated(const Expected& x) const {
    const double value = reference_activation(activation, x.value);
    if (!std::isfinite(x.value)) return {value, 0, x.size, is_smooth(activation) && x.value < 0};
    return {value, tolerance.slope * x.drift + tolerance.of_activation * (std::fabs(x.value) + x.drift), x.size};
  }
};

}  // namespace gemmsteps
