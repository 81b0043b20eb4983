// A warp's strip of 16 x N finished results. Rounded to 16 bits they take half the accumulators' registers, so they can
// be held there while the tensor cores start again.
#pragma once

#include <cstdint>

#include "kernels/epilogue/staged_bias.cuh"

namespace gemmsteps {

// If `Paced`, it activates a chunk at a time. Otherwise the compiler works so far ahead that a kernel with a little
// more to remember runs out of registers.
template <class T, int N, bool Paced>
class HeldStrip {
  using Out = typename Output<T>::Element;
  using Square = Vector<float, 8>;  // a lane's share of 16 columns

 public:
  static constexpr int kChunks = ceil_div(N, kChunkCols);

  // If N is not a multiple of the chunk, the last one overlaps the one before.
  static __device__ constexpr int first_col(int chunk) {
    return chunk + 1 < kChunks ? chunk * kChunkCols : N - kChunkCols;
  }

  // Applies the epilogue, of which add_c(square, its column) adds C. Each case is straight-line code: with branches or
  // calls among them, the activations take several times as long.
  template <class Bias, class AddC>
  __device__ __forceinline__ void finish(const Output<T>& d, const float (&accumulators)[N / 2], const Bias& bias,
                                         int lane_row, int strip_col, const AddC& add_c) {
    const auto scaled = [&](int col) { return bias.template scaled<8>(d, true, {}, accumulators, col / 2); };
    if (d.only_scales || d.bias.differs_by_row()) {
      const auto of_rows = bias.of_rows(d, lane_row);
      return hold([&](int col) { return bias.template scaled<8>(d, false, of_rows, accumulators, col / 2); });
    }
    if constexpr (can_gate(N)) {
      if (d.epilogue.gates()) {  // the left half are gates, and the right half their values
        return hold([&](int col) {
          if (col >= N / 2) return Square{};
          Square results = scaled(col);
          const Square values = scaled(N / 2 + col);
#pragma unroll
          for (int i = 0; i < 8; ++i) results[i] = silu(results[i]) * values[i];
          return results;
        });
      }
    }
    if constexpr (can_finish(N)) {
      if (d.epilogue.reads_c()) return hold([&](int col) { return add_c(scaled(col), col); });
      if (d.epilogue.activates()) {
        return with_activation<float>(d.epilogue.activation, [&](const auto& function) {
          const auto activated = [&](int col) { return mapped(scaled(col), function); };
          if constexpr (Paced) {
            hold_inside(count_below(d.cols, strip_col, N), activated);
          } else {
            hold(activated);
          }
        });
      }
    }
    hold(scaled);
  }

  // Calls put(col, pairs) for each 16 columns of a chunk. Registers cannot be indexed at run time, so all are offered.
  template <class Put>
  __device__ __forceinline__ void stage(int chunk, const Put& put) const {
    __syncwarp();
#pragma unroll
    for (int step = 0; step < kChunks * 4; ++step) {
      const int col = step % 4 * 16, i = (first_col(step / 4) + col) / 4;
      const std::uint32_t pairs[4] = {pairs_[i], pairs_[i + 1], pairs_[i + 2], pairs_[i + 3]};
      if (step / 4 == chunk) put(col, pairs);
    }
  }

 private:
  template <class SquareAt>
  __device__ __forceinline__ void hold(const SquareAt& square_at, int first = 0, int end = N) {
#pragma unroll
    for (int col = first; col < end; col += 16) {
      const Square results = square_at(col);
#pragma unroll
      for (int i = 0; i < 4; ++i) pairs_[col / 4 + i] = narrow_pair<Out>(results[2 * i], results[2 * i + 1]);
    }
  }

  // The branches keep the chunks apart.
  template <class SquareAt>
  __device__ __forceinline__ void hold_inside(int cols, const SquareAt& square_at) {
#pragma unroll
    for (int col = 0; col < N; col += kChunkCols) {
      if (col < cols) {
        hold(square_at, col, col + kChunkCols);
      } else {
        hold([](int) { return Square{}; }, col, col + kChunkCols);
      }
    }
  }

  std::uint32_t pairs_[N / 4] = {};
};

}  // namespace gemmsteps
