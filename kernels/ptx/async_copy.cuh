// cp.async: copies from global to shared memory that pass through no register and stall no thread.
// Cards before sm_80 lack it, and copy at once instead.
#pragma once

#include <type_traits>

#include "kernels/ptx/arch.cuh"
#include "kernels/ptx/shared_memory.cuh"

namespace gemmsteps::ptx {

// Starts filling N elements (4, 8 or 16 bytes): from memory if `inside`, else with zeros, reading nothing.
template <int N, class T>
__device__ __forceinline__ void copy_async(T* to, const T* from, bool inside = true) {
  constexpr int kBytes = N * sizeof(T);
  static_assert(kBytes == 4 || kBytes == 8 || kBytes == 16, "cp.async moves 4, 8 or 16 bytes");
  [[maybe_unused]] const int bytes = inside ? kBytes : 0;
  if constexpr (kArch < 80) {
    using Bits = std::conditional_t<kBytes == 4, unsigned, std::conditional_t<kBytes == 8, uint2, uint4>>;
    *reinterpret_cast<Bits*>(to) = inside ? *reinterpret_cast<const Bits*>(from) : Bits{};
  } else if constexpr (kBytes == 16) {  // only whole vectors may bypass L1
    asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(shared_address(to)), "l"(from),
                 "r"(bytes));
  } else {
    asm volatile("cp.async.ca.shared.global.L2::128B [%0], [%1], %2, %3;" ::"r"(shared_address(to)), "l"(from),
                 "n"(kBytes), "r"(bytes));
  }
}

// Starts copying 16 bytes. If `cached`, it stays in L1 as well.
template <class T>
__device__ __forceinline__ void copy_vector_async(T* to, const T* from, bool cached) {
  if constexpr (kArch < 80) {
    copy_async<16 / sizeof(T)>(to, from, true);
  } else {
    asm volatile(
        "{ .reg .pred p; setp.ne.b32 p, %2, 0; @p cp.async.ca.shared.global.L2::128B [%0], [%1], 16; "
        "@!p cp.async.cg.shared.global.L2::128B [%0], [%1], 16; }" ::"r"(shared_address(to)),
        "l"(from), "r"(int{cached}));
  }
}

// Closes the group of copies that this thread has started since its last commit.
__device__ __forceinline__ void commit_copies() {
  if constexpr (kArch >= 80) asm volatile("cp.async.commit_group;");
}

// Waits until at most `Pending` of this thread's groups are in flight. Other threads need a barrier too.
template <int Pending>
__device__ __forceinline__ void wait_for_copies() {
  if constexpr (kArch >= 80) asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
}

// Asks for the line that holds `address` to be brought into L2.
__device__ __forceinline__ void prefetch_to_l2(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

__device__ __forceinline__ void prefetch_to_l1(const void* address) {
  asm volatile("prefetch.global.L1 [%0];" ::"l"(address));
}

}  // namespace gemmsteps::ptx
