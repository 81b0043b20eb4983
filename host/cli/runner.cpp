#include "host/cli/runner.hpp"

#include <utility>

#include "host/cli/own_files.hpp"

namespace gemmsteps {

std::vector<Candidate> Runner::run(const Request& request, const Shape& shape, const Step& step) {
  if (std::exchange(job_, request.job) != request.job) {
    // Neither takes memory before it is used.
    checks_.emplace(request.test, shape);
    comparison_.emplace(request.test, shape, request.method);
  }
  std::vector<Candidate> candidates;
  if (request.task == Task::tune) {
    candidates = comparison_->tune(step);
  } else {
    candidates.push_back({.result = request.task == Task::bench ? comparison_->bench(step) : checks_->check(step)});
  }
  for (Candidate& candidate : candidates) review(step, request.test, candidate.result);
  return candidates;
}

}  // namespace gemmsteps
