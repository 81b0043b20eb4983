// Tensor maps: the descriptions of matrices in global memory that TMA works from.
#pragma once

#include <cuda.h>

#include "kernels/core/context.hpp"

namespace gemmsteps {

// Kernels take it as a __grid_constant__ parameter.
struct TensorMap {
  CUtensorMap map;
  int batched;  // 0 if the whole batch shares one matrix
};

// TMA takes several times longer to fill a stored row with zeros than to load it. So the tile at an operand's edge gets
// a map of its own, with a box no larger than what is inside.
struct Trim {
  int first;  // where that tile starts, or the operand's end if there is none
  int bytes;  // that it takes
  int batched;
};

inline bool is_batched(const ConstView& view, Index batch) { return batch > 1 && view.batch_stride != 0; }

// A box is `rows` stored rows of `bytes` (32, 64 or 128), swizzled at that width.
struct Box {
  int bytes, rows;
  bool rounds_to_tf32 = false;
};

// For a view whose stored rows all start on 16-byte boundaries.
TensorMap make_tensor_map(const ConstView& view, Index batch, Box box, const Context& context);

}  // namespace gemmsteps
