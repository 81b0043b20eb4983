// The ring of shared-memory stages between a producer thread and its consumer warpgroups.
#pragma once

#include "kernels/hopper/warpgroup.cuh"
#include "kernels/ptx/cluster.cuh"
#include "kernels/ptx/dependent_launch.cuh"

namespace gemmsteps {

// A thread's place in the ring. It carries on from one tile to the next.
template <int Stages>
struct RingCursor {
  int index = 0, parity = 0;

  __device__ __forceinline__ void advance() {
    if (++index < Stages) return;
    index = 0;
    parity ^= 1;
  }
};

template <class Stage, int Stages>
struct Ring {
  using Cursor = RingCursor<Stages>;

  Stage stages[Stages];
  ptx::Barrier full[Stages], empty[Stages];

  // For the whole block. Where blocks share tiles, a stage is empty only when the warps of all of them have left it.
  // None of this set-up touches the operands, so it overlaps the kernel before. `fill` waits for that to end,
  // and consumers must too.
  template <class Maps>
  __device__ __forceinline__ void start(int consumer_warps, int multicast, const Maps& maps) {
    if (threadIdx.x == kWarpSize) maps.prefetch();
    init_barriers(consumer_warps * multicast);
    __syncthreads();
    if (multicast > 1) ptx::meet_cluster();
  }

  // Enough for a second ring, before the first one's `start`.
  __device__ __forceinline__ void init_barriers(int consumer_warps) {
    if (threadIdx.x >= Stages) return;
    ptx::init_barrier(full[threadIdx.x], 1);
    ptx::init_barrier(empty[threadIdx.x], consumer_warps);
    ptx::publish_barriers();
  }

  // For the producer thread: load(stage, full barrier, i) for the next `count` stages, as each falls empty.
  template <class Load>
  __device__ __forceinline__ void fill(Cursor& cursor, int count, const Load& load) {
    ptx::wait_for_earlier_kernels();
#pragma unroll 1
    for (int i = 0; i < count; ++i, cursor.advance()) {
      ptx::wait(empty[cursor.index], cursor.parity ^ 1);
      load(stages[cursor.index], full[cursor.index], i);
    }
  }

  // The same for a block's only tile. The next kernel is let in shortly before the end: it then prefetches
  // just when memory would fall idle, and finds the blocks of this one spread evenly.
  template <class Load>
  __device__ __forceinline__ void fill_once(int count, const Load& load) {
    constexpr int kStagesLeft = 4;
    Cursor cursor;
    fill(cursor, count, [&](Stage& stage, ptx::Barrier& barrier, int i) {
      load(stage, barrier, i);
      if (count - i <= kStagesLeft) ptx::let_next_kernel_start();
    });
  }

  // For the producer thread, at the end: a block must not exit while another may still arrive at its barriers.
  __device__ __forceinline__ void drain(Cursor& cursor, int multicast) {
    if (multicast > 1) fill(cursor, Stages, [](Stage&, ptx::Barrier&, int) {});
  }

  __device__ __forceinline__ Stage& acquire(const Cursor& cursor) {
    ptx::wait(full[cursor.index], cursor.parity);
    return stages[cursor.index];
  }

  // For a consumer warp that has finished with a stage.
  __device__ __forceinline__ void release(int index, int multicast = 1, bool wanted = true) {
    const int lane = threadIdx.x % kWarpSize;
    ptx::arrive_if(wanted && multicast == 1 && lane == 0, empty[index]);
    ptx::arrive_in_block_if(wanted && multicast > 1 && lane < multicast, empty[index], lane & (multicast - 1));
  }

  // For a consumer warpgroup: accumulators = the product of the next `count` stages, at least one.
  // It calls meanwhile() after starting each, when it would otherwise only wait.
  template <int Accumulators, class Meanwhile>
  __device__ __forceinline__ void multiply(Cursor& cursor, int count, float (&accumulators)[Accumulators],
                                           int warpgroup, int multicast, const Meanwhile& meanwhile) {
    int previous = 0;
#pragma unroll 1
    for (int i = 0; i < count; ++i, cursor.advance()) {
      acquire(cursor).multiply(accumulators, warpgroup, i == 0);
      ptx::wgmma_wait<1>();
      release(previous, multicast, i > 0);
      previous = cursor.index;
      meanwhile();
    }
    ptx::wgmma_wait<0>();
    ptx::pin_registers(accumulators);
    release(previous, multicast);
  }
};

}  // namespace gemmsteps
