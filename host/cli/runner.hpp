// Runs steps on problems in this process. Consecutive requests of one job share its references and its baseline.
#pragma once

#include <optional>
#include <vector>

#include "host/measure/comparison.hpp"

namespace gemmsteps {

enum class Task : std::uint8_t { check, bench, tune };

struct Request {
  Task task = Task::check;
  std::size_t job = 0;  // its place in the run
  Case test;
  Method method;
};

class Runner {
 public:
  // Only `tune` gives more than one result, and sets their plans.
  std::vector<Candidate> run(const Request& request, const Shape& shape, const Step& step);

 private:
  std::optional<std::size_t> job_;
  std::optional<Checks> checks_;
  std::optional<Comparison> comparison_;
};

}  // namespace gemmsteps
