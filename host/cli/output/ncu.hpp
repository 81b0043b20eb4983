// Nsight Compute's CSV, reduced to the figures that the lessons use.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "host/cli/output/json.hpp"

namespace gemmsteps {

// A launch of the kernel of this name stands before the kernels of each call.
constexpr std::string_view kMarkerKernel = "gemmsteps_profile_marker";

struct Figure {
  std::string key, label;
  std::optional<double> value;  // nothing if the card lacks the counter, or the kernel makes no such access
};

struct KernelProfile {
  std::string name;
  std::vector<Figure> figures;
};

using CallProfile = std::vector<KernelProfile>;

std::string ncu_metrics();  // for --metrics

// Reads the raw page, in base units. `flops` has the work of each call, to which some figures are relative.
// Throws std::invalid_argument, with advice, unless the log holds that many calls.
std::vector<CallProfile> read_ncu_log(std::string_view log, const std::vector<double>& flops);

void print_profile(const CallProfile& call);
Json record_of(const KernelProfile& kernel);

}  // namespace gemmsteps
