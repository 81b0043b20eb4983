// The order in which blocks take the tiles of D.
#pragma once

#include "kernels/core/matrix.cuh"

namespace gemmsteps {

struct TilePosition {
  unsigned down, across;
};

// Tiles are taken in bands of rows, column after column, to and fro. The blocks that run at one time then cover
// a squarish patch of D, and find in L2 the strips of A and B that their neighbours have just read.
// `Count` is a Divisor where the host can prepare one, and else unsigned.
template <class Count>
struct BandedOrder {
  unsigned across, whole_bands;
  Count per_band, height, last_height;

  template <class MakeCount>
  static __host__ __device__ BandedOrder of(unsigned down, unsigned across, unsigned height, const MakeCount& count) {
    height = height < down ? height : down;
    return {across, down / height, count(height * across), count(height),
            count(down % height == 0 ? height : down % height)};
  }

  __device__ __forceinline__ TilePosition operator()(unsigned index) const {
    const unsigned band = index / per_band, within = index % per_band;
    const Count rows = band < whole_bands ? height : last_height;
    const unsigned col = within / rows;
    return {band * static_cast<unsigned>(height) + within % rows, band % 2 == 0 ? col : across - 1 - col};
  }
};

// The corner of this block's tile, in a grid with one block per tile, which starts its blocks row by row.
template <class Tiling>
__device__ __forceinline__ Coordinate banded_corner() {
  const auto order =
      BandedOrder<unsigned>::of(gridDim.y, gridDim.x, /*height=*/8, [](unsigned count) { return count; });
  const TilePosition tile = order(blockIdx.y * gridDim.x + blockIdx.x);
  return {tile.down * Tiling::kM, tile.across * Tiling::kN};  // such a grid is at most 65,535 tiles each way
}

}  // namespace gemmsteps
