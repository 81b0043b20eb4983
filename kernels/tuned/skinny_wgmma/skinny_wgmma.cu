// wgmma for few rows or few tiles: small tiles, a deep ring to keep memory busy, and K split over a cluster.
// A product with few rows is swapped first, so that they become the instruction's N, which can be as small as 16.
#include "kernels/hopper/cluster_k.cuh"
#include "kernels/tuned/families.hpp"
#include "kernels/tuned/family.cuh"

namespace gemmsteps {
namespace {

template <class T, class Tiling, Layout LA, Layout LB>
using Shared = Ring<WgmmaStage<T, Tiling, LA, LB>, Tiling::kStages>;

template <class Tiling>
constexpr int kThreads = (Tiling::kWarps + 1) * kWarpSize;

template <class T, class Tiling, Layout LA, Layout LB>
__global__ void __launch_bounds__(kThreads<Tiling>, kBlocksBySharedMemory<Shared<T, Tiling, LA, LB>>)
    skinny_wgmma(const __grid_constant__ TrimmedMaps maps, const __grid_constant__ ClusterK<T> cluster) {
  auto& ring = ptx::pinned_dynamic_shared<Shared<T, Tiling, LA, LB>>();
  static_assert(sizeof(AccumulatorTile<Tiling>) <= sizeof ring.stages);
  const int warp = warp_index();
  using Stage = WgmmaStage<T, Tiling, LA, LB>;
  const Work work = cluster.work();
  ring.start(Tiling::kWarps, 1, maps);

  if (warp == Tiling::kWarps) {
    if (!ptx::elect_one()) return;
    const auto from = Stage::sources(maps, work.origin);
    const auto produce = [&](auto are_simple) {
      ring.fill_once(work.stages, [&](Stage& stage, ptx::Barrier& full, int i) {
        stage.template load<are_simple.value>(from, work.stage(i).k, full);
      });
    };
    // The producer's loop can be what limits tiles this small.
    from.are_simple() ? produce(std::true_type{}) : produce(std::false_type{});
  } else {
    if (warp == 0 && ptx::elect_one()) Stage::prefetch(maps, work);
    ptx::wait_for_earlier_kernels();
    cluster.prefetch_bias(work);
    RingCursor<Tiling::kStages> cursor;
    float accumulators[Tiling::kN / 2];
    ring.multiply(cursor, work.stages, accumulators, warp / 4, 1, [] {});
#pragma unroll
    for (float& sum : accumulators) sum = work.stages > 0 ? sum : 0;
    reinterpret_cast<AccumulatorTile<Tiling>&>(ring.stages)
        .add_and_store(cluster, work, accumulators, threadIdx.x % kWarpSize / 4);
  }
}

template <class T, class Tiling>
struct SkinnyWgmma {
  static constexpr int kSharedBytes = sizeof(Shared<T, Tiling, Layout::row_major, Layout::col_major>);
  static constexpr Traits kTraits{.tiles = Tiling::template tiles<T>(),
                                  .needs = wgmma_needs<T>(kSharedBytes, true),
                                  .units = Units::tensor_cores,
                                  .flat_grid = true,
                                  .splits_k = true,
                                  .splits_k_in_cluster = true,
                                  .family = Family::skinny_wgmma,
                                  .store = StoreRoute::whole_tile,
                                  .threads = kThreads<Tiling>,
                                  .bound_by_l2 = Tiling::kBoundByL2};

  template <Layout LA, Layout LB>
  static void run(Context& context, Matrix<T, LA> a, Matrix<T, LB> b, Output<T> d) {
    const TrimmedMaps maps = WgmmaStage<T, Tiling, LA, LB>::trimmed_maps(a, b, d.batch / context.split.count, context);
    const auto cluster = ClusterK<T>::over(d, a.cols, kTraits, context);
    launch<skinny_wgmma<T, Tiling, LA, LB>>(context, cluster.geometry(kThreads<Tiling>, kSharedBytes, context), maps,
                                            cluster);
  }
};

template <class... Tilings>
std::vector<Kernel> in_every_type() {
  return join(tiled_kernels<SkinnyWgmma, Tilings, half, bfloat16, tf32>()...);
}

}  // namespace

std::vector<Kernel> skinny_wgmma_kernels() {
  return join(
      in_every_type<BoundByL2<WarpgroupTiling<64, 16, /*Stages=*/10>>, BoundByL2<WarpgroupTiling<64, 32, /*Stages=*/9>>,
                    BoundByL2<WarpgroupTiling<64, 64, /*Stages=*/7>>, BoundByL2<WarpgroupTiling<64, 128, /*Stages=*/8>>,
                    BoundByL2<WarpgroupTiling<192, 64, /*Stages=*/7>>, WarpgroupTiling<192, 128, /*Stages=*/5>>(),
      tiled_kernels<SkinnyWgmma, BoundByL2<WarpgroupTiling<128, 128, /*Stages=*/6>>, tf32>(),
      tiled_kernels<SkinnyWgmma, WarpgroupTiling<192, 192, /*Stages=*/4>, half, bfloat16>());
}

}  // namespace gemmsteps
