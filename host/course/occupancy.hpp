// How many of a kernel's warps a multiprocessor of the emulated card holds at once, and what sets that number.
#pragma once

#include <string>

#include "host/course/compiler.hpp"
#include "host/emulator/counters.hpp"

namespace gemmsteps {

struct Occupancy {
  course::Resources resources;
  int blocks = 0;
  int warps = 0, most_warps = 0;
  std::string limit;  // "registers", "shared memory", "threads" or "blocks"

  [[nodiscard]] double share() const { return static_cast<double>(warps) / most_warps; }
};

// Runs ptxas on the kernel.
Occupancy occupancy_of(const emulator::LaunchReport& launch);
Occupancy occupancy_with(const emulator::LaunchReport& launch, const course::Resources& resources);

}  // namespace gemmsteps
