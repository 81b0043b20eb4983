// What the split steps keep in the workspace, and the passes that fill it.
#pragma once

#include <cstdint>

#include "kernels/core/context.hpp"
#include "kernels/epilogue/output.cuh"
#include "kernels/split/slice_scale.cuh"

namespace gemmsteps {

// How one row of A, or column of B, is brought into FP16's range: times 2^shift, its largest element is below 2^15,
// and at least 2^top.
struct alignas(4) OuterScale {
  // A sum can have lost accuracy only if the risks of its row and its column add up to more than zero.
  static constexpr std::int8_t kAllZeros = -1, kSafe = 0, kHasTinyElements = 1;
  std::int8_t shift, risk, top;
  bool is_spread;  // most of it is so far below its largest element as to be nearly tiny
};

// Those of row or column i of matrix j are at [j * batch_stride + i].
struct OuterScales {
  OuterScale* values;
  int* peaks;  // the k of an element that reaches 2^top
  Index count, batch_stride;

  // For a whole warp, going by a sample of the first matrix.
  __device__ __forceinline__ bool are_mostly_spread() const {
    return __popc(__ballot_sync(kAllLanes, values[ptx::lane() * count / kWarpSize].is_spread)) > kWarpSize / 2;
  }
};

// The strips of D that split_fp16x3 leaves to split_bf16x6.
struct RedoMarks {
  static constexpr int kTileRows = 128, kStrips = 8;
  unsigned* any;         // like the next, null if all of D is wanted
  std::uint8_t* strips;  // one for each warp of each tile
  int tile_cols;
  unsigned down, across;

  __device__ __forceinline__ std::uint8_t* of_tile(const Work& work) const {
    return strips +
           ((Index{work.part} * down + work.origin.row / kTileRows) * across + work.origin.col / tile_cols) * kStrips;
  }

  // For the whole grid.
  __device__ __forceinline__ void mark_all(Index batch) const {
    auto* tiles = reinterpret_cast<std::uint64_t*>(strips);
    for (Index i = blockIdx.x * blockDim.x + threadIdx.x; i < batch * down * across; i += gridDim.x * blockDim.x)
      tiles[i] = ~0ULL;
    if (blockIdx.x == 0 && threadIdx.x == 0) *any = 1;
  }

  // For a whole warp.
  __device__ __forceinline__ void mark(const Work& work, int warp, bool wanted) const {
    if (ptx::elect_one()) {
      of_tile(work)[warp] = wanted ? 1 : 0;
      if (wanted) atomicOr(any, 1);
    }
    __syncwarp();
  }
};

struct OperandScales {
  OuterScales rows, cols;
};

// It also clears `redo.any`.
OperandScales find_outer_scales(const ConstView& a, const ConstView& b, Index batch, const RedoMarks& redo,
                                Context& context);

// The scales of B's squares, with those of one band of columns next to each other.
struct SquareScales {
  SliceScale* squares;
  int down, across;

  __device__ __forceinline__ SliceScale* at(Index matrix, Index k, Index col) const {
    return squares + (matrix * across + col / kScaleSquare) * down + k / kScaleSquare;
  }
};

// B as a batch of 16-bit planes in its own layout, with each matrix's pieces one after another. There is room for
// either scheme.
struct Planes {
  View pieces;
  SquareScales scales;
};

Planes take_planes(const ConstView& a, const ConstView& b, Index batch, Workspace& workspace);
void split_into_bf16(const ConstView& b, Index batch, const Planes& planes, const RedoMarks& redo, Context& context);
void split_into_fp16(const ConstView& b, Index batch, const Planes& planes, const OuterScales& cols, Context& context);

// Enqueues split_bf16x6 for the marked strips. It ends at once if there are none.
void redo_marked_strips(const ConstView& a, const ConstView& b, const Output<float>& d, const Planes& planes,
                        const RedoMarks& redo, Context& context);

}  // namespace gemmsteps
