// The instructions underneath WMMA, whose register layout is documented. ldmatrix takes one address per 16-byte row,
// so a tile no longer needs a fixed stride: it is swizzled instead of padded, and every stored row starts on a bank
// boundary. Intensity in FP16: 85 FLOP per byte for a 128x256 block tile.
#include "kernels/epilogue/staged_output.cuh"
#include "kernels/ptx/dependent_launch.cuh"
#include "kernels/schedule/tile_order.cuh"
#include "kernels/tuned/families.hpp"
#include "kernels/tuned/family.cuh"
#include "kernels/tuned/mma_sync/pipeline.cuh"
#include "kernels/tuned/mma_sync/warp_tile.cuh"

namespace gemmsteps {
namespace {

template <class T, class Tiling, Layout LA, Layout LB>
using Shared = StagesThenStaging<T, Tiling, SwizzledStage<T, Tiling, LA, LB>>;

template <class T, class Tiling, Layout LA, Layout LB>
__global__ void __launch_bounds__(Tiling::kThreads, blocks_that_fit(Tiling::kThreads, kRegisterBudget<T, Tiling>))
    mma_sync(Matrix<T, LA> a, Matrix<T, LB> b, Output<T> d, KSplit split) {
  auto& shared = ptx::dynamic_shared<Shared<T, Tiling, LA, LB>>();
  ptx::wait_and_let_next_start();
  select_range(blockIdx.z, split, a, b);
  const Coordinate corner = banded_corner<Tiling>();

  const int warp = threadIdx.x / kWarpSize;
  MmaTile<T, Tiling> tile{.row = Tiling::warp_row(warp), .col = Tiling::warp_col(warp)};
  run_pipeline<Tiling, kIsUnaligned<Tiling> ? Access::words : Access::vectors>(a, b, corner, shared.stages, tile);
  d.move_to_batch(blockIdx.z);  // any sooner, its pointers would take registers all through the main loop
#pragma unroll
  for (int i = 0; i < tile.kStrips; ++i) {
    store_strip(d, corner.row + tile.row + 16 * i, corner.col + tile.col, tile.accumulators[i], shared.staging[warp]);
  }
}

template <class T, class Tiling>
struct MmaSync {
  static constexpr int kSharedBytes = sizeof(Shared<T, Tiling, Layout::row_major, Layout::row_major>);
  static constexpr Traits kTraits{.tiles = Tiling::tiles({16, 8, kMmaDepth<T>}),
                                  .needs = {.arch = kTensorArch<T>,
                                            .shared_bytes = kSharedBytes,
                                            .alignment = kIsUnaligned<Tiling> ? 4 : kVectorBytes,
                                            .whole_vectors = true},
                                  .units = Units::tensor_cores,
                                  .splits_k = true,
                                  .family = Family::mma_sync,
                                  .store = StoreRoute::staged,
                                  .threads = Tiling::kThreads,
                                  .registers = kRegisterBudget<T, Tiling>};

  template <Layout LA, Layout LB>
  static void run(Context& context, Matrix<T, LA> a, Matrix<T, LB> b, Output<T> d) {
    launch<mma_sync<T, Tiling, LA, LB>>(context, starting_early(block_per_tile<Tiling>(d, kSharedBytes)), a, b, d,
                                        context.split);
  }
};

}  // namespace

std::vector<Kernel> mma_sync_kernels() {
  return join(
      tiled_kernels<MmaSync, WarpTiling<128, 256, 64, /*WarpM=*/64, /*WarpN=*/64, /*Stages=*/3>, half, bfloat16>(),
      tiled_kernels<MmaSync, WarpTiling<128, 128, 64, /*WarpM=*/64, /*WarpN=*/64, /*Stages=*/3>, half, bfloat16>(),
      tiled_kernels<MmaSync, WarpTiling<64, 64, 64, /*WarpM=*/32, /*WarpN=*/32, /*Stages=*/4>, half, bfloat16>(),
      tiled_kernels<MmaSync, WarpTiling<128, 128, 32, /*WarpM=*/64, /*WarpN=*/64, /*Stages=*/3>, tf32>(),
      tiled_kernels<MmaSync, WarpTiling<128, 128, 16, /*WarpM=*/64, /*WarpN=*/32, /*Stages=*/3>, double>(),
      tiled_kernels<MmaSync, WarpTiling<128, 64, 16, /*WarpM=*/64, /*WarpN=*/32, /*Stages=*/4>, double>(),
      tiled_kernels<MmaSync, WarpTiling<64, 64, 16, /*WarpM=*/32, /*WarpN=*/32, /*Stages=*/4>, double>(),
      tiled_kernels<MmaSync, WarpTiling<64, 32, 16, /*WarpM=*/32, /*WarpN=*/16, /*Stages=*/5>, double>(),
      tiled_kernels<MmaSync, WarpTiling<32, 32, 32, /*WarpM=*/16, /*WarpN=*/16, /*Stages=*/4>, double>(),
      tiled_kernels<MmaSync, WarpTiling<64, 16, 16, /*WarpM=*/16, /*WarpN=*/16, /*Stages=*/6>, double>(),
      tiled_kernels<MmaSync, Unaligned<WarpTiling<64, 64, 64, /*WarpM=*/32, /*WarpN=*/32, /*Stages=*/3>>, half,
                    bfloat16>(),
      tiled_kernels<MmaSync, Unaligned<WarpTiling<64, 64, 32, /*WarpM=*/32, /*WarpN=*/32, /*Stages=*/3>>, tf32>(),
      tiled_kernels<MmaSync, Unaligned<WarpTiling<64, 64, 16, /*WarpM=*/32, /*WarpN=*/32, /*Stages=*/4>>, double>(),
      tiled_kernels<MmaSync, Unaligned<WarpTiling<64, 32, 16, /*WarpM=*/16, /*WarpN=*/32, /*Stages=*/5>>, double>());
}

}  // namespace gemmsteps
