// Clusters: neighbouring blocks that run at the same time and can reach each other's shared memory.
// Ours lie along x, so a block's rank is blockIdx.x modulo the cluster's size.
#pragma once

#include "kernels/ptx/arch.cuh"
#include "kernels/ptx/shared_memory.cuh"

namespace gemmsteps::ptx {

// __syncthreads for the whole cluster.
__device__ __forceinline__ void sync_cluster() {
  GEMMSTEPS_ASM_SM90A("barrier.cluster.arrive.release; barrier.cluster.wait.acquire;" :: : "memory");
}

// The same without waiting for earlier writes, which is much cheaper after global stores.
__device__ __forceinline__ void meet_cluster() {
  GEMMSTEPS_ASM_SM90A("barrier.cluster.arrive.relaxed; barrier.cluster.wait;" :: : "memory");
}

// The four words that block `rank` has where this block has `local`.
__device__ __forceinline__ float4 load_from_block(const void* local, int rank) {
  float4 values{};
  GEMMSTEPS_ASM_SM90A(
      "{ .reg .b32 remote; mapa.shared::cluster.u32 remote, %4, %5; ld.shared::cluster.v4.f32 {%0,%1,%2,%3}, [remote]; "
      "}" : "=f"(values.x),
      "=f"(values.y), "=f"(values.z), "=f"(values.w) : "r"(shared_address(local)), "r"(rank) : "memory");
  return values;
}

}  // namespace gemmsteps::ptx
