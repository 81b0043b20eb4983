#include "host/cli/session.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "host/auto/card_model.hpp"
#include "host/baselines/baselines.hpp"
#include "host/measure/gpu.hpp"

namespace gemmsteps {
namespace {

// The library never prints, so this is where a user learns of the file.
std::string remark_on_tuning() {
  const CardModel& model = card_model(current_device());
  const std::string path = printable(tuning_path(current_device()));
  if (!model.refusal.empty()) return fmt::format("\nNot applying {}: {}", path, printable(model.refusal));
  return model.tuning.costs || !model.tuning.plans.empty() ? "\nTuned by " + path : "";
}

}  // namespace

Session::Session(std::vector<Job> jobs, Index time_limit) : jobs_(std::move(jobs)) {
  current_device();  // without a GPU, say so once
  for (const Job& job : jobs_) {
    total_ += job.steps.size();
    if (std::ranges::any_of(job.steps, [](const Step* step) { return course::as_user_step(*step) != nullptr; })) {
      worker_.emplace(time_limit);
    }
  }
}

std::vector<Column> Session::columns() const {
  std::size_t step_width = 4;
  std::size_t shape_width = 5;
  for (const Job& job : jobs_) {
    shape_width = std::max(shape_width, describe(job.shape).size());
    for (const Step* step : job.steps) step_width = std::max(step_width, step->name.size());
  }
  return {{"step", -static_cast<int>(step_width)}, {"precision", -9}, {"shape", -static_cast<int>(shape_width)}};
}

std::vector<std::string> Session::cells(const Result& result) {
  return {result.step, std::string(name_of(result.precision)), describe(result.shape)};
}

Result Session::check(const Job& job, const Step& step) { return perform(Task::check, job, step, {}).front().result; }

Result Session::bench(const Job& job, const Step& step, const Method& method) {
  return perform(Task::bench, job, step, method).front().result;
}

std::vector<Candidate> Session::tune(const Job& job, const Step& step, const Method& method) {
  return perform(Task::tune, job, step, method);
}

std::vector<Candidate> Session::perform(Task task, const Job& job, const Step& step, const Method& method) {
  const Request request{task, static_cast<std::size_t>(&job - jobs_.data()), job.test, method};
  if (!worker_) return run(job, step, [&] { return runner_.run(request, job.shape, step); });
  const Progress progress = show_progress(job, step);
  std::vector<Candidate> candidates = worker_->run(request, job.shape, step);
  for (Candidate& candidate : candidates) review_on_emulator(step, job.test, candidate.result);
  return candidates;
}

Progress Session::show_progress(const Job& job, const Step& step) {
  return {done_++, total_, step.name + " " + describe(job.shape)};
}

void Session::stop_if_gpu_is_lost() const {
  const cudaError_t state = cudaDeviceSynchronize();
  if (state == cudaSuccess) return;
  print_failures(results_);
  check_cuda(state, "stopping, because a process cannot use the GPU again after this fault");
}

int Session::finish() const {
  print_failures(results_);
  if (const int code = exit_code(results_); code != 0) return code;
  for (const Job& job : jobs_) {
    for (const Step* step : job.steps) {
      const bool is_own = course::as_user_step(*step) != nullptr;
      const auto counts = [&](const Result& result) {
        return has_run(result) && (!is_own || result.step == step->name);
      };
      if (std::ranges::any_of(results_, counts)) continue;
      fmt::print(stderr, "gemmsteps: nothing was checked, because {} was skipped on every problem\n",
                 printable(is_own ? step->name : "every step"));
      return 2;
    }
  }
  return 0;
}

std::string platform_line() {
  if (kEmulated) {
    return "Emulating a GPU on the CPU: kernels are verified, but get no time." + remark_on_tuning();
  } else {
    return fmt::format("{}, driver {}, CUDA {}, cuBLAS {}{}", current_device().name, driver_version(),
                       runtime_version(), cublas_version(), remark_on_tuning());
  }
}

}  // namespace gemmsteps
