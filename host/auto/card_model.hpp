// All that `auto` knows about a card beside its Device.
#pragma once

#include <string>

#include "host/auto/tuning.hpp"
#include "host/launcher/peaks.hpp"

namespace gemmsteps {

struct CardModel {
  Peaks peaks;
  Tuning tuning;
  std::string refusal;  // why the card's tuning file is not applied, if it has one

  [[nodiscard]] const Costs& costs() const { return tuning.costs ? *tuning.costs : built_in_costs(); }
};

// For the current GPU. Its file is read once, so a process never changes its plans.
const CardModel& card_model(const Device& device);

}  // namespace gemmsteps
