#include <fmt/core.h>

#include <algorithm>

#include "host/baselines/baselines.hpp"
#include "host/cli/output/benchmark_json.hpp"
#include "host/cli/session.hpp"
#include "host/measure/comparison.hpp"
#include "host/measure/gpu.hpp"

namespace gemmsteps {
namespace {

constexpr double kSustainedSeconds = 1.6;

struct Bench {
  Selection selection;
  Method method;
  Index time_limit = 0;
  bool summary_only = false;

  void declare(Flags& flags) {
    selection.declare(flags);
    declare_budget(flags, method.budget, "Milliseconds for each step and shape, and as many for cuBLAS (default 100)");
    flags.flag("--sustained", method.sustained,
               "Give each side at least 1.6 s and no rest, so that the card reaches its power limit");
    declare_inputs(flags, selection.settings.inputs);
    declare_back_to_back(flags, method.back_to_back);
    flags.flag("--transfers", method.transfers, "Include the copies between host and device in every GPU time");
    declare_time_limit(flags, time_limit);
    flags.flag("--summary", summary_only, "Print only the summary");
  }

  [[nodiscard]] std::map<std::string, std::string> context() const {
    std::map<std::string, std::string> context{{"gpu", kEmulated ? "none" : current_device().name},
                                               {"commit", commit()},
                                               {"budget_ms", fmt::format("{:g}", method.budget * 1e3)},
                                               {"sustained", fmt::format("{}", method.sustained)},
                                               {"back_to_back", fmt::format("{}", method.back_to_back)},
                                               {"transfers", fmt::format("{}", method.transfers)},
                                               {"inputs", std::string(name_of(selection.settings.inputs))},
                                               {"alpha", fmt::format("{}", selection.settings.alpha)},
                                               {"beta", fmt::format("{}", selection.settings.beta)},
                                               {"float_output", fmt::format("{}", selection.settings.float_output)},
                                               {"seed", fmt::format("{}", selection.settings.seed)}};
    if (!kEmulated) {
      const Peaks& peaks = current_peaks();
      context.insert(
          {{"driver", driver_version()},
           {"cuda", runtime_version()},
           {"cublas", cublas_version()},
           {"peak_memory_gbps", fmt::format("{:.0f}", peaks.bytes_per_second / 1e9)},
           {"peak_cuda_cores_f32_tflops", fmt::format("{:.1f}", peaks.cuda_cores(Precision::f32) / 1e12)},
           {"peak_tensor_cores_f16_tflops", fmt::format("{:.1f}", peaks.tensor_cores(Precision::f16) / 1e12)}});
    }
    return context;
  }

  int run() {
    if (method.sustained) method.budget = std::max(method.budget, kSustainedSeconds);
    Session session(selection.jobs(timing_defaults(library_steps())), time_limit);
    BenchmarkJson json(selection.json, context());
    const bool prints = !json.output.replaces_table();
    if (prints) fmt::print("{}\n", platform_line());
    Table table(timing_columns(session.columns(), {{"plan and name", -1}}), prints && !summary_only);

    for (const Job& job : session.jobs()) {
      for (const Step* step : job.steps) {
        const Result& result = session.keep(session.bench(job, *step, method));
        table.row(
            timing_cells(Session::cells(result), result, {result.plan + "  " + job.shape.name + remark_on(result)}));
        json.add(result);
      }
    }
    json.output.finish();
    const bool is_suite = !selection.shape_files.empty() || selection.random + std::ssize(selection.shapes) > 5;
    if (prints && (is_suite || summary_only)) print_summaries(session.results());
    return session.finish();
  }
};

}  // namespace

Action declare_bench(Flags& flags) { return action_of<Bench>(flags); }

}  // namespace gemmsteps
