// Fits the cost model to timings, and says how well it then picks. Neither needs a GPU.
#pragma once

#include "host/auto/costs.hpp"
#include "host/calibrate/timings.hpp"

namespace gemmsteps {

constexpr std::size_t kFewestProblems = 200;  // that are worth fitting

// The fit never sees every fourth problem.
constexpr bool is_held_out(std::size_t problem) { return problem % 4 == 3; }

// Coefficients of which the timings say little stay close to those of `start`.
Costs fit_costs(const Timings& timings, const Costs& start);

// On the held-out problems. The pick is the cheapest of the plans that were timed.
struct Score {
  int problems = 0;
  double regret = 1;  // the pick's time over the best plan's, in the geometric mean
  double worst = 1;   // and at most
  double error = 0;   // the median distance of a prediction from its time, as a share of that
};
Score score_of(const Timings& timings, const Costs& costs);

}  // namespace gemmsteps
