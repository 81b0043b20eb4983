// A step is one patch of one warp.
#include <algorithm>
#include <array>

#include "kernels/tuned/thin_mma/raw_tile.hpp"
#include "kernels/tuned/traffic.hpp"

namespace gemmsteps {
namespace {

constexpr int kReservedSharedBytes = 1024;  // that the driver keeps for each block

double stored_rows_of(const RawTile& raw, double rows, double cols) { return raw.by_rows ? rows : cols; }

// Of the block's threads, to move a raw tile.
double passes_over(const RawTile& raw, double rows, double cols, double matrices, double size) {
  const double stored_row_count = stored_rows_of(raw, rows, cols) * (raw.matrix_step == 0 ? 1 : matrices);
  const double run_bytes =
      (raw.by_rows ? cols : rows) * (raw.flat ? stored_row_count : 1) * size + (raw.aligned ? 0 : kVectorBytes - size);
  return tiles_in(run_bytes / kVectorBytes, raw.lanes.value) *
         (raw.flat ? 1 : tiles_in(stored_row_count, raw.runs_at_once));
}

// The passes, beyond the fewest, that shared memory needs when a warp reads 4 along K by 8 across.
double conflicts(const RawTile& raw, bool along_k, double size) {
  const int stored_row_count = along_k ? 8 : 4, bytes = static_cast<int>(size),
            run = kWarpSize / stored_row_count * bytes;
  std::array<int, kWarpSize> wanted{};
  for (int stored_row = 0, word = 0; stored_row < stored_row_count; ++stored_row) {
    const int start = stored_row * raw.pitch * bytes;
    for (word = std::max(word, start / 4); 4 * word < start + run; ++word) ++wanted.at(word % kWarpSize);
  }
  return std::max(std::ranges::max(wanted) / std::max(size / 4, 1.0) - 1, 0.0);
}

// That a warp makes for each row of its patch, one instruction deep. Neighbours along K may be read in pairs.
double reads_of(const RawTile& raw, bool along_k, double depth, double size) {
  const bool in_pairs = size == 2 && along_k && raw.pitch % 2 == 0;
  return depth / kWarpSize / (in_pairs ? 2 : 1) * (1 + conflicts(raw, along_k, size) / 8);
}

// The cache lines that a raw tile lies in.
double lines_of(const RawTile& raw, const ConstView& view, double rows, double cols, double matrices) {
  const double runs = stored_rows_of(raw, rows, cols) * (raw.matrix_step == 0 ? 1 : matrices);
  const double run_bytes = (raw.by_rows ? cols : rows) * as_double(size_of(view.type));
  return runs * (raw.flat ? run_bytes / kCacheLineBytes : 1 + pieces_of_run(view, run_bytes, kCacheLineBytes));
}

}  // namespace

Workload thin_mma_workload(const KernelCall& call) {
  const Problem& problem = call.problem;
  const Tile patch = call.traits.tiles.warp;
  const ThinShape shape = thin_shape(problem, patch, call.split, call.device);
  const Tile tile = shape.tile;
  const double blocks = as_double(shape.blocks), matrices = shape.matrices, depth = call.traits.tiles.thread.k;
  const double stages = tiles_in(call.depth, tile.k), instructions = tiles_in(call.depth, depth);
  const double rounds = tiles_in(tiles_in(tile.m, patch.m) * tiles_in(tile.n, patch.n) * matrices, kThinWarps);
  // Other blocks make up for about half of the time that warps with no patch are idle.
  const double patches =
      (rounds * kThinWarps + tiles_in(call.m, patch.m) * tiles_in(call.n, patch.n) * call.parts / blocks) / 2;
  const double outputs = patches * patch.m * patch.n;
  const double reads = patch.m * reads_of(shape.a, shape.a.by_rows, depth, call.size) +
                       patch.n * reads_of(shape.b, !shape.b.by_rows, depth, call.size);
  const double ragged_rows = shape.d.flat || shape.d.aligned ? 0 : stored_rows_of(shape.d, tile.m, tile.n) * matrices;
  return {
      .blocks = blocks,
      .room = as_double(call.device.multiprocessors),
      .resident =
          resident_blocks(call.device, kThinWarps, call.traits.registers, shape.shared_bytes + kReservedSharedBytes),
      .warps = kThinWarps,
      .steps = patches,
      .round_trips = 1,
      .ring_turns = stages - 1,
      .output_trips = problem.beta == 0 ? 0.0 : 1.0,
      .multiplications = outputs * instructions * depth,
      .loads = stages *
               (passes_over(shape.a, tile.m, tile.k, matrices, call.size) +
                passes_over(shape.b, tile.k, tile.n, matrices, call.size)) *
               kThinWarps,
      .operands = patches * instructions * (reads + depth / 8),
      .stores = outputs / kWarpSize + 2 * kThinWarps * passes_over(shape.d, tile.m, tile.n, matrices, call.output_size),
      .scattered = ragged_rows,
      .epilogues = outputs / kWarpSize * epilogue_terms(problem),
      .l2_requests = stages * (lines_of(shape.a, problem.a, tile.m, tile.k, matrices) +
                               lines_of(shape.b, problem.b, tile.k, tile.n, matrices)) +
                     lines_of(shape.d, problem.d, tile.m, tile.n, matrices)};
}

}  // namespace gemmsteps
