// What a sweep measured, with enough about the card to price the same plans without it.
#pragma once

#include <iosfwd>
#include <string>
#include <vector>

#include "host/launcher/peaks.hpp"
#include "host/verify/case.hpp"
#include "kernels/core/step.hpp"

namespace gemmsteps {

struct PlanTiming {
  Plan plan;  // of `auto`
  double microseconds = 0;
};

struct ProblemTimings {
  Case test;  // only its precision, sizes, layouts, epilogue and type of D are kept
  std::vector<PlanTiming> plans;
};

struct Timings {
  Device device;
  Peaks peaks;
  std::vector<ProblemTimings> problems;
  int unknown_plans = 0;  // that were read, and left out because this build has no such kernel
};

// docs/tuning.md describes the text. Bad input throws std::invalid_argument.
std::string text_of(const Timings& timings);
Timings read_timings(std::istream& text);

}  // namespace gemmsteps
