#include "kernels/tuned/traffic.hpp"

namespace gemmsteps {

Workload skinny_wgmma_workload(const KernelCall& call) {
  const Tiles& tiles = call.traits.tiles;
  Workload work = tiled_workload(call);
  add_tma_loads(work, call, call.a, tiles.block.m, call.size, tiles.cluster_across);
  add_tma_loads(work, call, call.b, tiles.block.n, call.size, tiles.cluster);
  work.operands = wgmma_operands(call, work.steps);
  add_stores(work, call, /*transposes=*/true);

  // A plain tile does not pass through shared memory.
  const Problem& problem = call.problem;
  const bool has_plain_rows = problem.d.layout == Layout::row_major && problem.n() % 16 == 0 &&
                              is_aligned(problem.d, 4 * size_of(problem.d.type));
  if (has_plain_rows && call.cluster_splits == 1 && problem.beta == 0 && problem.activation == Activation::none)
    work.stores /= 2;
  return work;
}

}  // namespace gemmsteps
