// Integer helpers for tiling, usable on both host and device.
#pragma once

#include <cuda_runtime.h>

#include <bit>
#include <cstdint>

#include "gemmsteps/problem.hpp"

namespace gemmsteps {

constexpr int kWarpSize = 32;
constexpr unsigned kAllLanes = 0xffffffffU;
constexpr int kVectorBytes = 16;  // the widest access that one thread can make
constexpr int kCacheLineBytes = 128, kSectorBytes = 32;

// An index in two parts: one that depends on the thread, and a step that the compiler knows.
// Kept apart, the step ends up as a constant in the instruction instead of in a register of its own.
struct Stepped {
  int base, step;
  __host__ __device__ constexpr operator int() const { return base + step; }
};

template <class A, class B>
__host__ __device__ constexpr auto ceil_div(A value, B divisor) {
  return (value + divisor - 1) / divisor;
}

template <class A, class B>
__host__ __device__ constexpr auto round_up(A value, B multiple) {
  return ceil_div(value, multiple) * multiple;
}

// How many of the `size` positions from `first` on lie below `end`.
__host__ __device__ constexpr int count_below(Index end, Index first, int size) {
  const Index left = end - first;
  return left < 0 ? 0 : (left < size ? static_cast<int>(left) : size);
}

// A GPU has no division instruction. A divisor known at launch becomes a multiplication, exact below 2^31.
struct Divisor {
  unsigned value, multiplier, shift;

  static Divisor of(Index value) {
    const unsigned shift = 31 + std::bit_width(static_cast<unsigned>(value - 1));
    return {static_cast<unsigned>(value), static_cast<unsigned>(ceil_div(Index{1} << shift, value)), shift};
  }

  __host__ __device__ explicit operator unsigned() const { return value; }

  friend __host__ __device__ unsigned operator/(unsigned n, const Divisor& d) {
    return static_cast<unsigned>(std::uint64_t{n} * d.multiplier >> d.shift);
  }
  friend __host__ __device__ unsigned operator%(unsigned n, const Divisor& d) { return n - n / d * d.value; }
};

}  // namespace gemmsteps
