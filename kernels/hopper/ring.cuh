// The ring of shared-memory stages between a producer thread and its consumer warpgroups.
#pragma once

#include "kernels/hopper/warpgroup.cuh"
#include "kernels/ptx/cluster.cuh"
#include "kernels/ptx/dependent_launch.cuh"

namespace gemmsteps {

// A thread's place in the ring. It carries on from one tile to the next. A kernel may use only the first `depth`
// stages, and be launched without memory for the rest.
template <int Stages>
struct RingCursor {
  int depth = Stages, index = 0, parity = 0;

  __device__ __forceinline__ void advance() {
    if (++index < depth) return;
    index = 0;
    parity ^= 1;
  }
};

// Stages are 1024-byte aligned, which leaves room `beside` the barriers.
template <class Stage, int Stages, class Beside = char>
struct Ring {
  using Cursor = RingCursor<Stages>;

  ptx::Barrier full[Stages], empty[Stages];
  Beside beside;
  Stage stages[Stages];

  static constexpr int bytes_for(int depth) { return sizeof(Ring) - (Stages - depth) * sizeof(Stage); }

  // For the whole block. Where blocks share tiles, a stage is empty only when the warps of all of them have left it.
  // None of this set-up touches the operands, so it overlaps the kernel before. `fill` waits for that to end,
  // and consumers must too.
  template <int Warps>
  __device__ __forceinline__ void start(int consumer_warps, int multicast, int depth = Stages) {
    init_barriers<Warps>(warp_index(), consumer_warps * multicast, depth);
    __syncthreads();
    if (multicast > 1) ptx::meet_cluster();
  }

  // Enough for a second ring, before the first one's `start`. A warp initialises its lanes' barriers one after another,
  // so the stages are dealt out to the warps.
  template <int Warps>
  __device__ __forceinline__ void init_barriers(int warp, int consumer_warps, int depth = Stages) {
    if (!ptx::elect_one()) return;
#pragma unroll
    for (int first = 0; first < Stages; first += Warps) {
      if (first + warp >= depth) break;
      ptx::init_barrier(full[first + warp], 1);
      ptx::init_barrier(empty[first + warp], consumer_warps);
    }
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
  __device__ __forceinline__ void fill_once(Cursor& cursor, int count, const Load& load) {
    constexpr int kStagesLeft = 4;
    fill(cursor, count, [&](Stage& stage, ptx::Barrier& barrier, int i) {
      load(stage, barrier, i);
      if (count - i <= kStagesLeft) ptx::let_next_kernel_start();
    });
  }

  // For the producer thread, at the end: a block must not exit while another may still arrive at its barriers.
  __device__ __forceinline__ void drain(Cursor& cursor, int multicast) {
    if (multicast > 1) fill(cursor, cursor.depth, [](Stage&, ptx::Barrier&, int) {});
  }

  __device__ __forceinline__ Stage& acquire(const Cursor& cursor) {
    ptx::wait(full[cursor.index], cursor.parity);
    return stages[cursor.index];
  }

  // For a consumer warp that has finished with a stage.
  __device__ __forceinline__ void release(int index, int multicast = 1) {
    const int lane = threadIdx.x % kWarpSize;
    ptx::arrive_if(multicast == 1 && lane == 0, empty[index]);
    ptx::arrive_in_block_if(multicast > 1 && lane < multicast, empty[index], lane & (multicast - 1));
  }

  // For a consumer warpgroup: accumulators = the product of the next `count` stages, at least one.
  // It calls meanwhile(i) after starting each but the first, when it would otherwise only wait.
  template <class Sum, int Accumulators, class Meanwhile>
  __device__ __forceinline__ void multiply(Cursor& cursor, int count, Sum (&accumulators)[Accumulators], int warpgroup,
                                           int multicast, const Meanwhile& meanwhile) {
    // Apart from the loop, the first stage shows the compiler that the accumulators' registers were free until now.
    acquire(cursor).multiply(accumulators, warpgroup, /*first=*/true);
    int previous = cursor.index;
    cursor.advance();
#pragma unroll 1
    for (int i = 1; i < count; ++i, cursor.advance()) {
      acquire(cursor).multiply(accumulators, warpgroup, /*first=*/false);
      ptx::wgmma_wait<1>();
      release(previous, multicast);
      previous = cursor.index;
      meanwhile(i);
    }
    ptx::wgmma_wait<0>();
    ptx::pin_registers(accumulators);
    release(previous, multicast);
  }
};

}  // namespace gemmsteps
