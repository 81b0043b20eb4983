// Predicts how long a plan takes, from the problem's sizes and the card's rates.
#pragma once

#include "host/launcher/peaks.hpp"
#include "kernels/tuned/families.hpp"

namespace gemmsteps {

// `problem` is already swapped if the plan says so.
double predict_microseconds(const Plan& plan, const Problem& problem, const Device& device, const Peaks& peaks);

// The pass that finishes a gated problem from its bare product.
double gate_microseconds(const Problem& problem, const Peaks& peaks);

}  // namespace gemmsteps
