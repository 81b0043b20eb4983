// The families of kernels that `auto` chooses among. Each has a folder here, and includes no other.
#pragma once

#include <algorithm>
#include <vector>

#include "kernels/core/step.hpp"

namespace gemmsteps {

enum class Family : std::uint8_t {
  none,  // a step or a baseline
  wgmma_persistent,
  skinny_wgmma,
  split_bf16x6,
  split_fp16x3,
  skinny_split,
  mma_sync,
  pipelined,
  gemv_split,
  patch_per_thread,
  patch_per_warp,
  deep,
  thin_mma,
};

// Large problems on CUDA cores, on tensor cores, and on Hopper's.
std::vector<Kernel> pipelined_kernels();
std::vector<Kernel> mma_sync_kernels();
std::vector<Kernel> wgmma_persistent_kernels();

// The kernels of three families for int8 and fp8.
std::vector<Kernel> mma_sync_8_bit_kernels();
std::vector<Kernel> wgmma_persistent_8_bit_kernels();
std::vector<Kernel> skinny_wgmma_8_bit_kernels();

// Floats as products of 16-bit pieces. They are steps too, whose Step::choose takes, of the most accurate kernels,
// the one whose busiest SM has least to do.
std::vector<Kernel> split_bf16x6_kernels();
std::vector<Kernel> split_fp16x3_kernels();
Plan with_fewest_waves(const Step& step, const Problem& problem, const Device& device, Plan plan);

// A matrix times a vector.
std::vector<Kernel> gemv_split_kernels();

// Few rows or few tiles.
std::vector<Kernel> skinny_wgmma_kernels();
std::vector<Kernel> skinny_split_kernels();

// Batches of small matrices, and tall products with small n and k. The grid must stay below 2^31 patches.
std::vector<Kernel> patch_per_thread_kernels();
std::vector<Kernel> patch_per_warp_kernels();

// Whether those, and `deep`, read or write this matrix four elements at a time.
inline bool is_in_fours(const ConstView& view) {
  return is_aligned(view, std::min<Index>(4 * size_of(view.type), kVectorBytes)) && stored_cols(view) % 4 == 0;
}

// A D that fits in one block tile, and any K.
std::vector<Kernel> deep_kernels();

// Thin, shallow or batched products of any alignment, with the same limit on the grid as patches.
std::vector<Kernel> thin_mma_kernels();

// How `gemv_split` shares a block's threads between rows and K, for `depth` of K read in vectors of `width`.
struct GemvShape {
  int threads_down, threads_deep;
  Index blocks;
  int round_depth;  // of K, that a block covers with one round of loads
};
GemvShape gemv_shape(const ConstView& a, Index depth, Index matrices, int width, const Device& device);

// How many blocks `gemv_split` should share each row of A between.
int gemv_splits(const ConstView& a, Index batch, const Device& device);

}  // namespace gemmsteps
