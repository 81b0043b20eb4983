// The tile shapes for int8 and fp8. A stage has the bytes of a 16-bit one, and takes the tensor cores as long.
#include "kernels/tuned/family_8_bit.cuh"
#include "kernels/tuned/wgmma_persistent/kernel.cuh"

namespace gemmsteps {
namespace {

template <class Tiling, int Down, int Across>
struct InCluster {
  template <class Numbers>
  using Config = WgmmaPersistent<Numbers, Tiling, Down, Across>;

  static std::vector<Kernel> kernels() { return kernels_for_bytes<Config>(); }
};

// In pairs that share B, and in pairs that share A. Both run the same compiled kernels.
template <class Tiling>
std::vector<Kernel> in_pairs() {
  return join(InCluster<Tiling, /*Down=*/2, /*Across=*/1>::kernels(),
              InCluster<Tiling, /*Down=*/1, /*Across=*/2>::kernels());
}

using Wide = WarpgroupTiling<128, 256, /*Stages=*/4>;
using Square = BoundByL2<WarpgroupTiling<128, 128, /*Stages=*/6>>;

}  // namespace

std::vector<Kernel> wgmma_persistent_8_bit_kernels() {
  return join(in_pairs<Wide>(), in_pairs<Square>(), InCluster<Square, /*Down=*/1, /*Across=*/1>::kernels());
}

}  // namespace gemmsteps
