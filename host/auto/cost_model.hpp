// The one formula that turns counts of work into time.
#pragma once

#include "host/auto/costs.hpp"
#include "host/auto/plan_work.hpp"

namespace gemmsteps {

double microseconds_of(const LaunchWork& launch, const Peaks& peaks, const Costs& costs);
double microseconds_of(const PlanWork& launches, const Peaks& peaks, const Costs& costs);

// A second kernel costs the host a launch and an allocation, so one kernel is preferred when it is nearly as fast.
constexpr double kPreferenceForOneKernel = 0.25;  // microseconds

inline double preference_of(const PlanWork& launches) { return launches.size() > 1 ? kPreferenceForOneKernel : 0; }
inline double price_of(const PlanWork& launches, const Peaks& peaks, const Costs& costs) {
  return microseconds_of(launches, peaks, costs) + preference_of(launches);
}

}  // namespace gemmsteps
