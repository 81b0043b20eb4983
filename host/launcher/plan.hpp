// From a valid problem to a plan.
#pragma once

#include "host/launcher/fold.hpp"
#include "kernels/core/step.hpp"

namespace gemmsteps {

// Tensor maps address elements with 32-bit coordinates. The launcher can slice m and n, but not k.
constexpr Index kLongestTmaK = Index{1} << 30;

// The same problem, with everything that it leaves open settled in the way that suits kernels best.
Problem normalized(Problem problem);

// A * B with its scales and nothing else, into unrounded floats that have no address yet.
Problem bare_product(const Problem& problem);

// The normalized problem, folded if the step wants that.
FoldedBatch as_seen_by(const Step& step, const Problem& problem);

// For a normalized problem. Throws `unsupported` with the reason.
Plan choose_plan(const Step& step, const Problem& problem, const Device& device);

}  // namespace gemmsteps
