#include "host/cli/emulated/grade_output.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "host/cli/output/table.hpp"

namespace gemmsteps {
namespace {

using course::Assignment;
using course::Grade;
using course::Part;

// A spreadsheet runs a cell that starts like a formula, and rewrites one that looks like a number or a date.
std::string text_cell(const std::string& raw) {
  const std::string text = printable(raw);
  const bool risky = text.find_first_of("=+-@ ") == 0 ||
                     (!text.empty() && text.find_first_not_of("0123456789+-.,/:eE% ") == std::string::npos);
  return fmt::format("\"{}{}\"", risky ? "'" : "", course::replace_all(text, "\"", "\"\""));
}

std::vector<Json> tests_of(const Grade& grade) {
  std::vector<Json> tests;
  for (const Part& part : grade.parts) {
    tests.push_back({{"name", part.name},
                     {"score", part.points},
                     {"max_score", part.most},
                     {"status", part.passed ? "passed" : "failed"},
                     {"output", part.message}});
  }
  return tests;
}

}  // namespace

std::string heading_of(const Assignment& assignment) {
  const bool untimed = assignment.exercise.speed && !assignment.timed;
  return printable(fmt::format("Exercise {}, variant {}, seed {}{}", assignment.exercise.name,
                               course::describe(assignment.variant), assignment.seed,
                               untimed ? "; speed is not scored" : ""));
}

std::string text_of(const Grade& grade) {
  std::string text =
      fmt::format("{}: {}, {:g} of {:g} points\n", printable(grade.file),
                  grade.passed() ? "PASSED" : "FAILED (" + grade.diagnosis + ")", grade.points(), grade.most());
  for (const Part& part : grade.parts) {
    text += fmt::format("  {}: {:g} of {:g}\n{}", part.name, part.points, part.most, indented(part.message));
  }
  return text;
}

Json grade_record_of(const Assignment& assignment, const Grade& grade) {
  return {{"file", grade.file},
          {"student", grade.student},
          {"exercise", assignment.exercise.name},
          {"variant", course::describe(assignment.variant)},
          {"seed", static_cast<std::int64_t>(assignment.seed)},
          {"passed", grade.passed()},
          {"diagnosis", grade.diagnosis},
          {"score", grade.points()},
          {"max_score", grade.most()},
          {"tests", tests_of(grade)}};
}

// Students read this, so it keeps the seed to itself.
Json gradescope_record_of(const Assignment& assignment, const Grade& grade) {
  return {{"score", grade.points()},
          {"output", fmt::format("Exercise {}, variant {}: {}", assignment.exercise.name,
                                 course::describe(assignment.variant), grade.passed() ? "passed" : grade.diagnosis)},
          {"output_format", "text"},
          {"test_output_format", "text"},
          {"tests", tests_of(grade)}};
}

// The byte-order mark tells spreadsheets that names are UTF-8.
std::string csv_heading() {
  return "\xEF\xBB\xBF"
         "file,exercise,variant,seed,passed,score,max_score,results,idea,speed,diagnosis,message,student\r\n";
}

std::string csv_row_of(const Assignment& assignment, const Grade& grade) {
  const auto points = [&](std::size_t i) {
    return i < grade.parts.size() ? fmt::format("{:g}", grade.parts[i].points) : "";
  };
  const auto failed = std::ranges::find(grade.parts, false, &Part::passed);
  return fmt::format("{},{},{},{},{},{:g},{:g},{},{},{},{},{},{}\r\n", text_cell(grade.file),
                     text_cell(assignment.exercise.name), text_cell(course::describe(assignment.variant)),
                     assignment.seed, grade.passed() ? "yes" : "no", grade.points(), grade.most(), points(0), points(1),
                     points(2), text_cell(grade.diagnosis),
                     text_cell(failed == grade.parts.end() ? "" : failed->message), text_cell(grade.student));
}

}  // namespace gemmsteps
