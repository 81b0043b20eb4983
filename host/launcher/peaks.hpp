// What a card can do in theory. Every function gives 0 for a figure that is not known.
#pragma once

#include <cstdint>
#include <string_view>

#include "host/launcher/cards.hpp"
#include "kernels/core/step.hpp"

namespace gemmsteps {

// With FP32 accumulators, beside the best card of the architecture. GeForce cards run at half its rate.
enum class TensorCoreRate : std::uint8_t { none, half, full };

// Only the card's name tells.
TensorCoreRate tensor_core_rate_of(std::string_view name, int arch);

struct Peaks {
  int arch = 0;
  int multiprocessors = 0;
  double clock_hz = 0;
  double bytes_per_second = 0;
  TensorCoreRate tensor_core_rate = TensorCoreRate::full;

  // FLOP/s, dense, with 32-bit or FP64 sums. A step that splits floats pays `products` 16-bit products for each one.
  [[nodiscard]] double cuda_cores(Precision precision) const;
  [[nodiscard]] double tensor_cores(Precision precision, int products = 1) const;
  [[nodiscard]] double of(const Kernel& kernel) const;

  // How far above those a true measurement can lie: graphics cards run faster than the clock that they report.
  [[nodiscard]] double headroom() const;

  // The roofline: a launch, then the longer of moving the bytes and doing the work.
  [[nodiscard]] double floor_seconds(double bytes, double flops, double flops_per_second) const;
};

Peaks peaks_of(const NamedCard& card);

// From the runtime. The emulator has no clocks, but it may stand in for a named card.
Peaks read_peaks(const Device& device);

}  // namespace gemmsteps
