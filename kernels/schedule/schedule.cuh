// The tiles that a persistent block works through. Producer and consumers each walk the same list.
// A persistent kernel takes its scheduler as a parameter: any type with the public members of Schedule will do.
#pragma once

#include <algorithm>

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

// The blocks of a cluster take neighbouring tiles. Two above each other want the same tiles of B, and two side by
// side the same of A.
struct Schedule {
  Tile tile;
  int cluster, cluster_down, cluster_across;  // all its blocks, and the one or two each way
  int k, split_depth;
  unsigned down, across, count;  // in whole clusters
  Divisor per_part, k_splits, stage_depth;
  unsigned band;

  template <class D>
  static Schedule over(const D& d, Index k, const Traits& traits, KSplit split) {
    const Tiles& tiles = traits.tiles;
    const auto down = static_cast<unsigned>(ceil_div(d.rows, tiles.block.m * tiles.cluster));
    const auto across = static_cast<unsigned>(ceil_div(d.cols, tiles.block.n * tiles.cluster_across));
    return {.tile = tiles.block,
            .cluster = tiles.cluster_blocks(),
            .cluster_down = tiles.cluster,
            .cluster_across = tiles.cluster_across,
            .k = static_cast<int>(k),
            .split_depth = static_cast<int>(split.depth),
            .down = down,
            .across = across,
            .count = static_cast<unsigned>(down * across * d.batch),
            .per_part = Divisor::of(down * across),
            .k_splits = Divisor::of(split.count),
            .stage_depth = Divisor::of(tiles.block.k),
            .band = band_rows(traits.bound_by_l2, across) / tiles.cluster};
  }

  // Tall bands keep a large problem's traffic in L2. Small tiles are bound by L2 itself, which does best when blocks
  // that start together want the same strips.
  static unsigned band_rows(bool bound_by_l2, unsigned across) { return bound_by_l2 ? (across <= 32 ? 2 : 4) : 16; }

  // The fewest blocks that need no more rounds than all that fit would.
  [[nodiscard]] Geometry persistent(const Device& device, int threads, int shared_bytes) const {
    const unsigned clusters = ceil_div(count, ceil_div(count, device.clusters.at(cluster)));
    return {clusters * cluster, static_cast<unsigned>(threads), shared_bytes, cluster, true};
  }

  // For a kernel whose clusters are never two across. Knowing that saves it registers.
  __device__ __forceinline__ Schedule one_across() const {
    Schedule known = *this;
    known.cluster_down = cluster;
    known.cluster_across = 1;
    return known;
  }

  __device__ StageMulticast multicast() const {
    const int down = blockIdx.x & (cluster_down - 1), across = blockIdx.x >> (cluster_down - 1) & (cluster_across - 1);
    return {.a = {cluster_across, across, static_cast<std::uint16_t>(cluster_down == 1 ? 0b11 : 0b101 << down)},
            .b = {cluster_down, down, static_cast<std::uint16_t>(0b11 << 2 * across)}};
  }

  __device__ __forceinline__ Work work(unsigned index) const {
    const unsigned part = index / per_part, matrix = part / k_splits;
    const TilePosition at = banded_order(index % per_part, down, across, band);
    const int first = part % k_splits * split_depth;
    return {
        .origin = {static_cast<int>(at.down * cluster_down + multicast().b.rank) * tile.m,
                   static_cast<int>(at.across * cluster_across + multicast().a.rank) * tile.n, first,
                   static_cast<int>(matrix)},
        .part = static_cast<int>(part),
        .stages = static_cast<int>(((k - first < split_depth ? k - first : split_depth) + tile.k - 1) / stage_depth),
        .depth = tile.k,
        .is_last = index + (gridDim.x >> cluster / 2) >= count};
  }

  __device__ __forceinline__ Work first() const { return work(blockIdx.x >> cluster / 2); }

  template <class Function>
  __device__ __forceinline__ void for_each(const Function& function) const {
    const int shift = cluster / 2;  // a cluster is one, two or four blocks
#pragma unroll 1
    for (unsigned index = blockIdx.x >> shift; index < count; index += gridDim.x >> shift) function(work(index));
  }
};

}  // namespace gemmsteps
