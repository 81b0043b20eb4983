#include "host/cli/worker.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <map>

#include "host/cli/selection.hpp"
#include "host/measure/gpu.hpp"

namespace gemmsteps {
namespace {

using course::Channel;

constexpr Index kLongestLimit = 1'000'000;
// The default limit: a fixed time, and then the problem at a rate that even a poor kernel exceeds many times.
constexpr double kGpuSeconds = 10, kSlowestGpuFlops = 1e10;
constexpr double kEmulatorSeconds = 60, kSlowestEmulatorFlops = 1e6;
constexpr double kBudgetsPerRow = 4;  // the replays of both sides follow the file's last call
constexpr unsigned kSecondsToEnd = 10;

unsigned seconds_allowed(const Request& request, Index time_limit) {
  const double flops = flops_of(request.test);
  const double usual =
      kEmulated ? kEmulatorSeconds + flops / kSlowestEmulatorFlops : kGpuSeconds + flops / kSlowestGpuFlops;
  const double timing = request.task == Task::check || kEmulated ? 0 : kBudgetsPerRow * request.method.budget;
  return static_cast<unsigned>(
      std::min<double>((time_limit > 0 ? static_cast<double>(time_limit) : usual) + timing, kLongestLimit));
}

// All of a result but its shape, which the run knows. A new field does not compile until it is named here.
void with_fields(auto& result, const auto& use) {
  auto& [step, precision, shape, plan, outcome, note, errors, sums_in_f16, diagnosis, cause, warnings, time, cublas,
         cublas_plan, flops, bytes, floor_seconds] = result;
  use(step, precision, plan, outcome, note, errors, sums_in_f16, diagnosis, cause, warnings, time, cublas, cublas_plan,
      flops, bytes, floor_seconds);
}

// A kernel has another address in each process, so it travels as its place among the step's.
void send(const Channel& channel, const Step& step, const std::vector<Candidate>& candidates) {
  channel.send(candidates.size());
  for (const auto& [plan, is_default, result] : candidates) {
    channel.send(plan, plan.kernel == nullptr ? -1 : plan.kernel - step.kernels.data(), is_default);
    with_fields(result, [&](const auto&... fields) { channel.send(fields...); });
  }
}

std::vector<Candidate> receive(const Channel& channel, const Step& step, const Shape& shape) {
  std::size_t count = 0;
  channel.receive(count);
  std::vector<Candidate> candidates(count);
  for (auto& [plan, is_default, result] : candidates) {
    std::ptrdiff_t kernel = 0;
    channel.receive(plan, kernel, is_default);
    plan.kernel = kernel < 0 ? nullptr : &step.kernels.at(static_cast<std::size_t>(kernel));
    with_fields(result, [&](auto&... fields) { channel.receive(fields...); });
    result.shape = shape;
  }
  return candidates;
}

bool has_failed(const std::vector<Candidate>& candidates) {
  return std::ranges::any_of(candidates, [](const Candidate& one) { return one.result.outcome == Outcome::failed; });
}

Result blank_result(const Step& step, const Case& test, const Shape& shape, Outcome outcome) {
  return {.step = step.name, .precision = test.precision, .shape = shape, .outcome = outcome};
}

void note_ending(Result& result, const course::Ending& ending, unsigned seconds) {
  if (ending.signal == SIGALRM) {
    result.note = fmt::format("it had not ended after {} s, and was stopped", seconds);
    result.diagnosis = "timeout";
    result.cause = "Look for a loop or a wait that never ends. If the file is only slow, raise --time-limit.";
  } else {
    result.note = ending.signal != 0 ? fmt::format("its process crashed ({})", strsignal(ending.signal))
                                     : fmt::format("its process ended with exit code {}", ending.exit_code);
    result.diagnosis = "crash";
  }
}

// The files were compiled by the run, each into a folder of its own. A step of ours has no folder.
const Step& load(const std::string& name, const std::string& folder, unsigned seconds) {
  static std::map<std::string, course::UserStep*> files;
  if (folder.empty()) return step_named(name);
  course::UserStep*& own = files[folder];
  if (own == nullptr) own = &course::load_compiled_step({.path = name}, folder);
  own->alarm_seconds = seconds;
  return own->step;
}

std::vector<Candidate> answer(Runner& runner, const Request& request, const Step& step) try {
  return runner.run(request, {}, step);
} catch (const std::bad_alloc&) {
  Result result = blank_result(step, request.test, {}, Outcome::refused);
  result.note = "out of host memory";
  return {{.result = result}};
}

}  // namespace

void declare_time_limit(Flags& flags, Index& seconds) {
  const auto read = [&seconds](const std::string& text) {
    seconds = parse_size(text);
    if (seconds < 1 || seconds > kLongestLimit) {
      throw std::invalid_argument(fmt::format("must be from 1 to {} seconds", kLongestLimit));
    }
  };
  flags.option("--time-limit", "S", read,
               fmt::format("Seconds until a --kernel file counts as hung (default: {}, and more for a large problem)",
                           kEmulated ? kEmulatorSeconds : kGpuSeconds));
}

std::vector<Candidate> Worker::run(const Request& request, const Shape& shape, const Step& step) {
  if (!process_) {
    // A card in exclusive mode serves one process at a time.
    check_cuda(cudaDeviceReset(), "handing the GPU to the worker process");
    process_.emplace(std::vector<std::string>{course::this_program(), std::string(kWorkerArgument)});
  }
  const course::UserStep* own = course::as_user_step(step);
  const unsigned seconds = seconds_allowed(request, time_limit_);
  std::vector<Candidate> candidates;
  try {
    const Channel channel = process_->channel();
    channel.send(request, step.name, own == nullptr ? "" : own->folder.string(), seconds);
    candidates = receive(channel, step, shape);
  } catch (const Channel::Closed&) {
    candidates = {{.result = blank_result(step, request.test, shape, Outcome::failed)}};
    note_ending(candidates.front().result, process_->wait(), seconds);
  }
  if (has_failed(candidates)) process_.reset();
  return candidates;
}

int serve_as_worker() {
  const Channel channel = course::Coprocess::channel_to_parent();
  std::signal(SIGALRM, SIG_DFL);
  Runner runner;
  try {
    for (;;) {
      Request request;
      std::string name, folder;
      unsigned seconds = 0;
      channel.receive(request, name, folder, seconds);
      const Step& step = load(name, folder, seconds);
      const std::vector<Candidate> candidates = answer(runner, request, step);
      alarm(0);
      std::fflush(stdout);  // what the file printed comes before its row
      send(channel, step, candidates);
      // It may have spoilt the GPU's context or the shared operands, or have left a kernel running.
      if (has_failed(candidates)) _exit(0);
    }
  } catch (const Channel::Closed&) {
    alarm(kSecondsToEnd);  // the files' destructors run too
    return 0;
  }
}

}  // namespace gemmsteps
