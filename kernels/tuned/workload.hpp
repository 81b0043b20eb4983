// How a family tells the cost model what one launch has to do. These are counts; host/auto puts a price on them.
#pragma once

#include <cmath>

#include "kernels/core/step.hpp"

namespace gemmsteps {

struct Workload {
  double blocks = 0;    // for a persistent kernel, tiles
  double room = 0;      // the SMs that they spread over
  double resident = 1;  // blocks that share an SM
  double warps = 0;     // of a block

  // Of each block. Loads, operands and stores are passes through the SM's 128-byte data path.
  double steps = 0;            // of its main loop
  double round_trips = 0;      // waits for memory, one after the other
  double ring_turns = 0;       // more, which its arithmetic can hide
  double output_trips = 0;     // and more, for C
  double multiplications = 0;  // padding included
  double loads = 0;            // from global memory
  double operands = 0;         // from shared memory to the arithmetic
  double stores = 0;           // of whole vectors
  double scattered = 0;        // more, for outputs that cannot leave that way
  double epilogues = 0;        // C, a bias or an activation applied to a warp's 32 outputs
  double l2_requests = 0;      // cache lines that it asks of L2
  double summing_peers = 0;    // other blocks whose accumulators it adds to its own...
  double exchanged = 0;        // ...and the cache lines that this moves
  bool multicasts = false;     // it shares loads with other blocks
  bool defers_stores = false;  // they leave while the next tile is multiplied

  // Of the whole launch.
  double memory_bytes = 0;  // that L2 does not save
};

inline double as_double(Index value) { return static_cast<double>(value); }
inline double tiles_in(double size, double tile) { return std::ceil(size / tile); }

// A plan's main kernel, and the problem as that sees it: operands repacked, and D replaced by any partial sums.
struct KernelCall {
  const Traits& traits;
  const Device& device;
  const Problem& problem;
  KSplit split;
  int cluster_splits = 1;

  ConstView a = problem.a, b = transposed(problem.b);  // both outer x K
  double m = as_double(problem.m()), n = as_double(problem.n()), depth = as_double(split.depth);
  double parts = as_double(problem.batch);  // one for each range of K of each matrix
  double size = as_double(size_of(problem.a.type)), output_size = as_double(size_of(problem.d.type));
};

// Each family's, from its own folder. They leave out the bytes that any kernel must move: A, B, C and D, once each.
Workload wgmma_persistent_workload(const KernelCall& call);
Workload skinny_wgmma_workload(const KernelCall& call);
Workload split_workload(const KernelCall& call);
Workload skinny_split_workload(const KernelCall& call);
Workload mma_sync_workload(const KernelCall& call);
Workload pipelined_workload(const KernelCall& call);
Workload gemv_split_workload(const KernelCall& call);
Workload patch_workload(const KernelCall& call);
Workload thin_mma_workload(const KernelCall& call);

}  // namespace gemmsteps
