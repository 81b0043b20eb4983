// The scales of 8-bit operands as a kernel sees them.
#pragma once

#include <bit>

#include "kernels/core/matrix.cuh"
#include "kernels/ptx/async_copy.cuh"
#include "kernels/ptx/lane.cuh"

namespace gemmsteps {

// Those of one operand, by its outer index and its block of K.
struct ScaleMatrix {
  const float* data;  // null if they are all one
  Index outer_stride, block_stride, batch_stride;
  Index last;  // outer index; any past it get its scale
  int shift;   // from an outer index to that of its scale

  // For outer x blocks of K.
  static ScaleMatrix of(const ConstView& view, Index outer) {
    return {static_cast<const float*>(view.data),
            view.rows > 1 ? row_stride(view) : 0,
            col_stride(view),
            view.batch_stride,
            outer - 1,
            view.rows == outer ? 0 : std::countr_zero(unsigned{kScaleBlock})};
  }

  __device__ __forceinline__ bool differ_by_element() const { return outer_stride != 0 && shift == 0; }

  __device__ __forceinline__ const float* address(Index matrix, Index outer, Index block = 0) const {
    return data + matrix * batch_stride + ((outer < last ? outer : last) >> shift) * outer_stride +
           block * block_stride;
  }

  __device__ __forceinline__ float load(const float* from, bool wanted = true) const {
    return data != nullptr && wanted ? __ldca(from) : 1;
  }

  // For `Threads` neighbouring threads, which share out those of `Outer` rows or columns.
  template <int Outer, int Threads>
  __device__ __forceinline__ void prefetch(Index matrix, Index first, Index first_block, int blocks) const {
    if (data == nullptr) return;
    const int bits = differ_by_element() ? std::countr_zero(unsigned{Outer}) : 0;
#pragma unroll 1
    for (unsigned i = threadIdx.x % Threads; i >> bits < static_cast<unsigned>(blocks); i += Threads)
      ptx::prefetch_to_l1(address(matrix, first + i % (1U << bits), first_block + (i >> bits)));
    static_assert(std::has_single_bit(unsigned{Outer}));
  }
};

struct Scales {
  ScaleMatrix a, b;

  static Scales of(const Problem& problem) {
    return {problem.a_scales ? ScaleMatrix::of(*problem.a_scales, problem.m()) : ScaleMatrix{},
            problem.b_scales ? ScaleMatrix::of(transposed(*problem.b_scales), problem.n()) : ScaleMatrix{}};
  }

  __device__ __forceinline__ Scales transposed_if(bool wanted) const { return {wanted ? b : a, wanted ? a : b}; }
};

// Where a lane's part of a warp's strip of 16 rows lies in the product.
struct StripOrigin {
  Index matrix, row, col;  // `row` is the upper of its two
  Index block = 0;         // of K
  int gap = 0;             // the right half of the strip lies so many columns further on
};

// Reads the scales of such a strip of N columns, one block of K after another. Each lane loads one of every 32 columns,
// and they trade. Unless `ByColumn`, each 128 columns must share a scale.
template <int N, bool ByColumn>
class StripScales {
  static constexpr int kSpan = ByColumn ? kWarpSize : kScaleBlock, kCols = ceil_div(N, kSpan);

 public:
  struct Block {
    float rows[2], cols[kCols];
  };

  __device__ __forceinline__ StripScales(const Scales& scales, const StripOrigin& origin) : scales_(scales) {
    const Index col = origin.col + (by_column() ? ptx::lane() : 0);
#pragma unroll
    for (int i = 0; i < 2; ++i) rows_[i] = scales.a.address(origin.matrix, origin.row + 8 * i, origin.block);
#pragma unroll
    for (int i = 0; i < kCols; ++i)
      cols_[i] = scales.b.address(origin.matrix, col + i * kSpan + (2 * i >= kCols ? origin.gap : 0), origin.block);
  }

  // Past the end of K it must not be `wanted`.
  __device__ __forceinline__ Block next(bool wanted = true) {
    Block block;
#pragma unroll
    for (int i = 0; i < 2; rows_[i++] += scales_.a.block_stride) block.rows[i] = scales_.a.load(rows_[i], wanted);
#pragma unroll
    for (int i = 0; i < kCols; cols_[i++] += scales_.b.block_stride) block.cols[i] = scales_.b.load(cols_[i], wanted);
    return block;
  }

  // Asks L2 for the block so many after the next.
  __device__ __forceinline__ void prefetch(int ahead) const {
#pragma unroll
    for (const float* row : rows_) ptx::prefetch_to_l2(row + ahead * scales_.a.block_stride);
#pragma unroll
    for (const float* col : cols_) ptx::prefetch_to_l2(col + ahead * scales_.b.block_stride);
  }

  // For the whole warp: use(i, the scale of accumulator i) for `Count` accumulators from `first` on.
  template <int Count, class Use>
  __device__ __forceinline__ void for_each(const Block& block, int first, const Use& use) const {
    if (by_column()) {
      const int lane_col = ptx::lane() % 4 * 2;
#pragma unroll
      for (int pair = first / 2; pair < (first + Count) / 2; ++pair) {
        const int i = pair / 2 * 4 + pair % 2;
        const float of_col = __shfl_sync(kAllLanes, block.cols[2 * i / kSpan], i % 16 / 4 * 8 + i % 2 + lane_col);
        use(i, block.rows[0] * of_col);
        use(i + 2, block.rows[1] * of_col);
      }
    } else {
#pragma unroll
      for (int i = first; i < first + Count; ++i) use(i, block.rows[i / 2 % 2] * block.cols[2 * i / kSpan]);
    }
  }

 private:
  __device__ __forceinline__ bool by_column() const { return ByColumn && scales_.b.differ_by_element(); }

  const Scales& scales_;
  const float *rows_[2], *cols_[kCols];
};

}  // namespace gemmsteps
