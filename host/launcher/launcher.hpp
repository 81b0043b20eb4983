// The one launcher. It does for every step whatever is not that step's idea, and throws Error when it cannot.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "kernels/core/error.hpp"
#include "kernels/core/step.hpp"
#include "kernels/core/views.hpp"

namespace gemmsteps {

// The calling thread's current GPU. Throws `unsupported` if there is none.
const Device& current_device();

std::vector<Precision> precisions_of(const Step& step);

// Why this card and build cannot run the step in this precision; nothing if they can.
std::optional<std::string> why_unavailable(const Step& step, Precision precision, const Device& device);

// The same for a whole problem, of which it reads only sizes and types: a GEMV step needs m = 1 or n = 1.
std::optional<std::string> why_unserved(const Step& step, const Problem& problem, const Device& device);

// What `run` would do, and all that it could be told to do instead. Both read addresses but not memory.
Plan default_plan(const Step& step, const Problem& problem);
std::vector<Plan> candidate_plans(const Step& step, const Problem& problem);
std::string describe(const Plan& plan);

struct Call {
  cudaStream_t stream = nullptr;
  std::span<std::byte> workspace;  // caller-owned device memory; if empty, it comes from the library's pool
  std::optional<Plan> plan;        // one of candidate_plans for this problem
};

// Enqueues the problem. A refused call leaves D untouched.
void run(const Step& step, const Problem& problem, const Call& call = {});

// How large Call::workspace must be for this problem, at these addresses.
std::size_t workspace_bytes(const Step& step, const Problem& problem, const std::optional<Plan>& plan = {});

}  // namespace gemmsteps
