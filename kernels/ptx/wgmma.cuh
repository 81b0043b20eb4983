// wgmma: four warps add a 64 x K by K x N product to their registers, asynchronously. K is 32 bytes.
// Warp w of the warpgroup holds rows 16w to 16w+15, as N/8 tiles laid out like those of mma.sync.
// The order is always: wgmma_fence, the products, wgmma_commit, wgmma_wait.
#pragma once

#include <cstdint>

#include "kernels/ptx/arch.cuh"
#include "kernels/ptx/types.cuh"
#include "kernels/ptx/wgmma_operands.cuh"

namespace gemmsteps::ptx {

// clang-format off
#define GEMMSTEPS_WGMMA_INTO(as, shape, n, sums, predicate, operands, ...)                             \
  GEMMSTEPS_ASM_SM90A("{ .reg .pred p; setp.ne.b32 p, %" #predicate ", 0; "                            \
                      "wgmma.mma_async.sync.aligned.m64n" #n shape " {" GEMMSTEPS_SUMS_##sums "}, " operands "; }" \
                      : GEMMSTEPS_BIND_##sums(as, 0) : "r"(int{accumulate}), __VA_ARGS__)
#define GEMMSTEPS_WGMMA(...) GEMMSTEPS_WGMMA_INTO("+f", __VA_ARGS__)
#define GEMMSTEPS_INT8(shape, n, sums, p, i1, i2, ...) \
  GEMMSTEPS_WGMMA_INTO("+r", shape, n, sums, p, "%" #i1 ", %" #i2 ", p", "l"(a), "l"(b))
#define GEMMSTEPS_K_MAJOR(shape, n, sums, p, i1, i2, ...) \
  GEMMSTEPS_WGMMA(shape, n, sums, p, "%" #i1 ", %" #i2 ", p, 1, 1", "l"(a), "l"(b))
#define GEMMSTEPS_16_BIT(shape, n, sums, p, i1, i2, i3, i4, ...)                              \
  GEMMSTEPS_WGMMA(shape, n, sums, p, "%" #i1 ", %" #i2 ", p, 1, 1, %" #i3 ", %" #i4, "l"(a), "l"(b), \
                  "n"(int{TransposedA}), "n"(int{TransposedB}))
#define GEMMSTEPS_A_IN_REGISTERS(shape, n, sums, p, i1, i2, i3, i4, i5, i6)                             \
  GEMMSTEPS_WGMMA(shape, n, sums, p, "{%" #i1 ",%" #i2 ",%" #i3 ",%" #i4 "}, %" #i5 ", p, 1, 1, %" #i6, \
                  "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b), "n"(int{TransposedB}))
#define GEMMSTEPS_TF32_A_IN_REGISTERS(shape, n, sums, p, i1, i2, i3, i4, i5, ...)             \
  GEMMSTEPS_WGMMA(shape, n, sums, p, "{%" #i1 ",%" #i2 ",%" #i3 ",%" #i4 "}, %" #i5 ", p, 1, 1", \
                  "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b))
// clang-format on

// d = a * b, or d += a * b. Both operands are descriptors of tiles in shared memory. "Transposed" means that K is
// not the contiguous index.
template <class T, bool TransposedA, bool TransposedB, int Sums>
__device__ __forceinline__ void wgmma(float (&d)[Sums], std::uint64_t a, std::uint64_t b, bool accumulate) {
  if constexpr (kIsTf32<T>) {
    static_assert(!TransposedA && !TransposedB, "TF32 wgmma reads K-major tiles only");
    GEMMSTEPS_FOR_WIDTH(2 * Sums, GEMMSTEPS_K_MAJOR, "k8.f32.tf32.tf32");
  } else if constexpr (kIsHalf<T>) {
    GEMMSTEPS_FOR_WIDTH(2 * Sums, GEMMSTEPS_16_BIT, "k16.f32.f16.f16");
  } else {
    static_assert(kIsBfloat16<T>, "wgmma takes tf32, half or bf16");
    GEMMSTEPS_FOR_WIDTH(2 * Sums, GEMMSTEPS_16_BIT, "k16.f32.bf16.bf16");
  }
}

// The same with A in registers, laid out as for mma.sync.
template <class T, bool TransposedB, int Sums>
__device__ __forceinline__ void wgmma(float (&d)[Sums], const std::uint32_t (&a)[4], std::uint64_t b, bool accumulate) {
  if constexpr (kIsTf32<T>) {
    static_assert(!TransposedB, "TF32 wgmma reads K-major tiles only");
    GEMMSTEPS_FOR_WIDTH(2 * Sums, GEMMSTEPS_TF32_A_IN_REGISTERS, "k8.f32.tf32.tf32");
  } else if constexpr (kIsHalf<T>) {
    GEMMSTEPS_FOR_WIDTH(2 * Sums, GEMMSTEPS_A_IN_REGISTERS, "k16.f32.f16.f16");
  } else {
    static_assert(kIsBfloat16<T>, "wgmma takes tf32, half or bf16");
    GEMMSTEPS_FOR_WIDTH(2 * Sums, GEMMSTEPS_A_IN_REGISTERS, "k16.f32.bf16.bf16");
  }
}

// Bytes, with exact sums. Like FP8, they are read from K-major tiles only.
template <int Sums>
__device__ __forceinline__ void wgmma_int8(int (&d)[Sums], std::uint64_t a, std::uint64_t b, bool accumulate) {
  GEMMSTEPS_FOR_WIDTH(2 * Sums, GEMMSTEPS_INT8, "k32.s32.s8.s8");
}

// Although d holds floats, the sums keep only 14 bits, and are truncated. Add them to a total every few instructions.
template <class A, class B, int Sums>
__device__ __forceinline__ void wgmma_fp8(float (&d)[Sums], std::uint64_t a, std::uint64_t b, bool accumulate) {
  static_assert(kIsFp8<A> && kIsFp8<B>, "FP8 wgmma takes e4m3 or e5m2");
  if constexpr (kIsE4m3<A> && kIsE4m3<B>) {
    GEMMSTEPS_FOR_WIDTH(2 * Sums, GEMMSTEPS_K_MAJOR, "k32.f32.e4m3.e4m3");
  } else if constexpr (kIsE4m3<A>) {
    GEMMSTEPS_FOR_WIDTH(2 * Sums, GEMMSTEPS_K_MAJOR, "k32.f32.e4m3.e5m2");
  } else if constexpr (kIsE4m3<B>) {
    GEMMSTEPS_FOR_WIDTH(2 * Sums, GEMMSTEPS_K_MAJOR, "k32.f32.e5m2.e4m3");
  } else {
    GEMMSTEPS_FOR_WIDTH(2 * Sums, GEMMSTEPS_K_MAJOR, "k32.f32.e5m2.e5m2");
  }
}

#undef GEMMSTEPS_TF32_A_IN_REGISTERS
#undef GEMMSTEPS_A_IN_REGISTERS
#undef GEMMSTEPS_16_BIT
#undef GEMMSTEPS_K_MAJOR
#undef GEMMSTEPS_INT8
#undef GEMMSTEPS_WGMMA
#undef GEMMSTEPS_WGMMA_INTO

__device__ __forceinline__ void wgmma_fence() { GEMMSTEPS_ASM_SM90A("wgmma.fence.sync.aligned;" :: : "memory"); }

__device__ __forceinline__ void wgmma_commit() {
  GEMMSTEPS_ASM_SM90A("wgmma.commit_group.sync.aligned;" :: : "memory");
}

// Waits until at most `Pending` committed groups are in flight.
template <int Pending>
__device__ __forceinline__ void wgmma_wait() {
  GEMMSTEPS_ASM_SM90A("wgmma.wait_group.sync.aligned %0;" ::"n"(Pending) : "memory");
}

// The compiler does not know that a wait produces the sums. This keeps it from moving their uses above that point.
template <int Sums>
__device__ __forceinline__ void pin_registers(float (&d)[Sums]) {
#pragma unroll
  for (int i = 0; i < Sums; ++i) asm volatile("" : "+f"(d[i])::"memory");
}

template <int Sums>
__device__ __forceinline__ void pin_registers(int (&d)[Sums]) {
#pragma unroll
  for (int i = 0; i < Sums; ++i) asm volatile("" : "+r"(d[i])::"memory");
}

// A whole warpgroup gives up registers, or waits until it can have more. Counts are per thread.
template <int Registers>
__device__ __forceinline__ void shrink_registers() {
  GEMMSTEPS_ASM_SM90A("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(Registers));
}

template <int Registers>
__device__ __forceinline__ void grow_registers() {
  GEMMSTEPS_ASM_SM90A("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(Registers));
}

}  // namespace gemmsteps::ptx
