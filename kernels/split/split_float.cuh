// FP32 products on 16-bit tensor cores. A float is the sum of a few 16-bit pieces, so a product of floats is a sum of
// products of pieces, of which the smallest can be left out. A Scheme names the Piece type and kPieces.
#pragma once

#include <cstdint>

#include "kernels/hopper/ring.cuh"

namespace gemmsteps {

// For -126 <= exponent <= 127. One less gives zero, and one more infinity.
__device__ __forceinline__ float power_of_two(int exponent) {
  return __uint_as_float(static_cast<unsigned>(exponent + 127) << 23);
}

// Of the float with these bits and no sign. It is -127 for subnormals.
__device__ __forceinline__ int exponent_of(unsigned bits) { return static_cast<int>(bits >> 23) - 127; }

// Three bf16 pieces hold all 24 bits of a float, and six products keep everything down to 2^-24 of the largest.
struct Bf16x6 {
  using Piece = bfloat16;
  static constexpr int kPieces = 3, kProducts = 6;

  // The shortest K at which the truncation within slices of this depth stays below the rounding error of FP32 sums.
  // The worst case is positive terms of very different sizes.
  static constexpr int shortest_k(int depth) { return depth <= 16 ? 48 : 128; }
};

// Two fp16 pieces hold 22 bits, and need three products. Their range is so small that each row of A and column of B has
// its own scale.
struct Fp16x3 {
  using Piece = half;
  static constexpr int kPieces = 2, kProducts = 3;

  // The same, for twice that error.
  static constexpr int shortest_k(int depth) { return depth <= 32 ? 48 : 512; }
};

// Each piece is what the earlier ones left over, rounded to nearest. The subtractions are exact.
template <class Scheme>
__device__ __forceinline__ Vector<std::uint32_t, 4> split_pair(float x, float y) {
  Vector<std::uint32_t, 4> pieces{};
#pragma unroll
  for (int p = 0; p < Scheme::kPieces; ++p) {
    pieces[p] = narrow_pair<typename Scheme::Piece>(x, y);
    const Vector<float, 2> kept = widen_pair<typename Scheme::Piece>(pieces[p]);
    x -= kept[0];
    y -= kept[1];
  }
  return pieces;
}

// load(i) gives the i-th pair of floats. They lie in two rows by turns, and each row has its factor.
template <class Scheme, class Load, int Pairs>
__device__ __forceinline__ void split_scaled(const Load& load, Vector<std::uint32_t, 4> (&pieces)[Pairs], float upper,
                                             float lower) {
#pragma unroll
  for (int i = 0; i < Pairs; ++i) {
    const Vector<float, 2> pair = load(i);
    const float factor = i % 2 == 0 ? upper : lower;
    pieces[i] = split_pair<Scheme>(pair[0] * factor, pair[1] * factor);
  }
}

// A arrives as floats and is split in registers. B must be in shared memory, so it comes as one plane per piece.
template <class Scheme, class Tiling, Layout LA, Layout LB>
struct SplitStage {
  static constexpr int kK = Tiling::template kK<float>;
  using ATile = TmaTile<float, LA, Tiling::kM, kK>;
  using Plane = TmaTile<typename Scheme::Piece, kOtherLayout<LB>, Tiling::kN, kK>;

  ATile a;
  Plane b[Scheme::kPieces];

  // `planes` is a batch with kPieces matrices for each one of B.
  static TensorMaps maps(const Matrix<float, LA>& a, const ConstView& planes, Index batch, bool b_is_batched,
                         const Context& context, int multicast) {
    const auto b = Matrix<typename Scheme::Piece, LB>::from(planes).transposed();
    return {ATile::map(a, batch, context),
            Plane::map(b, Scheme::kPieces * (b_is_batched ? batch : 1), context, multicast)};
  }

  __device__ __forceinline__ void load(const TensorMaps& maps, TileOrigin origin, int b_matrix, ptx::Barrier& full,
                                       Multicast multicast) {
    ptx::arrive_expecting(full, sizeof a + sizeof b);
    a.load(maps.a, origin.row, origin.k, origin.matrix, full);
#pragma unroll
    for (int p = 0; p < Scheme::kPieces; ++p) {
      b[p].load(maps.b, origin.col, origin.k, b_matrix * Scheme::kPieces + p, full, multicast);
    }
  }
};

// The first of a lane's two rows in its warp's strip. Any order will do as long as the results follow it;
// this one gives each half of the warp rows that the swizzle has put in different banks.
__device__ __forceinline__ int split_lane_row(int lane = ptx::lane()) {
  const int g = lane / 4;
  return g % 4 * 2 + g / 4;
}

// A warp's 16 rows of one stage of A, as pieces in the registers that wgmma takes.
template <class Scheme, int Depth>
struct APieces {
  Vector<std::uint32_t, 4> pairs[Depth / 4];  // they lie in the lane's two rows by turns

