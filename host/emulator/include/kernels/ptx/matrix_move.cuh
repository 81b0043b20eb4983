// Host twin.
#pragma once

#include "emulator/tensor_cores.hpp"
#include "kernels/ptx/arch.cuh"
#include "kernels/ptx/shared_memory.cuh"

namespace gemmsteps::ptx {

template <bool Transposed>
void load_matrices(std::uint32_t (&to)[4], const void* row) {
  emulator::load_matrices(to, row, Transposed);
}

template <bool Transposed = false>
void store_matrices(void* row, const std::uint32_t (&from)[4]) {
  emulator::store_matrices(row, from, Transposed);
}

}  // namespace gemmsteps::ptx
