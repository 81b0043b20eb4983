#include "host/emulator/instructions/float_format.hpp"

#include <algorithm>
#include <cmath>

#include "host/emulator/instructions/opcodes.hpp"

namespace gemmsteps::emulator {
namespace {

struct Format {
  int exponent, fraction;  // bits

  [[nodiscard]] int bias() const { return (1 << (exponent - 1)) - 1; }
};

Format format_of(Type type) {
  switch (type.kind) {  // clang-format off
    case Type::kBfloat: return {8, 7};
    case Type::kTf32: return {8, 10};
    case Type::kE4m3: return {4, 3};
    case Type::kE5m2: return {5, 2};
    default: return type.bits == 16 ? Format{5, 10} : Format{8, 23};
  }  // clang-format on
}

// Of a number that is not a NaN. The result may lie past the format's largest.
std::uint64_t rounded_magnitude(double value, Format format, Rounding rounding) {
  const auto raw = std::bit_cast<std::uint64_t>(value);
  const int stored = static_cast<int>(raw >> 52 & 0x7ff), exponent = std::max(stored, 1) - 1023 + format.bias();
  const std::uint64_t significand = (raw & low_bits(52)) | std::uint64_t{stored != 0} << 52;
  const int shift = std::min(52 - format.fraction + std::max(1 - exponent, 0), 63);
  const std::uint64_t kept = significand >> shift, rest = significand & low_bits(shift), half = 1ULL << (shift - 1);
  const bool goes_up = rounding == Rounding::nearest_even ? rest + (kept & 1) > half
                       : rounding == Rounding::nearest_away
                           ? rest >= half
                           : rest != 0 && rounding == (value < 0 ? Rounding::down : Rounding::up);
  return (std::uint64_t(std::max(exponent, 1) - 1) << format.fraction) + kept + goes_up;
}

bool is_subnormal(std::uint64_t bits, Type type) {
  if (type.bits == 64) return false;
  const Format format = format_of(type.kind == Type::kTf32 ? kF32 : type);
  return (bits >> format.fraction & low_bits(format.exponent)) == 0;
}

}  // namespace

double value_of(std::uint64_t bits, Type type) {
  const auto word = static_cast<std::uint32_t>(bits);
  switch (type.kind) {
    case Type::kBfloat:
      return bf16_value(word);
    case Type::kTf32:
      return std::bit_cast<float>(word & ~0x1fffU);
    case Type::kE5m2:
      return f16_value(word << 8);
    case Type::kE4m3:
      return e4m3_value(word);
    default:
      return type.bits == 16   ? f16_value(word)
             : type.bits == 32 ? std::bit_cast<float>(word)
                               : std::bit_cast<double>(bits);
  }
}

std::uint64_t bits_of(double value, Type type, Rounding rounding, bool saturates) {
  if (type.bits == 64) return std::bit_cast<std::uint64_t>(value);
  const Format format = format_of(type);
  const int width = format.exponent + format.fraction, padding = type.bits - 1 - width;
  if (std::isnan(value)) return low_bits(width) << padding;
  const std::uint64_t overflow = type.kind == Type::kE4m3 ? 0x7f : low_bits(format.exponent) << format.fraction;
  const bool rounds_inward =
      rounding == Rounding::toward_zero || rounding == (value < 0 ? Rounding::up : Rounding::down);
  const std::uint64_t most = overflow - (saturates || (rounds_inward && !std::isinf(value)) ? 1 : 0);
  return (std::uint64_t{std::signbit(value)} << width | std::min(rounded_magnitude(value, format, rounding), most))
         << padding;
}

double fused(double a, double b, double c) {
  const double product = a * b, sum = product + c;
  const double part = sum - product, error = (product - (sum - part)) + (c - part);
  const auto bits = std::bit_cast<std::uint64_t>(sum);
  if (!std::isfinite(sum) || error == 0 || (bits & 1) != 0) return sum;
  return std::bit_cast<double>((error > 0) == (sum > 0) ? bits + 1 : bits - 1);
}

FloatRules FloatRules::of(Decoder& d) {
  return {.rounding = static_cast<Rounding>(std::max(d.choice({"rn", "rz", "rm", "rp", "rna"}), 0)),
          .flushes = d.has("ftz"),
          .clamps = d.has("sat"),
          .is_relu = d.has("relu"),
          .stays_finite = d.has("satfinite")};
}

double FloatRules::read(std::uint64_t bits, Type type) const {
  const double value = value_of(bits, type);
  return flushes && is_subnormal(bits, type) ? std::copysign(0.0, value) : value;
}

std::uint64_t FloatRules::finish(double value, Type type) const {
  if (clamps) value = value > 0 ? std::min(value, 1.0) : 0;
  if (is_relu && value <= 0) value = 0;
  const std::uint64_t bits = bits_of(value, type, rounding, stays_finite);
  return flushes && is_subnormal(bits, type) ? bits & 1ULL << (type.bits - 1) : bits;
}

HostRounding::HostRounding(Rounding rounding, Type type)
    : is_changed_(type == kF64 && rounding != Rounding::nearest_even) {
  if (is_changed_)
    std::fesetround(rounding == Rounding::down ? FE_DOWNWARD : rounding == Rounding::up ? FE_UPWARD : FE_TOWARDZERO);
}

bool uses_unset(const Warp& warp, std::uint64_t bits, Type type) {
  Cluster& cluster = *warp.cluster;
  const auto is = [&](std::uint64_t pattern) {
    return type.bits >= 16 && ((bits ^ pattern) & low_bits(type.bits)) == 0;
  };
  if (!cluster.kernel.may_read_unset || !is(kUnset)) return cluster.unset_use && is(kFromUnset);
  if (!cluster.unset_use) cluster.unset_use = {FaultKind::unset_value, warp.pc - 1};
  return true;
}

}  // namespace gemmsteps::emulator
