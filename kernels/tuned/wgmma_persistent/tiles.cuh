// The tile shapes for 16-bit types. Each type has a file of its own, so that they compile side by side.
#pragma once

#include "kernels/tuned/wgmma_persistent/kernel.cuh"

namespace gemmsteps {

// A tile shape in pairs that share B, alone, in pairs that share A, and for 16-bit types in fours. All run the same
// compiled kernel.
template <class T, class Tiling>
std::vector<Kernel> persistent_in_clusters() {
  std::vector<Kernel> kernels{kernel_of<T, WgmmaPersistent<Unscaled<T>, Tiling, /*Down=*/2, /*Across=*/1>>(),
                              kernel_of<T, WgmmaPersistent<Unscaled<T>, Tiling, /*Down=*/1, /*Across=*/1>>(),
                              kernel_of<T, WgmmaPersistent<Unscaled<T>, Tiling, /*Down=*/1, /*Across=*/2>>()};
  if constexpr (!std::is_same_v<T, tf32>) {
    kernels.push_back(kernel_of<T, WgmmaPersistent<Unscaled<T>, Tiling, /*Down=*/2, /*Across=*/2>>());
  }
  return kernels;
}

template <class T>
std::vector<Kernel> persistent_in_16_bits() {
  return join(persistent_in_clusters<T, WarpgroupTiling<128, 256, /*Stages=*/4>>(),
              persistent_in_clusters<T, KMajorB<WarpgroupTiling<128, 224, /*Stages=*/4>>>(),
              persistent_in_clusters<T, WarpgroupTiling<128, 192, /*Stages=*/4>>(),
              persistent_in_clusters<T, BoundByL2<WarpgroupTiling<128, 160, /*Stages=*/5>>>(),
              persistent_in_clusters<T, BoundByL2<KMajorB<WarpgroupTiling<128, 144, /*Stages=*/5>>>>(),
              persistent_in_clusters<T, BoundByL2<WarpgroupTiling<128, 128, /*Stages=*/6>>>(),
              persistent_in_clusters<T, BoundByL2<KMajorB<WarpgroupTiling<128, 112, /*Stages=*/6>>>>(),
              persistent_in_clusters<T, BoundByL2<WarpgroupTiling<128, 96, /*Stages=*/6>>>(),
              persistent_in_clusters<T, BoundByL2<WarpgroupTiling<128, 64, /*Stages=*/8>>>());
}

extern template std::vector<Kernel> persistent_in_16_bits<half>();
extern template std::vector<Kernel> persistent_in_16_bits<bfloat16>();

}  // namespace gemmsteps
