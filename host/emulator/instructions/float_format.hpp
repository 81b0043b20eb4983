// Every floating-point format of PTX, to and from double, which holds each of their numbers exactly.
#pragma once

#include <bit>
#include <cfenv>
#include <cmath>
#include <cstdint>

#include "host/emulator/ptx/syntax.hpp"

namespace gemmsteps::emulator {

class Decoder;
struct Warp;

enum class Rounding : std::uint8_t { nearest_even, toward_zero, down, up, nearest_away };

// Without a branch, so that loops over it vectorise.
inline float f16_value(std::uint32_t bits) {
  const std::uint32_t magnitude = (bits & 0x7fff) << 13;
  const auto finite = std::bit_cast<std::uint32_t>(std::bit_cast<float>(magnitude) * 0x1p112F);
  return std::bit_cast<float>(finite | (magnitude >= 0x0f800000 ? 0x7f800000 : 0) | (bits & 0x8000) << 16);
}
inline float e4m3_value(std::uint32_t bits) {
  const float finite = 0x1p8F * f16_value((bits & 0x80) << 8 | (bits & 0x7f) << 7);
  return (bits & 0x7f) == 0x7f ? NAN : finite;
}

inline float bf16_value(std::uint32_t bits) { return std::bit_cast<float>(bits << 16); }

// Of the number in the lowest bits. A TF32's lowest 13 bits are ignored.
double value_of(std::uint64_t bits, Type type);
// Any NaN becomes the GPU's own, but in FP64. If `saturates`, what is too large becomes the largest finite number.
std::uint64_t bits_of(double value, Type type, Rounding rounding = Rounding::nearest_even, bool saturates = false);
// a * b + c for numbers of FP32 or less. An inexact sum is rounded to odd, so rounding it again is like rounding once.
double fused(double a, double b, double c);

// The modifiers that arithmetic and conversions share.
struct FloatRules {
  Rounding rounding = Rounding::nearest_even;
  bool flushes = false;  // subnormals, to zero
  bool clamps = false;   // to [0, 1]
  bool is_relu = false, stays_finite = false;

  static FloatRules of(Decoder& d);
  [[nodiscard]] bool are_plain() const {
    return rounding == Rounding::nearest_even && !flushes && !clamps && !is_relu && !stays_finite;
  }
  [[nodiscard]] double read(std::uint64_t bits, Type type) const;
  [[nodiscard]] std::uint64_t finish(double value, Type type) const;
};

// FP64 has no wider type to be computed in, so the host's own rounding is changed for it.
class HostRounding {
 public:
  HostRounding(Rounding rounding, Type type);
  ~HostRounding() {
    if (is_changed_) std::fesetround(FE_TONEAREST);
  }

 private:
  bool is_changed_;
};

// Whether a NaN is one that stands for a value never set, or for one computed from that. Notes the first such use.
bool uses_unset(const Warp& warp, std::uint64_t bits, Type type);

}  // namespace gemmsteps::emulator
