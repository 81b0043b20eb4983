// What `check`, `bench`, `tune` and the ladder share: the walk through their jobs, and how a run ends.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "host/cli/output/results.hpp"
#include "host/cli/selection.hpp"
#include "host/cli/worker.hpp"

namespace gemmsteps {

class Session {
 public:
  // `time_limit` is that of a Worker.
  explicit Session(std::vector<Job> jobs, Index time_limit = 0);

  [[nodiscard]] const std::vector<Job>& jobs() const { return jobs_; }
  [[nodiscard]] std::span<const Result> results() const { return results_; }

  // Step, precision and shape, wide enough for every job.
  [[nodiscard]] std::vector<Column> columns() const;
  static std::vector<std::string> cells(const Result& result);

  // One of jobs() with one of its steps. In a run with --kernel files, a crash or a hang is a failure like any other.
  Result check(const Job& job, const Step& step);
  Result bench(const Job& job, const Step& step, const Method& method);
  std::vector<Candidate> tune(const Job& job, const Step& step, const Method& method);

  // Shows progress while `work` runs in this process. Throws if an earlier step's crash has left the GPU unusable.
  template <class Work>
  auto run(const Job& job, const Step& step, const Work& work) {
    if (!results_.empty() && results_.back().outcome == Outcome::failed) stop_if_gpu_is_lost();
    const Progress progress = show_progress(job, step);
    auto outcome = work();
    if constexpr (std::is_same_v<decltype(outcome), Result>) {
      review(step, job.test, outcome);
      review_on_emulator(step, job.test, outcome);
    }
    return outcome;
  }

  const Result& keep(const Result& result) { return results_.emplace_back(result); }

  // Repeats the failures, and returns the exit code: never 0 if nothing was checked, or nothing of a --kernel file.
  [[nodiscard]] int finish() const;

 private:
  std::vector<Candidate> perform(Task task, const Job& job, const Step& step, const Method& method);
  Progress show_progress(const Job& job, const Step& step);
  void stop_if_gpu_is_lost() const;

  std::vector<Job> jobs_;
  std::vector<Result> results_;
  std::size_t done_ = 0, total_ = 0;
  Runner runner_;
  std::optional<Worker> worker_;  // in its place, if there are --kernel files
};

// One line: the GPU and its software, or that this is the emulator. A second names any tuning file.
std::string platform_line();

}  // namespace gemmsteps
