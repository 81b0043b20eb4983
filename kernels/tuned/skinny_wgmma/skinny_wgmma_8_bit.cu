// The tile shapes for int8 and fp8.
#include "kernels/tuned/skinny_wgmma/kernel.cuh"

namespace gemmsteps {
namespace {

template <class Tiling, int Depth = Tiling::kStages, int Down = 1, int Across = 1>
struct Variant {
  template <class Numbers>
  using Config = SkinnyWgmma<Numbers, Tiling, Depth, Down, Across>;

  static std::vector<Kernel> kernels() { return {scaled_kernel_of<int8, Config>(), scaled_kernel_of<e4m3, Config>()}; }
};

using Tile16 = BoundByL2<WarpgroupTiling<64, 16, /*Stages=*/16>>;
using Tile32 = BoundByL2<WarpgroupTiling<64, 32, /*Stages=*/16>>;
using Tile64 = BoundByL2<WarpgroupTiling<64, 64, /*Stages=*/14>>;
using Tile128 = BoundByL2<WarpgroupTiling<128, 128, /*Stages=*/7>>;

}  // namespace

std::vector<Kernel> skinny_wgmma_8_bit_kernels() {
  return join(Variant<Tile16, /*Depth=*/10>::kernels(), Variant<Tile32, /*Depth=*/9>::kernels(),
              Variant<Tile64, /*Depth=*/7>::kernels(), Variant<Tile16>::kernels(), Variant<Tile32>::kernels(),
              Variant<Tile64>::kernels(), Variant<Tile64, Tile64::kStages, /*Down=*/2, /*Across=*/1>::kernels(),
              Variant<Tile64, Tile64::kStages, /*Down=*/2, /*Across=*/2>::kernels(), Variant<Tile128>::kernels(),
              Variant<Tile128, Tile128::kStages, /*Down=*/1, /*Across=*/2>::kernels());
}

}  // namespace gemmsteps
