// These kernels read their operands straight from global memory, so a warp waits for each round of loads.
#include <algorithm>
#include <numeric>

#include "kernels/tuned/families.hpp"
#include "kernels/tuned/traffic.hpp"

namespace gemmsteps {
namespace {

constexpr int kRegisters = 64, kDeepRegisters = 128, kSquare = 16;

// What a warp asks of L1 for one step along K, or to store its results.
struct Accesses {
  double requests = 0, cache_lines = 0, sectors = 0, passes = 0;

  Accesses operator+(Accesses other) const {
    return {requests + other.requests, cache_lines + other.cache_lines, sectors + other.sectors, passes + other.passes};
  }
};

// Each lane reads `outer` x `depth` of an outer x K operand.
Accesses accesses(const ConstView& operand, double outer, double depth, bool vectors,
                  std::initializer_list<Spread> lanes) {
  outer = std::min(outer, as_double(operand.rows));
  depth = std::min(depth, as_double(operand.cols));
  const double requests = vectors ? (operand.layout == Layout::row_major ? outer : depth) : outer * depth;
  const double size = as_double(size_of(operand.type));
  const double lines = pieces_of_warp(lanes, size, kCacheLineBytes);
  // L1 serves four cache lines at once, unless lanes want the same bank of different ones.
  double conflicts = 1;
  for (const auto& [count, stride] : lanes) {
    const double apart = std::gcd(static_cast<Index>(stride * size), kCacheLineBytes);
    conflicts *= std::max(count * std::max(apart, vectors ? 4 * size : size) / kCacheLineBytes, 1.0);
  }
  return {requests, requests * lines, requests * pieces_of_warp(lanes, size, kSectorBytes),
          requests * std::clamp(conflicts, lines / 4, lines)};
}

struct WarpWork {
  Accesses step, stores;
};

// 4x4 patches, along rows of D, then down, then through the batch or along K.
WarpWork thread_patches(const KernelCall& call, bool vectors) {
  const bool is_deep = call.traits.family == Family::deep;
  const ConstView a = call.problem.a, b = transposed(call.problem.b), d = call.problem.d;
  const double across = std::min<double>(tiles_in(call.n, 4), kWarpSize);
  const double down = std::min(tiles_in(call.m, 4), kWarpSize / across), others = kWarpSize / across / down;
  const double rows_apart = a.layout == Layout::row_major && !is_deep ? 1 : 4;
  const auto next = [&](const ConstView& v) {
    return Spread{others, as_double(is_deep ? 4 * col_stride(v) : v.batch_stride)};
  };
  const auto along = [](double count, double step, Index stride) { return Spread{count, step * as_double(stride)}; };
  return {accesses(a, 4, 4, vectors, {along(down, rows_apart, row_stride(a)), next(a)}) +
              accesses(b, 4, 4, vectors, {along(across, 4, row_stride(b)), next(b)}),
          accesses(d, 4, 4, d.layout == Layout::row_major && is_in_fours(d),
                   {along(down, rows_apart, row_stride(d)),
                    along(across, 4, col_stride(d)),
                    {is_deep ? 1 : others, as_double(d.batch_stride)}})};
}

// 16x16 squares, of which a lane holds 2x4.
WarpWork warp_patches(const KernelCall& call, bool vectors) {
  const auto squares = [](const ConstView& view, int rows, int cols, bool in_vectors) {
    const double down = std::min<double>(rows, as_double(view.rows)),
                 along = std::min<double>(cols, as_double(view.cols));
    const Accesses one = accesses(view, 2, 4, in_vectors,
                                  {{std::min(tiles_in(down, 2), 8.0), 2 * as_double(row_stride(view))},
                                   {std::min(tiles_in(along, 4), 4.0), 4 * as_double(col_stride(view))}});
    const double inside = tiles_in(down, kSquare) * tiles_in(along, kSquare);
    return Accesses{one.requests * rows * cols / (kSquare * kSquare), one.cache_lines * inside, one.sectors * inside,
                    one.passes * inside};
  };
  const Tile& patch = call.traits.tiles.warp;
  const ConstView d = call.problem.d;
  return {squares(call.problem.a, patch.m, patch.k, vectors) +
              squares(transposed(call.problem.b), patch.n, patch.k, vectors),
          squares(d, patch.m, patch.n, d.layout == Layout::row_major && is_in_fours(d))};
}

}  // namespace

Workload patch_workload(const KernelCall& call) {
  const Traits& traits = call.traits;
  const bool on_tensor_cores = traits.units == Units::tensor_cores, is_deep = traits.family == Family::deep;
  const Tile& patch = on_tensor_cores ? traits.tiles.warp : traits.tiles.thread;
  const bool vectors = is_in_fours(call.a) && is_in_fours(call.b);
  const auto [step, stores] = on_tensor_cores ? warp_patches(call, vectors) : thread_patches(call, vectors);

  // A team is the threads of one matrix. In `deep`, a block's teams share out K.
  const double threads = traits.threads, warps = threads / kWarpSize, lanes = on_tensor_cores ? kWarpSize : 1;
  const double team = tiles_in(call.m, patch.m) * tiles_in(call.n, patch.n) * lanes;
  const double steps = tiles_in(call.depth, patch.k * (is_deep ? std::floor(threads / team) : 1));
  const double storing_warps = is_deep ? tiles_in(team, kWarpSize) : warps;
  return {.blocks = is_deep ? call.parts : tiles_in(team * call.parts, threads),
          .room = as_double(call.device.multiprocessors),
          .resident = resident_blocks(call.device, warps, is_deep ? kDeepRegisters : kRegisters, 0),
          .warps = warps,
          .steps = warps * steps,
          .round_trips = steps,
          .output_trips = call.problem.beta == 0 ? 0.0 : tiles_in(patch.m * patch.n, kSquare * kSquare),
          .multiplications = threads / lanes * steps * patch.m * patch.n * patch.k,
          .loads = warps * steps * step.passes,
          .operands = warps * steps * step.requests,
          .stores = (is_deep ? warps : storing_warps) * stores.requests,
          .scattered = storing_warps * stores.cache_lines,
          .epilogues = storing_warps * patch.m * patch.n / lanes * epilogue_terms(call.problem),
          .l2_requests = storing_warps * stores.sectors};
}

}  // namespace gemmsteps
