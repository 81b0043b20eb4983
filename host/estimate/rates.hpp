// The constants of the estimate, in cycles of one multiprocessor unless they say otherwise. Those that NVIDIA does not
// publish were set from this project's own kernels on an H100, and are used for every card.
#pragma once

namespace gemmsteps::estimate {

constexpr int kSchedulers = 4;  // each with a quarter of the arithmetic units and of the tensor cores

struct Rates {
  // From an instruction to one that needs its result.
  double arithmetic_latency = 4;
  double mma_latency = 24;
  double wgmma_latency = 100;
  double shared_latency = 28;
  double l1_latency = 36;
  double l2_latency = 280;
  double dram_latency = 850;  // for the slowest of a few loads; one alone takes 690
  double tma_latency = 200;   // on top of the memory's
  double barrier_latency = 30;
  double branch_latency = 10;
  double block_latency = 500;  // from one block's end to the start of the next in its place
  double launch_microseconds = 1.5;

  // What ptxas makes of PTX.
  double tma_issue = 52;              // for each further lane, in a loop over those that start a copy
  double fma_issue = 1.1;             // operands meet in the banks of the register file
  double integer_issue = 0.6;         // it merges shifts, sums and logic
  double lookahead = 24;              // it moves independent arithmetic this far up...
  double registers_for_loads = 0.25;  // ...and loads until this share of the registers waits for them

  // Rates.
  double shared_pass = 1.08;  // through the banks, which L1 and shared memory have in common
  double l1_request = 0.3;    // for a request to global memory, beside one for each of its lines
  double queue_cycles = 24;   // of such passes can wait before a warp has to
  double port_bytes = 64;     // between one multiprocessor and the L2
  double l2_bytes = 43;       // for each multiprocessor when all of them ask
  double dram_share = 0.92;   // of the published bandwidth
  double mma_share = 0.66;    // of Hopper's tensor cores, which only wgmma can fill
  double throttling = 0.22;   // the share of the clock that the power limit takes when tensor cores never rest
  double shifted_copy = 2.2;  // further fetches of a sector that a cp.async puts across two of shared memory
};
constexpr Rates kRates;

}  // namespace gemmsteps::estimate
