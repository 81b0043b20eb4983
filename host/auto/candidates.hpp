// Every plan worth pricing for a problem.
#pragma once

#include <vector>

#include "host/auto/card_model.hpp"
#include "kernels/core/step.hpp"

namespace gemmsteps {

// The kernels of all the families, each labelled with its family's name.
std::vector<Kernel> auto_kernels();

struct PricedPlan {
  Plan plan;
  double microseconds = 0;
};

// The cheapest first. `step` holds auto_kernels(), and the problem is normalized and not empty.
std::vector<PricedPlan> priced_plans(const Step& step, const Problem& problem, const Device& device);

// The same for a card that need not be present.
std::vector<PricedPlan> priced_plans(const Step& step, const Problem& problem, const Device& device,
                                     const CardModel& model);

// The plan that was saved for the problem, if it is among these; otherwise the cheapest.
Plan pick_from(const std::vector<PricedPlan>& priced, const Problem& problem, const Tuning& tuning);

}  // namespace gemmsteps
