// The tiles that a persistent block works through. Producer and consumers each walk the same list.
// A persistent kernel takes its scheduler as a parameter: any type with the public members of Schedule will do.
#pragma once

#include <algorithm>
#include <bit>

#include "kernels/core/launch.cuh"
#include "kernels/core/step.hpp"
#include "kernels/schedule/tile_order.cuh"
#include "kernels/tiles/tma_tile.cuh"

namespace gemmsteps {

// Where one stage's tiles start, in the 32-bit coordinates that TMA takes.
struct TileOrigin {
  int row, col, k, matrix;
};

// One tile of D, over one range of K.
struct Work {
  TileOrigin origin;
  int part;      // which matrix of D
  int stages;    // how many stages deep
  int depth;     // of one stage
  bool is_last;  // for a persistent block

  __device__ TileOrigin stage(int i) const { return {origin.row, origin.col, origin.k + i * depth, origin.matrix}; }
};

// The blocks of a cluster take neighbouring tiles. Those above each other want the same tiles of B, and those side by
// side the same of A. A block's first load waits for all of this arithmetic, so none of it is a division.
struct Schedule {
  Tile tile;
  int cluster, cluster_bits, down_bits;  // its blocks, and the logarithms of all and of those above each other
  unsigned first_row_mask;               // the ranks of its top row
  int split_depth, stages, last_stages;  // of a range of K, and of the last one
  unsigned count;                        // tiles, with those that fill up clusters
  Divisor per_part, k_splits;
  BandedOrder<Divisor> order;

  template <class D>
  static Schedule over(const D& d, Index k, const Traits& traits, KSplit split) {
    const Tiles& tiles = traits.tiles;
    const auto down = static_cast<unsigned>(ceil_div(d.rows, tiles.block.m * tiles.cluster));
    const auto across = static_cast<unsigned>(ceil_div(d.cols, tiles.block.n * tiles.cluster_across));
    return {.tile = tiles.block,
            .cluster = tiles.cluster_blocks(),
            .cluster_bits = std::countr_zero<unsigned>(tiles.cluster_blocks()),
            .down_bits = std::countr_zero<unsigned>(tiles.cluster),
            .first_row_mask = ((1U << tiles.cluster_blocks()) - 1) / ((1U << tiles.cluster) - 1),
            .split_depth = static_cast<int>(split.depth),
            .stages = static_cast<int>(ceil_div(split.depth, tiles.block.k)),
            .last_stages = static_cast<int>(ceil_div(k - (split.count - 1) * split.depth, tiles.block.k)),
            .count = static_cast<unsigned>(down * across * d.batch * tiles.cluster_blocks()),
            .per_part = Divisor::of(down * across),
            .k_splits = Divisor::of(split.count),
            .order = BandedOrder<Divisor>::of(down, across, band_height(traits), Divisor::of)};
  }

  // In clusters. Tall bands keep a large problem's traffic in L2. Small tiles are bound by L2 itself, which does best
  // when SMs near each other want the same strips; the card deals neighbouring blocks out to SMs that are far apart.
  static unsigned band_height(const Traits& traits) { return traits.bound_by_l2 ? 4 : 16 / traits.tiles.cluster; }

  // The fewest blocks that need no more rounds than all that fit would.
  [[nodiscard]] Geometry persistent(const Device& device, int threads, int shared_bytes) const {
    const unsigned wanted = count / cluster, clusters = ceil_div(wanted, ceil_div(wanted, device.clusters.at(cluster)));
    return {clusters * cluster, static_cast<unsigned>(threads), shared_bytes, cluster, true};
  }

  // For a kernel whose clusters are one block or two above each other. Knowing that saves it registers.
  __device__ __forceinline__ Schedule one_across() const {
    Schedule known = *this;
    known.cluster_bits = known.down_bits = cluster - 1;
    return known;
  }

  __device__ __forceinline__ StageMulticast multicast(unsigned index = blockIdx.x) const {
    const int rank = index & (cluster - 1), height = 1 << down_bits, down = rank & (height - 1);
    return {.a = {cluster_bits - down_bits, rank >> down_bits, static_cast<std::uint16_t>(first_row_mask << down)},
            .b = {down_bits, down, static_cast<std::uint16_t>(((1 << height) - 1) << (rank - down))}};
  }

  __device__ __forceinline__ Work work(unsigned index) const {
    const unsigned place = index >> cluster_bits, part = place / per_part, range = part % k_splits;
    const TilePosition at = order(place % per_part);
    const auto [a, b] = multicast(index);
    return {.origin = {static_cast<int>((at.down << b.bits) + b.rank) * tile.m,
                       static_cast<int>((at.across << a.bits) + a.rank) * tile.n, static_cast<int>(range) * split_depth,
                       static_cast<int>(part / k_splits)},
            .part = static_cast<int>(part),
            .stages = range + 1 == k_splits.value ? last_stages : stages,
            .depth = tile.k,
            .is_last = index + gridDim.x >= count};
  }

  // Every block has at least one tile.
  template <class Function>
  __device__ __forceinline__ void for_each(const Function& function) const {
    unsigned index = blockIdx.x;
#pragma unroll 1
    do {
      function(work(index));
      index += gridDim.x;
    } while (index < count);
  }
};

}  // namespace gemmsteps
