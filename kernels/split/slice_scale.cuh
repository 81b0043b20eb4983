// How Bf16x6 keeps its speed on floats of any size. Each slice of a row of A, and each square of B, is scaled by a
// power of two of its own, which is taken out again as the slice's product is added to the total.
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/ptx/magnitude.cuh"
#include "kernels/split/split_float.cuh"

namespace gemmsteps {

constexpr int kScaleSquare = 32;  // B has one scale for so many rows and columns

// The largest finite magnitude and the smallest but zero, as bits. The smallest is one less, so that zero wraps round.
struct Magnitudes {
  static constexpr unsigned kInfinity = 0x7f800000;
  unsigned largest = 0, smallest = ~0U;

  __device__ __forceinline__ void add(float x) {
    const unsigned bits = __float_as_uint(fabsf(x));
    add({bits < kInfinity ? bits : 0, bits - 1});
  }
  __device__ __forceinline__ void add(Magnitudes other) {
    largest = std::max(largest, other.largest);
    smallest = std::min(smallest, other.smallest);
  }

  // Over groups of `Lanes` neighbouring lanes.
  template <int Lanes>
  __device__ __forceinline__ void add_over_lanes() {
#pragma unroll
    for (int distance = 1; distance < Lanes; distance *= 2) {
      add({__shfl_xor_sync(kAllLanes, largest, distance), __shfl_xor_sync(kAllLanes, smallest, distance)});
    }
  }
};

// The ordinary scale is 2^23: even a subnormal's last bit is then a normal bf16. Large floats get less, so that they
// stay below 2^61, and no sum of 32 products overflows. Where B is modest, A may take the room that it leaves.
struct SliceScale {
  static constexpr int kOrdinaryShift = 23, kLimit = 61, kLimitBesideModest = 85;  // exponents, after scaling
  static constexpr float kOrdinary = 0x1p23F, kLarge = 0x1p38F, kModest = 0x1p14F;
  static constexpr int kHeadroom = 4, kStep = 8;  // so that floats like these seldom need another scale
  // What may become of the small floats beside the large ones, and whether a square of B is known to be modest.
  static constexpr unsigned kProductsUnderflow = 1, kBitsAreLost = 2, kIsModest = 4;

  std::uint16_t bits;  // the powers of two given up, then those three flags

  static __device__ __forceinline__ SliceScale of(Magnitudes magnitudes, int limit = kLimit, int least_drop = 0) {
    const int excess = exponent_of(magnitudes.largest) + kOrdinaryShift + 1 - limit;
    const int drop = std::max(excess > 0 ? round_up(excess + kHeadroom, kStep) : 0, least_drop);
    const int lowest = exponent_of(magnitudes.smallest + 1) + kOrdinaryShift - drop;
    const unsigned flags = lowest < -126 + 23 ? kBitsAreLost : (lowest < 0 ? kProductsUnderflow : 0);
    return {static_cast<std::uint16_t>(drop > 0 ? drop << 3 | flags : 0)};
  }

  __device__ __forceinline__ int drop() const { return bits >> 3; }
  __device__ __forceinline__ bool loses_bits() const { return (bits & kBitsAreLost) != 0; }
  __device__ __forceinline__ float factor() const { return power_of_two(kOrdinaryShift - drop()); }

  // Nothing but zero becomes zero, which an infinity would turn into NaN.
  __device__ __forceinline__ float applied_to(float x) const {
    const float scaled = x * factor();
    return x != 0 && fabsf(scaled) < 0x1p-126F ? copysignf(0x1p-126F, x) : scaled;
  }
};

// Notices a float that its scale has left too large, or infinite, by its first piece: one instruction for two floats.
struct LargestPiece {
  std::uint32_t pair = 0;

