#include "host/measure/result.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/core/formats.hpp"

namespace gemmsteps {
namespace {

constexpr std::size_t kWorstShown = 5;

double geometric_mean(std::span<const Result> results, double (Result::*figure)() const) {
  double sum = 0;
  for (const Result& result : results) sum += std::log((result.*figure)());
  return results.empty() ? 0 : std::exp(sum / static_cast<double>(results.size()));
}

}  // namespace

std::string remark_on_baseline(const Result& result) {
  if (result.outcome == Outcome::timed && !result.note.empty()) return " (no baseline: " + result.note + ")";
  const Details& details = result.shape.details;
  const bool is_plain =
      details.bias == BiasAxis::none && details.activation == Activation::none && !is_8_bit(result.precision);
  return is_plain || result.cublas_plan.empty() ? "" : " (against " + result.cublas_plan + ")";
}

std::vector<Summary> summarize(std::span<const Result> results) {
  std::vector<Summary> summaries;
  for (const Result& result : results) {
    auto summary = std::ranges::find_if(
        summaries, [&](const Summary& s) { return s.step == result.step && s.precision == result.precision; });
    if (summary == summaries.end()) summary = summaries.insert(summary, {result.step, result.precision});
    if (result.outcome == Outcome::timed && result.cublas.samples > 0) {
      ++summary->timed;
      summary->worst.push_back(result);
    } else {
      ++summary->untimed;
    }
  }
  for (Summary& summary : summaries) {
    summary.vs_cublas = geometric_mean(summary.worst, &Result::vs_cublas);
    summary.roofline_share = geometric_mean(summary.worst, &Result::roofline_share);
    std::ranges::sort(summary.worst, {}, &Result::vs_cublas);
    summary.worst.resize(std::min(summary.worst.size(), kWorstShown));
  }
  return summaries;
}

int exit_code(std::span<const Result> results) {
  if (std::ranges::count(results, Outcome::failed, &Result::outcome) > 0) return 1;
  return std::ranges::count(results, Outcome::refused, &Result::outcome) > 0 ? 2 : 0;
}

}  // namespace gemmsteps
