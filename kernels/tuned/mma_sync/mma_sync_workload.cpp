#include "kernels/tuned/traffic.hpp"

namespace gemmsteps {

Workload mma_sync_workload(const KernelCall& call) {
  const Traits& traits = call.traits;
  const Tile &block = traits.tiles.block, &warp = traits.tiles.warp;
  Workload work = tiled_workload(call);
  const double copy_bytes = std::max<double>(traits.needs.alignment, call.size);
  add_thread_loads(work, call, call.a, block.m, copy_bytes, kCacheLineBytes);
  add_thread_loads(work, call, call.b, block.n, copy_bytes, kCacheLineBytes);
  work.operands = work.multiplications * (1.0 / warp.m + 1.0 / warp.n) * call.size / kCacheLineBytes;
  // ldmatrix moves four lines at once, but floats are read and rounded to TF32 one by one.
  if (call.size == sizeof(float)) work.operands *= 4;
  add_stores(work, call, /*transposes=*/false);
  return work;
}

}  // namespace gemmsteps
