// What the parts of the emulated CUDA runtime share. Its functions have NVIDIA's own declarations.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>

#include "host/emulator/fault.hpp"
#include "host/emulator/hardware.hpp"

namespace gemmsteps::emulator {

// There is one emulated card, and it does one thing at a time.
[[nodiscard]] std::unique_lock<std::recursive_mutex> lock_card();

// Both note the error for cudaGetLastError, and return it.
cudaError_t failed(cudaError_t error);
cudaError_t failed(Fault fault);
// Each is passed on only once.
void note_warning(const Warning& warning);
// Whether this process is a user's whole program, which knows nothing of the emulator: GEMMSTEPS_EMULATED_PROGRAM.
// The first fault then ends it.
bool is_whole_program();
// Whether a DeviceMemoryGuard exists, as one does in a whole program and during the call of a user's file.
bool is_running_users_code();

// Null if there is no room. `name` is a variable's.
void* allocate(std::size_t bytes, cudaMemoryType type, std::string name = {}, bool is_constant = false);
cudaError_t release(void* pointer);
// Those that only the device may touch.
void for_each_device_allocation(const std::function<void(const Span&)>& visit);

// Lets the emulator itself touch device memory. The caller holds the card's lock.
class Unguarded {
 public:
  Unguarded();
  ~Unguarded();
  Unguarded(const Unguarded&) = delete;
  Unguarded& operator=(const Unguarded&) = delete;

 private:
  bool was_guarded_;
};
std::optional<Fault> take_host_access();

// Does the work now, or adds it to the graph that the stream is being captured into.
cudaError_t enqueue(cudaStream_t stream, std::function<cudaError_t()> work);
bool is_capturing(cudaStream_t stream);
// Whether a capture forbids the calling thread to allocate, free or wait.
bool capture_forbids_blocking();

}  // namespace gemmsteps::emulator