  __device__ __forceinline__ void add(std::uint32_t first_pieces) { pair = ptx::larger_magnitudes(pair, first_pieces); }
  __device__ __forceinline__ bool is_too_large(int limit = SliceScale::kLimit) const {
    constexpr std::uint32_t kSign = 0x8000, kBoth = 0x10001;
    return (((pair & ~(kSign * kBoth)) + (kSign - ((127 + limit) << 7)) * kBoth) & kSign * kBoth) != 0;
  }
};

// An infinity leaves NaN in its later pieces. It belongs in the last one, which meets only the other operand's first:
// that has the other float's sign, and is zero only if the float is. Its own first piece becomes 1 with its sign.
__device__ __forceinline__ void place_infinities(Vector<std::uint32_t, 4>& pieces) {
  constexpr std::uint32_t kInfinity = 0x7f80, kSign = 0x8000, kOne = 0x3f80, kBoth = 0x10001;
  const std::uint32_t first = pieces[0];
  const std::uint32_t mask =
      ((first & ~kSign & 0xffff) == kInfinity ? 0xffffU : 0) | ((first >> 16 & ~kSign) == kInfinity ? 0xffff0000U : 0);
  pieces[0] = first & (~mask | (kSign | kOne) * kBoth);
  pieces[1] &= ~mask;
  pieces[2] = (pieces[2] & ~mask) | (first & mask);
}

// For floats that may be large or infinite.
__device__ __forceinline__ Vector<std::uint32_t, 4> split_any_pair(float x, float y, SliceScale scale) {
  auto pieces = split_pair<Bf16x6>(scale.applied_to(x), scale.applied_to(y));
  place_infinities(pieces);
  return pieces;
}

// The scaling for add_slices. It splits each stage with the scales of the one before, and again if they did not fit.
// b_scale(ring index) is called for each stage in turn, and gives lane i the scale's bits for the stage's i-th square
// of B.
template <int Squares, class BScale>
class SliceScaling {
 public:
  static constexpr bool kConfirms = true;

  __device__ __forceinline__ SliceScaling(BScale b_scale, bool expects_modest_b)
      : b_scale_(b_scale), square_(expects_modest_b ? SliceScale::kIsModest : 0), limit_(limit_for(expects_modest_b)) {
#pragma unroll
    for (auto& square : undo_) square[0] = square[1] = power_of_two(kOrdinaryExponent);
  }

  // Sums below this may have lost accuracy.
  __device__ __forceinline__ float doubt() const { return power_of_two(doubt_); }

  template <class Load, int Pairs>
  __device__ __forceinline__ void split(const Load& load, Vector<std::uint32_t, 4> (&pieces)[Pairs], int ring_index) {
    next_square_ = b_scale_(ring_index);
    split_scaled<Bf16x6>(load, pieces, factors_[0], factors_[1]);
    largest_ = {pieces[0][0]};
#pragma unroll
    for (int i = 1; i < Pairs; ++i) largest_.add(pieces[i][0]);
  }

  // Whether the last slice has the ordinary scale, and the next pieces need no confirming.
  __device__ __forceinline__ bool is_usual() const { return __any_sync(kAllLanes, is_scaled_ | is_in_doubt()) == 0; }

  template <class Load, int Pairs>
  __device__ __forceinline__ void confirm(const Load& load, Vector<std::uint32_t, 4> (&pieces)[Pairs]) {
    if (__any_sync(kAllLanes, is_in_doubt()) == 0) return;
    limit_ = limit_for(__all_sync(kAllLanes, next_square_ == SliceScale::kIsModest) != 0);
    const bool split_again = __any_sync(kAllLanes, largest_.is_too_large(limit_) | has_small_floats<Pairs>(load)) != 0;
    if (split_again) split_with_new_scales(load, pieces);
    if (split_again || __any_sync(kAllLanes, next_square_ != square_) != 0) combine_scales();
  }

  template <int Accumulators>
  __device__ __forceinline__ void add(float (&total)[Accumulators], const float (&slice)[Accumulators],
                                      bool is_usual) const {
    if (is_usual) {  // a constant factor takes no register port, which is worth 5%
#pragma unroll
      for (int i = 0; i < Accumulators; ++i) total[i] = fmaf(slice[i], power_of_two(kOrdinaryExponent), total[i]);
      return;
    }
#pragma unroll
    for (int i = 0; i < Accumulators; ++i)
      total[i] = fmaf(slice[i], undo_[i * Squares / Accumulators][i / 2 % 2], total[i]);
  }

 private:
  static constexpr int kOrdinaryExponent = -2 * SliceScale::kOrdinaryShift;

  BScale b_scale_;
  float factors_[2] = {SliceScale::kOrdinary, SliceScale::kOrdinary}, undo_[Squares][2];
  unsigned rows_ = 0, square_, next_square_ = 0;  // the bits of this lane's two rows, and of one square
  int limit_;
  LargestPiece largest_;
  bool is_scaled_ = false;  // in any lane
  int doubt_ = -127;

