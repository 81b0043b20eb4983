// What the steps are compared with. Baselines are Step values, and go through the launcher like any other.
#pragma once

#include <span>
#include <string_view>

#include "host/verify/case.hpp"
#include "kernels/core/step.hpp"

namespace gemmsteps {

// `cublas` (not on the emulator), `cpu_loop` and `cpu_eigen`. The last two have Units::cpu and take host memory.
//
// The default plan of `cublas` is cublasGemmEx. Its candidate_plans() add those of cuBLASLt's first eight heuristics
// that exist for the problem, labelled "gemmEx" and "lt0" to "lt7"; the baseline's time is the fastest one's.
// With a bias or an activation they are "gemmEx + elementwise" and so on, and where cuBLASLt has that epilogue also
// "lt0 fused" and so on; "lt0 fused as gelu_tanh" where it stands in for the exact GELU.
// In 8 bits there is cuBLASLt alone: "on copies" where it refuses the operands as they lie, and "lt0 + scaling" where
// it refuses the scales or D's type. Where it refuses even that, asking for a plan throws `unsupported`.
std::span<const Step> all_baselines();
const Step* find_baseline(std::string_view name);

// What the checker must allow this plan. Nothing, unless it is one of cuBLAS's.
Leeway leeway_of(const Step& step, const Plan& plan);

// For users' kernels that accumulate in FP16 and store FP16. It is in no list, and null on the emulator.
const Step* cublas_with_f16_sums();

// Such as "13.0.2"; empty on the emulator.
std::string cublas_version();

}  // namespace gemmsteps
