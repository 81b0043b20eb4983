// Counts that several families' workloads share.
#pragma once

#include <initializer_list>

#include "kernels/tuned/workload.hpp"

namespace gemmsteps {

inline bool is_along_k(const ConstView& operand) { return operand.layout == Layout::row_major; }

// The aligned pieces of memory, such as cache lines, that a run of a stored row touches on average.
double pieces_of_run(const ConstView& view, double run_bytes, int piece_bytes);

// Where the lanes of a warp are in a matrix: so many, so far apart in elements, in each of several directions.
struct Spread {
  double count = 1, stride = 0;
};

// The pieces that one access by such a warp touches.
double pieces_of_warp(std::initializer_list<Spread> spreads, double size, int piece_bytes);

// What is done to each output beyond scaling it, where adding a bias counts as one.
double epilogue_terms(const Problem& problem);

// As many blocks as registers and shared memory allow on an SM.
double resident_blocks(const Device& device, double warps, int registers, int shared_bytes);

// One block for each tile of D, which walks along K in stages. All but the loads, operands and stores are filled in.
Workload tiled_workload(const KernelCall& call);

// The same with one block on each of the fewest SMs that need no more rounds of tiles than all would.
Workload persistent_workload(const KernelCall& call);

// Adds the loads of such a block: by TMA, of an operand with elements of `size`, shared between `multicast` blocks...
void add_tma_loads(Workload& work, const KernelCall& call, const ConstView& operand, int outer, double size,
                   int multicast);

// ...or by its threads, `bytes` each at a time. Along K, a warp takes at most so many bytes from one stored row.
void add_thread_loads(Workload& work, const KernelCall& call, const ConstView& operand, int outer, double bytes,
                      int longest_along_k);

// Adds the stores of a tile of D. `transposes` says that the kernel can store a column-major one in vectors.
void add_stores(Workload& work, const KernelCall& call, bool transposes);

// What the warpgroups of a block read from shared memory, if wgmma takes both operands from there.
double wgmma_operands(const KernelCall& call, double steps);

}  // namespace gemmsteps
