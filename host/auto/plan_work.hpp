// All the launches of a plan: the passes before, the family's kernel, and the passes after.
#pragma once

#include <vector>

#include "host/launcher/peaks.hpp"
#include "kernels/tuned/workload.hpp"

namespace gemmsteps {

struct LaunchWork {
  std::size_t row;  // of Costs::kernels
  Workload work;
  double math_cycles = 0;  // of each block, at the peak rate of the units that it uses
};

using PlanWork = std::vector<LaunchWork>;

// `problem` is normalized and not empty, and is swapped here if the plan says so. Replaces what `launches` held.
void count_work(const Plan& plan, const Problem& problem, const Device& device, const Peaks& peaks, PlanWork& launches);

}  // namespace gemmsteps
