// Stores of 8 and 16 bytes to global memory. Given an assignment, the compiler often splits them into words.
#pragma once

#include <cuda_runtime.h>

namespace gemmsteps::ptx {

__device__ __forceinline__ void store_global(void* to, uint2 bits) {
  asm volatile("st.global.v2.b32 [%0], {%1, %2};" ::"l"(to), "r"(bits.x), "r"(bits.y) : "memory");
}

__device__ __forceinline__ void store_global(void* to, uint4 bits) {
  asm volatile("st.global.v4.b32 [%0], {%1, %2, %3, %4};" ::"l"(to), "r"(bits.x), "r"(bits.y), "r"(bits.z), "r"(bits.w)
               : "memory");
}

// Without a branch, after which the compiler may no longer trust a warp's lanes to be together.
__device__ __forceinline__ void store_global_if(bool wanted, void* to, uint2 bits) {
  asm volatile("{ .reg .pred p; setp.ne.b32 p, %3, 0; @p st.global.v2.b32 [%0], {%1, %2}; }" ::"l"(to), "r"(bits.x),
               "r"(bits.y), "r"(int{wanted})
               : "memory");
}

__device__ __forceinline__ void store_global_if(bool wanted, void* to, uint4 bits) {
  asm volatile("{ .reg .pred p; setp.ne.b32 p, %5, 0; @p st.global.v4.b32 [%0], {%1, %2, %3, %4}; }" ::"l"(to),
               "r"(bits.x), "r"(bits.y), "r"(bits.z), "r"(bits.w), "r"(int{wanted})
               : "memory");
}

}  // namespace gemmsteps::ptx
