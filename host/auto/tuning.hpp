// What `tune --save` and `calibrate` have learnt about a card, and the file that keeps it. See docs/tuning.md.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "host/auto/costs.hpp"

namespace gemmsteps {

struct Tuning {
  std::optional<Costs> costs;
  std::map<std::string, std::string> plans;  // describe(plan), by tuning_key(problem)
};

// All that a choice of plan depends on, for a normalized problem.
std::string tuning_key(const Problem& problem);

// Each card, and each kind of code for it, has a file of its own. Empty if tuning is turned off.
std::string tuning_path(const Device& device);

std::string text_of(const Tuning& tuning, const Device& device);

// No file is no tuning. Throws std::invalid_argument for a damaged one, or that of another card or version.
Tuning read_tuning(const std::string& path, const Device& device);

}  // namespace gemmsteps
