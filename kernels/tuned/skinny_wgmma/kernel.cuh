// wgmma for few rows or few tiles: small tiles, a deep ring to keep memory busy, and K split over a cluster.
// A product with few rows is swapped first, so that they become the instruction's N, which can be as small as 16.
#pragma once

#include "kernels/hopper/cluster_k.cuh"
#include "kernels/tuned/families.hpp"
#include "kernels/tuned/family.cuh"
#include "kernels/tuned/skinny_wgmma/short_stages.cuh"

namespace gemmsteps {

// Tiling::kStages is the most that fit. With a shallower ring, two blocks can share an SM.
template <class Numbers, class Tiling, Layout LA, Layout LB>
using SkinnyRing =
    Ring<WgmmaStage<typename Numbers::In, Tiling, LA, LB>, Tiling::kStages, TileBias<typename Numbers::Out, Tiling>>;

template <class Tiling>
constexpr int kSkinnyThreads = (Tiling::kWarps + 1) * kWarpSize;

template <class Numbers, class Tiling, Layout LA, Layout LB>
__global__ void __launch_bounds__(kSkinnyThreads<Tiling>, Tiling::kWarpgroups == 1 ? 2 : 1)
    skinny_wgmma(const __grid_constant__ TrimmedMaps maps, int depth,
                 const __grid_constant__ ClusterK<typename Numbers::Out> cluster,
                 const __grid_constant__ Numbers numbers) {
  using T = typename Numbers::In;
  if (threadIdx.x == kWarpSize) maps.prefetch();
  auto& ring = ptx::pinned_dynamic_shared<SkinnyRing<Numbers, Tiling, LA, LB>>();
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
    Accumulator<T> sums[Tiling::kN / 2] = {};
    const auto store = [&](const auto& values, const auto& numbers_left) {
      reinterpret_cast<AccumulatorTile<Tiling, Accumulator<T>>&>(ring.stages)
          .add_and_store(cluster, work, ring.beside, values, threadIdx.x % kWarpSize / 4, numbers_left);
    };
    if constexpr (Numbers::kPromotes) {  // floats may be scaled before the cluster adds them, by scales loaded early
      static_assert(Tiling::kWarpgroups == 1);
      const StripOrigin origin = strip_origin(work.origin, warp * kStripRows + threadIdx.x % kWarpSize / 4);
      const auto multiply = [&] {
        numbers.with_types([&]<class A, class B>() {
          promote_short_stages<A, B>(ring, cursor, work.stages, sums, schedule.cluster, numbers.of_blocks, origin);
        });
      };
      numbers.finish_strip(
          origin, sums, [&](const auto& scaled) { store(scaled, Unscaled<typename Numbers::Out>{}); }, multiply);
    } else {
      numbers.template prefetch<Tiling::kM, Tiling::kN, Tiling::kWarps * kWarpSize>(strip_origin(work.origin),
                                                                                    /*blocks=*/0);
      if (work.stages > 0) ring.multiply(cursor, work.stages, sums, warp / 4, schedule.cluster, [](int) {});
      store(sums, numbers);
    }
  }
}

template <class Numbers, class Tiling, int Depth, int Down, int Across>
struct SkinnyWgmma {
  using T = typename Numbers::In;
  using Out = typename Numbers::Out;
  using Stages = SkinnyRing<Numbers, Tiling, Layout::row_major, Layout::col_major>;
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
                                  .threads = kSkinnyThreads<Tiling>,
                                  .bound_by_l2 = Tiling::kBoundByL2};

  template <Layout LA, Layout LB>
  static void run(Context& context, Matrix<T, LA> a, Matrix<T, LB> b, const Problem& problem) {
    const auto d = Output<Out>::from(problem);
    const TrimmedMaps maps =
        WgmmaStage<T, Tiling, LA, LB>::trimmed_maps(a, b, d.batch / context.split.count, context, kTraits.tiles);
    const auto cluster = ClusterK<Out>::over(d, a.cols, kTraits, context);
    launch<skinny_wgmma<Numbers, Tiling, LA, LB>>(context,
                                                  cluster.geometry(kSkinnyThreads<Tiling>, kSharedBytes, context), maps,
                                                  Depth, cluster, Numbers::of(problem));
  }
};

}  // namespace gemmsteps
