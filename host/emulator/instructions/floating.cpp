// Floating-point arithmetic, to the bit wherever PTX defines the result. The approximate instructions give the
// correctly rounded result instead.
#include <algorithm>
#include <cmath>

#include "host/emulator/instructions/float_format.hpp"
#include "host/emulator/instructions/opcodes.hpp"

namespace gemmsteps::emulator {
namespace {

template <class T>
constexpr Type kTypeOf = sizeof(T) == 4 ? kF32 : kF64;

template <class T>
[[gnu::cold, gnu::noinline]] void settle_nans(const Warp& warp, const Instruction& in, PerLane<Cell<T>>& results) {
  for_each_lane(warp.active, [&](int lane) {
    if (!std::isnan(from_cell<T>(results[lane]))) return;
    if (sizeof(T) == 4) results[lane] = 0x7fffffff;
    for (int i = 0; i < in.sources; ++i) {
      if (uses_unset(warp, warp.cells<T>(in.source(i))[lane], kTypeOf<T>))
        results[lane] = static_cast<Cell<T>>(kFromUnset);
    }
  });
}

// The instructions of a main loop are the host's own, but for their NaNs.
template <class T, auto Function>
void natively(Warp& warp, const Instruction& in) {
  const auto value_of = Lanewise<Function>::value_of(warp, in);
  alignas(64) PerLane<Cell<T>> results;
  Cell<T> nans = 0;
  for (int lane = 0; lane < kLanes; ++lane) {
    const T value = value_of(lane);
    nans |= 0 - Cell<T>{value != value};
    results[lane] = to_cell(value);
  }
  if (nans != 0) [[unlikely]]
    settle_nans<T>(warp, in, results);
  warp.write(in.result(), results);
}

// clang-format off
template <class T> T add(T a, T b) { return a + b; }
template <class T> T subtract(T a, T b) { return a - b; }
template <class T> T multiply(T a, T b) { return a * b; }
template <class T> T multiply_add(T a, T b, T c) { return std::fma(a, b, c); }
template <class T> T magnitude(T a) { return std::abs(a); }
template <class T> T negative(T a) { return -a; }
template <class T> T smaller(T a, T b) { return b != b || a < b || (a == b && std::signbit(a)) ? a : b; }
template <class T> T larger(T a, T b) { return b != b || a > b || (a == b && std::signbit(b)) ? a : b; }
// clang-format on

struct Arithmetic;
using Formula = double (*)(const Arithmetic&, double a, double b, double c);

struct Arithmetic {
  Formula formula;
  Type type;
  FloatRules rules;
  bool spreads_nan;

