// The constants of the cost model. Each was fitted, by least squares on the logarithm of the time, to plans timed on
// an H100. Times are in microseconds unless a comment says otherwise. An "overlap" is a norm for `combined`.
#pragma once

#include <array>

namespace gemmsteps {

// The kernels around the main one. Bytes are priced at memory's peak rate.
struct PassRates {
  double repack_start = 1.4;
  double short_line = 14.4;           // bytes that a line costs a pass, beyond its own
  double short_turned_line = 133.0;   // likewise, if it is transposed
  double bf16_planes = 2.53;          // bytes moved for each of B
  double fp16_planes = 1.28;          // for each of A and three of B
  double adding_start = 1.15;         // of split-K's second kernel...
  double adding_round = 0.135;        // ...and more each time that the ranges double
  double partial_sums = 0.994;        // bytes moved for each of the partial sums
  double turned_partial_sums = 3.88;  // likewise, if D is column-major
  double ragged_sums = 2.64;          // for each of D, if its rows are not aligned
};
constexpr PassRates kPasses;

struct WgmmaFamilyRates {
  double start;           // from the end of the kernel before to the end of this one, with nothing to do
  double per_tile;        // between one tile and the next
  double step;            // for a stage with nothing in it
  double math;            // time over that at the peak rate
  double a_line, b_line;  // nanoseconds to read, or split, a line of a stage
  double l2;              // time to draw a byte from L2, over that from memory
};
constexpr std::array<WgmmaFamilyRates, 5> kWgmmaFamilies{{
    {1.71, 0.0824, 0.0559, 0.938, 0.493, 0.844, 0.33},  // wgmma_persistent
    {1.86, 1.87, 0.00447, 1.02, 0.952, 0.647, 0.361},   // skinny_wgmma
    {3.4, 0.788, 0.147, 0.962, 3.05, 0.143, 0.318},     // split_bf16x6
    {7.71, 3.09, 0.00774, 1.49, 2.57, 0.327, 0.236},    // split_fp16x3
    {2.43, 2.83, 0.16, 1.41, 0.0224, 5.71, 0.318},      // skinny_split
}};

// For 1024 outputs, by the form of D.
struct StoreRates {
  double aligned, ragged, turned, turned_ragged;
  double staging;  // more for the whole tile, unless it is inside, aligned and row-major
};
constexpr std::array<StoreRates, 3> kStores{{
    {0.0577, 0.127, 0.058, 0.217, 0.0201},   // persistent, 16-bit
    {0.0818, 0.136, 0.105, 0.149, 0.0364},   // persistent, floats
    {0.0184, 0.202, 0.0269, 0.139, 0.0781},  // skinny
}};

struct WgmmaRates {
  double late_start = 0.368;  // if blocks must wait for room
  double prefetch = 0.565;    // the most that prefetching saves
  double pair_start = 0.205;
  double pair_stage = 0.0239;
  double turned_a_line = 0.686;    // nanoseconds more, for floats that pass through registers
  double tma_line = 0.000739;      // for TMA to fetch 128 bytes, and the slowdowns...
  double half_line = 2.63;         // ...in panels of 64 bytes
  double quarter_line = 2.74;      // ...of 32
  double straddle = 1.43;          // ...across cache lines
  double straddle_sectors = 1.77;  // ...across sectors
  double outside = 1.77;           // ...if they are past the edge
  double ragged_panel = 0.504;     // more for a panel that the edge cuts
  double past_k = 1.83;            // or that is deeper than K
  double multicast = 0.601;        // the share of a common tile's time that falls to each of two blocks
  double l2_multicast = 0.25;      // and of its bytes
  double l2_straddle = 1.36;
  double l2_sectors = 2.4;
  double reuse = 0.167;            // bytes from L2 are cheaper by the blocks that want them, to this power
  double queue = 0.0003;           // for each block that wants the same line
  double queue_sectors = 4.42;     // slowdown of that, if lines straddle sectors
  double queue_across_k = 3.71;    // or run across K
  double memory = 0.991;           // time to read over that at the peak rate, and more...
  double short_run = 0.876;        // ...in bytes, for each run that is read and each doubling of the stages
  double idle_memory = 0.065;      // ...for multiprocessors that have no block
  double deep_queues = 0.0339;     // ...for each microsecond of loads under way
  double writes = 0.3;             // many stay in L2 until the kernel has ended
  double turned_tile = 0.0145;     // between tiles, if warpgroups must meet to store a column-major D
  double cluster_sum = 0.532;      // to add up over a cluster...
  double cluster_member = 0.0347;  // ...and more for each of its blocks
  double cluster_outputs = 0.226;  // ...and for each 1024 outputs
  double stage_overlap = 10.0;
  double l2_overlap = 2.35;
  double memory_overlap = 3.22;
  double store_overlap = 1.16;
};
constexpr WgmmaRates kWgmma;

// For blocks that are chains of waits and instructions.
struct ChainRates {
  double start, late_start;
  double lone;           // slowdown of instructions when a block of four warps has a multiprocessor to itself
  double lone_math;      // likewise
  double reads, writes;  // time over that at memory's peak rate
  double l2;             // likewise, for what blocks draw from L2
  double unit_overlap, block_overlap, memory_overlap;
};
constexpr std::array<ChainRates, 5> kChains{{
    {1.38, 0.0757, 0.64, 0.754, 1.24, 1.7, 0.0216, 1.2, 10.0, 3.43},  // pipelined
    {1.33, 0.305, 0.629, 0.998, 1.1, 1.74, 0.02, 5.07, 10.0, 4.48},   // mma_sync in FP64
    {1.78, 0.805, 1.0, 1.6, 0.962, 1.94, 0.02, 1.06, 7.96, 2.87},     // mma_sync
    {1.33, 0.05, 0.929, 0.4, 1.34, 1.75, 0.0202, 3.68, 1.98, 5.34},   // slab_mma in 16-bit types
    {1.29, 0.05, 1.36, 1.14, 1.1, 1.16, 0.0281, 1.0, 1.75, 3.63},     // slab_mma
}};

// Instructions, in picoseconds of a multiprocessor.
struct PipelinedRates {
  double word_copy_along_k;  // for a byte, copied in words that are turned or strided
  double ragged, turned;     // for an output, if D's rows are not aligned, or it is column-major
};
constexpr std::array<PipelinedRates, 3> kPipelinedFamilies{{
    {31.6, 422.0, 718.0},  // pipelined
    {16.9, 177.0, 426.0},  // mma_sync in FP64
    {16.3, 143.0, 178.0},  // mma_sync
}};

struct PipelineRates {
  double pack_copy = 11.8;        // picoseconds for a byte, copied in packs...
  double straddling_copy = 13.2;  // ...whose lines straddle cache lines
  double word_copy = 16.5;        // ...or in words
  double operand_byte = 0.3;      // to read a byte from shared memory
  double warp_start = 95400.0;
  double output = 49.2;
  double math = 1.13;          // time over that at the peak rate
  double behind_wgmma = 1.82;  // and more, where wgmma sets that peak
  double block_wait = 0.484;   // microseconds
  double stage_wait = 0.00115;
  double queue = 0.00039;  // for each block that wants the same stage
};
constexpr PipelineRates kPipeline;

// Instructions, in nanoseconds of a multiprocessor.
struct SlabRates {
  double block = 24.1;
  double load = 14.6;  // one pass of the block's threads
  double store = 16.2;
  double patch = 32.3;
  double step = 1.57;          // one instruction deep...
  double narrow_line = 0.516;  // ...and more for each line of 16-bit elements
  double paired_line = 0.305;  // if they are read in pairs
  double wide_line = 0.0814;   // for floats and doubles
  double conflict = 0.143;     // slowdown of those for each extra pass of shared memory
  double output = 0.0403;
  double ragged_line = 1.71;  // for the two ends of a line of D
  double math = 0.623;        // the share of the tensor cores' time that is not hidden in all those
  double line_waste = 542.0;  // bytes drawn from L2 for a line, beyond its own
  double block_wait = 0.169;  // microseconds
  double stage_wait = 0.296;
  double narrow_step_wait = 0.0787;
  double wide_step_wait = 0.00389;
};
constexpr SlabRates kSlab;

struct PatchRates {
  double start;
  double math;                     // time over that at the peak rate
  double load, warp, store, line;  // nanoseconds for a load, to start a warp, for a store, and for each line of it
  double step_wait, wait;          // for each round of loads, and once
  double lone;                     // slowdown of a warp on its own
  double memory;                   // time over that at the peak rate
  double overlap;
};
constexpr std::array<PatchRates, 4> kPatchFamilies{{
    {0.897, 3.05, 0.00977, 0.161, 0.0219, 1.51, 0.354, 0.00247, 1.0, 0.95, 1.51},  // patch_per_thread
    {0.983, 7.98, 0.792, 22.4, 2.93, 0.653, 0.313, 0.00461, 4.85, 0.95, 3.27},     // patch_per_warp
    {0.505, 2.01, 0.422, 2.58, 0.704, 0.00609, 0.226, 1.14, 8.0, 1.16, 1.85},      // deep
    {0.0166, 6.85, 0.46, 39.5, 3.59, 0.4, 0.529, 0.786, 4.79, 1.17, 2.87},         // deep, on tensor cores
}};
constexpr double kPatchLine = 0.115;   // nanoseconds for each cache line that a load touches
constexpr double kPatchWrites = 0.44;  // time over that at memory's peak rate
constexpr double kPatchSector = 10.6;  // bytes that L2 charges for each sector that a store touches
constexpr double kPatchWarpsAtOnce = 64.0;

struct GemvRates {
  double start = 1.16;
  double warp = 29.4;     // nanoseconds of a multiprocessor, to start a warp
  double round = 0.415;   // for a round of loads...
  double line = 2.9;      // ...and more for each cache line that one touches
  double element = 2.45;  // ...and for each element of a pack
  double round_wait = 0.557;
  double sum_wait = 0.0107;  // for each warp of the block
  double warps_at_once = 42.2;
  double memory = 1.01;     // time over that at the peak rate
  double short_run = 10.3;  // bytes that a run costs beyond its own
  double overlap = 2.24;
};
constexpr GemvRates kGemv;

}  // namespace gemmsteps
