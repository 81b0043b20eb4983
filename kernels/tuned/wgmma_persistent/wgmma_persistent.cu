// The tensor cores never stop between tiles. One block per SM works through many tiles, so the producer
// fills the ring for the next while the consumers finish this one, and the stores of a 16-bit D
// overlap the next one's products.
// Pairs of blocks form a cluster: each loads half of their common tile of B, and multicasts it to both.
// Intensity in FP16: 128 FLOP per byte of L2 traffic, for two 128x256 block tiles.
#include <climits>

#include "kernels/epilogue/deferred_output.cuh"
#include "kernels/hopper/persistent.cuh"
#include "kernels/tuned/families.hpp"
#include "kernels/tuned/family.cuh"

namespace gemmsteps {
namespace {

template <class T, class Tiling, Layout LA, Layout LB>
struct Shared {
  Ring<WgmmaStage<T, Tiling, LA, LB>, Tiling::kStages> ring;
  DeferredStaging<T> staging[Tiling::kWarps];
  Ring<StagedBias<T, Tiling::kM, Tiling::kN>, 1> bias;
  ptx::Barrier c_has_landed[Tiling::kWarps][2];
};

template <class T, class Tiling, Layout LA, Layout LB, class Scheduler>
__global__ void __launch_bounds__(kSpecializedThreads, 1)
    wgmma_persistent(const __grid_constant__ TrimmedMaps maps, Scheduler schedule,
                     const __grid_constant__ DeferredOutput<T> d) {
  using Stage = WgmmaStage<T, Tiling, LA, LB>;
  auto& shared = ptx::pinned_dynamic_shared<Shared<T, Tiling, LA, LB>>();

  constexpr bool kCanDefer = DeferredOutput<T>::kCanDefer;
  if (warp_index() == Tiling::kWarps + 1) shared.bias.template init_barriers<1>(0, Tiling::kWarps);

  // A gated tile has half its columns in each half of B. One block of the pair loads the gates, the other the values.
  const bool gates = kCanDefer && can_gate(Tiling::kN) && d.d.epilogue.gates();
  const auto gap = [&] { return gates ? static_cast<int>(d.d.cols - Tiling::kN) / 2 : 0; };
  const auto in_operands = [&](Work work) {
    if (gates) work.origin.col = work.origin.col / 2 + schedule.multicast().b.rank * gap();
    return work;
  };
  // Every tile runs through K in the same order, so that equal rows of A give equal bits.
  const auto loader_for = [&](const Work& work) {
    return [from = Stage::sources(maps, in_operands(work).origin, schedule.multicast())](
               Stage& stage, TileOrigin origin, ptx::Barrier& full) { stage.load(from, origin.k, full); };
  };
  // A spare warp keeps a tile ahead of the consumers with the bias.
  const bool stages_bias = d.defers() && !d.d.only_scales;
  const auto assist = [&] {
    d.prefetch();
    if (!stages_bias) return;
    RingCursor<1> cursor;
    schedule.for_each([&](const Work& work) {
      shared.bias.fill(cursor, 1, [&](auto& bias, ptx::Barrier& full, int) {
        bias.fill(d.d.of_batch(work.part), {work.origin.row, gates ? work.origin.col / 2 : work.origin.col}, gap());
        ptx::arrive_if(ptx::lane() == 0, full);
      });
    });
  };
  const auto consume = [&](int warp) {
    RingCursor<Tiling::kStages> cursor;
    // Calls meanwhile(corner) while each tile is multiplied, and finish(work, corner, accumulators) after it.
    const auto for_each_tile = [&](const auto& meanwhile, const auto& finish) {
      schedule.for_each([&](const Work& work) {
        const ptx::BoxOrigin corner{work.origin.col, work.origin.row + warp * kStripRows, work.part};
        float accumulators[Tiling::kN / 2];
        shared.ring.multiply(cursor, work.stages, accumulators, warp / 4, schedule.cluster, [&](int stage) {
          meanwhile(corner);
          stagger<Tiling>(warp, work.stages, stage);
        });
        finish(work, corner, accumulators);
      });
    };
    ptx::wait_for_earlier_kernels();
    if constexpr (kCanDefer) {
      if (d.defers()) {
        RingCursor<1> bias_cursor;
        DeferredStrip<T, Tiling::kN> output(d, shared.staging, shared.c_has_landed[warp], warp);
        for_each_tile([&](ptx::BoxOrigin corner) { output.make_progress(corner); },
                      [&](const Work& work, ptx::BoxOrigin corner, const auto& accumulators) {
                        if (stages_bias) shared.bias.acquire(bias_cursor);
                        output.take(corner, accumulators, shared.bias.stages[0], bias_cursor.parity);
                        __syncwarp();
                        if (stages_bias) shared.bias.release(0);
                        bias_cursor.advance();
                        if (work.is_last || work.stages < output.kStagesNeeded)
                          output.store_all();  // the next tile is as deep as this one
                      });
        return output.finish();
      }
    }
    for_each_tile([](ptx::BoxOrigin) {},
                  [&](const Work&, ptx::BoxOrigin corner, const auto& accumulators) {
                    store_strip</*OnlyWide=*/kCanDefer>(d.d.of_batch(corner.matrix), corner.row, corner.col,
                                                        accumulators, shared.staging[warp].at_once);
                  });
  };
  run_persistent<Tiling>(maps, schedule, shared.ring, loader_for, consume, assist);
}

template <class T, class Tiling, int Down, int Across, class Scheduler = Schedule>
struct WgmmaPersistent {
  static constexpr int kSharedBytes = sizeof(Shared<T, Tiling, Layout::row_major, Layout::col_major>);
  static constexpr Needs kNeeds = wgmma_needs<T>(kSharedBytes, true, Tiling::kKMajorB);
  static constexpr Traits kTraits{.tiles = Tiling::template tiles<T>(Down, Across),
                                  .needs = kNeeds,
                                  .units = Units::tensor_cores,
                                  .flat_grid = true,
                                  .splits_k = true,
                                  .family = Family::wgmma_persistent,
                                  .store = StoreRoute::deferred,
                                  .threads = kSpecializedThreads,
                                  .bound_by_l2 = Tiling::kBoundByL2};

