// Narrows a kernel's operands to the one product that its block works on.
#pragma once

#include "kernels/core/context.hpp"
#include "kernels/core/matrix.cuh"
#include "kernels/epilogue/output.cuh"

namespace gemmsteps {

template <class... Operands>
__device__ __forceinline__ void select_batch(Index index, Operands&... operands) {
  (operands.move_to_batch(index), ...);
}

// The same when K is split as well: the block gets one range of K...
template <class A, class B>
__device__ __forceinline__ void select_range(unsigned part, KSplit split, A& a, B& b) {
  const Index first = part % split.count * split.depth;
  select_batch(part / split.count, a, b);
  a.data += first * a.col_stride();
  b.data += first * b.row_stride();
  a.cols = b.rows = a.cols - first < split.depth ? a.cols - first : split.depth;
}

// ...and its own matrix of partial sums.
template <class A, class B, class D>
__device__ __forceinline__ void select_part(unsigned part, KSplit split, A& a, B& b, D& d) {
  select_range(part, split, a, b);
  d.move_to_batch(part);
}

}  // namespace gemmsteps
