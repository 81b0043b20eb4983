// A run with --kernel files does its work in a second process, because only a new process recovers from a GPU fault,
// and only the end of its process stops a kernel that hangs. Steps and cuBLAS run there too, so all are timed alike.
#pragma once

#include <optional>
#include <string_view>

#include "host/cli/flags.hpp"
#include "host/cli/runner.hpp"
#include "host/course/process.hpp"

namespace gemmsteps {

// --time-limit S. It stays 0 without the option.
void declare_time_limit(Flags& flags, Index& seconds);

class Worker {
 public:
  // Each call of a file may take `time_limit` seconds; 0 stands for a limit that grows with the problem.
  explicit Worker(Index time_limit) : time_limit_(time_limit) {}

  // As Runner::run. A process that ends, or overruns the limit, gives a failure. Any failure gets a new process.
  std::vector<Candidate> run(const Request& request, const Shape& shape, const Step& step);

 private:
  Index time_limit_;
  std::optional<course::Coprocess> process_;
};

// The program is the worker if this is its only argument.
inline constexpr std::string_view kWorkerArgument = "--worker-of-a-run";
int serve_as_worker();

}  // namespace gemmsteps
