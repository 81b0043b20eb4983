// wgmma for few rows or few tiles: small tiles, a deep ring to keep memory busy, and K split over a cluster.
// A product with few rows is swapped first, so that they become the instruction's N, which can be as small as 16.
#include "kernels/hopper/cluster_k.cuh"
#include "kernels/tuned/families.hpp"
#include "kernels/tuned/family.cuh"

namespace gemmsteps {
namespace {

// Tiling::kStages is the most that fit. With a shallower ring, two blocks can share an SM.
template <class T, class Tiling, Layout LA, Layout LB>
using Shared = Ring<WgmmaStage<T, Tiling, LA, LB>, Tiling::kStages, TileBias<T, Tiling>>;

template <class Tiling>
constexpr int kThreads = (Tiling::kWarps + 1) * kWarpSize;

template <class T, class Tiling, Layout LA, Layout LB>
__global__ void __launch_bounds__(kThreads<Tiling>, Tiling::kWarpgroups == 1 ? 2 : 1)
    skinny_wgmma(const __grid_constant__ TrimmedMaps maps, int depth, const __grid_constant__ ClusterK<T> cluster) {
  if (threadIdx.x == kWarpSize) maps.prefetch();
  auto& ring = ptx::pinned_dynamic_shared<Shared<T, Tiling, LA, LB>>();
  const int warp = warp_index();
  using Stage = WgmmaStage<T, Tiling, LA, LB>;
  const Schedule& schedule = cluster.schedule;
  const Work work = cluster.work();
  RingCursor<Tiling::kStages> cursor{depth};
  ring.template start<Tiling::kWarps + 1>(Tiling::kWarps, schedule.cluster, depth);

  if (warp == Tiling::kWarps) {
    if (!ptx::elect_one()) return;
    const auto from = Stage::sources(maps, work.origin, schedule.multicast());
    const auto produce = [&](auto are_simple) {
      ring.fill_once(cursor, work.stages, [&](Stage& stage, ptx::Barrier& full, int i) {
        stage.template load<are_simple.value>(from, work.stage(i).k, full);
      });
    };
    // The producer's loop can be what limits tiles this small.
    from.are_simple() ? produce(std::true_type{}) : produce(std::false_type{});
    ring.drain(cursor, schedule.cluster);
  } else {
    if (warp == 0 && ptx::elect_one()) Stage::prefetch(maps, work, schedule.multicast());
    ptx::wait_for_earlier_kernels();
    cluster.fetch_bias(work, ring.beside);
    float accumulators[Tiling::kN / 2] = {};
    if (work.stages > 0) ring.multiply(cursor, work.stages, accumulators, warp / 4, schedule.cluster, [](int) {});
    reinterpret_cast<AccumulatorTile<Tiling>&>(ring.stages)
        .add_and_store(cluster, work, ring.beside, accumulators, threadIdx.x % kWarpSize / 4);
  }
}

template <class T, class Tiling, int Depth, int Down, int Across>
struct SkinnyWgmma {
  using Stages = Shared<T, Tiling, Layout::row_major, Layout::col_major>;
  static constexpr int kSharedBytes = Stages::bytes_for(Depth);
  static_assert(sizeof(AccumulatorTile<Tiling>) <= Depth * sizeof Stages::stages[0] && Depth <= Tiling::kStages);
  static constexpr Traits kTraits{.tiles = Tiling::template tiles<T>(Down, Across, Depth),
                                  .needs = wgmma_needs<T>(kSharedBytes, true, Tiling::kKMajorB),
                                  .units = Units::tensor_cores,
                                  .flat_grid = true,
                                  .splits_k = true,
                                  .splits_k_in_cluster = Down * Across == 1,
                                  .family = Family::skinny_wgmma,
                                  .store = StoreRoute::whole_tile,
                                  .threads = kThreads<Tiling>,
                                  .bound_by_l2 = Tiling::kBoundByL2};

  template <Layout LA, Layout LB>
  static void run(Context& context, Matrix<T, LA> a, Matrix<T, LB> b, Output<T> d) {
    const TrimmedMaps maps =
        WgmmaStage<T, Tiling, LA, LB>::trimmed_maps(a, b, d.batch / context.split.count, context, kTraits.tiles);
    const auto cluster = ClusterK<T>::over(d, a.cols, kTraits, context);
    launch<skinny_wgmma<T, Tiling, LA, LB>>(context, cluster.geometry(kThreads<Tiling>, kSharedBytes, context), maps,
                                            Depth, cluster);
  }
};

template <class Tiling, int Depth = Tiling::kStages, int Down = 1, int Across = 1>
std::vector<Kernel> in_16_bits() {
  return {kernel_of<half, SkinnyWgmma<half, Tiling, Depth, Down, Across>>(),
          kernel_of<bfloat16, SkinnyWgmma<bfloat16, Tiling, Depth, Down, Across>>()};
}

template <class Tiling, int Depth = Tiling::kStages>
std::vector<Kernel> in_tf32() {
  return {kernel_of<tf32, SkinnyWgmma<tf32, Tiling, Depth, /*Down=*/1, /*Across=*/1>>()};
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
