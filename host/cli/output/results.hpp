// How results look in the tables and records of every command.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "host/cli/output/json.hpp"
#include "host/cli/output/table.hpp"
#include "host/measure/result.hpp"

namespace gemmsteps {

// Time, spread, TFLOP/s, GB/s, ratio to cuBLAS and error, between other columns.
std::vector<Column> timing_columns(std::vector<Column> before, const std::vector<Column>& after);

// For a result that has no time and was not right either, the reason stands in place of the figures and of `after`.
std::vector<std::string> timing_cells(std::vector<std::string> before, const Result& result,
                                      const std::vector<std::string>& after);

std::string why_no_time(const Result& result);  // "skipped: ...", "refused: ..." or "FAILED: ..."
// For the end of a row; usually empty.
std::string remark_on(const Result& result);

std::string error_text(double error);
Json record_of(const Result& result);

void print_summaries(std::span<const Result> results);

// Repeats failures and refusals on standard error, for commands that hid their rows or printed many.
void print_failures(std::span<const Result> results);

}  // namespace gemmsteps
