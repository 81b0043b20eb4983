// The deferred store route for exact sums. They are not rounded, so there are registers for only half of a warp's
// strip of 16 x N: the left half leaves at once, and the right half while the next tile is multiplied.
#pragma once

#include "kernels/epilogue/staged_output.cuh"

namespace gemmsteps {

// For a D of which is_plain holds everywhere.
template <int N>
class HeldHalf {
  static constexpr int kSquares = N / 32;  // of 16 columns, in each half

 public:
  __device__ __forceinline__ explicit HeldHalf(const Output<int8>& d) : d_(d) {}

  __device__ __forceinline__ void take(Index matrix, Coordinate corner, const int (&sums)[N / 2]) {
    store_all();
    const Index row = corner.row + ptx::lane() / 4;
    upper_ = reinterpret_cast<int*>(d_.d) + matrix * d_.d_strides.batch + row * d_.d_strides.row + corner.col;
    rows_ = count_below(d_.rows, row, kStripRows);
    const int squares = count_below(d_.cols, corner.col, N) / 16;
#pragma unroll
    for (int i = 0; i < kSquares; ++i) store(i, sums + 8 * i, i < squares ? rows_ : 0);
#pragma unroll
    for (int i = 0; i < N / 4; ++i) held_[i] = sums[N / 4 + i];
    left_ = squares - kSquares;
  }

  // Stores a square. Registers cannot be indexed at run time, so all are offered.
  __device__ __forceinline__ void make_progress() {
    if (left_ <= 0) return;
    --left_;
#pragma unroll
    for (int i = 0; i < kSquares; ++i) {
      if (i == left_) store(kSquares + i, held_ + 8 * i, rows_);
    }
  }

  __device__ __forceinline__ void store_all() {
#pragma unroll 1
    while (left_ > 0) make_progress();
  }

 private:
  __device__ __forceinline__ void store(int square, const int* sums, int rows) const {
    Vector<int, 8> results;
#pragma unroll
    for (int i = 0; i < 8; ++i) results[i] = sums[i];
    store_square(upper_ + 16 * square, d_.d_strides.row, results, rows);
  }

  const Output<int8>& d_;
  int held_[N / 4] = {};
  int* upper_ = nullptr;
  int rows_ = 0, left_ = 0;  // that are inside D; squares that are still held
};

}  // namespace gemmsteps
