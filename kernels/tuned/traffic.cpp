#include "kernels/tuned/traffic.hpp"

#include <algorithm>
#include <numeric>

namespace gemmsteps {
namespace {

constexpr double kRegistersPerSm = 65536;
constexpr double kZeroFill = 2.5;          // cache lines that TMA could have loaded instead
constexpr double kQueuedStage = 1.0 / 16;  // of a round trip: the first stage comes later if more are asked for at once
constexpr int kMostResident = 16, kWarpgroupRows = 64;

// The largest power of two, up to a cache line, of which every stored row's address is a multiple.
double alignment_of(const ConstView& view) {
  const auto strides = static_cast<std::uintptr_t>((view.ld | view.batch_stride) * size_of(view.type));
  return 1 << std::countr_zero(reinterpret_cast<std::uintptr_t>(view.data) | strides | kCacheLineBytes);
}

// The blocks of a wave cover a patch of D that is about square, and share its strips of A and B through L2. The next
// wave reads its own strips from memory again, unless the smaller operand has stayed in L2.
double bytes_read_again(const KernelCall& call, const Workload& work) {
  const Tile& tile = call.traits.tiles.block;
  const double waves = work.blocks / call.parts / (work.room * work.resident), row_bytes = call.depth * call.size;
  if (waves <= 1) return 0;
  const double strips = waves * 2 * std::sqrt(work.room * work.resident * tile.m * tile.n);
  const double missed = 1 - as_double(call.device.l2_bytes) / 2 / (std::min(call.m, call.n) * row_bytes);
  return std::max(missed, 0.0) * std::max(strips - call.m - call.n, 0.0) * row_bytes * call.parts;
}

// A block reads `runs` of `run_bytes` each from L2.
void add_requests(Workload& work, const ConstView& operand, int outer, double runs, double run_bytes, int multicast) {
  const double sectors = pieces_of_run(operand, run_bytes, kSectorBytes),
               lines = pieces_of_run(operand, run_bytes, kCacheLineBytes);
  const double rows = as_double(operand.rows), tiles = tiles_in(rows, outer);
  const double inside = rows / (tiles * outer);
  work.l2_requests += inside * runs * (lines + sectors * kSectorBytes / kCacheLineBytes) / 2 / multicast;
}

Workload tiles_of(const KernelCall& call, double resident) {
  const Tiles& tiles = call.traits.tiles;
  const Tile& tile = tiles.block;
  const double steps = tiles_in(tiles_in(call.depth, tile.k), call.cluster_splits);
  const int cluster = tiles.cluster_blocks() * call.cluster_splits;
  Workload work{.blocks = tiles_in(call.m, tile.m * tiles.cluster) * tiles_in(call.n, tile.n * tiles.cluster_across) *
                          cluster * call.parts,
                .room = as_double(call.device.room_for(cluster)),
                .resident = resident,
                .warps = as_double(call.traits.threads) / kWarpSize,
                .steps = steps,
                .round_trips = 1,
                .ring_turns = (steps - 1) / (tiles.stages - 1),
                .multiplications = steps * tile.m * tile.n * tile.k,
                .summing_peers = call.cluster_splits - 1.0,
                .multicasts = tiles.cluster_blocks() > 1};
  if (call.cluster_splits > 1) {
    work.exchanged =
        std::min<double>(tile.m, call.m) * std::min<double>(tile.n, call.n) * sizeof(float) / kCacheLineBytes;
  }
  work.memory_bytes = bytes_read_again(call, work);
  if (call.traits.needs.wgmma) work.round_trips += tiles.stages * kQueuedStage;
  return work;
}

}  // namespace

double pieces_of_run(const ConstView& view, double run_bytes, int piece_bytes) {
  const double step = std::min({alignment_of(view), run_bytes, as_double(piece_bytes)});
  return 1 + (run_bytes - step) / piece_bytes;
}

double pieces_of_warp(std::initializer_list<Spread> spreads, double size, int piece_bytes) {
  double span = 0, product = 1;
  for (const auto& [count, stride] : spreads) {
    span += (count - 1) * stride * size / piece_bytes;
    product *= std::min(count, 1 + (count - 1) * stride * size / piece_bytes);
  }
  return std::min(product, 1 + span);
}

double epilogue_terms(const Problem& problem) {
  const int activation = problem.activation == Activation::none ? 0 : problem.activation == Activation::relu ? 1 : 2;
  return (problem.beta != 0 ? 1 : 0) + (problem.bias ? 1 : 0) + activation;
}

double resident_blocks(const Device& device, double warps, int registers, int shared_bytes) {
  return std::clamp<double>(std::floor(kRegistersPerSm / (kWarpSize * warps * registers)), 1,
                            std::clamp(device.shared_bytes / std::max(shared_bytes, 1), 1, kMostResident));
}

Workload tiled_workload(const KernelCall& call) {
  const Traits& traits = call.traits;
  const int shared_bytes = traits.needs.shared_bytes;
  if (traits.needs.wgmma) return tiles_of(call, std::min(call.device.shared_bytes / shared_bytes, 2));
  return tiles_of(call,
                  resident_blocks(call.device, as_double(traits.threads) / kWarpSize, traits.registers, shared_bytes));
}

Workload persistent_workload(const KernelCall& call) {
  Workload work = tiles_of(call, 1);
  work.room = tiles_in(work.blocks, tiles_in(work.blocks, work.room));
  return work;
}

// TMA fetches panels whose stored rows are at most one cache line long.
void add_tma_loads(Workload& work, const KernelCall& call, const ConstView& operand, int outer, double size,
                   int multicast) {
  const int depth = call.traits.tiles.block.k;
  const double run_bytes = std::gcd((is_along_k(operand) ? depth : outer) * static_cast<int>(size), kCacheLineBytes);
  const double runs = work.steps * outer * depth * size / run_bytes;
  // TMA is slow to fill in the zeros of what is past an edge. The split kernels have it do so for whole tiles, and the
  // others only for the rest of a panel. One slow tile holds up a single wave, but not many.
  const double length = as_double(operand.rows), panel = is_along_k(operand) ? 1 : run_bytes / size;
  const double last = std::fmod(length - 1, outer) + 1, inside = std::floor(last / panel) * panel;
  const double filled = (call.traits.products > 1 ? outer : tiles_in(last, panel) * panel) - inside;
  // A row that starts inside a sector takes TMA one more turn.
  const double lines = pieces_of_run(operand, run_bytes, kCacheLineBytes) + (is_aligned(operand, kSectorBytes) ? 0 : 1);
  const double whole = std::min<double>(outer, length) * lines, edge = inside * lines + filled * kZeroFill;
  const double waves = tiles_in(work.blocks, work.room);
  const double rows =
      waves == 1 ? std::max(whole, edge) : whole + (edge - whole) / std::min(tiles_in(length, outer), waves);
  work.loads += runs / outer * rows / multicast;
  add_requests(work, operand, outer, runs, run_bytes, multicast);
}

void add_thread_loads(Workload& work, const KernelCall& call, const ConstView& operand, int outer, double bytes,
                      int longest_along_k) {
  const int depth = call.traits.tiles.block.k;
  const double total = work.steps * outer * depth * call.size;
  const double run_bytes =
      std::min(is_along_k(operand) ? std::min<double>(depth * call.size, longest_along_k) : outer * call.size,
               bytes * kWarpSize);
  work.loads += total / (bytes * kWarpSize) + total / run_bytes * pieces_of_run(operand, run_bytes, kCacheLineBytes);
  add_requests(work, operand, outer, total / run_bytes, run_bytes, 1);
}

void add_stores(Workload& work, const KernelCall& call, bool transposes) {
  const Tile& tile = call.traits.tiles.block;
  const ConstView d = call.problem.d;
  const double whole = as_double(tile.m) * tile.n;
  const double outputs = std::min<double>(tile.m, call.m) * std::min<double>(tile.n, call.n) / call.cluster_splits;
  const bool suits_layout = transposes || d.layout == Layout::row_major;
  const bool in_vectors = suits_layout && is_aligned(d, kVectorBytes);
  work.stores =
      (whole * sizeof(float) + outputs * call.output_size * (call.problem.beta == 0 ? 1 : 2)) / kCacheLineBytes;
  work.scattered = in_vectors ? 0 : outputs / kWarpSize * (suits_layout ? 1 : 2);
  work.epilogues = whole / call.cluster_splits / kWarpSize * epilogue_terms(call.problem);
  if (call.problem.beta != 0) work.output_trips = tiles_in(outputs, work.warps * kWarpSize * 16) * (in_vectors ? 1 : 2);
}

double wgmma_operands(const KernelCall& call, double steps) {
  const Tile& tile = call.traits.tiles.block;
  const double warpgroups = as_double(tile.m) / kWarpgroupRows;
  const double written = tile.m + tile.n, read = tile.m + warpgroups * tile.n;
  // TF32 wgmma cannot read a column-major A, which passes through registers.
  const double transposed = call.size == sizeof(float) && !is_along_k(call.a) ? tile.m : 0;
  return steps * (written + read + transposed) * tile.k * call.size / kCacheLineBytes;
}

}  // namespace gemmsteps
