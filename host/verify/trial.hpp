// A case made ready for checking. One trial, with its one reference result, serves any number of steps and plans.
#pragma once

#include <functional>

#include "host/launcher/launcher.hpp"
#include "host/verify/operands.hpp"
#include "host/verify/reference.hpp"
#include "host/verify/verdict.hpp"

namespace gemmsteps {

// With Inputs::integers the sums must be exact. Otherwise they must lie within the rounding bound of the precision.
// A step is right if it passes both checks.
class Trial {
 public:
  // `edit` may change the elements of the inputs before the reference is taken.
  // Throws `out_of_memory` at once if the case is too large for the card.
  explicit Trial(const Case& test, const std::function<void(const Problem&)>& edit = {});

  [[nodiscard]] const Case& test() const { return test_; }
  [[nodiscard]] const Problem& problem() const { return problem_; }

  void allow_sums_in_f16(bool allowed) { test_.sums_in_f16 = allowed; }
  void allow(const Leeway& leeway) { test_.leeway = leeway; }

  // Resets D, runs the step (a CPU baseline on a host copy), waits and inspects. Throws what `run` throws,
  // and `gpu_fault` if the kernel crashed.
  Verdict check(const Step& step, const Call& call = {});

  // The parts of `check`, for callers that launch in a way of their own. Each returns when its work is done.
  void reset_output();
  [[nodiscard]] Verdict inspect(const Tile& block = {}) const;  // the block tile helps to name the pattern

 private:
  [[nodiscard]] std::uint64_t fingerprint_of_inputs() const;

  Case test_;
  Operands operands_;
  Problem problem_;
  DeviceBuffer initial_d_;  // only if C is D
  Reference reference_;
  std::uint64_t inputs_ = 0;
};

}  // namespace gemmsteps
