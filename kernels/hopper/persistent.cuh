// The frame of a persistent kernel: one producer thread and two consumer warpgroups that walk the same schedule.
#pragma once

#include "kernels/hopper/ring.cuh"
#include "kernels/schedule/schedule.cuh"

namespace gemmsteps {

// For the consumers, after they start each of a tile's stages. The second warpgroup leaves its last few stages until
// the first has started all of its own. The tensor cores then work for each while the other finishes its accumulators.
template <class Tiling>
__device__ __forceinline__ void stagger(int warp, int stages, int stage) {
  constexpr int kLead = 2, kBarrier = 1, kThreads = Tiling::kWarps * kWarpSize;
  if (stages <= Tiling::kStages) return;  // the first could get a whole tile ahead
  if (warp < 4 && stage == stages - 1) ptx::pass_threads<kBarrier>(kThreads);
  if (warp >= 4 && stage == stages - 1 - kLead) ptx::sync_threads<kBarrier>(kThreads);
}

struct NoAssistance {
  __device__ void operator()() const {}
};

// For each tile, the producer calls loader_for(work), and then that loader(stage, origin, full) for each stage.
// The consumers call consume(warp) once, and must wait for earlier kernels there. So must assist(), which a spare
// warp of the producer's calls.
template <class Tiling, class Maps, class Scheduler, class Stages, class LoaderFor, class Consume,
          class Assist = NoAssistance>
__device__ __forceinline__ void run_persistent(const Maps& maps, const Scheduler& schedule, Stages& ring,
                                               const LoaderFor& loader_for, const Consume& consume,
                                               const Assist& assist = {}) {
  static_assert(Tiling::kWarpgroups == 2, "the registers are shared out for two consumer warpgroups");
  if (threadIdx.x == kWarpSize) maps.prefetch();
  const int warp = warp_index();
  ptx::let_next_kernel_start();
  ring.template start<kSpecializedThreads / kWarpSize>(Tiling::kWarps, schedule.cluster);
  if (warp >= Tiling::kWarps) {
    ptx::shrink_registers<kProducerRegisters>();
    if (warp == Tiling::kWarps + 1) assist();
    if (warp != Tiling::kWarps || !ptx::elect_one()) return;
    typename Stages::Cursor cursor;
    schedule.for_each([&](const Work& work) {
      const auto load = loader_for(work);
      ring.fill(cursor, work.stages, [&](auto& stage, ptx::Barrier& full, int i) { load(stage, work.stage(i), full); });
    });
    ring.drain(cursor, schedule.cluster);
  } else {
    ptx::grow_registers<kConsumerRegisters>();
    consume(warp);
  }
}

}  // namespace gemmsteps
