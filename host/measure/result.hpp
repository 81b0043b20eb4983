// What became of one step, or one of its plans, on one problem.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "host/measure/sampling.hpp"
#include "host/shapes/shape.hpp"

namespace gemmsteps {

enum class Outcome : std::uint8_t {
  timed,
  verified,  // right, but not timed
  skipped,
  refused,  // the problem is invalid, or too large for the card
  failed,   // a wrong result, a fault, or an impossible rate
};

// Those of a Verdict.
struct Errors {
  double max = 0, rms = 0, share_of_bound = 0;
};

struct Result {
  std::string step;
  Precision precision = Precision::f32;
  Shape shape;
  std::string plan;
  Outcome outcome = Outcome::skipped;
  std::string note;  // why there is no time, or no baseline beside it
  Errors errors;     // on random inputs
  bool sums_in_f16 = false;
  std::string diagnosis, cause;  // of a user's file that failed: one word, and what to do
  std::vector<std::string> warnings;

  Timing time;
  Timing cublas;  // no samples where there is no cuBLAS
  std::string cublas_plan;
  double flops = 0;
  double bytes = 0;          // every operand once
  double floor_seconds = 0;  // at the roofline; 0 if that is not known

  [[nodiscard]] double tflops() const { return flops / time.seconds / 1e12; }
  [[nodiscard]] double gbps() const { return bytes / time.seconds / 1e9; }
  [[nodiscard]] double vs_cublas() const { return cublas.seconds / time.seconds; }
  [[nodiscard]] double roofline_share() const { return floor_seconds / time.seconds; }
};

inline bool has_run(const Result& result) {
  return result.outcome != Outcome::skipped && result.outcome != Outcome::refused;
}

// With a bias, an activation or 8 bits the baseline may be one of several things: " (against lt0 fused)". Else empty.
std::string remark_on_baseline(const Result& result);

// One step in one precision over a suite.
struct Summary {
  std::string step;
  Precision precision = Precision::f32;
  int timed = 0, untimed = 0;
  double vs_cublas = 0, roofline_share = 0;  // geometric means over the timed shapes
  std::vector<Result> worst;                 // the five lowest against cuBLAS, lowest first
};

std::vector<Summary> summarize(std::span<const Result> results);

// 1 if any failed, else 2 if any was refused, else 0.
int exit_code(std::span<const Result> results);

}  // namespace gemmsteps
