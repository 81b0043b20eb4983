// Times many plans of `auto` on many problems, as `bench` would, but briefly and with no check of the results.
#pragma once

#include <cstdint>

#include "host/calibrate/timings.hpp"

namespace gemmsteps {

// Problems of every kind, in every precision and layout. A seed gives the same ones everywhere.
std::vector<Case> sweep_problems(Index count, std::uint64_t seed);

// On the current GPU, for about so long.
Timings sweep(double seconds, std::uint64_t seed);

}  // namespace gemmsteps
