// The tile shapes for 16-bit types. Each type has a file of its own, so that they compile side by side.
#pragma once

#include "kernels/tuned/skinny_wgmma/kernel.cuh"

namespace gemmsteps {

using Skinny16 = BoundByL2<WarpgroupTiling<64, 16, /*Stages=*/16>>;
using Skinny32 = BoundByL2<WarpgroupTiling<64, 32, /*Stages=*/16>>;
using Skinny64 = BoundByL2<WarpgroupTiling<64, 64, /*Stages=*/14>>;
using Skinny128 = BoundByL2<WarpgroupTiling<64, 128, /*Stages=*/9>>;

template <class T, class Tiling, int Depth = Tiling::kStages, int Down = 1, int Across = 1>
std::vector<Kernel> skinny_kernel() {
  return {kernel_of<T, SkinnyWgmma<Unscaled<T>, Tiling, Depth, Down, Across>>()};
}

// Two blocks with these rings share an SM.
template <class T>
std::vector<Kernel> skinny_with_shallow_rings() {
  return join(skinny_kernel<T, Skinny16, /*Depth=*/10>(), skinny_kernel<T, Skinny32, /*Depth=*/9>(),
              skinny_kernel<T, Skinny64, /*Depth=*/7>());
}

// A tile shape alone, and in clusters that share its loads. All run the same compiled kernel.
template <class T, class Tiling>
std::vector<Kernel> skinny_in_clusters() {
  constexpr int kDepth = Tiling::kStages;
  return join(skinny_kernel<T, Tiling>(), skinny_kernel<T, Tiling, kDepth, /*Down=*/2, /*Across=*/1>(),
              skinny_kernel<T, Tiling, kDepth, /*Down=*/2, /*Across=*/2>(),
              skinny_kernel<T, Tiling, kDepth, /*Down=*/1, /*Across=*/4>());
}

template <class T>
std::vector<Kernel> skinny_in_16_bits() {
  return join(skinny_with_shallow_rings<T>(), skinny_kernel<T, Skinny16>(), skinny_kernel<T, Skinny32>(),
              skinny_in_clusters<T, Skinny64>(), skinny_in_clusters<T, Skinny128>(),
              skinny_in_clusters<T, BoundByL2<WarpgroupTiling<64, 96, /*Stages=*/11>>>(),
              skinny_in_clusters<T, BoundByL2<KMajorB<WarpgroupTiling<64, 112, /*Stages=*/10>>>>(),
              skinny_kernel<T, BoundByL2<WarpgroupTiling<192, 96, /*Stages=*/6>>>(),
              skinny_kernel<T, WarpgroupTiling<192, 128, /*Stages=*/5>>(),
              skinny_kernel<T, WarpgroupTiling<192, 192, /*Stages=*/4>>());
}

extern template std::vector<Kernel> skinny_in_16_bits<half>();
extern template std::vector<Kernel> skinny_in_16_bits<bfloat16>();

}  // namespace gemmsteps
