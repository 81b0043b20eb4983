// A maximum that needs no instructions of its own for the absolute values.
#pragma once

#include <cstdint>

#include "kernels/ptx/arch.cuh"

namespace gemmsteps::ptx {

// For two pairs of bf16: the larger magnitude in each half, with any sign. NaN loses to a number.
__device__ __forceinline__ std::uint32_t larger_magnitudes(std::uint32_t a, std::uint32_t b) {
  GEMMSTEPS_ASM_SM90A("max.xorsign.abs.bf16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
  return a;
}

}  // namespace gemmsteps::ptx
