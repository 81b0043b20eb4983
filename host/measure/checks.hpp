// Both checks of one problem, for any number of steps and plans. The references are computed once, on first use.
#pragma once

#include <functional>
#include <map>
#include <span>

#include "host/measure/result.hpp"
#include "host/verify/trial.hpp"

namespace gemmsteps {

constexpr Scaling usual_scaling(Precision precision) {
  return precision == Precision::fp8 ? Scaling::tensor : Scaling::none;
}

// `settings` with the sizes, layouts and details of `shape`.
Case case_of(Case settings, const Shape& shape, Precision precision);

inline constexpr double kMostEmulatedFlops = 0x1p31;  // 1024 cubed

double flops_of(const Case& test);
double bytes_of(const Case& test);  // every operand once

// Gives the result the outcome that the error stands for.
void note_error(Result& result, const Error& error);

enum class CheckLevel : std::uint8_t { both, exact_only, bound_only };

class Checks {
 public:
  // The case's inputs are those of the random check.
  Checks(const Case& test, Shape shape) : test_(test), shape_(std::move(shape)) {}

  [[nodiscard]] const Case& test() const { return test_; }
  [[nodiscard]] const Problem& problem() { return trial_of(test_.inputs).problem(); }

  // Calls `work` on a fresh result for the step, unless the step cannot serve the problem, and turns whatever
  // the library throws into the result's outcome.
  Result attempt(const Step& step, const std::function<void(Result&)>& work) const;

  // Marks the result as verified or failed. Returns the wall-clock seconds of one warm call.
  // `bound_only` takes the result's word on whether the step accumulates in FP16.
  double verify(const Step& step, const Plan& plan, Result& result, CheckLevel level = CheckLevel::both);

  // The same for the step's default plan.
  Result check(const Step& step);

 private:
  Trial& trial_of(Inputs inputs);

  Case test_;
  Shape shape_;
  std::map<Inputs, Trial> trials_;
};

// Runs the plan on the default stream and waits. Returns the wall-clock seconds.
double run_and_wait(const Step& step, const Problem& problem, const Plan& plan);

}  // namespace gemmsteps
