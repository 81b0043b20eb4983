// Finds the range of every row of A and every column of B, for `split_fp16x3`.
#include "kernels/core/launch.cuh"
#include "kernels/passes/split_operands.hpp"
#include "kernels/ptx/dependent_launch.cuh"

namespace gemmsteps {
namespace {

constexpr int kOuter = 16, kThreads = kOuter * kWarpSize, kInFlight = 32;

// An outer x K operand.
struct Job {
  const float* data;
  Index depth, outer_stride, k_stride, batch_stride;
  OuterScales scales;
  unsigned blocks_per_matrix, blocks;
};

// An element's exponent above its k, so that the largest key tells where a row or column peaks. Inf and NaN are on top.
constexpr int kPositionBits = 24;
constexpr unsigned kPositionMask = (1U << kPositionBits) - 1;

__device__ __forceinline__ unsigned key_of(unsigned bits, unsigned k) {
  return (bits << 1 & ~kPositionMask) | (k & kPositionMask);
}

// The smallest magnitude is one less than its bits, so that zero wraps round and never counts.
__device__ OuterScale scale_for(unsigned largest_key, unsigned smallest, Index depth, bool is_spread) {
  if (smallest == ~0U) return {0, OuterScale::kAllZeros};
  const int high = exponent_of(largest_key >> 1), low = exponent_of(smallest + 1), shift = std::min(14 - high, 126);
  // Below 2^-3 the second piece runs into FP16's smallest step, and fewer than 22 bits are left.
  const bool tiny = low + shift < -3 || low == -127;
  const bool peak_is_known = high > -127 && depth <= kPositionMask;
  return {static_cast<std::int8_t>(shift), tiny ? OuterScale::kHasTinyElements : OuterScale::kSafe,
          static_cast<std::int8_t>(peak_is_known ? high + shift : -127), is_spread};
}

__global__ void __launch_bounds__(kThreads, 2) outer_scales(Job first, Job second, unsigned* to_clear) {
  __shared__ unsigned largest[kOuter][kWarpSize + 2], smallest[kOuter][kWarpSize + 2], samples[kOuter][kWarpSize + 2];
  ptx::let_next_kernel_start();
  const bool is_first = blockIdx.x < first.blocks;
  const Job job = is_first ? first : second;
  const unsigned block = is_first ? blockIdx.x : blockIdx.x - first.blocks;
  const Index matrix = block / job.blocks_per_matrix, top = Index{block % job.blocks_per_matrix} * kOuter;
  const int outer = job.k_stride == 1 ? threadIdx.x / kWarpSize : threadIdx.x % kOuter;
  const int share = job.k_stride == 1 ? threadIdx.x % kWarpSize : threadIdx.x / kOuter;
  const float* from = job.data + matrix * job.batch_stride + (top + outer) * job.outer_stride + share * job.k_stride;
  ptx::wait_for_earlier_kernels();
  if (blockIdx.x == 0 && threadIdx.x == 0) *to_clear = 0;

  unsigned high = 0, low = ~0U, last_sample = 0;
  for (Index left = top + outer < job.scales.count ? job.depth - share : 0; left > 0; left -= kInFlight * kWarpSize) {
    const int inside = count_below(left, 0, kInFlight * kWarpSize);
    float values[kInFlight];
#pragma unroll
    for (int i = 0; i < kInFlight; ++i, from += kWarpSize * job.k_stride)
      values[i] = i * kWarpSize < inside ? *from : 0;
#pragma unroll
    for (int i = 0; i < kInFlight; ++i) {
      const unsigned bits = __float_as_uint(values[i]) & 0x7fffffffU;
      high = std::max(high, key_of(bits, static_cast<unsigned>(job.depth - left) + i * kWarpSize));
      low = std::min(low, bits - 1);
      if (i == 0) last_sample = bits;
    }
  }
  largest[outer][share] = high;
  smallest[outer][share] = low;
  samples[outer][share] = last_sample;
  __syncthreads();

  // Now each warp takes one row or column.
  const int warp = threadIdx.x / kWarpSize, lane = threadIdx.x % kWarpSize;
  high = largest[warp][lane];
  low = smallest[warp][lane];
#pragma unroll
  for (int distance = kWarpSize / 2; distance > 0; distance /= 2) {
    high = std::max(high, __shfl_xor_sync(kAllLanes, high, distance));
    low = std::min(low, __shfl_xor_sync(kAllLanes, low, distance));
  }
  if (top + warp >= job.scales.count) return;
  constexpr int kSpread = 14;  // powers of two
  const unsigned sample = samples[warp][lane];
  const bool is_far_below = sample != 0 && exponent_of(sample) + kSpread < exponent_of(high >> 1);
  const bool is_spread = __popc(__ballot_sync(kAllLanes, is_far_below)) > kWarpSize / 2;
  if (lane == 0) {
    const Index at = matrix * job.scales.batch_stride + top + warp;
    job.scales.values[at] = scale_for(high, low, job.depth, is_spread);
    job.scales.peaks[at] = static_cast<int>(std::min<Index>(high & kPositionMask, job.depth - 1));
  }
}

Job job_for(const ConstView& operand, Index batch, Workspace& workspace) {
  const Index matrices = operand.batch_stride == 0 ? 1 : batch, blocks = ceil_div(operand.rows, kOuter);
  auto* values = static_cast<OuterScale*>(workspace.take(matrices * operand.rows * (sizeof(OuterScale) + sizeof(int))));
  return {.data = static_cast<const float*>(operand.data),
          .depth = operand.cols,
          .outer_stride = row_stride(operand),
          .k_stride = col_stride(operand),
          .batch_stride = operand.batch_stride,
          .scales = {values, reinterpret_cast<int*>(values + matrices * operand.rows), operand.rows,
                     matrices == 1 ? 0 : operand.rows},
          .blocks_per_matrix = static_cast<unsigned>(blocks),
          .blocks = static_cast<unsigned>(blocks * matrices)};
}

}  // namespace

OperandScales find_outer_scales(const ConstView& a, const ConstView& b, Index batch, const RedoMarks& redo,
                                Context& context) {
  const Job rows = job_for(a, batch, context.workspace), cols = job_for(transposed(b), batch, context.workspace);
  launch<outer_scales>(context, {.grid = rows.blocks + cols.blocks, .block = kThreads, .starts_early = true}, rows,
                       cols, redo.any);
  return {rows.scales, cols.scales};
}

}  // namespace gemmsteps
