// The swizzled stages, and a warp's accumulators with the fragments that it loads from them.
#pragma once

#include <bit>

#include "kernels/core/matrix.cuh"
#include "kernels/ptx/matrix_move.cuh"
#include "kernels/ptx/mma.cuh"

namespace gemmsteps {

// A tile of an outer x K operand in the operand's own layout. Within each 128 bytes of a stored row, the eight 16-byte
// chunks are shuffled by the stored row's number, so that one chunk of 8 stored rows, or two chunks of 4, fill all the
// banks.
template <class Operand, int Outer, int Depth>
struct alignas(128) SwizzledTile {
  using Element = typename Operand::Element;
  static constexpr bool kAlongK = Operand::kRowMajor;
  static constexpr int kLength = kAlongK ? Depth : Outer;
  static_assert(kLength * sizeof(Element) % 128 == 0, "a swizzled stored row must be a multiple of 128 bytes");

  Element elements[Outer * Depth];

  static __device__ constexpr int offset(unsigned outer, unsigned k) {
    const unsigned stored_row = kAlongK ? outer : k, position = kAlongK ? k : outer;
    return stored_row * kLength + (position ^ ((stored_row % 4 * 2 + stored_row / 4 % 2) * kVectorWidth<Element>));
  }

  // Base and step share no bits, so they can be swizzled apart.
  __device__ __forceinline__ Element& at(Stepped outer, Stepped k) {
    const int step = offset(outer.step, k.step), shuffled = step % (8 * kVectorWidth<Element>);
    return (elements + (offset(outer.base, k.base) ^ shuffled))[step - shuffled];
  }
};

template <class T, class Tiling, Layout LA, Layout LB>
struct SwizzledStage {
  SwizzledTile<Matrix<T, LA>, Tiling::kM, Tiling::kK> a;
  SwizzledTile<Matrix<T, kOtherLayout<LB>>, Tiling::kN, Tiling::kK> b;
};

template <class T>
constexpr int kMmaDepth = 32 / sizeof(Stored<T>);

// Loads 16 x kMmaDepth of a tile as four quarters. A wants the outer halves to alternate, B the halves of K.
template <class T, bool IsA, class Tile>
__device__ __forceinline__ void load_quarters(std::uint32_t (&to)[4], Tile& tile, Stepped outer, int k) {
  const int lane = threadIdx.x % kWarpSize, g = lane / 4, q = lane % 4;
  const auto outer_of = [](int quarter) { return (IsA ? quarter % 2 : quarter / 2) * 8; };
  const auto k_of = [](int quarter) { return (IsA ? quarter / 2 : quarter % 2) * (kMmaDepth<T> / 2); };
  if constexpr (Tile::kAlongK && sizeof(Stored<T>) <= 4) {
    ptx::load_matrices<false>(to,
                              &tile.at({outer.base + outer_of(lane / 8) + lane % 8, outer.step}, {k_of(lane / 8), k}));
  } else if constexpr (sizeof(Stored<T>) == 2) {
    ptx::load_matrices<true>(to,
                             &tile.at({outer.base + outer_of(lane / 8), outer.step}, {k_of(lane / 8) + lane % 8, k}));
  } else if constexpr (sizeof(Stored<T>) == 4) {  // ldmatrix cannot transpose 4-byte elements...
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      to[i] = __float_as_uint(tile.at({outer.base + g, outer.step + outer_of(i)}, {q, k + k_of(i)}));
    }
  } else {  // ...nor move 8-byte ones
    const Vector<double> values{tile.at({outer.base + g, outer.step}, {q, k}),
                                tile.at({outer.base + g, outer.step + 8}, {q, k})};
    memcpy(to, &values, sizeof to);
  }
  if constexpr (std::is_same_v<T, tf32>) {
#pragma unroll
    for (int i = 0; i < 4; ++i) to[i] = ptx::round_to_tf32(__uint_as_float(to[i]));
  }
}

// A warp's accumulators: strips of 16 rows, each a run of 16x8 instruction tiles. Only FP8 operands can differ in type.
template <class T, class Tiling, class B = T>
struct MmaTile {
  static constexpr int kDepth = kMmaDepth<T>, kStrips = Tiling::kWarpM / 16, kPairs = Tiling::kWarpN / 16;
  static_assert(kStrips > 0 && kPairs > 0 && std::has_single_bit(unsigned{Tiling::kWarpM * Tiling::kWarpN}),
                "a warp tile's sides must be powers of two, from 16 up");

  struct Operands {
    std::uint32_t a[kStrips][4], b[kPairs][4];
  };

  int row, col;  // within the block tile
  Accumulator<T> accumulators[kStrips][Tiling::kWarpN / 2] = {};

  template <class ATile, class BTile>
  __device__ __forceinline__ Operands load(ATile& a_tile, BTile& b_tile, int k) const {
    Operands operands;
#pragma unroll
    for (int i = 0; i < kStrips; ++i) load_quarters<T, true>(operands.a[i], a_tile, {row, 16 * i}, k);
#pragma unroll
    for (int j = 0; j < kPairs; ++j) load_quarters<T, false>(operands.b[j], b_tile, {col, 16 * j}, k);
    return operands;
  }

  __device__ __forceinline__ void accumulate(const Operands& operands) {
#pragma unroll
    for (int j = 0; j < 2 * kPairs; ++j) {
      const std::uint32_t b[2] = {operands.b[j / 2][j % 2 * 2], operands.b[j / 2][j % 2 * 2 + 1]};
#pragma unroll
      for (int step = 0; step < kStrips; ++step) {
        const int i = j % 2 == 0 ? step : kStrips - 1 - step;
        auto& d = reinterpret_cast<Accumulator<T>(&)[4]>(accumulators[i][4 * j]);
        if constexpr (std::is_same_v<T, int8>) {
          ptx::mma_int8(d, operands.a[i], b);
        } else if constexpr (ptx::kIsFp8<T>) {
          ptx::mma_fp8<T, B>(d, operands.a[i], b);
        } else {
          ptx::mma<T>(d, operands.a[i], b);
        }
      }
    }
  }
};

}  // namespace gemmsteps
