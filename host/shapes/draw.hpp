// Random sizes that a seed fixes on every machine.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <random>

#include "gemmsteps/problem.hpp"

namespace gemmsteps {

// The standard fixes the engine's output but not that of its distributions, so they are not used.
class Draw {
 public:
  Draw(std::uint64_t seed, Index largest) : engine_(seed), largest_(static_cast<double>(largest)) {}

  bool coin() { return engine_() % 2 == 0; }
  std::size_t below(std::size_t count) { return engine_() % count; }

  // Between largest^low and largest^high, with every binade equally likely.
  Index size(double low, double high) {
    const double uniform = std::ldexp(static_cast<double>(engine_() >> 11), -53);
    return std::llround(std::pow(largest_, low + (high - low) * uniform));
  }

  Index multiple(Index of, double low, double high) { return std::max(size(low, high) / of, Index{1}) * of; }

 private:
  std::mt19937_64 engine_;
  double largest_;
};

}  // namespace gemmsteps
