#include "host/auto/card_model.hpp"

#include <stdexcept>

#include "host/launcher/device.hpp"
#include "host/launcher/launcher.hpp"

namespace gemmsteps {
namespace {

// A card that does not tell its rates is taken to be an ordinary one.
Peaks peaks_or_guess(const Device& device) {
  Peaks peaks = read_peaks(device);
  if (peaks.cuda_cores(Precision::f32) == 0) {
    peaks.clock_hz = 1.8e9;
    if (peaks.cuda_cores(Precision::f32) == 0) peaks.arch = 89;
  }
  if (peaks.bytes_per_second == 0) peaks.bytes_per_second = 20e9 * peaks.multiprocessors;
  return peaks;
}

CardModel read_card_model(int /*ordinal*/) {
  const Device& device = current_device();
  CardModel model{.peaks = peaks_or_guess(device)};
  try {
    model.tuning = read_tuning(tuning_path(device), device);
  } catch (const std::invalid_argument& error) {
    model.refusal = error.what();
  }
  return model;
}

}  // namespace

const CardModel& card_model(const Device& device) { return per_device<read_card_model>(device.ordinal); }

}  // namespace gemmsteps
