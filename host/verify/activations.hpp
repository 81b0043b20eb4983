// The activations in FP64, straight from their definitions. They share no code with the kernels.
#pragma once

#include <cuda_runtime.h>

#include <cmath>
#include <numbers>

#include "gemmsteps/problem.hpp"

namespace gemmsteps {

// For swiglu, `x` is the gate, and the result is still to be multiplied by the value.
__host__ __device__ inline double reference_activation(Activation activation, double x) {
  if (activation == Activation::none || std::isnan(x)) return x;
  if (activation == Activation::relu || std::isinf(x)) return x > 0 ? x : 0;
  if (activation == Activation::gelu) return x * (std::erfc(-x / std::numbers::sqrt2) / 2);
  if (activation == Activation::gelu_tanh) {
    return x * ((1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x))) / 2);
  }
  return x / (1 + std::exp(-x));
}

__host__ __device__ constexpr bool is_smooth(Activation activation) {
  return activation != Activation::none && activation != Activation::relu;
}

}  // namespace gemmsteps
