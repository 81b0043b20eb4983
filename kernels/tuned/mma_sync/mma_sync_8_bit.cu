// int8 and fp8 on cards without wgmma. ldmatrix cannot transpose bytes, so K is contiguous in both operands.
#include "kernels/epilogue/staged_output.cuh"
#include "kernels/ptx/dependent_launch.cuh"
#include "kernels/schedule/tile_order.cuh"
#include "kernels/tuned/families.hpp"
#include "kernels/tuned/family.cuh"
#include "kernels/tuned/mma_sync/pipeline.cuh"
#include "kernels/tuned/mma_sync/warp_tile.cuh"

namespace gemmsteps {
namespace {

constexpr Layout kA = Layout::row_major, kB = Layout::col_major;

template <class Numbers, class Tiling>
using Shared = StagesThenStaging<typename Numbers::Out, Tiling, SwizzledStage<typename Numbers::In, Tiling, kA, kB>>;

// Promotion takes a second set of accumulators.
template <class Numbers, class Tiling>
constexpr int kRegisters = Numbers::kPromotes ? 255 : kRegisterBudget<typename Numbers::In, Tiling>;

// FP8 tensor cores truncate their sums, so those of each stage are added, times its scales, to an FP32 total.
template <class A, class B, class Tiling, class Stage, class OriginOf>
__device__ __forceinline__ void multiply_and_promote(const Matrix<e4m3, kA>& a, const Matrix<e4m3, kB>& b,
                                                     Coordinate corner, Stage* stages, const Scales& scales,
                                                     const OriginOf& origin_of, MmaTile<e4m3, Tiling>& totals) {
  static_assert(Tiling::kK == kScaleBlock);
  MmaTile<A, Tiling, B> tile{.row = totals.row, .col = totals.col};
  run_pipeline<Tiling>(a, b, corner, stages, tile, [&](Index k) {
#pragma unroll
    for (int i = 0; i < tile.kStrips; ++i) {
      const auto promote = [&](int j, float scale) {
        totals.accumulators[i][j] = fmaf(tile.accumulators[i][j], scale, totals.accumulators[i][j]);
        tile.accumulators[i][j] = 0;
      };
      if (scales.a.data == nullptr) {
#pragma unroll
        for (int j = 0; j < Tiling::kWarpN / 2; ++j) promote(j, 1);
        continue;
      }
      StripOrigin origin = origin_of(i);  // worked out afresh, for want of registers
      origin.block += k / kScaleBlock;
      StripScales<Tiling::kWarpN, /*ByColumn=*/true> reader(scales, origin);
      reader.template for_each<Tiling::kWarpN / 2>(reader.next(), 0, promote);
    }
  });
}

template <class Numbers, class Tiling>
__global__ void __launch_bounds__(Tiling::kThreads, blocks_that_fit(Tiling::kThreads, kRegisters<Numbers, Tiling>))
    mma_sync_8_bit(Matrix<typename Numbers::In, kA> a, Matrix<typename Numbers::In, kB> b,
                   Output<typename Numbers::Out> d, KSplit split, const __grid_constant__ Numbers numbers) {
  auto& shared = ptx::dynamic_shared<Shared<Numbers, Tiling>>();
  ptx::wait_and_let_next_start();
  select_range(blockIdx.z, split, a, b);
  const Coordinate corner = banded_corner<Tiling>();
  const int warp = threadIdx.x / kWarpSize;

  MmaTile<typename Numbers::In, Tiling> tile{.row = Tiling::warp_row(warp), .col = Tiling::warp_col(warp)};
  const Index matrix = blockIdx.z / split.count, first_block = blockIdx.z % split.count * split.depth / kScaleBlock;
  const auto origin_of = [&](int strip) {
    return StripOrigin{matrix, corner.row + tile.row + kStripRows * strip + ptx::lane() / 4, corner.col + tile.col,
                       first_block};
  };
  numbers.template prefetch<Tiling::kM, Tiling::kN, Tiling::kThreads>({matrix, corner.row, corner.col, first_block},
                                                                      ceil_div(a.cols, kScaleBlock));
  if constexpr (Numbers::kPromotes) {
    numbers.with_types([&]<class A, class B>() {
      multiply_and_promote<A, B>(a, b, corner, shared.stages, numbers.of_blocks, origin_of, tile);
    });
  } else {
    run_pipeline<Tiling>(a, b, corner, shared.stages, tile);
  }

  d.move_to_batch(blockIdx.z);
#pragma unroll
  for (int i = 0; i < tile.kStrips; ++i) {
    numbers.finish_strip(origin_of(i), tile.accumulators[i], [&](const auto& accumulators) {
      store_strip(d, corner.row + tile.row + kStripRows * i, corner.col + tile.col, accumulators, shared.staging[warp]);
    });
  }
}

template <class In, class Tiling>
struct MmaSync8Bit {
  template <class Numbers>
  struct Config {
    static constexpr int kSharedBytes = sizeof(Shared<Numbers, Tiling>);
    static constexpr Traits kTraits{.tiles = Tiling::tiles({16, 8, kMmaDepth<In>}),
                                    .needs = {.arch = kTensorArch<In>,
                                              .shared_bytes = kSharedBytes,
                                              .alignment = kVectorBytes,
                                              .whole_vectors = true,
                                              .a_layout = kA,
                                              .b_layout = kB},
                                    .units = Units::tensor_cores,
                                    .splits_k = true,
                                    .family = Family::mma_sync,
                                    .store = StoreRoute::staged,
                                    .threads = Tiling::kThreads,
                                    .registers = kRegisters<Numbers, Tiling>};

    static void run(Context& context, Matrix<In, kA> a, Matrix<In, kB> b, const Problem& problem) {
      const auto d = Output<typename Numbers::Out>::from(problem);
      launch<mma_sync_8_bit<Numbers, Tiling>>(context, starting_early(block_per_tile<Tiling>(d, kSharedBytes)), a, b, d,
                                              context.split, Numbers::of(problem));
    }
  };

  static Kernel kernel() { return scaled_kernel_of<In, Config>(); }
};

using SmallTile = WarpTiling<64, 64, 128, /*WarpM=*/32, /*WarpN=*/32, /*Stages=*/4>;

}  // namespace

std::vector<Kernel> mma_sync_8_bit_kernels() {
  return {MmaSync8Bit<int8, WarpTiling<128, 128, 128, /*WarpM=*/64, /*WarpN=*/64, /*Stages=*/3>>::kernel(),
          MmaSync8Bit<e4m3, WarpTiling<128, 128, 128, /*WarpM=*/64, /*WarpN=*/32, /*Stages=*/3>>::kernel(),
          MmaSync8Bit<int8, SmallTile>::kernel(), MmaSync8Bit<e4m3, SmallTile>::kernel()};
}

}  // namespace gemmsteps
