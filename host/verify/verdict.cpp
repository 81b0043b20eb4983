#include "host/verify/verdict.hpp"

#include <fmt/core.h>

namespace gemmsteps {
namespace {

std::string describe(const Range& range, Index count, const char* one, const char* many) {
  if (range.size() == count) return fmt::format("all {}", many);
  if (range.size() > 1) return fmt::format("{} {}-{}", many, range.first, range.last);
  return range.last == count - 1 ? fmt::format("the last {}", one) : fmt::format("{} {}", one, range.first);
}

bool in_one_tile(const Range& range, int tile) { return tile > 0 && range.first / tile == range.last / tile; }

std::string pattern_in_matrix(Index wrong, const Region& region, const Problem& problem, const Tile& block) {
  const Index enclosed = region.matrices.size() * region.rows.size() * region.cols.size();
  const bool all_rows = region.rows.size() == problem.m(), all_cols = region.cols.size() == problem.d.cols;
  // A wrong sum can round to the right value, so a region counts as filled a little before it is.
  const bool filled = wrong >= enclosed - enclosed / 4;
  if (all_rows && all_cols) return wrong == enclosed ? "all" : (filled ? "nearly all" : "scattered");
  if (wrong == 1) return "one element";
  const std::string rows = describe(region.rows, problem.m(), "row", "rows");
  const std::string cols = describe(region.cols, problem.d.cols, "column", "columns");
  const std::string where = all_rows ? cols : (all_cols ? rows : rows + ", " + cols);
  if (!filled) return "scattered over " + where;
  const bool is_line = region.rows.size() == 1 || region.cols.size() == 1;
  const bool is_tile = !is_line && in_one_tile(region.rows, block.m) && in_one_tile(region.cols, block.n);
  return (is_tile ? "one tile: " : "") + where;
}

}  // namespace

std::string pattern_of(Index wrong, const Region& region, const Problem& problem, const Tile& block) {
  const bool all_matrices = region.matrices.size() == problem.batch;
  return pattern_in_matrix(wrong, region, problem, block) +
         (all_matrices ? "" : " in " + describe(region.matrices, problem.batch, "matrix", "matrices"));
}

std::string describe(const Verdict& verdict) {
  if (verdict.passed()) {
    if (verdict.max_error == 0) return "exact";
    return fmt::format("largest error {:.2e}, RMS {:.2e}, {:.2g}% of the bound", verdict.max_error, verdict.rms_error,
                       100 * verdict.share_of_bound);
  }
  std::string text;
  const auto add = [&](const std::string& part) { text += (text.empty() ? "" : "; ") + part; };
  if (verdict.first_wrong) {
    const WrongElement& first = *verdict.first_wrong;
    add(fmt::format("{} of {} wrong ({})", verdict.wrong, verdict.elements, verdict.pattern));
    if (verdict.unwritten > 0) add(fmt::format("{} never written", verdict.unwritten));
    add(fmt::format("first D{}[{}, {}] = {}, expected {}{}", first.matrix > 0 ? fmt::format("[{}]", first.matrix) : "",
                    first.row, first.col, first.got, first.expected,
                    first.allowed > 0 ? fmt::format(" within {:.2g}", first.allowed) : ""));
  }
  if (verdict.trampled > 0) add(fmt::format("{} written outside D", verdict.trampled));
  if (verdict.inputs_changed) add("A, B or C was overwritten");
  return text;
}

}  // namespace gemmsteps
