// The order in which blocks take the tiles of D.
#pragma once

#include "kernels/core/matrix.cuh"

namespace gemmsteps {

struct TilePosition {
  unsigned down, across;
};

// Tiles are taken in bands of `band` rows, column after column, to and fro. The blocks that run at one time then cover
// a squarish patch of D, and find in L2 the strips of A and B that their neighbours have just read.
__device__ __forceinline__ TilePosition banded_order(unsigned index, unsigned tiles_down, unsigned tiles_across,
                                                     unsigned band = 8) {
  const unsigned top = index / (band * tiles_across) * band;
  const unsigned height = tiles_down - top < band ? tiles_down - top : band;
  const unsigned within = index - top * tiles_across;
  const unsigned across = within / height;
  return {top + within % height, top / band % 2 == 0 ? across : tiles_across - 1 - across};
}

// The corner of this block's tile, in a grid with one block per tile, which starts its blocks row by row.
template <class Tiling>
__device__ __forceinline__ Coordinate banded_corner() {
  const TilePosition tile = banded_order(blockIdx.y * gridDim.x + blockIdx.x, gridDim.y, gridDim.x);
  return {tile.down * Tiling::kM, tile.across * Tiling::kN};  // such a grid is at most 65,535 tiles each way
}

}  // namespace gemmsteps
