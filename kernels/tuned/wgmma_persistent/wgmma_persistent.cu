// The tile shapes for 16-bit types and TF32.
#include "kernels/tuned/wgmma_persistent/kernel.cuh"

namespace gemmsteps {
namespace {

// A tile shape in pairs that share B, alone, in pairs that share A, and for 16-bit types in fours. All run the same
// compiled kernel.
template <class Tiling, class... Ts>
std::vector<Kernel> in_clusters() {
  return {kernel_of<Ts, WgmmaPersistent<Unscaled<Ts>, Tiling, /*Down=*/2, /*Across=*/1>>()...,
          kernel_of<Ts, WgmmaPersistent<Unscaled<Ts>, Tiling, /*Down=*/1, /*Across=*/1>>()...,
          kernel_of<Ts, WgmmaPersistent<Unscaled<Ts>, Tiling, /*Down=*/1, /*Across=*/2>>()...,
          kernel_of<half, WgmmaPersistent<Unscaled<half>, Tiling, /*Down=*/2, /*Across=*/2>>(),
          kernel_of<bfloat16, WgmmaPersistent<Unscaled<bfloat16>, Tiling, /*Down=*/2, /*Across=*/2>>()};
}

}  // namespace

std::vector<Kernel> wgmma_persistent_kernels() {
  return join(in_clusters<WarpgroupTiling<128, 256, /*Stages=*/4>, half, bfloat16, tf32>(),
              in_clusters<KMajorB<WarpgroupTiling<128, 224, /*Stages=*/4>>, half, bfloat16>(),
              in_clusters<WarpgroupTiling<128, 192, /*Stages=*/4>, half, bfloat16, tf32>(),
              in_clusters<BoundByL2<WarpgroupTiling<128, 160, /*Stages=*/5>>, half, bfloat16, tf32>(),
              in_clusters<BoundByL2<KMajorB<WarpgroupTiling<128, 144, /*Stages=*/5>>>, half, bfloat16>(),
              in_clusters<BoundByL2<WarpgroupTiling<128, 128, /*Stages=*/6>>, half, bfloat16, tf32>(),
              in_clusters<BoundByL2<KMajorB<WarpgroupTiling<128, 112, /*Stages=*/6>>>, half, bfloat16>(),
              in_clusters<BoundByL2<WarpgroupTiling<128, 96, /*Stages=*/6>>, half, bfloat16>(),
              in_clusters<BoundByL2<WarpgroupTiling<128, 64, /*Stages=*/8>>, half, bfloat16, tf32>());
}

}  // namespace gemmsteps
