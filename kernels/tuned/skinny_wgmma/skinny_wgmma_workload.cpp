#include "kernels/tuned/traffic.hpp"

namespace gemmsteps {

Workload skinny_wgmma_workload(const KernelCall& call) {
  const Tiles& tiles = call.traits.tiles;
  Workload work = tiled_workload(call);
  add_tma_loads(work, call, call.a, tiles.block.m, call.size, tiles.cluster_across);
  add_tma_loads(work, call, call.b, tiles.block.n, call.size, tiles.cluster);
  work.operands = wgmma_operands(call, work.steps);
  add_stores(work, call, /*transposes=*/true);
  return work;
}

}  // namespace gemmsteps
