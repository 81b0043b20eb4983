// The emulator has no cuBLAS.
#include "host/baselines/baselines.hpp"
#include "host/baselines/steps.hpp"

namespace gemmsteps {

std::optional<Step> cublas_step() { return std::nullopt; }
const Step* cublas_with_f16_sums() { return nullptr; }
Leeway leeway_of(const Step& /*step*/, const Plan& /*plan*/) { return {}; }
std::string cublas_version() { return {}; }

}  // namespace gemmsteps
