// mbarrier: a barrier in shared memory that counts arrivals and bytes. A phase ends when both counts reach zero,
// and the barrier then rearms itself. Named barriers, for a subset of a block's warps, are here too.
#pragma once

#include "kernels/ptx/arch.cuh"
#include "kernels/ptx/shared_memory.cuh"

namespace gemmsteps::ptx {

using Barrier = std::uint64_t;

__device__ __forceinline__ void init_barrier(Barrier& barrier, int arrivals) {
  GEMMSTEPS_ASM_SM90A("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(shared_address(&barrier)),
                      "r"(arrivals) : "memory");
}

// Between initialising barriers and the block or cluster barrier that precedes their first use.
__device__ __forceinline__ void publish_barriers() {
  GEMMSTEPS_ASM_SM90A("fence.mbarrier_init.release.cluster;" :: : "memory");
}

__device__ __forceinline__ void arrive(Barrier& barrier) {
  GEMMSTEPS_ASM_SM90A("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(shared_address(&barrier)) : "memory");
}

// Arrives, and keeps the phase open until `bytes` more have been copied.
__device__ __forceinline__ void arrive_expecting(Barrier& barrier, int bytes) {
  GEMMSTEPS_ASM_SM90A("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(&barrier)),
                      "r"(bytes) : "memory");
}

// Without a branch, whose cost would show in a short main loop.
__device__ __forceinline__ void arrive_if(bool wanted, Barrier& barrier) {
  GEMMSTEPS_ASM_SM90A("{ .reg .pred p; setp.ne.b32 p, %1, 0; @p mbarrier.arrive.shared::cta.b64 _, [%0]; }" ::"r"(
                          shared_address(&barrier)),
                      "r"(int{wanted}) : "memory");
}

// The same on that barrier in block `rank` of the cluster.
__device__ __forceinline__ void arrive_in_block_if(bool wanted, Barrier& barrier, int rank) {
  GEMMSTEPS_ASM_SM90A(
      "{ .reg .pred p; .reg .b32 remote; setp.ne.b32 p, %2, 0; mapa.shared::cluster.u32 remote, %0, %1; "
      "@p mbarrier.arrive.shared::cluster.b64 _, [remote]; }" ::"r"(shared_address(&barrier)),
      "r"(rank), "r"(int{wanted}) : "memory");
}

__device__ __forceinline__ void arrive_in_block(Barrier& barrier, int rank) { arrive_in_block_if(true, barrier, rank); }

// Returns once the phase of this parity has ended. On a new barrier, parity 1 passes at once.
__device__ __forceinline__ void wait(Barrier& barrier, int parity) {
  GEMMSTEPS_ASM_SM90A(
      "{ .reg .pred done; AGAIN: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1; @!done bra AGAIN; }" ::"r"(
          shared_address(&barrier)),
      "r"(parity) : "memory");
}

// __syncthreads for `threads` of the block, in whole warps. Id 0 belongs to __syncthreads itself.
template <int Id>
__device__ __forceinline__ void sync_threads(int threads) {
  asm volatile("bar.sync %0, %1;" ::"n"(Id), "r"(threads) : "memory");
}

// Counts towards such a barrier without waiting at it.
template <int Id>
__device__ __forceinline__ void pass_threads(int threads) {
  asm volatile("bar.arrive %0, %1;" ::"n"(Id), "r"(threads) : "memory");
}

// __syncthreads_or for `threads` of the block.
template <int Id>
__device__ __forceinline__ bool any_of_threads(bool condition, int threads) {
  int any = 0;
  asm volatile("{ .reg .pred p; setp.ne.s32 p, %1, 0; bar.red.or.pred p, %2, %3, p; selp.s32 %0, 1, 0, p; }"
               : "=r"(any)
               : "r"(int{condition}), "n"(Id), "r"(threads)
               : "memory");
  return any != 0;
}

// __syncthreads for each of up to three warpgroups on its own.
__device__ __forceinline__ void sync_warpgroup(int warpgroup) {
  asm volatile("bar.sync %0, 128;" ::"r"(2 + warpgroup) : "memory");
}

}  // namespace gemmsteps::ptx
