// The tile shapes for TF32, after those for 16-bit types.
#include "kernels/tuned/wgmma_persistent/tiles.cuh"

namespace gemmsteps {

std::vector<Kernel> wgmma_persistent_kernels() {
  return join(persistent_in_16_bits<half>(), persistent_in_16_bits<bfloat16>(),
              persistent_in_clusters<tf32, WarpgroupTiling<128, 256, /*Stages=*/4>>(),
              persistent_in_clusters<tf32, WarpgroupTiling<128, 192, /*Stages=*/4>>(),
              persistent_in_clusters<tf32, BoundByL2<WarpgroupTiling<128, 160, /*Stages=*/5>>>(),
              persistent_in_clusters<tf32, BoundByL2<WarpgroupTiling<128, 128, /*Stages=*/6>>>(),
              persistent_in_clusters<tf32, BoundByL2<WarpgroupTiling<128, 64, /*Stages=*/8>>>());
}

}  // namespace gemmsteps
