// A thread's number within its warp.
#pragma once

#include "kernels/ptx/arch.cuh"

namespace gemmsteps::ptx {

// Read afresh each time. The compiler then cannot work out an epilogue's addresses ahead of the main loop,
// and keep them in registers that the sums need.
__device__ __forceinline__ int lane() {
  int lane = 0;
  asm volatile("mov.u32 %0, %%laneid;" : "=r"(lane));
  __builtin_assume(lane >= 0 && lane < 32);
  return lane;
}

// True in one lane of the warp. Unlike a test of the lane's number, it tells the compiler that only one goes on,
// which spares every TMA instruction a loop over the lanes.
__device__ __forceinline__ bool elect_one() {
  int elected = 0;
  GEMMSTEPS_ASM_SM90A("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.b32 %0, 1, 0, p; }" : "=r"(elected));
  return elected != 0;
}

}  // namespace gemmsteps::ptx
