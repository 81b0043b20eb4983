// The default step.
#pragma once

#include "kernels/core/step.hpp"

namespace gemmsteps {

Step auto_step();

// Step::choose for a step that is one of its families: the cheapest of the kernels that are most accurate at this k.
Plan with_cheapest_kernel(const Step& step, const Problem& problem, const Device& device, Plan usual);

}  // namespace gemmsteps
