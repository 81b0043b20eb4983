// The way from one multiprocessor to its data: the banks, the L1, and its share of the L2 and of DRAM.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "host/emulator/counters.hpp"
#include "host/estimate/multiprocessor.hpp"
#include "host/estimate/rates.hpp"

namespace gemmsteps::estimate {

// Serves whoever asks first.
struct Resource {
  double free_at = 0, busy = 0;

  // Returns when the work ends.
  double use(double now, double cycles) {
    busy += cycles;
    return free_at = std::max(free_at, now) + cycles;
  }
};

struct CachedLine {
  std::uint16_t sectors = 0;
  std::uint16_t fetched = 0, written = 0;  // for the block so far, whether or not the L1 still has them
  double fills = 0;                        // of the cache, when the line came
  double fetched_before = 0;               // bytes, by the multiprocessor, when the line last missed
  double arrives = 0;
};

// The lines of global memory that one block uses.
struct BlockLines {
  std::span<const emulator::LineUse> uses;
  std::vector<CachedLine> lines;

  [[nodiscard]] std::span<const emulator::LineUse> used_by(const emulator::Effect& effect) const {
    return uses.subspan(effect.first_line, effect.lines);
  }
};

class MemoryPath {
 public:
  explicit MemoryPath(const Setting& setting) : setting_(setting) {}

  double pass_banks(double now, const Cost& cost, const emulator::Effect& effect) {
    const double for_l1 = effect.lines == 0 ? 0 : effect.global_passes + effect.requests * kRates.l1_request;
    l1_cycles += for_l1;
    const double again = effect.shifted_bytes * kRates.shifted_copy / emulator::kLineBytes;
    return banks.use(now, std::max(for_l1, (effect.shared_passes + cost.shared_passes) * kRates.shared_pass) + again);
  }

  // These return when the bytes have arrived. The L2 has all but the new ones.
  double send(double now, double bytes, double new_bytes) {
    return std::max(l2.use(now, bytes / setting_.l2_bytes_per_cycle),
                    dram.use(now, new_bytes * setting_.dram_writes / setting_.dram_bytes_per_cycle));
  }

  double fetch(double now, double bytes, double new_bytes) {
    fetched_ += bytes;
    const double through_l2 = l2.use(now, bytes / setting_.l2_bytes_per_cycle);
    if (new_bytes == 0) return through_l2 + kRates.l2_latency;
    const double through_dram = dram.use(now, new_bytes * setting_.dram_reads / setting_.dram_bytes_per_cycle);
    return std::max(through_l2, through_dram) + std::lerp(kRates.l2_latency, kRates.dram_latency, setting_.dram_waits);
  }

  double write(BlockLines& block, const emulator::Effect& effect, double now) {
    int bytes = 0, new_bytes = 0;
    for (const emulator::LineUse& use : block.used_by(effect)) {
      bytes += bytes_of(use.sectors);
      new_bytes += add_sectors(block.lines[use.line].written, use.sectors);
    }
    return bytes == 0 ? now : send(now, bytes, new_bytes);
  }

  // A line stays in the L1 until as many others have come as it holds. Hits do not prolong that: a loop over more
  // than the L1 holds must lose the lines that it reuses too.
  double read(BlockLines& block, const Cost& cost, const emulator::Effect& effect, double now) {
    const double passed = pass_banks(now, cost, effect);
    if (effect.lines == 0) return passed + kRates.shared_latency;
    double end = passed + kRates.l1_latency;
    if (cost.skips_l1) l2.use(passed, effect.shifted_bytes * kRates.shifted_copy / setting_.l2_bytes_per_cycle);
    for (const emulator::LineUse& use : block.used_by(effect)) {
      CachedLine& line = block.lines[use.line];
      if (cost.skips_l1 || (fills_ - line.fills) * emulator::kLineBytes > setting_.l1_bytes) line.sectors = 0;
      if (line.sectors == 0 && !cost.skips_l1) line.fills = ++fills_;
      if (const std::uint32_t missing = use.sectors & ~line.sectors; missing != 0) {
        if (fetched_ - std::exchange(line.fetched_before, fetched_) > setting_.l2_reach) line.fetched = 0;
        const int new_bytes = add_sectors(line.fetched, emulator::with_partners(missing));
        line.arrives = std::max(line.arrives, fetch(passed, bytes_of(missing), new_bytes));
      }
      line.sectors |= use.sectors;
      end = std::max(end, line.arrives);
    }
    return end;
  }

  Resource banks, l2, dram;
  double l1_cycles = 0;  // of the banks' time

 private:
  static int bytes_of(std::uint32_t sectors) { return std::popcount(sectors) * emulator::kSectorSize; }

  // Returns the bytes of those that are new.
  static int add_sectors(std::uint16_t& known, std::uint32_t sectors) {
    return bytes_of(sectors & ~std::exchange(known, known | sectors));
  }

  const Setting& setting_;
  double fills_ = 0;    // lines, into the L1
  double fetched_ = 0;  // bytes, from the L2
};

}  // namespace gemmsteps::estimate
