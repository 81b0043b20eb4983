// One warp's product of two raw tiles, by mma.sync. Their layouts and alignments are known only at run time.
#pragma once

#include <cstdint>

#include "kernels/core/step.hpp"
#include "kernels/epilogue/output.cuh"
#include "kernels/ptx/mma.cuh"
#include "kernels/ptx/shared_memory.cuh"

namespace gemmsteps {

// Part of a raw tile: rows of A or D, or columns of B.
template <class T>
struct Strided {
  T* corner;
  int row_step, step;
  int stored_row_count;

  // Stored rows past the edge repeat the last one; their results are dropped.
  __device__ __forceinline__ T* stored_row(int index) const {
    return corner + (index < stored_row_count ? index : stored_row_count - 1) * row_step;
  }

  // Whether neighbours along a stored row can be read two at a time.
  __device__ __forceinline__ bool is_paired() const {
    return step == 1 && (ptx::shared_address(corner) / sizeof(T) | row_step) % 2 == 0;
  }
};

// A warp's accumulators: Down x Across instruction tiles of 16x8. With g = lane / 4 and q = lane % 4, a lane's results
// are rows g and g + 8, columns q and q + 4, so that neighbouring lanes write neighbouring elements.
template <class T, int Down, int Across>
class WarpPatch {
 public:
  static constexpr bool kNarrow = sizeof(T) == 2;
  static constexpr int kDepth = kNarrow ? 16 : 4;
  static constexpr Tile kTile{16 * Down, 8 * Across, 1};

  __device__ __forceinline__ void multiply(Strided<const T> a, Strided<const T> b, int depth) {
    const int g = threadIdx.x % kWarpSize / 4, lane_k = threadIdx.x % 4 * (kNarrow ? 2 : 1);
    const T *a_rows[2 * Down], *b_rows[Across];
#pragma unroll
    for (int i = 0; i < 2 * Down; ++i) a_rows[i] = a.stored_row(8 * i + g) + lane_k * a.step;
#pragma unroll
    for (int j = 0; j < Across; ++j) b_rows[j] = b.stored_row(8 * j + g / 2 + g % 2 * 4) + lane_k * b.step;
    const bool a_paired = kNarrow && a.is_paired(), b_paired = kNarrow && b.is_paired();

    const auto step = [&](int k, int inside, bool whole) {
      Share a_shares[2 * Down], b_shares[Across];
      fetch(a_shares, a_rows, k, a.step, inside, whole && a_paired);
      fetch(b_shares, b_rows, k, b.step, inside, whole && b_paired);
#pragma unroll
      for (int i = 0; i < Down * Across; ++i) {
        const Share &upper = a_shares[i / Across * 2], &lower = a_shares[i / Across * 2 + 1];
        ptx::mma<T>(accumulators_[i / Across][i % Across],
                    {upper[0], kNarrow ? lower[0] : upper[1], kNarrow ? upper[1] : lower[0], lower[1]},
                    b_shares[i % Across].values);
      }
    };
    int k = 0;
#pragma unroll(kNarrow ? 1 : 2)
    for (; k + kDepth <= depth; k += kDepth) step(k, kDepth, true);
    if (k < depth) step(k, depth - k - lane_k, false);
  }

  // Finishes the elements of D from `corner` on, but leaves them in a raw tile.
  template <class Out>
  __device__ __forceinline__ void put(Strided<Out> to, int cols, Output<T> d, Coordinate corner) const {
    d.wide = sizeof(Out) > sizeof(T);  // as it was, but now the compiler knows
    const int g = threadIdx.x % kWarpSize / 4, q = threadIdx.x % 4;
#pragma unroll
    for (int i = 0; i < 2 * Down; ++i) {
      const int row = 8 * i + g, inside = row < to.stored_row_count ? cols - q : 0;
      Vector<Accumulator<T>, 1> row_accumulators[2 * Across];
#pragma unroll
      for (int j = 0; j < 2 * Across; ++j)
        row_accumulators[j] = {static_cast<Accumulator<T>>(accumulators_[i / 2][j / 2][i % 2 * 2 + j % 2])};
      const Run<1, 2 * Across> run{{corner.row + row, corner.col + q}, {0, 4}, (inside + 3) >> 2, 1};
      const auto results = d.finished(run, row_accumulators);
      Out* place = to.corner + row * to.row_step + q * to.step;
#pragma unroll
      for (int j = 0; j < 2 * Across; ++j) {
        if (4 * j < inside) *place = narrow<Out>(results[j]);
        place += 4 * to.step;
      }
    }
  }

 private:
  using Share = Vector<std::uint32_t, 2>;  // what a lane holds of one stored row for one instruction

  // With zeros from `inside` on, counted from the lane's first k.
  template <int StoredRows>
  static __device__ __forceinline__ void fetch(Share (&shares)[StoredRows],
                                               const T* const (&stored_row_count)[StoredRows], int k, int step,
                                               int inside, bool paired) {
    if (paired) {
#pragma unroll
      for (int i = 0; i < StoredRows; ++i) {
        const auto* pairs = reinterpret_cast<const std::uint32_t*>(stored_row_count[i] + k);
        shares[i] = {pairs[0], pairs[4]};
      }
      return;
    }
#pragma unroll
    for (int i = 0; i < StoredRows; ++i) {
      const auto at = [&](int more) { return more < inside ? stored_row_count[i][(k + more) * step] : T{}; };
      if constexpr (kNarrow) {
        shares[i] = bit_cast<Share>(Vector<T, 4>{at(0), at(1), at(8), at(9)});
      } else {
        shares[i] = bit_cast<Share>(double{at(0)});
      }
    }
  }

  std::conditional_t<kNarrow, float, double> accumulators_[Down][Across][4] = {};
};

}  // namespace gemmsteps
