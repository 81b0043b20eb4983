// The tile shapes for int8 and fp8.
#include "kernels/tuned/family_8_bit.cuh"
#include "kernels/tuned/skinny_wgmma/kernel.cuh"

namespace gemmsteps {
namespace {

template <class Tiling, int Depth = Tiling::kStages, int Down = 1, int Across = 1>
struct Variant {
  template <class Numbers>
  using Config = SkinnyWgmma<Numbers, Tiling, Depth, Down, Across>;

  static std::vector<Kernel> kernels() { return kernels_for_bytes<Config>(); }
};

// Unless they share loads, small tiles are faster with a ring that leaves room for a second block on the SM.
using Tile16 = BoundByL2<WarpgroupTiling<64, 16, /*Stages=*/10>>;
using Tile32 = BoundByL2<WarpgroupTiling<64, 32, /*Stages=*/9>>;
using Tile64 = BoundByL2<WarpgroupTiling<64, 64, /*Stages=*/14>>;

}  // namespace

std::vector<Kernel> skinny_wgmma_8_bit_kernels() {
  return join(Variant<Tile16>::kernels(), Variant<Tile32>::kernels(), Variant<Tile64, /*Depth=*/7>::kernels(),
              Variant<Tile64, Tile64::kStages, /*Down=*/2, /*Across=*/1>::kernels(),
              Variant<Tile64, Tile64::kStages, /*Down=*/2, /*Across=*/2>::kernels());
}

}  // namespace gemmsteps
