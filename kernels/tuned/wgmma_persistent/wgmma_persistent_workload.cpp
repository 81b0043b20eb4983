#include "kernels/epilogue/deferred_route.hpp"
#include "kernels/tuned/traffic.hpp"

namespace gemmsteps {

Workload wgmma_persistent_workload(const KernelCall& call) {
  const Tiles& tiles = call.traits.tiles;
  Workload work = persistent_workload(call);
  add_tma_loads(work, call, call.a, tiles.block.m, call.size, tiles.cluster_across);
  add_tma_loads(work, call, call.b, tiles.block.n, call.size, tiles.cluster);
  work.operands = wgmma_operands(call, work.steps);

  const DeferredRoute route = deferred_route(call.problem, tiles.block.n);
  add_stores(work, call, route == DeferredRoute::by_tma_transposed);
  work.defers_stores = route != DeferredRoute::at_once;
  if (work.defers_stores) {
    work.output_trips = 0;
    work.epilogues /= 5;  // in straight-line code, where other routes call a function for each run of outputs
  } else if (call.output_size == 2) {
    work.stores *= 2;  // the kernel has no code to store these straight from its registers
  }
  return work;
}

}  // namespace gemmsteps
