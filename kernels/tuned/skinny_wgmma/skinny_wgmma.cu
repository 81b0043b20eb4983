// The tile shapes for 16-bit types and TF32.
#include "kernels/tuned/skinny_wgmma/kernel.cuh"

namespace gemmsteps {
namespace {

template <class Tiling, int Depth = Tiling::kStages, int Down = 1, int Across = 1>
std::vector<Kernel> in_16_bits() {
  return {kernel_of<half, SkinnyWgmma<Unscaled<half>, Tiling, Depth, Down, Across>>(),
          kernel_of<bfloat16, SkinnyWgmma<Unscaled<bfloat16>, Tiling, Depth, Down, Across>>()};
}

template <class Tiling, int Depth = Tiling::kStages>
std::vector<Kernel> in_tf32() {
  return {kernel_of<tf32, SkinnyWgmma<Unscaled<tf32>, Tiling, Depth, /*Down=*/1, /*Across=*/1>>()};
}

template <class Tiling, int Depth = Tiling::kStages>
std::vector<Kernel> in_every_type() {
  return join(in_16_bits<Tiling, Depth>(), in_tf32<Tiling, Depth>());
}

// A tile shape alone, and in clusters that share its loads. All run the same compiled kernel.
template <class Tiling>
std::vector<Kernel> in_clusters() {
  constexpr int kDepth = Tiling::kStages;
  return join(in_16_bits<Tiling>(), in_16_bits<Tiling, kDepth, /*Down=*/2, /*Across=*/1>(),
              in_16_bits<Tiling, kDepth, /*Down=*/2, /*Across=*/2>(),
              in_16_bits<Tiling, kDepth, /*Down=*/1, /*Across=*/4>());
}

using Tile16 = BoundByL2<WarpgroupTiling<64, 16, /*Stages=*/16>>;
using Tile32 = BoundByL2<WarpgroupTiling<64, 32, /*Stages=*/16>>;
using Tile64 = BoundByL2<WarpgroupTiling<64, 64, /*Stages=*/14>>;
using Tile128 = BoundByL2<WarpgroupTiling<64, 128, /*Stages=*/9>>;

}  // namespace

std::vector<Kernel> skinny_wgmma_kernels() {
  return join(
      in_every_type<Tile16, /*Depth=*/10>(), in_every_type<Tile32, /*Depth=*/9>(), in_every_type<Tile64, /*Depth=*/7>(),
      in_16_bits<Tile16>(), in_16_bits<Tile32>(), in_clusters<Tile64>(), in_clusters<Tile128>(), in_tf32<Tile128>(),
      in_clusters<BoundByL2<WarpgroupTiling<64, 96, /*Stages=*/11>>>(),
      in_clusters<BoundByL2<KMajorB<WarpgroupTiling<64, 112, /*Stages=*/10>>>>(),
      in_16_bits<BoundByL2<WarpgroupTiling<192, 96, /*Stages=*/6>>>(),
      in_every_type<WarpgroupTiling<192, 128, /*Stages=*/5>>(), in_16_bits<WarpgroupTiling<192, 192, /*Stages=*/4>>(),
      in_tf32<BoundByL2<WarpgroupTiling<128, 128, /*Stages=*/6>>>());
}

}  // namespace gemmsteps
