// The program verifies the steps, then starts itself again under Nsight Compute to run those that were right.
#include <cstdlib>
#include <fstream>
#include <nlohmann/json.hpp>

#include "host/cli/output/ncu.hpp"
#include "host/cli/profiled_call.hpp"
#include "host/cli/session.hpp"
#include "host/course/process.hpp"
#include "host/measure/gpu.hpp"

namespace gemmsteps {
namespace {

// Set for the process under ncu: a 1 or a 0 for each step of each job.
constexpr const char* kChosenVariable = "GEMMSTEPS_PROFILED_CALLS";

course::Ending run_patiently(const std::vector<std::string>& command) {
  constexpr double kDay = 86400;
  constexpr std::int64_t kAnyMebibytes = std::int64_t{1} << 40;
  return course::run_program(command, ".", course::Limits::from_now(kDay, kAnyMebibytes));
}

void require_ncu(const std::string& ncu) try {
  run_patiently({ncu, "--version"});
} catch (const std::invalid_argument&) {
  throw std::invalid_argument(fmt::format(
      "`profile` needs Nsight Compute, and {} cannot be run. It comes with the CUDA Toolkit, in /usr/local/cuda/bin, "
      "and as conda-forge's nsight-compute. Put it on the PATH, or name it with --ncu. `explain STEP` needs neither",
      ncu));
}

std::vector<CallProfile> profile_with(const std::string& ncu, std::span<const Result> results) {
  std::string chosen;
  std::vector<double> flops;
  for (const Result& result : results) {
    chosen += result.outcome == Outcome::verified ? '1' : '0';
    if (result.outcome == Outcome::verified) flops.push_back(result.flops);
  }
  if (flops.empty()) return {};
  setenv(kChosenVariable, chosen.c_str(), 1);
  setenv("LC_ALL", "C", 1);  // ncu writes numbers as the locale does

  const course::ScratchFolder folder;
  const course::Path log = folder.path() / "ncu.csv";
  std::vector<std::string> command{ncu, "--metrics", ncu_metrics(), "--log-file", log, "--csv"};
  command.insert(command.end(), {"--clock-control", "none", "--profile-from-start", "off", "--page", "raw"});
  command.insert(command.end(), {"--print-units", "base", "--target-processes", "application-only"});
  command.push_back(course::this_program());
  std::ifstream own("/proc/self/cmdline");
  std::string word;
  std::getline(own, word, '\0');
  while (std::getline(own, word, '\0')) command.push_back(word);

  const course::Ending ending = run_patiently(command);
  std::string text;
  std::getline(std::ifstream(log), text, '\0');
  // A table from a run that failed may lack a call's last kernels.
  return read_ncu_log(ending.succeeded() ? text : ending.output + text.substr(0, text.find("\"ID\"")), flops);
}

void run_chosen([[maybe_unused]] const std::vector<Job>& jobs, [[maybe_unused]] std::string_view chosen) {
  if (!kEmulated) {
    std::size_t index = 0;
    for (const Job& job : jobs) {
      std::optional<Operands> operands;
      for (const Step* step : job.steps) {
        if (chosen.at(index++) != '1') continue;
        const Problem problem = (operands ? *operands : operands.emplace(job.test)).problem();
        profiled_call([&] { run_and_wait(*step, problem, default_plan(*step, problem)); });
      }
    }
  }
}

struct Profile {
  std::string ncu = "ncu";
  std::vector<std::string> step_names;
  Selection selection;

  void declare(Flags& flags) {
    flags.list("step", "STEP", step_names, "The steps, as `list` names them");
    selection.declare(flags);
    flags.text("--ncu", "PROGRAM", ncu, "Nsight Compute's command line (default: ncu, from the PATH)");
  }

  [[nodiscard]] std::vector<Job> jobs() const {
    Selection chosen = selection;
    chosen.steps.insert(chosen.steps.begin(), step_names.begin(), step_names.end());
    if (chosen.steps.empty() && chosen.kernel_files.empty()) {
      throw std::invalid_argument("name the step to profile, as in `profile naive`, or give --kernel FILE.cu");
    }
    if (kEmulated) {
      throw std::invalid_argument("`profile` needs a GPU. Without one, `explain STEP` counts a step's memory traffic");
    }
    for (const std::string& name : chosen.steps) {
      if (step_named(name).kernels.front().traits.units == Units::cpu) {
        throw std::invalid_argument(name + " runs on the CPU, and has no kernel to profile");
      }
    }
    return chosen.jobs({{}, {"2048"}, "8192x1x8192"});
  }

  [[nodiscard]] int run() const {
    Session session(jobs());
    if (const char* chosen = std::getenv(kChosenVariable)) {
      run_chosen(session.jobs(), chosen);
      return 0;
    }
    JsonList json(selection.json);
    require_ncu(ncu);
    for (const Job& job : session.jobs()) {
      Checks checks(job.test, job.shape);
      for (const Step* step : job.steps) session.keep(session.run(job, *step, [&] { return checks.check(*step); }));
    }
    const std::vector<CallProfile> calls = profile_with(ncu, session.results());

    const bool prints = !json.replaces_table();
    if (prints) fmt::print("{}\n", platform_line());
    auto call = calls.begin();
    for (const Result& result : session.results()) {
      const bool verified = result.outcome == Outcome::verified;
      if (prints) {
        fmt::print("\n{} {} {}: {}\n", result.step, name_of(result.precision), describe(result.shape),
                   verified ? result.plan : why_no_time(result));
      }
      std::vector<Json> kernels;
      if (verified) {
        if (prints) print_profile(*call);
        for (const KernelProfile& kernel : *call++) kernels.push_back(record_of(kernel));
      }
      Json record = record_of(result);
      record["kernels"] = kernels;
      json.add(record, has_run(result));
    }
    json.finish();
    return session.finish();
  }
};

}  // namespace

Action declare_profile(Flags& flags) { return action_of<Profile>(flags); }

}  // namespace gemmsteps
