// The main loop: cp.async fills a ring of stages, and operands are read from it one instruction ahead.
#pragma once

#include "kernels/epilogue/output.cuh"
#include "kernels/tiles/tile_reader.cuh"

namespace gemmsteps {

struct DoNothing {
  __device__ void operator()(Index /*k*/) const {}
};

// Adds the product of the block's strips of A and B to `tile`, whose load and accumulate go Tile::kDepth at a time.
// It calls after_stage(its first k) as each is done. When it returns, the stages are free for other use.
template <class Tiling, Access How = Access::vectors, class A, class B, class Stage, class Tile,
          class AfterStage = DoNothing>
__device__ __forceinline__ void run_pipeline(const A& a, const B& b, Coordinate corner, Stage* stages, Tile& tile,
                                             const AfterStage& after_stage = {}) {
  constexpr int kStages = Tiling::kStages, kSteps = Tiling::kK / Tile::kDepth;
  static_assert(kStages >= 2, "a pipeline needs two stages or more");
  static_assert(Tiling::kK % (2 * Tile::kDepth) == 0, "a stage must be an even number of instructions deep");
  auto a_reader = read_a<Tiling, How>(a, corner.row);
  auto b_reader = read_b<Tiling, How>(b, corner.col);

#pragma unroll 1
  for (int stage = 0; stage < kStages - 1; ++stage) {
    a_reader.copy_async(stages[stage].a);
    b_reader.copy_async(stages[stage].b);
    ptx::commit_copies();
  }
  ptx::wait_for_copies<kStages - 2>();
  __syncthreads();

  int reading = 0, filling = kStages - 1;
  auto next = tile.load(stages[reading].a, stages[reading].b, 0);
  for (Index k0 = 0; k0 < a.cols; k0 += Tiling::kK) {
#pragma unroll
    for (int step = 0; step < kSteps; ++step) {
      const auto current = next;
      if (step == kSteps - 1) {
        ptx::commit_copies();
        ptx::wait_for_copies<kStages - 2>();
        __syncthreads();
        filling = reading;
        reading = reading + 1 == kStages ? 0 : reading + 1;
      }
      next = tile.load(stages[reading].a, stages[reading].b, (step + 1) % kSteps * Tile::kDepth);
      if (step < kSteps - 1) {  // tensor cores finish a tile so soon that copies issued all at once would hold them up
        a_reader.copy_async(stages[filling].a, step, kSteps - 1);
        b_reader.copy_async(stages[filling].b, step, kSteps - 1);
      }
      tile.accumulate(current);
    }
    after_stage(k0);
  }
  ptx::wait_for_copies<0>();
  __syncthreads();
}

}  // namespace gemmsteps
