// Promotion for a tile of one warpgroup. Its stages take less time than a load from memory, and no other warpgroup
// covers its waits. So it loads the scales of four stages while it multiplies the four before.
#pragma once

#include "kernels/hopper/promotion.cuh"

namespace gemmsteps {

// Adds the next `count` stages to the totals. A swapped problem has scales by column.
template <class A, class B, class Ring, int Totals>
__device__ __forceinline__ void promote_short_stages(Ring& ring, typename Ring::Cursor& cursor, int count,
                                                     float (&totals)[Totals], int multicast, const Scales& of_blocks,
                                                     const StripOrigin& origin) {
  using Reader = StripScales<2 * Totals, /*ByColumn=*/true>;
  constexpr int kGroup = 4, kPrefetchedGroups = 3;
  constexpr int kAtOnce = Totals >= 32 ? 2 : 1;  // stages in flight; narrower tiles keep up with memory anyway
  struct Group {
    typename Reader::Block blocks[kGroup];
  };
  Reader scales(of_blocks, origin);
  const bool has_scales = of_blocks.a.data != nullptr;
  const auto load_group = [&](int first) {
    Group group;
#pragma unroll
    for (int i = 0; i < kGroup; ++i) group.blocks[i] = scales.next(first + i < count);
    return group;
  };
  // Of the groups after the one from `first` on, which was loaded last. Each of a row's lanes takes a block.
  const auto prefetch = [&](int first, int later_group) {
    const int ahead = later_group * kGroup + threadIdx.x % kGroup;
    if (has_scales && first + kGroup + ahead < count) scales.prefetch(ahead);
    __syncwarp();
  };
  Group group = load_group(0);
#pragma unroll 1
  for (int i = 0; i < kPrefetchedGroups; ++i) prefetch(0, i + 1);

  const auto multiply = [&](auto stages) {
    float sums[stages.value][Totals];
    int places[stages.value];
#pragma unroll
    for (int i = 0; i < stages.value; ++i, cursor.advance()) {
      places[i] = cursor.index;
      start_fp8_stage<A, B>(sums[i], ring.acquire(cursor), /*warpgroup=*/0);
    }
#pragma unroll
    for (int i = 0; i < stages.value; ++i) {
      i + 1 < stages.value ? ptx::wgmma_wait<1>() : ptx::wgmma_wait<0>();
      ptx::pin_registers(sums[i]);
      ring.release(places[i], multicast);
      promote(totals, 0, sums[i], scales, group.blocks[i]);
    }
#pragma unroll
    for (int i = stages.value; i < kGroup; ++i) group.blocks[i - stages.value] = group.blocks[i];
  };

  // Without scales, all the stages are one group. Loads under a branch within the inner loop would be waited for at
  // once.
  const int size = has_scales ? kGroup : count;
#pragma unroll 1
  for (int first = 0; first < count; first += size) {
    const Group next = load_group(first + kGroup);
    prefetch(first + kGroup, kPrefetchedGroups);
    int left = count - first < size ? count - first : size;
#pragma unroll 1
    for (; left >= kAtOnce; left -= kAtOnce) multiply(std::integral_constant<int, kAtOnce>{});
    if (kAtOnce > 1 && left > 0) multiply(std::integral_constant<int, 1>{});
    group = next;
  }
}

}  // namespace gemmsteps
