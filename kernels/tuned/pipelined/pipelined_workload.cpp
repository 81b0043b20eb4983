#include "kernels/tuned/traffic.hpp"

namespace gemmsteps {

Workload pipelined_workload(const KernelCall& call) {
  const Traits& traits = call.traits;
  const Tile &block = traits.tiles.block, &thread = traits.tiles.thread;
  Workload work = tiled_workload(call);
  // An operand that runs along K is transposed on its way in, one element at a time.
  const auto copy_bytes = [&](const ConstView& operand) {
    return traits.needs.alignment == kVectorBytes && !is_along_k(operand) ? kVectorBytes : call.size;
  };
  add_thread_loads(work, call, call.a, block.m, copy_bytes(call.a), kSectorBytes);
  add_thread_loads(work, call, call.b, block.n, copy_bytes(call.b), kSectorBytes);
  work.operands = work.multiplications * (1.0 / thread.m + 1.0 / thread.n) * call.size / kCacheLineBytes;
  add_stores(work, call, /*transposes=*/false);
  return work;
}

}  // namespace gemmsteps
