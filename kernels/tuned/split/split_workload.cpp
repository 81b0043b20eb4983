// In these kernels `operands` counts the floats that threads take from shared memory to split into pieces.
#include "kernels/tuned/traffic.hpp"

namespace gemmsteps {

Workload split_workload(const KernelCall& call) {
  constexpr int kPieceBytes = 2;
  const Tiles& tiles = call.traits.tiles;
  Workload work = persistent_workload(call);
  add_tma_loads(work, call, call.a, tiles.block.m, call.size, tiles.cluster_across);
  const ConstView plane{.type = Type::bf16, .rows = call.b.rows, .cols = call.b.cols, .layout = call.b.layout};
  for (int i = 0; i < call.traits.b_planes; ++i)
    add_tma_loads(work, call, plane, tiles.block.n, kPieceBytes, tiles.cluster);
  work.operands = work.steps * tiles.block.m * tiles.block.k / kWarpSize;
  add_stores(work, call, /*transposes=*/false);
  return work;
}

Workload skinny_split_workload(const KernelCall& call) {
  const Tiles& tiles = call.traits.tiles;
  Workload work = tiled_workload(call);
  add_tma_loads(work, call, call.a, tiles.block.m, call.size, tiles.cluster_across);
  add_tma_loads(work, call, call.b, tiles.block.n, call.size, tiles.cluster);
  work.operands = work.steps * tiles.block.n * tiles.block.k / kWarpSize;  // B's few warps are the last to finish
  add_stores(work, call, /*transposes=*/true);
  return work;
}

}  // namespace gemmsteps
