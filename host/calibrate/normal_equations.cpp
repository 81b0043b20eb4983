#include "host/calibrate/normal_equations.hpp"

#include <Eigen/Cholesky>

namespace gemmsteps {

void NormalEquations::add(const Gradient& gradient, double slope, double curvature) {
  for (const auto& [row, by_row] : gradient) {
    slope_[row] += slope * by_row;
    for (const auto& [col, by_col] : gradient) curvature_[row * slope_.size() + col] += curvature * by_row * by_col;
  }
}

std::vector<double> NormalEquations::step(double damping) const {
  const auto size = std::ssize(slope_);
  Eigen::MatrixXd damped = Eigen::MatrixXd::Map(curvature_.data(), size, size);
  damped.diagonal().array() += damping;
  const Eigen::VectorXd step = damped.ldlt().solve(-Eigen::VectorXd::Map(slope_.data(), size));
  return {step.begin(), step.end()};
}

}  // namespace gemmsteps