  [[nodiscard]] double multiply_add(double a, double b, double c) const {
    if (type == kF64) return std::fma(a, b, c);
    // Rounding down, x - x is -0.
    return rules.rounding == Rounding::down ? -fused(-a, b, -c) : fused(a, b, c);
  }
};

// All the others go through double, one number at a time.
void in_double(Warp& warp, const Instruction& in) {
  const auto& arithmetic = in.as<Arithmetic>();
  const Type type = arithmetic.type.element();
  const HostRounding rounding(arithmetic.rules.rounding, type);
  for_each_lane(warp.active, [&](int lane) {
    std::uint64_t packed = 0;
    for (int shift = 0; shift < arithmetic.type.total_bits(); shift += type.bits) {
      std::array<double, 3> x{};
      bool is_unset = false, has_nan = false;
      for (int i = 0; i < in.sources; ++i) {
        const std::uint64_t bits = warp.bits(in.source(i), lane, type.bits == 64) >> shift;
        if (!std::isnan(x[i] = arithmetic.rules.read(bits, type))) continue;
        has_nan = true;
        is_unset |= uses_unset(warp, bits, type);
      }
      const double value = has_nan && arithmetic.spreads_nan ? NAN : arithmetic.formula(arithmetic, x[0], x[1], x[2]);
      packed |= (is_unset ? kFromUnset & low_bits(type.bits) : arithmetic.rules.finish(value, type)) << shift;
    }
    warp.set_bits(in.result(), lane, type.bits == 64, packed);
  });
}

struct Natives {
  Handler f32 = nullptr, f64 = nullptr;
};

void decode_arithmetic(Decoder& d, int sources, Formula formula, Natives natives = {}) {
  d.choice({"approx", "full"});
  const Arithmetic arithmetic{formula, d.type(), FloatRules::of(d), d.has("NaN")};
  const Type type = arithmetic.type;
  Decoder::require(d.operands() == 1 + sources && type.is_float() && type.bits >= 16);
  Registers registers;
  for (int i = 1; i <= sources; ++i) registers.push_back(d.source(i, type));
  const Handler native = type == kF32 ? natives.f32 : type == kF64 ? natives.f64 : nullptr;
  if (native != nullptr && arithmetic.rules.are_plain() && !arithmetic.spreads_nan) {
    d.compute(native, d.result(0, type), registers);
  } else {
    d.compute(in_double, d.result(0, type), registers, d.keep(arithmetic));
  }
}

double with_xor_of_signs(double magnitude, double a, double b) {
  return std::signbit(a) != std::signbit(b) ? -magnitude : magnitude;
}

template <class Plain, class OfMagnitudes>
auto unless_xorsign(Plain /*plain*/, OfMagnitudes /*of_magnitudes*/) {
  return [](Decoder& d) { d.has("xorsign") && d.has("abs") ? OfMagnitudes{}(d) : Plain{}(d); };
}

}  // namespace

#define GEMMSTEPS_NATIVE(function) \
  Natives { natively<float, function<float>>, natively<double, function<double>> }

// So many sources, a formula of them as a, b and c, and perhaps the same in the host's own types.
#define GEMMSTEPS_FORMULA(sources, formula, ...)                                                               \
  [](Decoder& d) {                                                                                             \
    decode_arithmetic(d, sources,                                                                              \
                      []([[maybe_unused]] const Arithmetic& how, double a, [[maybe_unused]] double b,          \
                         [[maybe_unused]] double c) -> double { return formula; } __VA_OPT__(, ) __VA_ARGS__); \
  }

Opcodes float_opcodes() {
  constexpr auto kMultiplyAdd = GEMMSTEPS_FORMULA(3, how.multiply_add(a, b, c), GEMMSTEPS_NATIVE(multiply_add));
  return {{"add", GEMMSTEPS_FORMULA(2, how.multiply_add(a, 1, b), GEMMSTEPS_NATIVE(add))},
          {"sub", GEMMSTEPS_FORMULA(2, how.multiply_add(a, 1, -b), GEMMSTEPS_NATIVE(subtract))},
          {"mul", GEMMSTEPS_FORMULA(2, a * b, GEMMSTEPS_NATIVE(multiply))},
          {"fma", kMultiplyAdd},
          {"mad", kMultiplyAdd},
          {"neg", GEMMSTEPS_FORMULA(1, -a, GEMMSTEPS_NATIVE(negative))},
          {"abs", GEMMSTEPS_FORMULA(1, std::abs(a), GEMMSTEPS_NATIVE(magnitude))},
          {"min", unless_xorsign(GEMMSTEPS_FORMULA(2, smaller(a, b), GEMMSTEPS_NATIVE(smaller)),
                                 GEMMSTEPS_FORMULA(2, with_xor_of_signs(smaller(std::abs(a), std::abs(b)), a, b)))},
          {"max", unless_xorsign(GEMMSTEPS_FORMULA(2, larger(a, b), GEMMSTEPS_NATIVE(larger)),
                                 GEMMSTEPS_FORMULA(2, with_xor_of_signs(larger(std::abs(a), std::abs(b)), a, b)))},
          {"copysign", GEMMSTEPS_FORMULA(2, std::copysign(b, a))},
          {"div", GEMMSTEPS_FORMULA(2, a / b)},
          {"rcp", GEMMSTEPS_FORMULA(1, 1 / a)},
          {"sqrt", GEMMSTEPS_FORMULA(1, std::sqrt(a))},
          {"rsqrt", GEMMSTEPS_FORMULA(1, 1 / std::sqrt(a))},
          {"sin", GEMMSTEPS_FORMULA(1, std::sin(a))},
          {"cos", GEMMSTEPS_FORMULA(1, std::cos(a))},
          {"lg2", GEMMSTEPS_FORMULA(1, std::log2(a))},
          {"ex2", GEMMSTEPS_FORMULA(1, std::exp2(a))},
          {"tanh", GEMMSTEPS_FORMULA(1, std::tanh(a))}};
}

}  // namespace gemmsteps::emulator
