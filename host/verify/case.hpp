// The description of a test problem: everything about it but its memory.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "gemmsteps/problem.hpp"
#include "host/shapes/bias_axis.hpp"
#include "kernels/core/formats.hpp"

namespace gemmsteps {

enum class Inputs : std::uint8_t {
  integers,         // so small that every right kernel gives the exact answer
  normal,           // mean 0, deviation 1. Here and below, int8 holds 40 times the value; 8-bit types saturate
  positive,         // uniform in (0, 1): rounding errors of one sign pile up
  log_normal,       // sigma = 4. This and all that follow need the range of a float
  graded,           // normal, with column j of A times 2^e and row j of B times 2^-e, for e within +-20
  tiny_times_huge,  // normal, with A times 2^-120 and B times 2^120
  large,            // normal, with A and B times 2^50
  softmax,          // A is exp(8 * normal), as the weights of attention are but for a factor; B is normal
  wide,             // normal, with each element of A times 2^e, for e from -140 to 110
  nan,              // normal, with NaN all down one column of A
  infinite,         // normal, with infinities of either sign all down one column of A
  signs,            // 1 and -1, whose sums stay exact in FP16 too
  cancelling,       // each sum starts with a large term, which the last one takes away: exact in FP32, but not in FP16
};

constexpr bool is_exact(Inputs inputs) {
  return inputs == Inputs::integers || inputs == Inputs::signs || inputs == Inputs::cancelling;
}

inline constexpr std::array<std::string_view, 13> kInputNames{
    "integers", "normal", "positive", "log_normal", "graded", "tiny_times_huge", "large",
    "softmax",  "wide",   "nan",      "infinite",   "signs",  "cancelling"};

constexpr std::string_view name_of(Inputs inputs) { return kInputNames.at(static_cast<std::size_t>(inputs)); }

enum Operand : std::uint8_t { kA, kB, kC, kD, kBias, kAScales, kBScales };

// Where one operand lies in memory.
struct Placement {
  Layout layout = Layout::row_major;
  Index ld = 0;                       // 0 stands for the length of a line plus `padding`
  Index padding = 0;                  // elements after each line
  Index offset = 0;                   // elements from a 256-byte boundary to the first element
  std::optional<Index> batch_stride;  // by default one matrix follows the other
};

struct BiasPlacement {
  BiasAxis axis = BiasAxis::none;
  bool as_floats = false;  // where it could hold a 16-bit type
  bool batched = false;    // each matrix has its own
  Index stride = 1;
  Index offset = 0;
};

// What only an 8-bit case has.
struct Quantization {
  Scaling scaling = Scaling::none;
  std::optional<Scaling> of_b;  // if B's differs from A's
  // Unless their batch strides are given, scales are shared where their operand is.
  Placement a_scales, b_scales;
  bool a_in_e5m2 = false, b_in_e5m2 = false;
  // Of C and D. By default i32 where that will do, and else bf16, or f32 with `float_output`.
  std::optional<Type> output;
};

// What the bound allows an epilogue that is not ours.
struct Leeway {
  bool rounds_early = false;  // to D's type, before the bias and again before the activation
  bool tanh_gelu = false;     // GELU is always the tanh form, with the GPU's approximate tanh
};

struct Case {
  Precision precision = Precision::f32;
  Index m = 0, n = 0, k = 0;
  Index batch = 1;
  Placement a, b, c, d;
  double alpha = 1;
  double beta = 0;
  BiasPlacement bias;
  Activation activation = Activation::none;
  bool in_place = false;      // C is D, and the placement `c` is ignored; not for swiglu, whose C is wider
  bool float_output = false;  // for inputs of 16 bits or fewer
  bool bare_inputs = false;   // no guard bands around A, B and C, so that a memory checker sees reads past their ends
  bool sums_in_f16 = false;   // the bound allows for that
  Quantization quantization;
  Leeway leeway;
  Inputs inputs = Inputs::integers;
  std::uint64_t seed = 1;
};

constexpr bool reads_d(const Case& test) {
  return test.in_place && test.beta != 0 && test.activation != Activation::swiglu;
}

// One line, such as "f16 128x129x65 nt batch=3 beta=0.5 integers seed=1", with whatever is not the default.
std::string describe(const Case& test);

// A sum of small integers times such a scalar still fits in a float.
bool is_simple(double scalar);

// An exact check needs simple factors, so for such inputs alpha and beta are replaced unless they are simple already.
Case with_inputs(Case test, Inputs inputs);

// The case with null pointers: enough for why_unserved.
Problem outline(const Case& test);

}  // namespace gemmsteps
