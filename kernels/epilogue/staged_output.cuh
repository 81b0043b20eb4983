// The staged store route, for tensor cores. Their accumulators are scattered over a warp's lanes, so the warp passes
// them through a little shared memory, 16 rows at a time, and writes whole runs of D whatever its layout and alignment.
#pragma once

#include <numeric>

#include "kernels/epilogue/deferred_route.hpp"
#include "kernels/epilogue/staged_bias.cuh"
#include "kernels/ptx/lane.cuh"

namespace gemmsteps {

template <class T>
struct alignas(32) Staging {
  static constexpr int kCols = kStagingCols, kLd = kCols + 8;
  Accumulator<T> values[kStripRows][kLd];
};

// The stages are done with by the time that the accumulators are stored, so the two share their memory.
template <class T, class Tiling, class Stage>
union StagesThenStaging {
  Stage stages[Tiling::kStages];
  Staging<T> staging[Tiling::kWarps];
};

// The whole warp stores the first `Cols` columns of what it has just staged.
template <int Cols, class T>
__device__ __forceinline__ void store_staged(const Output<T>& d, Index row, Index col, const Staging<T>& staging) {
  const int lane = ptx::lane();
  const int rows = count_below(d.rows, row, kStripRows), cols = count_below(d.cols, col, Cols);
  __syncwarp();
  if (d.alignment >= kVectorWidth<Accumulator<T>> && cols == Cols) {
    constexpr int kWidth = kVectorWidth<Accumulator<T>>, kLanes = Cols / kWidth, kStep = kWarpSize / kLanes;
    const int r = lane / kLanes, c = lane % kLanes * kWidth;
    Vector<Accumulator<T>> accumulators[kStripRows / kStep];
#pragma unroll
    for (int i = 0; i < kStripRows / kStep; ++i)
      accumulators[i] = load_vector<kWidth>(&staging.values[r + i * kStep][c]);
    d.store_run({row + r, col + c}, {kStep, 0}, ceil_div(rows - r, kStep), accumulators);
  } else {  // element by element, the lanes running along whichever index is contiguous
    constexpr int kRun = 4;
    const bool across = d.d_strides.col == 1;
    const int row_step = across ? kWarpSize / Cols : 0, col_step = across ? 0 : kWarpSize / kStripRows;
    int r = across ? lane / Cols : lane % kStripRows, c = across ? lane % Cols : lane / kStripRows;
    // All lanes take every turn. After a call in a loop that they leave one by one, the compiler would no longer keep
    // the main loop's state in uniform registers.
#pragma unroll 1
    for (int left = across ? rows : cols; left > 0;
         left -= kRun * (row_step + col_step), r += kRun * row_step, c += kRun * col_step) {
      Vector<Accumulator<T>, 1> accumulators[kRun];
#pragma unroll
      for (int i = 0; i < kRun; ++i) accumulators[i] = {staging.values[r + i * row_step][c + i * col_step]};
      const int count = across ? ceil_div(rows - r, kWarpSize / Cols) : ceil_div(cols - c, kWarpSize / kStripRows);
      d.store_run({row + r, col + c}, {row_step, col_step}, r < rows && c < cols ? count : 0, accumulators);
    }
  }
  __syncwarp();
}

// Whether a part of D has aligned rows, ends on whole squares of 16 columns, and needs nothing from C.
template <class T>
__device__ __forceinline__ bool is_plain(const Output<T>& d, Index col, int cols) {
  return !d.epilogue.reads_c() && d.alignment >= 4 && (col + cols <= d.cols || d.cols % 16 == 0);
}

// Sixteen finished columns of such a strip. Four lanes' pairs of floats fill a sector; 16-bit pairs do after a swap
// between neighbouring lanes. `rows` are inside D, counted from the lane's upper one.
template <class Out, class Real>
__device__ __forceinline__ void store_square(Out* upper, Index ld, const Vector<Real, 8>& results, int rows) {
  const int q = ptx::lane() % 4;
  const auto store_if = [](bool inside, Out* to, const auto& pair) {
    ptx::store_global_if(inside, to, bit_cast<Bits<sizeof pair>>(pair));
  };
#pragma unroll
  for (int i = 0; i < 4; i += 2) {
    Out* row = upper + 4 * i * ld;
    if constexpr (std::is_same_v<Out, Real>) {
      store_if(4 * i < rows, row + 2 * q, Vector<Real, 2>{results[i], results[i + 1]});
      store_if(4 * i < rows, row + 2 * q + 8, Vector<Real, 2>{results[i + 4], results[i + 5]});
    } else {
      const bool even = q % 2 == 0;
      const unsigned left = narrow_pair<Out>(results[i], results[i + 1]),
                     right = narrow_pair<Out>(results[i + 4], results[i + 5]);
      const unsigned theirs = __shfl_xor_sync(kAllLanes, even ? right : left, 1);
      store_if(4 * i < rows, row + q % 2 * 8 + q / 2 * 4,
               Vector<unsigned, 2>{even ? left : theirs, even ? theirs : right});
    }
  }
}

// Such a strip goes straight from the registers. `lane_row` is the first of this lane's two rows, counted from the
// corner, where the bias starts.
template <bool OnlyWide = false, class T, int Rows, int Accumulators>
__device__ __forceinline__ void store_from_registers(const Output<T>& d, Coordinate corner,
                                                     const StagedBias<T, Rows, 2 * Accumulators>& bias,
                                                     const Accumulator<T> (&accumulators)[Accumulators], int lane_row) {
  const int rows = count_below(d.rows, corner.row, Rows) - lane_row,
            cols = count_below(d.cols, corner.col, 2 * Accumulators);
  const auto store_as = [&]<class Out>(Out* to, bool only_scales) {
    to += (corner.row + lane_row) * d.d_strides.row + corner.col;
    const auto of_rows = only_scales ? bias.none() : bias.of_rows(d, lane_row);
#pragma unroll
    for (int first = 0; first < Accumulators; first += 8) {
      auto results = bias.template scaled<8>(d, !only_scales && d.bias.differs_by_col(), of_rows, accumulators, first);
      if (!only_scales && d.epilogue.activates()) activate<8, /*AtOnce=*/8>(results.values, d.epilogue.activation);
      store_square(to + 2 * first, d.d_strides.row, results, 2 * first < cols ? rows : 0);
    }
  };
  const auto store = [&](bool only_scales) {
    if (OnlyWide || d.holds_accumulators()) return store_as(reinterpret_cast<Accumulator<T>*>(d.d), only_scales);
    store_as(reinterpret_cast<typename Output<T>::Element*>(d.d), only_scales);
  };
  OnlyWide || d.only_scales ? store(true) : store(false);
}

// Stores a warp's strip of 16 rows, held as 16x8 tiles in the layout of mma.sync and wgmma.
// `lane_row` is the first of this lane's two rows. `OnlyWide` is for a kernel that has a better route for a
// 16-bit D: of plain strips it meets hardly any but partial sums, and saves the code for the rest.
template <bool OnlyWide = false, class T, int Accumulators>
__device__ __forceinline__ void store_strip(const Output<T>& d, Index row, Index col,
                                            const Accumulator<T> (&accumulators)[Accumulators], Staging<T>& staging,
                                            int lane_row = ptx::lane() / 4) {
  constexpr int kCols = std::gcd(2 * Accumulators, Staging<T>::kCols);
  const int lane_col = ptx::lane() % 4 * 2;
  if (row >= d.rows) return;
  if (is_plain(d, col, 2 * Accumulators) && (!OnlyWide || (d.holds_accumulators() && d.only_scales))) {
    auto& bias = reinterpret_cast<StagedBias<T, kStripRows, 2 * Accumulators>&>(staging);
    static_assert(sizeof bias <= sizeof staging);
    if (!OnlyWide && d.bias.exists()) bias.fill(d, {row, col});
    store_from_registers<OnlyWide>(d, {row, col}, bias, accumulators, lane_row);
    return __syncwarp();  // nobody still reads the bias
  }
#pragma unroll 1
  for (int first = 0; first < 2 * Accumulators && col + first < d.cols; first += kCols) {
#pragma unroll
    for (int i = 0; i < Accumulators; i += 2) {  // registers cannot be indexed by `first`, so every pair is offered
      if (2 * i / kCols * kCols != first) continue;
      store_vector(&staging.values[lane_row + i / 2 % 2 * 8][i / 4 * 8 % kCols + lane_col],
                   Vector<Accumulator<T>, 2>{accumulators[i], accumulators[i + 1]});
    }
    store_staged<kCols>(d, row, col + first, staging);
  }
}

}  // namespace gemmsteps
