#include "host/cli/output/benchmark_json.hpp"

#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include "host/cli/output/table.hpp"
#include "kernels/core/views.hpp"

namespace gemmsteps {
namespace {

using Reporter = benchmark::BenchmarkReporter;

// Google Benchmark 1.8 renamed these fields.
void mark_failed(auto& run, const std::string& message) {
  if constexpr (requires { run.error_occurred; }) {
    run.error_occurred = true;
    run.error_message = message;
  } else {
    run.skipped = decltype(run.skipped)::SkippedWithError;
    run.skip_message = message;
  }
}

std::string name_of(const Result& result) {
  const Shape& shape = result.shape;
  std::string name =
      fmt::format("{}/{}/{}/{}", result.step, name_of(result.precision), sizes_of(shape), layout_of(shape));
  if (shape.batch != 1) name += fmt::format("/batch:{}", shape.batch);
  name += details_text(shape, '/', ':');
  return shape.name.empty() ? name : name + "/" + printable(shape.name);
}

benchmark::UserCounters counters_of(const Result& result) {
  benchmark::UserCounters counters{{"tflops", result.tflops()},
                                   {"gbps", result.gbps()},
                                   {"spread", result.time.spread},
                                   {"max_error", result.errors.max},
                                   {"rms_error", result.errors.rms}};
  if (result.floor_seconds > 0) counters["roofline_share"] = result.roofline_share();
  if (result.cublas.samples > 0) {
    counters["vs_cublas"] = result.vs_cublas();
    counters["cublas_us"] = result.cublas.seconds * 1e6;
    counters["cublas_spread"] = result.cublas.spread;
  }
  return counters;
}

}  // namespace

BenchmarkJson::BenchmarkJson(const std::optional<std::string>& path, const std::map<std::string, std::string>& context)
    : output(path, "\n  ]\n}\n") {
  if (!path) return;
  for (const auto& [key, value] : context) benchmark::AddCustomContext(key, value);
  reporter_ = std::make_unique<benchmark::JSONReporter>();
  reporter_->SetOutputStream(&text_);
  Reporter::Context::executable_name = "gemmsteps";
  reporter_->ReportContext({});
  pass_on(false);
}

BenchmarkJson::~BenchmarkJson() = default;

void BenchmarkJson::add(const Result& result) {
  if (!reporter_ || result.outcome == Outcome::skipped || result.outcome == Outcome::verified) return;
  Reporter::Run run;
  run.run_name.function_name = name_of(result);
  run.family_index = entries_++;
  run.per_family_instance_index = 0;
  run.repetitions = 1;
  run.repetition_index = 0;
  run.statistics = nullptr;
  run.time_unit = benchmark::kMicrosecond;
  run.report_label = result.plan + remark_on_baseline(result);
  if (result.outcome == Outcome::timed) {
    run.iterations = result.time.samples;
    run.real_accumulated_time = run.cpu_accumulated_time = result.time.seconds * result.time.samples;
    run.counters = counters_of(result);
  } else {
    mark_failed(run, result.note);
  }
  reporter_->ReportRuns({run});
  pass_on(has_run(result));
}

void BenchmarkJson::pass_on(bool is_result) {
  output.append(text_.view(), is_result);
  text_.str("");
}

}  // namespace gemmsteps
