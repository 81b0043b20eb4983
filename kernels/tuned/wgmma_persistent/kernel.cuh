// The tensor cores never stop between tiles. One block per SM works through many tiles, so the producer
// fills the ring for the next while the consumers finish this one, and the stores of a 16-bit D
// overlap the next one's products.
// Pairs of blocks form a cluster: each loads half of their common tile of B, and multicasts it to both.
// Intensity in FP16: 128 FLOP per byte of L2 traffic, for two 128x256 block tiles.
#pragma once

#include <climits>

#include "kernels/epilogue/deferred_output.cuh"
#include "kernels/epilogue/held_half.cuh"
#include "kernels/hopper/persistent.cuh"
#include "kernels/hopper/promotion.cuh"
#include "kernels/tuned/families.hpp"
#include "kernels/tuned/family.cuh"

namespace gemmsteps {

// Beside an FP8 total of 256 columns and the sums of a stage, there are no registers for the results of the tile
// before.
template <class Numbers, class Tiling>
constexpr bool kOverlapsStores = !Numbers::kPromotes || Tiling::kN <= 128;

template <class Numbers, class Tiling, Layout LA, Layout LB>
struct PersistentShared {
  using T = typename Numbers::Out;
  Ring<WgmmaStage<typename Numbers::In, Tiling, LA, LB>, Tiling::kStages> ring;
  DeferredStaging<T> staging[Tiling::kWarps];
  Ring<StagedBias<T, Tiling::kM, Tiling::kN>, 1> bias;
  ptx::Barrier c_has_landed[Tiling::kWarps][2];
};

template <class Numbers, class Tiling, Layout LA, Layout LB, class Scheduler>
__global__ void __launch_bounds__(kSpecializedThreads, 1)
    wgmma_persistent(const __grid_constant__ TrimmedMaps maps, Scheduler schedule,
                     const __grid_constant__ DeferredOutput<typename Numbers::Out> d,
                     const __grid_constant__ Numbers numbers) {
  using T = typename Numbers::Out;
  using Stage = WgmmaStage<typename Numbers::In, Tiling, LA, LB>;
  auto& shared = ptx::pinned_dynamic_shared<PersistentShared<Numbers, Tiling, LA, LB>>();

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
  const auto tile_of = [&](Work work) {
    if (gates) work.origin.col /= 2;
    return work.origin;
  };
  const auto prefetch_scales = [&](const Work& work) {
    numbers.template prefetch<Tiling::kM, Tiling::kN, kWarpSize>(strip_origin(tile_of(work)), /*blocks=*/0);
  };
  // A spare warp keeps a tile ahead of the consumers with the bias, and fetches the scales of their sums.
  const bool stages_bias = d.defers() && !d.d.only_scales;
  const auto assist = [&] {
    d.prefetch();
    if (Numbers::kHasScales && !stages_bias) {
      ptx::wait_for_earlier_kernels();
      schedule.for_each(prefetch_scales);
    }
    if (!stages_bias) return;
    RingCursor<1> cursor;
    schedule.for_each([&](const Work& work) {
      shared.bias.fill(cursor, 1, [&](auto& bias, ptx::Barrier& full, int) {
        bias.fill(d.d.of_batch(work.part), {work.origin.row, gates ? work.origin.col / 2 : work.origin.col}, gap());
        ptx::arrive_if(ptx::lane() == 0, full);
        prefetch_scales(work);
      });
    });
  };
  const auto consume = [&](int warp) {
    RingCursor<Tiling::kStages> cursor;
    // Calls meanwhile(corner) while each tile is multiplied, and finish(work, corner, accumulators) after it.
    const auto for_each_tile = [&](const auto& meanwhile, const auto& finish) {
      schedule.for_each([&](const Work& work) {
        const ptx::BoxOrigin corner{work.origin.col, work.origin.row + warp * kStripRows, work.part};
        const auto origin = [&] {
          return strip_origin(tile_of(work), warp * kStripRows + threadIdx.x % kWarpSize / 4, gap());
        };
        Accumulator<typename Numbers::In> sums[Tiling::kN / 2];
        sum_stages(numbers, origin(), shared.ring, cursor, work.stages, sums, warp / 4, schedule.cluster,
                   [&](int stage) {
                     if (kOverlapsStores<Numbers, Tiling>) meanwhile(corner);
                     // A warpgroup that promotes cannot keep the tensor cores busy alone.
                     if (!Numbers::kPromotes) stagger<Tiling>(warp, work.stages, stage);
                   });
        numbers.finish_strip(origin(), sums, [&](const auto& accumulators) { finish(work, corner, accumulators); });
      });
    };
    ptx::wait_for_earlier_kernels();
    if constexpr (kCanDefer) {
      if (d.defers()) {
        RingCursor<1> bias_cursor;
        DeferredStrip<T, Tiling::kN, /*Paced=*/Numbers::kHasScales> output(d, shared.staging, shared.c_has_landed[warp],
                                                                           warp);
        for_each_tile([&](ptx::BoxOrigin corner) { output.make_progress(corner); },
                      [&](const Work& work, ptx::BoxOrigin corner, const auto& accumulators) {
                        if (stages_bias) shared.bias.acquire(bias_cursor);
                        output.take(corner, accumulators, shared.bias.stages[0], bias_cursor.parity);
                        __syncwarp();
                        if (stages_bias) shared.bias.release(0);
                        bias_cursor.advance();
                        if (!kOverlapsStores<Numbers, Tiling> || work.is_last || work.stages < output.kStagesNeeded)
                          output.store_all();  // the next tile is as deep as this one
                      });
        return output.finish();
      }
    } else if constexpr (std::is_same_v<T, int8>) {
      if (is_plain(d.d, d.d.cols, Tiling::kN)) {
        HeldHalf<Tiling::kN> output(d.d);
        for_each_tile([&](ptx::BoxOrigin) { output.make_progress(); },
                      [&](const Work&, ptx::BoxOrigin corner, const auto& sums) {
                        output.take(corner.matrix, {corner.row, corner.col}, sums);
                      });
        return output.store_all();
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

template <class Numbers, class Tiling, int Down, int Across, class Scheduler = Schedule>
struct WgmmaPersistent {
  using T = typename Numbers::In;
  static constexpr int kSharedBytes = sizeof(PersistentShared<Numbers, Tiling, Layout::row_major, Layout::col_major>);
  static constexpr Needs kNeeds = wgmma_needs<T>(kSharedBytes, true, Tiling::kKMajorB);
  static constexpr Traits kTraits{.tiles = Tiling::template tiles<T>(Down, Across),
                                  .needs = kNeeds,
                                  .units = Units::tensor_cores,
                                  .flat_grid = true,
                                  .splits_k = true,
                                  .family = Family::wgmma_persistent,
                                  .store = kOverlapsStores<Numbers, Tiling> ? StoreRoute::deferred : StoreRoute::staged,
                                  .threads = kSpecializedThreads,
                                  .bound_by_l2 = Tiling::kBoundByL2};

  // B's blocks of K have one scale for every 128 columns, and not, as in a swapped problem, one for each.
  static bool takes(const Problem& problem) {
    return !has_block_scales(problem) ||
           problem.b_scales.value_or(ConstView{}).cols == ceil_div(problem.n(), kScaleBlock);
  }

  static bool gates(const Problem& problem) {
    const bool halves_are_blocks = Tiling::kN == 2 * kScaleBlock && problem.n() % Tiling::kN == 0;
    return can_gate(Tiling::kN) && (halves_are_blocks || !has_block_scales(problem)) && Down == 2 && Across == 1 &&
           problem.n() <= kFlatGridLimit && deferred_route(problem, Tiling::kN) == DeferredRoute::by_tma;
  }

  template <Layout LA, Layout LB>
  static void run(Context& context, Matrix<T, LA> a, Matrix<T, LB> b, const Problem& problem) {
    const auto output = DeferredOutput<typename Numbers::Out>::to(problem, Tiling::kN, context);
    const auto& d = output.d;
    TrimmedMaps maps =
        WgmmaStage<T, Tiling, LA, LB>::trimmed_maps(a, b, d.batch / context.split.count, context, kTraits.tiles);
    if (d.epilogue.gates()) maps.b_trim.first = INT_MAX;  // only whole tiles are shared
    const Scheduler schedule = Scheduler::over(d, a.cols, kTraits, context.split);
    const Geometry geometry = schedule.persistent(context.device, kSpecializedThreads, kSharedBytes);
    launch<wgmma_persistent<Numbers, Tiling, LA, LB, Scheduler>>(context, geometry, maps, schedule, output,
                                                                 Numbers::of(problem));
  }
};

}  // namespace gemmsteps
