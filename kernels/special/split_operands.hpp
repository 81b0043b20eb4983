// The pre-passes of the split steps.
#pragma once

#include <cstdint>
#include <cstring>

#include "kernels/common/context.hpp"

namespace gemmsteps {

// How one row of A, or column of B, is brought into FP16's range: times 2^shift, its largest element is below 2^15.
struct alignas(4) LineScale {
  // A sum can have lost accuracy only if the risks of its row and its column add up to more than zero.
  static constexpr std::int16_t kAllZeros = -1, kSafe = 0, kHasTinyElements = 1;
  std::int16_t shift, risk;
};

// The scales of line i of matrix j are at [j * batch_stride + i].
struct LineScales {
  LineScale* lines;
  Index count, batch_stride;
};

struct OperandScales {
  LineScales rows, cols;
};

OperandScales find_line_scales(const ConstView& a, const ConstView& b, Index batch, Context& context);

// B as a batch of 16-bit planes in its own layout, with each matrix's pieces one after another.
ConstView bf16_planes(const ConstView& a, const ConstView& b, Index batch, Context& context);
ConstView fp16_planes(const ConstView& a, const ConstView& b, Index batch, const LineScales& cols, Context& context);

// For -126 <= exponent <= 127.
__host__ __device__ inline float power_of_two(int exponent) {
  const std::uint32_t bits = static_cast<std::uint32_t>(exponent + 127) << 23;
  float value = 0;
  memcpy(&value, &bits, sizeof value);
  return value;
}

}  // namespace gemmsteps
