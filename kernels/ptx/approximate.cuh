// One instruction each on the special function unit, good to two units in the last place. Subnormals count as zero.
#pragma once

#include <cuda_runtime.h>

namespace gemmsteps::ptx {

__device__ __forceinline__ float approximate_exp2(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

__device__ __forceinline__ float approximate_reciprocal(float x) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

}  // namespace gemmsteps::ptx
