// Replays the traces of blocks on one multiprocessor. Each warp issues in order and waits for its operands; the
// schedulers, the arithmetic units and each level of memory serve whoever asks first.
#pragma once

#include <array>
#include <limits>
#include <span>

#include "host/estimate/costs.hpp"

namespace gemmsteps::estimate {

class Timeline;

enum class Limit : std::uint8_t { issue_rate, fp64_units, shared_memory, l1, l2, dram, tensor_cores, latency };
constexpr int kResources = 7;  // all but latency

// What the rest of the card leaves to this multiprocessor, and what ptxas gave the kernel.
struct Setting {
  int places = 1;  // for blocks at a time
  int registers = 0;
  double l1_bytes = 0;
  double l2_reach = std::numeric_limits<double>::infinity();  // the L2 loses a line once so many more bytes are fetched
  double l2_bytes_per_cycle = 0, dram_bytes_per_cycle = 0;
  double dram_reads = 0, dram_writes = 0;    // the bytes that it costs there when a block first reads or writes one
  double dram_waits = 0;                     // the share of those reads that wait for DRAM
  double spill_loads = 0, spill_stores = 0;  // for each instruction
  double spill_misses = 0;                   // the share of those loads that miss the L1
  Timeline* timeline = nullptr;              // is told of every instruction; for one block only
};

struct Replay {
  double cycles = 0;
  std::array<double, kResources> busy{};  // cycles, by Limit

  Replay& add(const Replay& other, double times);
};

// Runs `blocks` of them, taking the sampled ones in turn. If their traces were cut short, the result is scaled up.
Replay replay(const emulator::LaunchSample& launch, std::span<const Cost> costs, const Setting& setting, int blocks);

}  // namespace gemmsteps::estimate
