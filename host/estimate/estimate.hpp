// A step's time on a card that is not present. docs/estimate.md has the method and its errors.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "host/course/occupancy.hpp"
#include "host/estimate/multiprocessor.hpp"
#include "host/verify/case.hpp"

namespace gemmsteps::estimate {

std::string_view name_of(Limit limit);

struct LaunchEstimate {
  std::string kernel;
  Index blocks = 0;
  int threads = 0;
  Occupancy occupancy;
  double waves = 0;  // blocks, over those that the card holds at once
  double seconds = 0;
  Limit limit{};
  std::array<double, kResources> busy{};  // by Limit, as shares of the time, on the multiprocessors that have blocks
};

struct Estimate {
  std::string plan;
  std::vector<LaunchEstimate> launches;  // never empty

  [[nodiscard]] double seconds() const;
  [[nodiscard]] const LaunchEstimate& longest() const;
};

// Whether estimates have been compared with measurements on this card.
bool is_validated(const NamedCard& card);

// Makes the emulator stand in for the card. It must come before the first CUDA call.
void use_card(const NamedCard& card);

// L1 and shared memory together.
double on_chip_bytes(int arch);

// A few blocks of each launch of one call. Throws Error.
struct Sample {
  std::string plan;
  std::vector<emulator::LaunchSample> launches;  // never empty
};
Sample sample(const Step& step, const Case& test);

// Asking ptxas takes longer than all the rest. Where a kernel's PTX pins its registers, it adds only the spills.
enum class Spills : std::uint8_t { possible, ruled_out };

// On that card. Throws Error.
Estimate estimate(const Step& step, const Case& test, Spills spills = Spills::possible);

}  // namespace gemmsteps::estimate
