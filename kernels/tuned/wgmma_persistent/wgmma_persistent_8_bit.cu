// The tile shapes for int8 and fp8. A stage has the bytes of a 16-bit one, and takes the tensor cores as long.
#include "kernels/tuned/wgmma_persistent/kernel.cuh"

namespace gemmsteps {
namespace {

template <class Tiling, int Down, int Across>
struct InCluster {
  template <class Numbers>
  using Config = WgmmaPersistent<Numbers, Tiling, Down, Across>;

  static std::vector<Kernel> kernels() { return {scaled_kernel_of<int8, Config>(), scaled_kernel_of<e4m3, Config>()}; }
};

// In pairs that share B, alone, and in pairs that share A. All run the same compiled kernels.
template <class Tiling>
std::vector<Kernel> in_clusters() {
  return join(InCluster<Tiling, /*Down=*/2, /*Across=*/1>::kernels(),
              InCluster<Tiling, /*Down=*/1, /*Across=*/1>::kernels(),
              InCluster<Tiling, /*Down=*/1, /*Across=*/2>::kernels());
}

}  // namespace

std::vector<Kernel> wgmma_persistent_8_bit_kernels() {
  return join(in_clusters<WarpgroupTiling<128, 256, /*Stages=*/4>>(),
              in_clusters<BoundByL2<WarpgroupTiling<128, 128, /*Stages=*/6>>>());
}

}  // namespace gemmsteps
