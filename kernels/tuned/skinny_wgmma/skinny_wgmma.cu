// The tile shapes for TF32, after those for 16-bit types.
#include "kernels/tuned/skinny_wgmma/tiles.cuh"

namespace gemmsteps {

std::vector<Kernel> skinny_wgmma_kernels() {
  return join(skinny_in_16_bits<half>(), skinny_in_16_bits<bfloat16>(), skinny_with_shallow_rings<tf32>(),
              skinny_kernel<tf32, Skinny128>(), skinny_kernel<tf32, WarpgroupTiling<192, 128, /*Stages=*/5>>(),
              skinny_kernel<tf32, BoundByL2<WarpgroupTiling<128, 128, /*Stages=*/6>>>());
}

}  // namespace gemmsteps
