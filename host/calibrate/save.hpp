// Changes a card's tuning file. Failures throw std::invalid_argument.
#pragma once

#include <functional>
#include <string>

#include "host/auto/tuning.hpp"

namespace gemmsteps {

// Makes the folder, and refuses what save_tuning would, so that no measurement is made in vain.
void prepare_to_save(const Device& device);

// Whoever reads the file gets all of the old one or all of the new, and two writers lose nothing. Returns its path.
std::string save_tuning(const Device& device, const std::function<void(Tuning&)>& change);

}  // namespace gemmsteps
