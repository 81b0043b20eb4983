// What becomes of an accumulator on its way to D, whichever route takes it there.
#pragma once

#include "kernels/epilogue/activation.cuh"

namespace gemmsteps {

// activation(alpha * accumulator + bias + beta * C), in the accumulator's precision. Every route takes these steps in
// this order, so that all give the same bits, and then rounds once.
template <class Accumulator>
struct Epilogue {
  Accumulator alpha, beta;
  Activation activation;

  // Otherwise C may hold anything, and a route skips add_c.
  __host__ __device__ bool reads_c() const { return beta != 0; }
  __host__ __device__ bool activates() const { return activation != Activation::none; }
  __host__ __device__ bool gates() const { return activation == Activation::swiglu; }

  __device__ __forceinline__ Accumulator scale(Accumulator accumulator, Accumulator bias = -0.0) const {
    return fma(alpha, accumulator, bias);
  }

  __device__ __forceinline__ Accumulator add_c(Accumulator scaled, Accumulator c) const { return fma(beta, c, scaled); }
};

// Exact sums are stored as they are, or added to C.
template <>
struct Epilogue<int> {
  int alpha, beta;  // 1, and 0 or 1
  Activation activation;

  __host__ __device__ bool reads_c() const { return beta != 0; }
  __host__ __device__ bool activates() const { return false; }
  __host__ __device__ bool gates() const { return false; }

  __device__ __forceinline__ int scale(int sum, int /*bias*/ = 0) const { return sum; }
  __device__ __forceinline__ int add_c(int sum, int c) const {
    return static_cast<int>(static_cast<unsigned>(sum) + c);
  }
};

}  // namespace gemmsteps
