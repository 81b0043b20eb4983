// Kernels fed by TMA. The busiest SM works through its tiles, stage by stage, unless L2 or memory cannot
// keep up.
#include <algorithm>
#include <numeric>

#include "host/auto/estimate.hpp"
#include "host/auto/rates.hpp"
#include "kernels/epilogue/deferred_route.hpp"

namespace gemmsteps {
namespace {

// 1 for stored rows that start on a multiple of `bytes`.
double by_alignment(const ConstView& view, Index bytes, double on_sectors, double otherwise) {
  if (is_aligned(view, bytes)) return 1;
  return is_aligned(view, kSectorBytes) ? on_sectors : otherwise;
}

class WgmmaModel : Estimate {
 public:
  explicit WgmmaModel(const Estimate& estimate)
      : Estimate(estimate),
        rates_(
            kWgmmaFamilies.at(static_cast<std::size_t>(family) - static_cast<std::size_t>(Family::wgmma_persistent))),
        tile_(traits.tiles.block),
        a_(problem.a),
        b_(transposed(problem.b)),
        b_multicast_(traits.tiles.cluster),
        a_multicast_(traits.tiles.cluster_across),
        cluster_(traits.tiles.cluster_blocks() * cluster_splits),
        down_(tiles_in(m, tile_.m * b_multicast_) * b_multicast_),
        across_(tiles_in(n, tile_.n * a_multicast_) * a_multicast_),
        blocks_(down_ * across_ * parts * cluster_splits),
        room_(device.room_for(cluster_)),
        rounds_(tiles_in(blocks_, room_)),
        stages_(tiles_in(tiles_in(depth, tile_.k), cluster_splits)),
        rows_(std::min<double>(tile_.m, m)),
        cols_(std::min<double>(tile_.n, n)) {}

  [[nodiscard]] double total() const {
    const double resident = std::min(device.shared_bytes / traits.needs.shared_bytes, 2);
    const double full = room_ * resident, waves = tiles_in(blocks_, full), rest = blocks_ - (waves - 1) * full;
    // Only blocks that find room beside the kernel before can start early, and prefetch.
    const bool is_late = 2 * blocks_ > full;
    const double all_reads = read_time();
    const double reads = all_reads - (is_late ? 0 : std::min(all_reads * std::min(4 / stages_, 1.0), kWgmma.prefetch));
    const double writes = output_bytes / memory_rate * kWgmma.writes;
    const double own = stage_time(), l2 = l2_time(), store = store_time();

    const auto wave = [&](double blocks, double memory) {
      const double together = tiles_in(blocks, room_);
      const double stage = combined(kWgmma.l2_overlap, {together * own + rates_.step, l2 * blocks, queue_time(blocks)});
      return combined(kWgmma.memory_overlap, {stages_ * stage, memory * blocks / blocks_});
    };
    double time =
        rates_.start + (is_late ? kWgmma.late_start : 0) + pairings() * kWgmma.pair_start + waves * cluster_sum_time();
    if (waves > 1) {
      const double overlap = resident > 1 || is_deferred() ? kWgmma.store_overlap : 1;
      time += (waves - 1) * (combined(overlap, {wave(full, reads + writes), store * resident}) + rates_.per_tile +
                             (is_deferred() && problem.d.layout == Layout::col_major ? kWgmma.transposed_tile : 0));
    }
    return time + wave(rest, reads) + combined(kWgmma.store_overlap, {store, writes * rest / blocks_});
  }

 private:
  [[nodiscard]] double pairings() const {
    const int blocks = traits.tiles.cluster_blocks();
    return blocks == 4 ? kWgmma.four : blocks - 1;
  }
  [[nodiscard]] bool is_skinny() const { return traits.store == StoreRoute::whole_tile; }
  [[nodiscard]] bool is_narrow() const { return size_of(problem.d.type) == 2 && (problem.beta == 0 || is_deferred()); }
  [[nodiscard]] bool is_deferred() const {
    return traits.store == StoreRoute::deferred &&
           deferred_route(problem.d, problem.c, problem.beta != 0) != DeferredRoute::at_once;
  }

  // The stored rows of one stage of an outer x K operand, weighted by how long TMA takes over them.
  [[nodiscard]] double tma_rows(const ConstView& operand, int outer, int element_bytes) const {
    const bool along_k = operand.layout == Layout::row_major, is_plane = element_bytes < size;
    const int panel_bytes = std::gcd((along_k ? tile_.k : outer) * element_bytes, kCacheLineBytes);
    const double narrow = panel_bytes == 128 ? 1 : (panel_bytes == 64 ? kWgmma.half_row : kWgmma.quarter_row);
    const double straddling =
        is_plane ? 1 : by_alignment(operand, panel_bytes, kWgmma.straddle, kWgmma.straddle_sectors);
    const double length = as_double(operand.rows), whole = std::min<double>(outer, length) * straddling;

    // The split kernels let TMA fill all that is past the edge with zeros, and the others only the rest of a panel.
    const double last = std::fmod(length - 1, outer) + 1, panel = along_k ? 1 : as_double(panel_bytes) / element_bytes;
    const double loaded = traits.products > 1 ? outer : tiles_in(last, panel) * panel;
    const double edge = last * straddling + (loaded - last) * kWgmma.outside +
                        (std::fmod(last, panel) == 0 ? 0 : panel * kWgmma.ragged_panel);
    // One slow tile at the edge holds up a single round, but not many.
    const double stored_row_count =
        rounds_ == 1 ? std::max(whole, edge) : whole + (edge - whole) / std::min(tiles_in(length, outer), rounds_);
    const double past_k = std::max(1 - depth / tile_.k, 0.0) * outer * kWgmma.past_k;
    return (stored_row_count + past_k) * tile_.k * element_bytes / kCacheLineBytes * narrow;
  }

