// The bias for a warp's strip of 16 rows, in the registers where mma.sync or wgmma left it. With g = lane / 4 and
// q = lane % 4, accumulator i is in row g + i / 2 % 2 * 8 and column i / 4 * 8 + 2 * q + i % 2.
#pragma once

#include <algorithm>
#include <bit>

#include "kernels/epilogue/deferred_route.hpp"
#include "kernels/epilogue/output.cuh"
#include "kernels/ptx/lane.cuh"

namespace gemmsteps {

// The bias of a tile in shared memory, as accumulators. Whatever its type and stride, and wherever D ends, a lane then
// gets four of its columns with one load.
template <class T, int Rows, int Cols>
struct alignas(32) StagedBias {
  static constexpr int kSize = Rows > Cols ? Rows : Cols;
  static_assert(Rows % 16 == 0 && Cols % 16 == 0, "the values are permuted in groups of 16");

  Accumulator<T> values[kSize];

  static __device__ constexpr unsigned place_of(unsigned i) {
    return i / 16 * 16 + i % 8 / 2 * 4 + i / 8 % 2 * 2 + i % 2;
  }

  // For a whole warp. The right half of the tile lies `gap` columns further on. No bias gives zeros.
  __device__ __forceinline__ void fill(const Output<T>& d, Coordinate corner, int gap = 0) {
    constexpr int kPerLane = std::max<int>(2, std::bit_ceil<unsigned>(kSize) / kWarpSize);
    const int mine = ptx::lane() * kPerLane;
    const bool by_row = d.bias.differs_by_row();
    const Index first = mine + (by_row ? corner.row : corner.col + (mine >= Cols / 2 ? gap : 0));
    const Index step = d.bias.row_bytes + d.bias.col_bytes;
    if (mine < kSize) {
      const int count = d.bias.exists() ? count_below(by_row ? d.rows : d.cols, first, kPerLane) : 0;
      const auto loaded = Bias<T>::template load<kPerLane>(d.bias.data + first * step, step, count, d.bias.wide);
#pragma unroll
      for (int i = 0; i < kPerLane; ++i) values[place_of(mine) + place_of(i)] = loaded[i];
    }
    __syncwarp();
  }

  // What changes no sum, not even the sign of a zero.
  static __device__ __forceinline__ Vector<Accumulator<T>, 2> none() {
    return {static_cast<Accumulator<T>>(-0.0), static_cast<Accumulator<T>>(-0.0)};
  }

  // The bias of a lane's two rows, the first of which is `lane_row` in the tile.
  __device__ __forceinline__ Vector<Accumulator<T>, 2> of_rows(const Output<T>& d, int lane_row) const {
    if (!d.bias.differs_by_row()) return none();
    return {values[place_of(lane_row)], values[place_of(lane_row + 8)]};
  }

  // Epilogue::scale for `Count` accumulators from `first` on. The results go elsewhere: changed in place under a
  // branch, the accumulators would take twice their registers.
  template <int Count>
  __device__ __forceinline__ Vector<Accumulator<T>, Count> scaled(const Output<T>& d, bool by_col,
                                                                  Vector<Accumulator<T>, 2> of_rows,
                                                                  const Accumulator<T>* accumulators, int first) const {
    Vector<Accumulator<T>, Count> results;
    if (by_col) {
#pragma unroll
      for (int i = 0; i < Count; ++i) {
        const auto of_cols = load_vector<4>(values + (first + i) / 8 * 16 + ptx::lane() % 4 * 4);
        results[i] = d.epilogue.scale(accumulators[first + i], of_cols[i / 4 % 2 * 2 + i % 2]);
      }
    } else {
#pragma unroll
      for (int i = 0; i < Count; ++i) results[i] = d.epilogue.scale(accumulators[first + i], of_rows[i / 2 % 2]);
    }
    return results;
  }
};

}  // namespace gemmsteps
