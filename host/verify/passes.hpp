// The checker's element-by-element work. Each pass is a function of one index: passes_gpu.cu spreads the indices
// over a grid, and passes_cpu.cpp loops over them for the emulator.
#pragma once

#include <cmath>
#include <cstdint>

#include "host/verify/case.hpp"
#include "host/verify/elements.hpp"
#include "host/verify/expectation.hpp"
#include "host/verify/verdict.hpp"

namespace gemmsteps::passes {

// Enqueues pass(i) on the default stream, for every i below `count`.
template <class Pass>
void for_each(Index count, const Pass& pass);

// Merges pass(i, total) for every i below `count`, and waits for the result.
template <class Pass>
typename Pass::Total total_of(Index count, const Pass& pass);

// A NaN in every float type of D, and not the one in the padding of the inputs, which a stray store could carry over.
constexpr std::uint64_t kPoison = 0xfff5fff5fff5fff5;

__host__ __device__ inline bool is_poison(const void* data, Type type, Index i) {
  if (type == Type::f64) return static_cast<const std::uint64_t*>(data)[i] == kPoison;
  if (type == Type::f32 || type == Type::i32)
    return static_cast<const std::uint32_t*>(data)[i] == static_cast<std::uint32_t>(kPoison);
  return static_cast<const std::uint16_t*>(data)[i] == static_cast<std::uint16_t>(kPoison);
}

// SplitMix64: the value at one index needs no state, so every thread can make its own.
__host__ __device__ inline std::uint64_t random_bits(std::uint64_t seed, std::uint64_t index) {
  std::uint64_t x = seed + (index + 1) * 0x9e3779b97f4a7c15;
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

struct Poison {
  std::uint64_t* words;
  __host__ __device__ void operator()(Index i) const { words[i] = kPoison; }
};

// What int8 holds for a value of 1. Normal numbers then reach both ends of its range now and then.
constexpr double kInt8Unit = 40;

struct Fill {
  View view;
  Index batch;
  Index copy_stride;  // in elements, from one copy of the whole batch to the next
  Operand operand;
  Inputs inputs;
  std::uint64_t seed;
  bool of_int8;  // the case's precision

  __host__ __device__ void operator()(Index i) const {
    const Position at = position_of(i, view.rows, view.cols, view.layout);
    View all = view;
    all.batch_stride = at.matrix / batch * copy_stride + at.matrix % batch * view.batch_stride;
    const std::uint64_t bits = random_bits(random_bits(seed, operand), i);
    const bool is_integer = view.type == Type::i8 || view.type == Type::i32;
    const double unit = of_int8 && !is_exact(inputs) ? kInt8Unit : 1;
    write_element(all, {1, at.row, at.col},
                  operand >= kAScales ? scale(bits) / unit : value(bits, at) * (is_integer ? unit : 1));
  }

  // An exact check never gets 1, so that a scale that was left out shows.
  [[nodiscard]] __host__ __device__ double scale(std::uint64_t bits) const {
    if (is_exact(inputs)) return ((bits & 1) != 0 ? 0.5 : 2) * ((bits & 2) != 0 ? 1.5 : 1);
    return 0.5 + static_cast<double>(bits >> 11) * 0x1p-53;
  }

  [[nodiscard]] __host__ __device__ double value(std::uint64_t bits, Position at) const {
    // No zeros: every term of a sum must count.
    if (inputs == Inputs::integers) return static_cast<double>(1 + bits % 4) * ((bits & 4) != 0 ? -1 : 1);
    if (inputs == Inputs::signs) return (bits & 1) != 0 ? -1 : 1;
    if (inputs == Inputs::cancelling) {
      if (operand != kB) return 1;
      return at.row == 0 ? 2048 : (at.row == view.rows - 1 ? -2048 : 0x1p-6);
    }
    const double uniform = (static_cast<double>(bits >> 12) + 0.5) * 0x1p-52;
    if (inputs == Inputs::positive) return uniform;
    const double angle = static_cast<double>(random_bits(bits, 0) >> 11) * 0x1p-53 * 6.283185307179586;
    const double normal = std::sqrt(-2 * std::log(uniform)) * std::cos(angle);
    if (operand >= kC) return normal;
    const bool in_a = operand == kA;
    const Index k = in_a ? at.col : at.row;
    switch (inputs) {
      case Inputs::log_normal:
        return std::exp(4 * normal);
      case Inputs::graded:
        return std::ldexp(normal, (static_cast<int>(random_bits(~seed, k) % 41) - 20) * (in_a ? 1 : -1));
      case Inputs::tiny_times_huge:
        return std::ldexp(normal, in_a ? -120 : 120);
      case Inputs::large:
        return std::ldexp(normal, 50);
      case Inputs::softmax:
        return in_a ? std::exp(8 * normal) : normal;
      case Inputs::wide:
        return in_a ? std::ldexp(normal, static_cast<int>(random_bits(bits, 1) % 251) - 140) : normal;
      case Inputs::nan:
        return in_a && k == view.cols / 2 ? NAN : normal;
      case Inputs::infinite:
        return in_a && k == view.cols / 2 ? normal * INFINITY : normal;
      default:
        return normal;
    }
  }
};

// The scales of an operand, if they have an address.
struct Scales {
  ConstView view;
  Index rows = 1, cols = 1;  // of the operand that share one
  Position origin;           // of the part of the operand that positions count from

  [[nodiscard]] __host__ __device__ double of(Position at) const {
    if (view.data == nullptr) return 1;
    return read_element(view, {at.matrix, (origin.row + at.row) / rows, (origin.col + at.col) / cols});
  }
};

// To dense, scaled doubles in the same layout.
struct Widen {
  ConstView from;
  Scales scales;
  double* to;
  bool absolute;

  __host__ __device__ void operator()(Index i) const {
    const Position at = position_of(i, from.rows, from.cols, from.layout);
    const double value = read_element(from, at) * scales.of(at);
    to[i] = absolute ? std::fabs(value) : value;
  }
};

struct Count {
  std::uint64_t value = 0;
  __host__ __device__ void merge(const Count& other) { value += other.value; }
};

struct Fingerprint {
  using Total = Count;
  const std::uint64_t* words;
  __host__ __device__ void operator()(Index i, Count& total) const { total.value += random_bits(words[i], i); }
};

struct CountWritten {
  using Total = Count;
  const void* data;
  Type type;
  __host__ __device__ void operator()(Index i, Count& total) const { total.value += is_poison(data, type, i) ? 0 : 1; }
};

struct Findings {
  Index wrong = 0, unwritten = 0, finite = 0;
  Index like_poison = 0;  // the unwritten, and right integers that happen to have its bits
  double max_error = 0, squared_errors = 0, share_of_bound = 0;
  Region region;
  Index first_index = 0;
  WrongElement first;

  __host__ __device__ static void widen(Range& range, const Range& other) {
    if (other.first < range.first) range.first = other.first;
    if (other.last > range.last) range.last = other.last;
  }

  __host__ __device__ void merge(const Findings& other) {
    if (other.wrong > 0 && (wrong == 0 || other.first_index < first_index)) {
      first_index = other.first_index;
      first = other.first;
    }
    wrong += other.wrong;
    unwritten += other.unwritten;
    finite += other.finite;
    like_poison += other.like_poison;
    max_error = std::fmax(max_error, other.max_error);
    squared_errors += other.squared_errors;
    share_of_bound = std::fmax(share_of_bound, other.share_of_bound);
    widen(region.matrices, other.region.matrices);
    widen(region.rows, other.region.rows);
    widen(region.cols, other.region.cols);
  }
};

struct Compare {
  using Total = Findings;
  ConstView d;
  Expectation expectation;

  __host__ __device__ void operator()(Index i, Findings& total) const {
    const Position at = position_of(i, d.rows, d.cols, Layout::row_major);
    const Tolerance& tolerance = expectation.tolerance;
    const auto [value, drift, size, may_be_nan] = expectation.of(at);
    const double expected = tolerance.exact ? rounded_to(d.type, value) : value;
    const double allowed = drift + tolerance.of_result * (std::fabs(expected) + drift) + tolerance.result_underflow;
    const double got = read_element(d, at), error = std::fabs(got - expected);
    const bool unwritten = is_poison(d.data, d.type, offset_of(d, at));
    if (unwritten) ++total.like_poison;

    if (std::isfinite(error)) {
      const double relative = size > 0 ? error / size : 0;
      ++total.finite;
      total.squared_errors += relative * relative;
      total.max_error = std::fmax(total.max_error, relative);
      if (!tolerance.exact) total.share_of_bound = std::fmax(total.share_of_bound, error / allowed);
      if (!tolerance.exact && error <= allowed) return;
    }
    if (tolerance.exact && rounded_to(d.type, value - drift) <= got && got <= rounded_to(d.type, value + drift)) return;
    if (!unwritten && (is_rightly_special(got, expected, drift) || (may_be_nan && std::isnan(got)))) return;
    total.merge({.wrong = 1,
                 .unwritten = unwritten ? 1 : 0,
                 .region = {{at.matrix, at.matrix}, {at.row, at.row}, {at.col, at.col}},
                 .first_index = i,
                 .first = {at.matrix, at.row, at.col, got, expected, std::isfinite(allowed) ? allowed : 0}});
  }

  // NaN and infinity belong where the reference has them; infinity also where the output type overflows.
  [[nodiscard]] __host__ __device__ bool is_rightly_special(double got, double expected, double drift) const {
    if (std::isnan(expected)) return std::isnan(got);
    if (std::isinf(expected)) return got == expected;
    return std::isinf(got) && got == rounded_to(d.type, expected + std::copysign(drift, got));
  }
};

// Each of the two files ends with this.
#define GEMMSTEPS_INSTANTIATE_PASSES                   \
  template void for_each(Index, const Poison&);        \
  template void for_each(Index, const Fill&);          \
  template void for_each(Index, const Widen&);         \
  template Count total_of(Index, const Fingerprint&);  \
  template Count total_of(Index, const CountWritten&); \
  template Findings total_of(Index, const Compare&)

}  // namespace gemmsteps::passes