  // The tensor cores, TMA and shared memory all work at once.
  [[nodiscard]] double stage_time() const {
    const int bytes = static_cast<int>(size), planes = traits.b_planes;
    const bool multicasts = b_multicast_ > 1 && (planes > 0 || n >= tile_.n);
    const double b_rows = planes > 0 ? planes * tma_rows(b_, tile_.n, 2) : tma_rows(b_, tile_.n, bytes);
    const double tma = (tma_rows(a_, tile_.m, bytes) * (a_multicast_ > 1 && m >= tile_.m ? kWgmma.multicast : 1) +
                        b_rows * (multicasts ? kWgmma.multicast : 1)) *
                       kWgmma.tma_row;
    const bool transposes_a = traits.products == 1 && size == 4 && a_.layout == Layout::col_major;
    const double reading =
        tile_.m * (rates_.a_row + (transposes_a ? kWgmma.transposed_a_row : 0)) + tile_.n * rates_.b_row;
    return combined(kWgmma.stage_overlap, {math_time(as_double(tile_.m) * tile_.n * tile_.k) * rates_.math, tma,
                                           reading * tile_.k * size / kCacheLineBytes / 1e3}) +
           pairings() * kWgmma.pair_stage;
  }

  // For one stage of one block. What several blocks want at once is cheaper.
  [[nodiscard]] double l2_time() const {
    const auto rows_from_l2 = [](const ConstView& operand, double tiles, double wanted_by) {
      return as_double(operand.rows) / tiles *
             by_alignment(operand, kCacheLineBytes, kWgmma.l2_straddle, kWgmma.l2_sectors) *
             std::pow(std::min(wanted_by, 32.0), -kWgmma.reuse);
    };
    return (rows_from_l2(a_, down_, across_) * (a_multicast_ > 1 ? kWgmma.l2_multicast : 1) +
            rows_from_l2(b_, across_, down_) * (b_multicast_ > 1 ? kWgmma.l2_multicast : 1)) *
           std::min<double>(tile_.k, depth) * size / memory_rate * rates_.l2;
  }

  // But L2 serves those that want one stored row one after the other.
  [[nodiscard]] double queue_time(double blocks) const {
    const auto queue = [&](const ConstView& operand, double wanted_by) {
      return std::min(wanted_by, blocks) * by_alignment(operand, kSectorBytes, 1, kWgmma.queue_sectors) *
             (operand.layout == Layout::row_major ? 1 : kWgmma.queue_across_k);
    };
    return std::max(queue(a_, across_ / a_multicast_), queue(b_, down_ / b_multicast_)) * kWgmma.queue;
  }

  // Memory wants long runs, the more so as neighbouring blocks drift apart.
  [[nodiscard]] double read_time() const {
    const bool along_k = (m >= n ? a_ : b_).layout == Layout::row_major;
    const double width = (m >= n ? rows_ : cols_) * size;
    const double in_flight = std::min(blocks_, 2 * multiprocessors()) * traits.tiles.stages * width * tile_.k;
    return input_bytes / memory_rate *
           (kWgmma.memory + (along_k ? 0 : kWgmma.short_run * std::log2(stages_) / width) +
            kWgmma.idle_memory * (1 - blocks_ / rounds_ / multiprocessors()) +
            kWgmma.deep_queues * in_flight / memory_rate);
  }

  [[nodiscard]] double store_time() const {
    const StoreRates& rates = kStores.at(is_skinny() ? 2 : (is_narrow() ? 0 : 1));
    const bool is_transposed = problem.d.layout == Layout::col_major, aligned = is_aligned(problem.d, kVectorBytes);
    const bool inside = std::fmod(m, is_skinny() ? tile_.m : kStripRows) == 0 && std::fmod(n, tile_.n) == 0;
    const bool plain = aligned && !is_transposed && inside && cluster_splits == 1 && problem.beta == 0;
    const double chunk = is_deferred() ? kChunkCols : kStagingCols;
    const double outputs =
        is_skinny() ? rows_ * cols_ / cluster_splits : (tile_.m + rows_) / 2 * tiles_in(cols_, chunk) * chunk;
    const double each = is_transposed ? (aligned ? rates.is_transposed : rates.transposed_ragged)
                                      : (aligned ? rates.aligned : rates.ragged);
    const bool splits_cache_lines = is_deferred() && !is_transposed && tile_.n % kChunkCols != 0;
    return (outputs * each * (splits_cache_lines ? kWgmma.split_cache_lines : 1) +
            (plain ? 0 : tile_.m * tile_.n * rates.staging)) /
           1024;
  }

  [[nodiscard]] double cluster_sum_time() const {
    if (cluster_splits == 1) return 0;
    return kWgmma.cluster_sum + cluster_splits * kWgmma.cluster_member + rows_ * cols_ / 1024 * kWgmma.cluster_outputs;
  }

  const WgmmaFamilyRates& rates_;
  Tile tile_;
  ConstView a_, b_;  // both outer x K
  int b_multicast_, a_multicast_, cluster_;
  double down_, across_, blocks_;
  double room_, rounds_;  // with one block on each SM
  double stages_;
  double rows_, cols_;  // of a tile, inside D
};

}  // namespace

double wgmma_microseconds(const Estimate& estimate) { return WgmmaModel(estimate).total(); }

}  // namespace gemmsteps
