#include "kernels/tuned/families.hpp"
#include "kernels/tuned/traffic.hpp"

namespace gemmsteps {

Workload gemv_split_workload(const KernelCall& call) {
  constexpr int kRegisters = 64;
  const int width = call.traits.needs.alignment / static_cast<int>(call.size);
  const GemvShape shape = gemv_shape(call.a, call.split.depth, call.problem.batch, width, call.device);
  const double blocks = as_double(shape.blocks), warps = as_double(shape.threads_down) * shape.threads_deep / kWarpSize;
  const double rounds = tiles_in(call.depth, shape.round_depth), elements = call.m * call.depth * call.parts / blocks;
  const double lanes = std::min(is_along_k(call.a) ? shape.threads_deep : shape.threads_down, kWarpSize);
  const double lines = pieces_of_warp({{lanes, as_double(width)}, {kWarpSize / lanes, as_double(call.a.ld)}}, call.size,
                                      kCacheLineBytes);
  return {.blocks = blocks,
          .room = as_double(call.device.multiprocessors),
          .resident = resident_blocks(call.device, warps, kRegisters, 0),
          .warps = warps,
          .steps = warps * rounds,
          .round_trips = rounds,
          .multiplications = elements,
          .loads = warps * rounds * lines,
          .operands = warps * rounds * width,
          .stores = warps,  // each adds up its lanes
          .scattered = is_along_k(call.a) ? 0 : warps * width,
          .l2_requests = elements / (width * kWarpSize) * lines};
}

}  // namespace gemmsteps
