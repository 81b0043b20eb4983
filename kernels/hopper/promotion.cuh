// FP8 wgmma keeps only 14 bits of its sums, and truncates them. So each stage is summed apart, and CUDA cores promote
// it: they add it, times its block's scales, to an FP32 total. Meanwhile the tensor cores work for another warpgroup.
#pragma once

#include "kernels/epilogue/numbers.cuh"
#include "kernels/hopper/ring.cuh"

namespace gemmsteps {

// Starts a warpgroup's product with a stage's columns from `col` on, as one group that overwrites the sums.
template <class A, class B, int Sums, class Stage>
__device__ __forceinline__ void start_fp8_stage(float (&sums)[Sums], const Stage& stage, int warpgroup, int col = 0) {
  static_assert(Stage::kK == kScaleBlock);
  ptx::wgmma_fence();
#pragma unroll
  for (int k = 0; k < kScaleBlock; k += 32)
    ptx::wgmma_fp8<A, B>(sums, stage.a.descriptor(warpgroup * kWarpgroupRows, k), stage.b.descriptor(col, k), k > 0);
  ptx::wgmma_commit();
}

// Adds finished sums to the totals from `first` on.
template <int Totals, int Sums, class Reader>
__device__ __forceinline__ void promote(float (&totals)[Totals], int first, const float (&sums)[Sums],
                                        const Reader& scales, const typename Reader::Block& block) {
  scales.template for_each<Sums>(block, first,
                                 [&](int j, float scale) { totals[j] = fmaf(sums[j - first], scale, totals[j]); });
  ptx::pin_registers(totals);  // or the next sums would need registers of their own
}

// Ring::multiply for operands of the types A and B. A total of 256 columns leaves room for the sums of only 128.
template <class A, class B, class Ring, int Totals, class Meanwhile>
__device__ __forceinline__ void multiply_and_promote(Ring& ring, typename Ring::Cursor& cursor, int count,
                                                     float (&totals)[Totals], int warpgroup, int multicast,
                                                     StripScales<2 * Totals, /*ByColumn=*/false> scales,
                                                     const Meanwhile& meanwhile) {
  constexpr int kSums = Totals < 64 ? Totals : 64;
  auto next = scales.next();
#pragma unroll
  for (float& total : totals) total = 0;
#pragma unroll 1
  for (int i = 0; i < count; ++i, cursor.advance()) {
    const auto& stage = ring.acquire(cursor);
    const auto block = next;
#pragma unroll
    for (int first = 0; first < Totals; first += kSums) {
      float sums[kSums];
      start_fp8_stage<A, B>(sums, stage, warpgroup, 2 * first);
      if (first == 0) {
        next = scales.next(i + 1 < count);
        if (i > 0) meanwhile(i);
      }
      ptx::wgmma_wait<0>();
      ptx::pin_registers(sums);
      if (first + kSums == Totals) ring.release(cursor.index, multicast);
      promote(totals, first, sums, scales, block);
    }
  }
}

// For a consumer warpgroup: the sums of the next `count` stages, at least one, in whichever way the numbers need.
template <class Numbers, class Ring, int Sums, class Meanwhile>
__device__ __forceinline__ void sum_stages(const Numbers& numbers, const StripOrigin& origin, Ring& ring,
                                           typename Ring::Cursor& cursor, int count,
                                           Accumulator<typename Numbers::In> (&sums)[Sums], int warpgroup,
                                           int multicast, const Meanwhile& meanwhile) {
  if constexpr (Numbers::kPromotes) {
    const StripScales<2 * Sums, /*ByColumn=*/false> scales(numbers.of_blocks, origin);
    numbers.with_types([&]<class A, class B>() {
      multiply_and_promote<A, B>(ring, cursor, count, sums, warpgroup, multicast, scales, meanwhile);
    });
  } else {
    ring.multiply(cursor, count, sums, warpgroup, multicast, meanwhile);
  }
}

// The corner of a tile, and where a consumer's lane is in it.
__device__ __forceinline__ StripOrigin strip_origin(const TileOrigin& tile, int lane_row = 0, int gap = 0) {
  return {tile.matrix, tile.row + lane_row, tile.col, tile.k / kScaleBlock, gap};
}

}  // namespace gemmsteps
