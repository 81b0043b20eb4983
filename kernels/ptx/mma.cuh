// mma.sync: one warp adds a 16 x K by K x 8 product to a 16x8 tile in its registers. K is 32 bytes.
// With g = lane / 4 and q = lane % 4:
//   d[i] is row g + 8*(i/2), column 2q + i%2
//   a[i] is row g + 8*(i%2), bytes 4q + 16*(i/2) of K
//   b[i] is column g, bytes 4q + 16i of K
// A double takes two registers, so in FP64 a holds rows g and g + 8, and b column g, all at k = q.
#pragma once

#include <cstdint>

#include "kernels/ptx/arch.cuh"
#include "kernels/ptx/types.cuh"

namespace gemmsteps::ptx {

#define GEMMSTEPS_MMA_FROM(arch, as, instruction)                                                                    \
  GEMMSTEPS_ASM_IF(kArch >= (arch), instruction " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};" : as(d[0]), \
                   as(d[1]), as(d[2]), as(d[3]) : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))
#define GEMMSTEPS_MMA(instruction) GEMMSTEPS_MMA_FROM(80, "+f", instruction)

template <class T>
__device__ __forceinline__ void mma(float (&d)[4], const std::uint32_t (&a)[4], const std::uint32_t (&b)[2]) {
  static_assert(kIsTf32<T> || kIsBfloat16<T> || kIsHalf<T>, "mma.sync takes tf32, bf16 or half");
  if constexpr (kIsTf32<T>) {
    GEMMSTEPS_MMA("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32");
  } else if constexpr (kIsBfloat16<T>) {
    GEMMSTEPS_MMA("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32");
  } else if constexpr (kArch >= 80) {
    GEMMSTEPS_MMA("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32");
  } else {  // Turing's instruction is half as deep
#pragma unroll
    for (int k = 0; k < 2; ++k) {
      asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
                   : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
                   : "r"(a[2 * k]), "r"(a[2 * k + 1]), "r"(b[k]));
    }
  }
}

template <class T>
__device__ __forceinline__ void mma(double (&d)[4], const std::uint32_t (&a)[4], const std::uint32_t (&b)[2]) {
  double rows[2], column;
  memcpy(rows, a, sizeof rows);
  memcpy(&column, b, sizeof column);
  if constexpr (kArch >= 90) {
    asm volatile("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
                 : "+d"(d[0]), "+d"(d[1]), "+d"(d[2]), "+d"(d[3])
                 : "d"(rows[0]), "d"(rows[1]), "d"(column));
  } else {  // Ampere's instruction is half as tall
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      GEMMSTEPS_ASM_SM80(
          "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};" : "+d"(d[2 * i]),
          "+d"(d[2 * i + 1]) : "d"(rows[i]), "d"(column));
    }
  }
}

// Signed bytes, with exact sums.
__device__ __forceinline__ void mma_int8(int (&d)[4], const std::uint32_t (&a)[4], const std::uint32_t (&b)[2]) {
  if constexpr (kArch >= 80) {
    GEMMSTEPS_MMA_FROM(80, "+r", "mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32");
  } else {  // Turing's instruction is half as tall and half as deep
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      asm volatile("mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%0,%1}, {%2}, {%3}, {%0,%1};"
                   : "+r"(d[i % 2 * 2]), "+r"(d[i % 2 * 2 + 1])
                   : "r"(a[i]), "r"(b[i / 2]));
    }
  }
}

template <class A, class B>
__device__ __forceinline__ void mma_fp8(float (&d)[4], const std::uint32_t (&a)[4], const std::uint32_t (&b)[2]) {
  static_assert(kIsFp8<A> && kIsFp8<B>, "FP8 mma.sync takes e4m3 or e5m2");
  if constexpr (kIsE4m3<A> && kIsE4m3<B>) {
    GEMMSTEPS_MMA_FROM(89, "+f", "mma.sync.aligned.m16n8k32.row.col.f32.e4m3.e4m3.f32");
  } else if constexpr (kIsE4m3<A>) {
    GEMMSTEPS_MMA_FROM(89, "+f", "mma.sync.aligned.m16n8k32.row.col.f32.e4m3.e5m2.f32");
  } else if constexpr (kIsE4m3<B>) {
    GEMMSTEPS_MMA_FROM(89, "+f", "mma.sync.aligned.m16n8k32.row.col.f32.e5m2.e4m3.f32");
  } else {
    GEMMSTEPS_MMA_FROM(89, "+f", "mma.sync.aligned.m16n8k32.row.col.f32.e5m2.e5m2.f32");
  }
}

#undef GEMMSTEPS_MMA
#undef GEMMSTEPS_MMA_FROM

// The tensor cores drop the low 13 bits of a float. This rounds it to nearest first, ties away from zero.
__device__ __forceinline__ std::uint32_t round_to_tf32(float x) {
  std::uint32_t rounded = 0;
  GEMMSTEPS_ASM_SM80("cvt.rna.tf32.f32 %0, %1;" : "=r"(rounded) : "f"(x));
  return rounded;
}

}  // namespace gemmsteps::ptx
