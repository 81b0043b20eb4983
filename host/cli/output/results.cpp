#include "host/cli/output/results.hpp"

#include <fmt/core.h>

#include <set>

#include <nlohmann/json.hpp>
#include "kernels/core/views.hpp"

namespace gemmsteps {
namespace {

std::string name_of(Outcome outcome) {
  return std::array{"timed", "verified", "skipped", "refused", "failed"}.at(static_cast<std::size_t>(outcome));
}

template <class T>
void append(std::vector<T>& items, const std::vector<T>& more) {
  items.insert(items.end(), more.begin(), more.end());
}

}  // namespace

std::vector<Column> timing_columns(std::vector<Column> before, const std::vector<Column>& after) {
  append(before, {{"time", 9}, {"spread", 6}, {"TFLOP/s", 7}, {"GB/s", 7}, {"vs cuBLAS", 9}, {"error", 7}});
  append(before, after);
  return before;
}

std::vector<std::string> timing_cells(std::vector<std::string> before, const Result& result,
                                      const std::vector<std::string>& after) {
  if (result.outcome == Outcome::timed) {
    append(before, {time_text(result.time.seconds),
                    result.time.samples > 1 ? fmt::format("{:.1f}%", 100 * result.time.spread) : "-",
                    rate_text(result.tflops()), rate_text(result.gbps()),
                    result.cublas.samples > 0 ? rate_text(result.vs_cublas()) : "-"});
  } else if (result.outcome == Outcome::verified) {
    before.insert(before.end(), 5, "-");
  } else {
    before.push_back(why_no_time(result));
    return before;
  }
  before.push_back(error_text(result.errors.max));
  append(before, after);
  return before;
}

std::string why_no_time(const Result& result) {
  if (result.outcome != Outcome::failed) return name_of(result.outcome) + ": " + result.note;
  return "FAILED: " + result.note + (result.plan.empty() ? "" : " [" + result.plan + "]");
}

std::string remark_on(const Result& result) {
  return (result.sums_in_f16 ? " (accumulates in FP16)" : "") + remark_on_baseline(result);
}

std::string error_text(double error) { return fmt::format("{:.1e}", error); }

Json record_of(const Result& result) {
  const Shape& shape = result.shape;
  Json record{{"step", result.step},  {"precision", name_of(result.precision)},
              {"m", shape.m},         {"n", shape.n},
              {"k", shape.k},         {"layout", layout_of(shape)},
              {"batch", shape.batch}, {"name", shape.name},
              {"plan", result.plan},  {"outcome", name_of(result.outcome)}};
  for (const Detail& detail : details_of(shape)) {
    std::visit([&](const auto& value) { record[detail.first] = value; }, detail.second);
  }
  if (!result.note.empty()) record["note"] = result.note;
  if (!result.diagnosis.empty()) record["diagnosis"] = result.diagnosis;
  if (!result.cause.empty()) record["cause"] = result.cause;
  if (!result.warnings.empty()) record["warnings"] = result.warnings;
  if (result.sums_in_f16) record["accumulator"] = "f16";
  if (result.outcome == Outcome::timed || result.outcome == Outcome::verified) {
    record["max_error"] = result.errors.max;
    record["rms_error"] = result.errors.rms;
    record["share_of_bound"] = result.errors.share_of_bound;
  }
  if (result.outcome == Outcome::timed) {
    record["time_us"] = result.time.seconds * 1e6;
    record["spread"] = result.time.spread;
    record["tflops"] = result.tflops();
    record["gbps"] = result.gbps();
  }
  if (result.cublas.samples > 0) {
    record["cublas_us"] = result.cublas.seconds * 1e6;
    record["cublas_plan"] = result.cublas_plan;
    record["vs_cublas"] = result.vs_cublas();
  }
  return record;
}

void print_summaries(std::span<const Result> results) {
  for (const Summary& summary : summarize(results)) {
    if (summary.timed == 0) continue;
    fmt::print("\n{} in {}: {:.3f} times cuBLAS", summary.step, name_of(summary.precision), summary.vs_cublas);
    if (summary.roofline_share > 0) fmt::print(", {:.1f}% of the roofline", 100 * summary.roofline_share);
    fmt::print(" (geometric means over {} of {} shapes). The worst:\n", summary.timed, summary.timed + summary.untimed);
    Table table({{"  shape", -28}, {"time", 9}, {"cuBLAS", 9}, {"ratio", 6}, {"plan and name", -1}});
    for (const Result& result : summary.worst) {
      table.row({"  " + describe(result.shape), time_text(result.time.seconds), time_text(result.cublas.seconds),
                 rate_text(result.vs_cublas()), result.plan + "  " + result.shape.name});
    }
  }
}

void print_failures(std::span<const Result> results) {
  std::set<std::string> said;
  for (const Result& result : results) {
    for (const std::string& warning : result.warnings) {
      if (said.insert(warning).second) fmt::print(stderr, "gemmsteps: {}\n", printable(warning));
    }
    if (result.outcome != Outcome::failed && result.outcome != Outcome::refused) continue;
    fmt::print(stderr, "gemmsteps: {} {} {} {}\n", result.step, name_of(result.precision), describe(result.shape),
               why_no_time(result));
    if (said.insert(result.step + result.cause).second) fmt::print(stderr, "{}", indented(result.cause));
  }
}

}  // namespace gemmsteps
