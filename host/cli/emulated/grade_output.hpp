// Grades as text, JSON, Gradescope's results.json and CSV.
#pragma once

#include <string>

#include "host/cli/output/json.hpp"
#include "host/course/grade.hpp"

namespace gemmsteps {

std::string heading_of(const course::Assignment& assignment);
std::string text_of(const course::Grade& grade);

Json grade_record_of(const course::Assignment& assignment, const course::Grade& grade);
Json gradescope_record_of(const course::Assignment& assignment, const course::Grade& grade);

std::string csv_heading();
std::string csv_row_of(const course::Assignment& assignment, const course::Grade& grade);

}  // namespace gemmsteps
