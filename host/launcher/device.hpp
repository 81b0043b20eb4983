// What the card, and this build's code for it, can run.
#pragma once

#include <cuda_runtime.h>

#include <atomic>
#include <mutex>
#include <string>
#include <vector>

#include "kernels/core/step.hpp"

namespace gemmsteps {

// Code built for an older card keeps to that card's shared memory, so it behaves the same wherever it runs.
int shared_bytes_of_arch(int arch);

bool meets(const Device& device, const Needs& needs);

// What the card or the build lacks, and the remedy. Only for needs that are not met.
std::string shortfall(const Device& device, const Needs& needs);

// While any thread captures a graph, CUDA by default refuses allocations and one-time set-up in every thread, and
// invalidates that capture. Ours touch nothing that the graph depends on.
class RelaxedCaptureMode {
 public:
  RelaxedCaptureMode() { static_cast<void>(cudaThreadExchangeStreamCaptureMode(&mode_)); }
  ~RelaxedCaptureMode() { static_cast<void>(cudaThreadExchangeStreamCaptureMode(&mode_)); }
  RelaxedCaptureMode(const RelaxedCaptureMode&) = delete;
  RelaxedCaptureMode& operator=(const RelaxedCaptureMode&) = delete;

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

int device_count();

// One value per card, made when that card is first used.
template <auto Make>
const auto& per_device(int ordinal) {
  struct Slot {
    std::atomic<bool> ready;
    decltype(Make(0)) value;
  };
  static std::vector<Slot> slots(static_cast<std::size_t>(device_count()));
  static std::mutex making;
  Slot& slot = slots.at(static_cast<std::size_t>(ordinal));
  if (!slot.ready.load(std::memory_order_acquire)) {
    const std::scoped_lock lock(making);
    if (!slot.ready.load()) {
      const RelaxedCaptureMode relaxed;
      slot.value = Make(ordinal);
      slot.ready.store(true, std::memory_order_release);
    }
  }
  return slot.value;
}

}  // namespace gemmsteps
