// A quadratic approximation of a loss, and the step to its minimum.
#pragma once

#include <cstddef>
#include <utility>
#include <vector>

namespace gemmsteps {

// The derivatives that are not zero, by the index of the unknown.
using Gradient = std::vector<std::pair<std::size_t, double>>;

class NormalEquations {
 public:
  explicit NormalEquations(std::size_t unknowns) : slope_(unknowns), curvature_(unknowns * unknowns) {}

  // Adds a term of the loss, given its derivatives by a quantity, and that quantity's by the unknowns.
  void add(const Gradient& gradient, double slope, double curvature);

  // Levenberg and Marquardt's: the more damping, the shorter and safer the step.
  [[nodiscard]] std::vector<double> step(double damping) const;

 private:
  std::vector<double> slope_, curvature_;
};

}  // namespace gemmsteps