  __device__ __forceinline__ bool is_in_doubt() const {
    return largest_.is_too_large(limit_) | (rows_ != 0) | (next_square_ != square_);
  }

  static __device__ constexpr int limit_for(bool b_is_modest) {
    return b_is_modest ? SliceScale::kLimitBesideModest : SliceScale::kLimit;
  }

  __device__ __forceinline__ SliceScale row_scale(int row) const {
    return {static_cast<std::uint16_t>(rows_ >> 16 * row)};
  }

  // Whether a row that is scaled down has floats that this leaves below 1. A row that has lost bits is past caring:
  // its sums are doubted already.
  template <int Pairs, class Load>
  __device__ __forceinline__ bool has_small_floats(const Load& load) const {
    const auto cares = [&](int row) { return row_scale(row).bits != 0 && !row_scale(row).loses_bits(); };
    if (!cares(0) && !cares(1)) return false;
    unsigned smallest[2] = {~0U, ~0U};  // twice the bits, less one
#pragma unroll
    for (int i = 0; i < Pairs; ++i) {
      const Vector<float, 2> pair = load(i);
      smallest[i % 2] = std::min({smallest[i % 2], 2 * __float_as_uint(pair[0]) - 1, 2 * __float_as_uint(pair[1]) - 1});
    }
    const auto is_small = [&](int row) { return cares(row) && __uint_as_float(smallest[row] / 2) * factors_[row] < 1; };
    return is_small(0) | is_small(1);
  }

  template <class Load, int Pairs>
  __device__ __forceinline__ void split_with_new_scales(const Load& load, Vector<std::uint32_t, 4> (&pieces)[Pairs]) {
    const SliceScale before[2] = {row_scale(0), row_scale(1)};
    rows_ = 0;
#pragma unroll
    for (int row = 0; row < 2; ++row) {
      Magnitudes magnitudes;
#pragma unroll
      for (int i = 0; i < Pairs; ++i) magnitudes.add(load(i / 2 * 2 + row)[i % 2]);
      magnitudes.add_over_lanes<4>();
      if (before[row].loses_bits()) magnitudes.smallest = 0;  // it stays so, and its scale only ever falls
      const SliceScale scale = SliceScale::of(magnitudes, limit_, before[row].loses_bits() ? before[row].drop() : 0);
      rows_ |= unsigned{scale.bits} << 16 * row;
      factors_[row] = scale.factor();
#pragma unroll
      for (int i = row; i < Pairs; i += 2) pieces[i] = split_any_pair(load(i)[0], load(i)[1], scale);
    }
  }

  __device__ __forceinline__ void combine_scales() {
    square_ = next_square_;
    is_scaled_ = __any_sync(kAllLanes, (rows_ | (square_ & ~SliceScale::kIsModest)) != 0) != 0;
    unsigned flags = row_scale(0).bits | row_scale(1).bits;
    int highest = kOrdinaryExponent;
#pragma unroll
    for (int i = 0; i < Squares; ++i) {
      const SliceScale square{static_cast<std::uint16_t>(__shfl_sync(kAllLanes, square_, i))};
      flags |= square.bits;
#pragma unroll
      for (int row = 0; row < 2; ++row) {
        const int exponent = kOrdinaryExponent + row_scale(row).drop() + square.drop();
        highest = std::max(highest, exponent);
        undo_[i][row] = power_of_two(std::min(exponent, 127));
      }
    }
    doubt_ = std::max(doubt_, doubt_of(highest, flags));
  }

  // For a slice that is multiplied by up to 2^exponent: what it may be off by, over the rounding error of a float.
  static __device__ __forceinline__ int doubt_of(int exponent, unsigned flags) {
    constexpr int kLostBits = -126 + SliceScale::kLimit + 6, kUnderflow = -149 + 2, kRounding = -25;
    if (exponent > 127) return 128;  // the factor was too small, so only a sum that overflowed anyway is right
    if ((flags & SliceScale::kBitsAreLost) != 0) return exponent + kLostBits - kRounding;
    return (flags & SliceScale::kProductsUnderflow) != 0 && exponent > 0 ? exponent + kUnderflow - kRounding : -127;
  }
};

}  // namespace gemmsteps
