// The coefficients of the cost model. `gemmsteps calibrate` fits them, and docs/tuning.md explains them.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "host/auto/families.hpp"

namespace gemmsteps {

// In an SM's cycles, for one of what a Workload counts, unless a comment says otherwise.
struct KernelCosts {
  double launch;  // microseconds, from the end of the kernel before to the end of this one with nothing to do
  double block;   // to start and finish one
  double step, load, operand, store, scattered;
  double math;     // time over that at the peak rate
  double exposed;  // the share of its lesser tasks that an SM's longest does not hide
  double warps;    // that it takes to keep an SM busy
};

struct CardCosts {
  double memory;  // time over that at the peak rate
  double epilogue;
  double l2_request, round_trip, output_trip;
  double contention;  // how much one limit adds to another that is just as tight
  double multicast_start, multicast_step;
  double sum_start, sum_peer, sum_line;  // to add up accumulators over a cluster
};

// The rows of passes follow those of the families.
constexpr std::size_t kCopyPass = kFamilies.size(), kSumPass = kCopyPass + 1;

struct Costs {
  CardCosts card{};
  std::array<KernelCosts, kSumPass + 1> kernels{};
};

// Fitted to bench/timings/h100.txt.
const Costs& built_in_costs();

// Every number in `costs`, with its physical limits.
struct Coefficient {
  double* value;
  double least, most;
};
std::vector<Coefficient> coefficients_of(Costs& costs);

// As a table. Reading throws std::invalid_argument for any other table, or a number outside its limits.
std::string text_of(const Costs& costs);
Costs read_costs(std::istream& text);

}  // namespace gemmsteps