  static bool gates(const Problem& problem) {
    return can_gate(Tiling::kN) && Down == 2 && Across == 1 && problem.n() <= kFlatGridLimit &&
           deferred_route(problem, Tiling::kN) == DeferredRoute::by_tma;
  }

  template <Layout LA, Layout LB>
  static void run(Context& context, Matrix<T, LA> a, Matrix<T, LB> b, const Problem& problem) {
    const auto output = DeferredOutput<T>::to(problem, Tiling::kN, context);
    const Output<T>& d = output.d;
    TrimmedMaps maps =
        WgmmaStage<T, Tiling, LA, LB>::trimmed_maps(a, b, d.batch / context.split.count, context, kTraits.tiles);
    if (d.epilogue.gates()) maps.b_trim.first = INT_MAX;  // only whole tiles are shared
    const Scheduler schedule = Scheduler::over(d, a.cols, kTraits, context.split);
    const Geometry geometry = schedule.persistent(context.device, kSpecializedThreads, kSharedBytes);
    launch<wgmma_persistent<T, Tiling, LA, LB, Scheduler>>(context, geometry, maps, schedule, output);
  }
};

// A tile shape in pairs that share B, alone, in pairs that share A, and for 16-bit types in fours. All run the same
// compiled kernel.
template <class Tiling, class... Ts>
std::vector<Kernel> in_clusters() {
  return {kernel_of<Ts, WgmmaPersistent<Ts, Tiling, /*Down=*/2, /*Across=*/1>>()...,
          kernel_of<Ts, WgmmaPersistent<Ts, Tiling, /*Down=*/1, /*Across=*/1>>()...,
          kernel_of<Ts, WgmmaPersistent<Ts, Tiling, /*Down=*/1, /*Across=*/2>>()...,
          kernel_of<half, WgmmaPersistent<half, Tiling, /*Down=*/2, /*Across=*/2>>(),
          kernel_of<bfloat16, WgmmaPersistent<bfloat16, Tiling, /*Down=*/2, /*Across=*/2>>()};
}

}  // namespace

std::vector<Kernel> wgmma_persistent_kernels() {
  return join(in_clusters<WarpgroupTiling<128, 256, /*Stages=*/4>, half, bfloat16, tf32>(),
              in_clusters<KMajorB<WarpgroupTiling<128, 224, /*Stages=*/4>>, half, bfloat16>(),
              in_clusters<WarpgroupTiling<128, 192, /*Stages=*/4>, half, bfloat16, tf32>(),
              in_clusters<BoundByL2<WarpgroupTiling<128, 160, /*Stages=*/5>>, half, bfloat16, tf32>(),
              in_clusters<BoundByL2<KMajorB<WarpgroupTiling<128, 144, /*Stages=*/5>>>, half, bfloat16>(),
              in_clusters<BoundByL2<WarpgroupTiling<128, 128, /*Stages=*/6>>, half, bfloat16, tf32>(),
              in_clusters<BoundByL2<KMajorB<WarpgroupTiling<128, 112, /*Stages=*/6>>>, half, bfloat16>(),
              in_clusters<BoundByL2<WarpgroupTiling<128, 96, /*Stages=*/6>>, half, bfloat16>(),
              in_clusters<BoundByL2<WarpgroupTiling<128, 64, /*Stages=*/8>>, half, bfloat16, tf32>());
}

}  // namespace gemmsteps
