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

inline constexpr std::array<TypeFacts, 4> kTypes{{{Type::f64, "f64", 8, Precision::f64},
                                                  {Type::f32, "f32", 4, Precision::f32},
                                                  {Type::f16, "f16", 2, Precision::f16},
                                                  {Type::bf16, "bf16", 2, Precision::bf16}}};

struct Format {
  Precision precision;
  std::string_view name;
  Type a, b, accumulator;
  Type d;  // C and D may also hold accumulators
};

inline constexpr std::array<Format, 6> kFormats{{
    {Precision::f64, "f64", Type::f64, Type::f64, Type::f64, Type::f64},
    {Precision::f32, "f32", Type::f32, Type::f32, Type::f32, Type::f32},
    {Precision::f32_fast, "f32_fast", Type::f32, Type::f32, Type::f32, Type::f32},
    {Precision::tf32, "tf32", Type::f32, Type::f32, Type::f32, Type::f32},
    {Precision::f16, "f16", Type::f16, Type::f16, Type::f32, Type::f16},
    {Precision::bf16, "bf16", Type::bf16, Type::bf16, Type::f32, Type::bf16},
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

inline constexpr std::array<std::string_view, 6> kActivationNames{"none",      "relu", "gelu",
                                                                  "gelu_tanh", "silu", "swiglu"};

constexpr std::string_view name_of(Activation activation) {
  return kActivationNames.at(static_cast<std::size_t>(activation));
}

constexpr Precision precision_of(const Problem& problem) {
  return problem.precision.value_or(facts_of(problem.a.type).full);
}

}  // namespace gemmsteps
