// The table of number formats: what each precision stores, and what it accumulates in.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <string_view>

#include "gemmsteps/problem.hpp"

namespace gemmsteps {

struct TypeFacts {
  Type type;
  std::string_view name;
  Index bytes;
  Precision full;  // the precision that inputs of this type get unless another is asked for
};

inline constexpr std::array<TypeFacts, 8> kTypes{{{Type::f64, "f64", 8, Precision::f64},
                                                  {Type::f32, "f32", 4, Precision::f32},
                                                  {Type::f16, "f16", 2, Precision::f16},
                                                  {Type::bf16, "bf16", 2, Precision::bf16},
                                                  {Type::i8, "i8", 1, Precision::int8},
                                                  {Type::i32, "i32", 4, Precision::int8},
                                                  {Type::e4m3, "e4m3", 1, Precision::fp8},
                                                  {Type::e5m2, "e5m2", 1, Precision::fp8}}};

struct Format {
  Precision precision;
  std::string_view name;
  Type a, b, accumulator;
  Type d;  // C and D may also hold accumulators, and with 8-bit inputs any of f32, f16 and bf16
};

inline constexpr std::array<Format, 8> kFormats{{
    {Precision::f64, "f64", Type::f64, Type::f64, Type::f64, Type::f64},
    {Precision::f32, "f32", Type::f32, Type::f32, Type::f32, Type::f32},
    {Precision::f32_fast, "f32_fast", Type::f32, Type::f32, Type::f32, Type::f32},
    {Precision::tf32, "tf32", Type::f32, Type::f32, Type::f32, Type::f32},
    {Precision::f16, "f16", Type::f16, Type::f16, Type::f32, Type::f16},
    {Precision::bf16, "bf16", Type::bf16, Type::bf16, Type::f32, Type::bf16},
    {Precision::int8, "int8", Type::i8, Type::i8, Type::i32, Type::i32},
    {Precision::fp8, "fp8", Type::e4m3, Type::e4m3, Type::f32, Type::bf16},
}};

static_assert(std::ranges::is_sorted(kTypes, {}, &TypeFacts::type) &&
                  std::ranges::is_sorted(kFormats, {}, &Format::precision),
              "the tables are indexed by their enumerations");

inline constexpr auto kPrecisions = [] {
  std::array<Precision, kFormats.size()> precisions{};
  std::ranges::transform(kFormats, precisions.begin(), &Format::precision);
  return precisions;
}();

constexpr const TypeFacts& facts_of(Type type) { return kTypes.at(static_cast<std::size_t>(type)); }
constexpr const Format& format_of(Precision precision) { return kFormats.at(static_cast<std::size_t>(precision)); }

constexpr std::string_view name_of(Type type) { return facts_of(type).name; }
constexpr std::string_view name_of(Precision precision) { return format_of(precision).name; }
constexpr Index size_of(Type type) { return facts_of(type).bytes; }
constexpr Type storage_of(Precision precision) { return format_of(precision).a; }
constexpr Type accumulator_of(Type input) { return format_of(facts_of(input).full).accumulator; }
constexpr bool is_8_bit(Type type) { return size_of(type) == 1; }
constexpr bool is_8_bit(Precision precision) { return is_8_bit(storage_of(precision)); }

// The most products of -128 and -128 whose sum an int32 holds.
constexpr Index kLongestInt8K = (Index{1} << 17) - 1;

// The side of a block that shares a scale, and the depth of K after which fp8 sums are added to an FP32 total.
constexpr int kScaleBlock = 128;

// The finest granularity among a problem's scales. With `row`, one operand may still have a single scale, or none.
enum class Scaling : std::uint8_t { none, tensor, row, block };

inline constexpr std::array<std::string_view, 4> kScalingNames{"none", "tensor", "row", "block"};

constexpr std::string_view name_of(Scaling scaling) { return kScalingNames.at(static_cast<std::size_t>(scaling)); }

inline constexpr std::array<std::string_view, 6> kActivationNames{"none",      "relu", "gelu",
                                                                  "gelu_tanh", "silu", "swiglu"};

constexpr std::string_view name_of(Activation activation) {
  return kActivationNames.at(static_cast<std::size_t>(activation));
}

constexpr Precision precision_of(const Problem& problem) {
  return problem.precision.value_or(facts_of(problem.a.type).full);
}

// C, D and the bias hold this type or its accumulators.
constexpr Type epilogue_type_of(const Problem& problem) {
  return is_8_bit(problem.a.type) ? problem.d.type : problem.a.type;
}

}  // namespace gemmsteps