  // A function that reads pair i's floats.
  template <class Tile>
  static __device__ __forceinline__ auto loader(Tile& tile, int warp) {
    const int row = warp * kStripRows + split_lane_row(threadIdx.x % kWarpSize), k = threadIdx.x % 4 * 2;
    return [&tile, row, k](int i) {
      const auto at = [&](int next) { return &tile.at({row, i % 2 * 8}, {k, i / 2 * 8 + next}); };
      return Tile::kAlongK ? load_vector<2>(at(0)) : Vector<float, 2>{*at(0), *at(1)};
    };
  }

  // Starts slice = this * b, the small terms first, while the sum is still small enough to keep their bits.
  template <int Accumulators, class Plane>
  __device__ __forceinline__ void multiply(float (&slice)[Accumulators], const Plane (&b)[Scheme::kPieces]) const {
    constexpr int kSteps = Depth / 16;
    ptx::wgmma_fence();
#pragma unroll
    for (int order = Scheme::kPieces - 1; order >= 0; --order) {  // piece p of A times piece order - p of B
#pragma unroll
      for (int i = 0; i < (order + 1) * kSteps; ++i) {
        const int p = i / kSteps, step = i % kSteps;
        const std::uint32_t registers[4] = {pairs[4 * step][p], pairs[4 * step + 1][p], pairs[4 * step + 2][p],
                                            pairs[4 * step + 3][p]};
        ptx::wgmma<typename Scheme::Piece, !Plane::kAlongK>(slice, registers, b[order - p].descriptor(0, 16 * step),
                                                            order < Scheme::kPieces - 1 || i > 0);
      }
    }
    ptx::wgmma_commit();
  }
};

// Adds the product of the ring's next `count` stages to a warp's `total`. acquire(cursor) waits for a SplitStage.
// The tensor cores truncate as they add, which over a long sum is a large bias. So they sum only one stage,
// and the CUDA cores, which round, add that slice to the total. Meanwhile the next stage of A is split.
// `scaling` splits a stage's floats, confirms the pieces once the stage before has been added, and adds their product.
template <class Scheme, int Accumulators, class Stages, class Scaling, class Acquire>
__device__ __forceinline__ void add_slices(float (&total)[Accumulators], Stages& ring, typename Stages::Cursor& cursor,
                                           int count, int multicast, Scaling& scaling, const Acquire& acquire) {
  if (count == 0) return;
  const int warp = warp_index();
  auto* stage = &acquire(cursor);
  constexpr int kDepth = std::remove_reference_t<decltype(*stage)>::kK;
  using Pieces = APieces<Scheme, kDepth>;
  constexpr bool kAhead = Scheme::kPieces * kDepth / 4 <= 24 || Accumulators <= 32;  // if there are registers for two
  static_assert(kAhead || !Scaling::kConfirms);
  Pieces even, odd;

  const auto split_stage = [&](Pieces& pieces) {
    scaling.split(Pieces::loader(stage->a, warp), pieces.pairs, cursor.index);
  };
  split_stage(even);
  scaling.confirm(Pieces::loader(stage->a, warp), even.pairs);

  const auto add_one = [&](const Pieces& a, Pieces& next) {
    float slice[Accumulators];
    const auto& b = stage->b;
    const int finished = cursor.index;
    cursor.advance();
    --count;
    const auto split_next = [&] {
      if (count == 0) return;
      stage = &acquire(cursor);
      split_stage(next);
    };
    a.multiply(slice, b);
    if (kAhead) split_next();
    const auto add = [&](bool is_usual) {
      ptx::wgmma_wait<0>();
      ptx::pin_registers(slice);
      ring.release(finished, multicast);
      scaling.add(total, slice, is_usual);
    };
    // Decided before the wait: from there to the next product, every instruction can leave the tensor cores idle.
    if (__builtin_expect(!scaling.is_usual(), 0)) {
      add(false);
      if (count > 0) scaling.confirm(Pieces::loader(stage->a, warp), next.pairs);
    } else {
      add(true);
    }
    if (!kAhead) split_next();
    return count > 0;
  };
  if constexpr (kAhead) {
    while (add_one(even, odd) && add_one(odd, even)) {
    }
  } else {
    while (add_one(even, even)) {
    }
  }
}

template <class Scheme, class Tiling>
constexpr Traits split_traits(Family family, int shared_bytes, int cluster) {
  Tiles tiles = Tiling::template tiles<float>(cluster);
  tiles.thread.k = 16;
  Needs needs = wgmma_needs<bfloat16>(shared_bytes);  // wgmma sees only the 16-bit pieces, in any layout
  needs.takes_any_b = true;
  needs.shortest_k = Scheme::shortest_k(tiles.block.k);
  return {.tiles = tiles,
          .needs = needs,
          .units = Units::tensor_cores,
          .products = Scheme::kProducts,
          .flat_grid = true,
          .splits_k = true,
          .family = family,
          .store = StoreRoute::staged,
          .threads = kSpecializedThreads,
          .b_planes = Scheme::kPieces};
}

}  // namespace gemmsteps
