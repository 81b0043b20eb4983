// One problem, on which steps are verified and then timed against cuBLAS. docs/timing.md describes the method.
// On the emulator, GPU steps are only verified.
#pragma once

#include <optional>
#include <vector>

#include "host/measure/checks.hpp"

namespace gemmsteps {

struct Method {
  double budget = 0.1;        // seconds for each side
  double longest_call = 2;    // a step is skipped if one call takes longer than both this and the budget
  bool transfers = false;     // GPU calls include copying their operands from and to the host
  bool sustained = false;     // no rests, so that the card reaches its power limit
  bool back_to_back = false;  // no other kernel between the calls
};

struct Candidate {
  Plan plan;
  bool is_default = false;
  Result result;
};

class Comparison {
 public:
  Comparison(const Case& test, const Shape& shape, const Method& method) : checks_(test, shape), method_(method) {}

  // The step's default plan, in samples that alternate with cuBLAS's.
  Result bench(const Step& step);

  // Every plan of the step, briefly, fastest first. A step that has none gives one candidate without a kernel.
  std::vector<Candidate> tune(const Step& step);

 private:
  struct TimedPlan {
    const Step* step = nullptr;
    Plan plan;
    double call_seconds = 0;  // roughly
  };

  Operands& operands();
  HostCopy& host_copy();
  bool skip_if_too_slow(const Step& step, const Plan& plan, Result& result);
  const TimedPlan* cublas(bool sums_in_f16 = false);
  DeviceBuffer workspace_for(std::span<const TimedPlan> plans);
  std::unique_ptr<Side> side_of(const TimedPlan& timed, bool briefly, const DeviceBuffer& workspace);
  std::vector<Timing> time(std::span<const TimedPlan> plans, bool briefly, double budget);
  double one_sample(const Step& step, const Plan& plan, double verified_seconds);
  static void record(const Step& step, const Plan& plan, const Timing& timing, Result& result);

  Checks checks_;
  Method method_;
  std::optional<Operands> operands_;
  std::optional<HostCopy> host_copy_;
  std::optional<TimedPlan> cublas_, cublas_in_f16_;
  std::string why_no_cublas_;
};

}  // namespace gemmsteps
