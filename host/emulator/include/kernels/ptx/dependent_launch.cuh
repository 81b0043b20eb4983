// Host twin. An emulated kernel never starts before the one before it has ended.
#pragma once

#include "kernels/ptx/arch.cuh"

namespace gemmsteps::ptx {

inline void wait_for_earlier_kernels() {}
inline void let_next_kernel_start() {}

inline void take_turn() {
  wait_for_earlier_kernels();
  let_next_kernel_start();
}

}  // namespace gemmsteps::ptx
