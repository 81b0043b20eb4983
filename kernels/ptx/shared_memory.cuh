// Shared memory whose size is given at launch, and shared-memory addresses as instructions take them.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>

namespace gemmsteps::ptx {

// The block's dynamic shared memory, seen as one T. In a kernel with no static shared memory it is 1024-byte aligned.
template <class T>
__device__ __forceinline__ T& dynamic_shared() {
  extern __shared__ __align__(1024) unsigned char dynamic_shared_bytes[];
  return *reinterpret_cast<T*>(dynamic_shared_bytes);
}

__device__ __forceinline__ std::uint32_t shared_address(const void* pointer) {
  return static_cast<std::uint32_t>(__cvta_generic_to_shared(pointer));
}

// The same, for whole warps, with its address kept in a register. Otherwise a kernel that can run in clusters works it
// out from a slow special register, in every round of its main loop.
template <class T>
__device__ __forceinline__ T& pinned_dynamic_shared() {
  return *static_cast<T*>(__cvta_shared_to_generic(__shfl_sync(~0U, shared_address(&dynamic_shared<T>()), 0)));
}

}  // namespace gemmsteps::ptx
