#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <thread>

#include "host/cli/emulated/grade_output.hpp"
#include "host/cli/output/table.hpp"
#include "host/cli/selection.hpp"
#include "host/course/examine.hpp"
#include "host/course/speed.hpp"

namespace gemmsteps {
namespace {

using course::Exercise;

constexpr double kLongestLimit = 86400;
constexpr Index kMostJobs = 256;
constexpr Index kLeastMebibytes = 512, kMostMebibytes = 1 << 20;

void print_exercises(const std::vector<Exercise>& exercises) {
  Table table({{"exercise", -19}, {"task", -38}, {"variants (the first value is the default)", -1}});
  for (const Exercise& exercise : exercises) table.row({exercise.name, exercise.title, describe_choices(exercise)});
  fmt::print("\nBegin with `grade EXERCISE --handout mine.cu`, then `grade EXERCISE mine.cu`.\n");
}

struct GradeCommand {
  std::string name, folder, gradescope, csv;
  std::vector<std::string> files, settings, shapes;
  std::optional<std::string> json, handout;
  Index seed = 1;
  Index jobs = std::clamp<Index>(std::thread::hardware_concurrency(), 1, kMostJobs);
  std::optional<double> seconds;
  bool no_speed = false;
  course::Assignment assignment;

  void declare(Flags& flags) {
    flags.text("exercise", "EXERCISE", name, "The exercise; without it, they are listed");
    flags.repeated("files", "FILE", files, "The submissions: .cu files, folders or zip archives");
    flags.output("--handout", handout,
                 "Set the starting file, or a submission, to the variant, and print it or write a new FILE");
    flags.list("--variant", "KEY=VALUE,...", settings, "Such as tile=32,layout=nt,padding=3");
    flags.count("--seed", seed, "For the shapes and the inputs (default 1)");
    flags.option(
        "--time-limit", "S", [this](const std::string& text) { seconds = parse_number(text); },
        "To compile and run one submission (default 15, or the exercise's own)");
    flags.count("--memory-limit", assignment.mebibytes, "In MiB, for one submission (default 2048)");
    flags.list("--shape", "MxNxK", shapes, "Check the results on these shapes too");
    flags.flag("--partial-credit", assignment.partial_credit, "Give points for each right shape, and each rule met");
    flags.count("--jobs", jobs, "Submissions at a time (default: one for each core)");
    flags.flag("--no-speed", no_speed, "Do not score speed, even if there is a GPU");
    flags.flag("--estimate-speed", assignment.estimates_speed, "Score speed by `estimate` for the H100, with no GPU");
    flags.text("--exercises", "FOLDER", folder, "Your own exercises, in place of the shipped ones");
    flags.text("--gradescope", "FILE", gradescope, "Write Gradescope's results.json, for one submission");
    flags.text("--csv", "FILE", csv, "Write a row for each submission");
    flags.json(json);
  }

  void refuse_bad_usage(const std::vector<course::Submission>& submissions) const {
    if (files.empty())
      throw std::invalid_argument("name the files to grade, or ask for the starting file with --handout");
    if (no_speed && assignment.estimates_speed) throw std::invalid_argument("--no-speed excludes --estimate-speed");
    if (!gradescope.empty() && submissions.size() > 1) throw std::invalid_argument("--gradescope takes one submission");
    if (jobs < 1 || jobs > kMostJobs)
      throw std::invalid_argument(fmt::format("--jobs must be from 1 to {}", kMostJobs));
    if (assignment.seconds <= 0 || assignment.seconds > kLongestLimit) {
      throw std::invalid_argument(fmt::format("--time-limit must be above 0, and at most {} seconds", kLongestLimit));
    }
    if (assignment.mebibytes < kLeastMebibytes || assignment.mebibytes > kMostMebibytes) {
      throw std::invalid_argument(
          fmt::format("--memory-limit must be from {} to {} MiB", kLeastMebibytes, kMostMebibytes));
    }
    for (const std::string& output : {gradescope, csv, json.value_or("")}) {
      for (const course::Submission& submission : submissions) {
        if (std::error_code missing; std::filesystem::equivalent(submission.path, output, missing)) {
          throw std::invalid_argument(fmt::format("{} is a submission, so no grades are written to it", output));
        }
      }
    }
  }

  [[nodiscard]] int grade_all(const std::vector<course::Submission>& submissions) const {
    JsonList records(json);
    JsonOutput results(gradescope);
    OutputFile rows(csv, FileKind::grades);
    const bool prints = !records.replaces_table() && !results.replaces_table() && !rows.replaces_table();
    rows.append(csv_heading(), false);
    if (prints) fmt::print("{}\n", heading_of(assignment));
    std::size_t passed = 0;
    bool all_readable = true;
    auto submission = submissions.begin();
    course::grade(assignment, submissions, jobs, [&](const course::Grade& grade) {
      if (prints) fmt::print("\n{}", text_of(grade));
      std::error_code missing;
      const bool is_result = is_regular_file(submission++->path, missing);  // and no glob that matched nothing
      records.add(grade_record_of(assignment, grade), is_result);
      results.append(dump(gradescope_record_of(assignment, grade)), is_result);
      rows.append(csv_row_of(assignment, grade), is_result);
      passed += grade.passed() ? 1 : 0;
      all_readable = all_readable && grade.diagnosis != course::kUnreadable;
    });
    records.finish();
    results.finish();
    rows.finish();
    if (prints && submissions.size() > 1) fmt::print("\n{} of {} passed\n", passed, submissions.size());
    return all_readable ? (passed == submissions.size() ? 0 : 1) : 2;
  }

  int run() {
    const auto exercises =
        course::read_exercises(folder.empty() ? course::data_folder() / "kernels/exercises" : course::Path(folder));
    if (name.empty() && handout)
      throw std::invalid_argument("name the exercise first: `grade EXERCISE --handout [FILE]`");
    if (name.empty()) {
      print_exercises(exercises);
      return 0;
    }
    assignment.exercise = named("exercise", name, exercises, [](const Exercise& exercise) { return exercise.name; });
    assignment.variant = variant_of(assignment.exercise, settings);
    assignment.seconds = seconds.value_or(assignment.exercise.seconds);
    assignment.seed = static_cast<std::uint64_t>(seed);
    std::ranges::transform(shapes, std::back_inserter(assignment.exercise.shapes), parse_shape);
    validate(assignment);
    if (handout) {
      if (files.size() > 1) throw std::invalid_argument("--handout takes one file");
      const std::string text = course::read_text(files.empty() ? assignment.exercise.file : course::Path(files[0]));
      write_new_file(*handout, course::with_variant(text, assignment.variant));
      return 0;
    }
    const course::ScratchFolder unpacked;
    const std::vector<course::Submission> submissions = course::find_submissions(files, unpacked.path());
    refuse_bad_usage(submissions);
    assignment.timed =
        assignment.estimates_speed ? assignment.exercise.speed.has_value() : !no_speed && can_race(assignment.exercise);
    return grade_all(submissions);
  }
};

}  // namespace

Action declare_grade(Flags& flags) { return action_of<GradeCommand>(flags); }

}  // namespace gemmsteps
