#include "host/course/rerun.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "kernels/core/views.hpp"

namespace gemmsteps::course {
namespace {

using Words = std::vector<std::string>;

constexpr double kSeconds = 120;
constexpr Index kMebibytes = 16384;
constexpr double kMostProducts = 0x1p26;

Path emulator_program() { return program_folder() / "gemmsteps-emulated"; }

Words options_of(const Source& source, const Case& test) {
  Words options{"--kernel=" + source.path.string(), fmt::format("--precision={}", name_of(test.precision)),
                fmt::format("--inputs={}", name_of(test.inputs)), fmt::format("--seed={}", test.seed)};
  if (test.float_output && !is_8_bit(test.precision)) options.emplace_back("--float-output");
  if (is_8_bit(test.precision)) options.push_back(fmt::format("--scales={}", name_of(test.quantization.scaling)));
  if (test.precision == Precision::fp8) {
    const Problem problem = outline(test);
    options.push_back(fmt::format("--fp8-types={},{}", name_of(problem.a.type), name_of(problem.b.type)));
  }
  for (const std::string& folder : source.options.include_folders) options.push_back("--include=" + folder);
  for (const std::string& definition : source.options.definitions) options.push_back("--define=" + definition);
  for (const std::string& flag : source.options.flags) options.push_back("--nvcc-flag=" + flag);
  return options;
}

Words problem_of(const Case& test) {
  return {fmt::format("--shape={}x{}x{}", test.m, test.n, test.k), fmt::format("--alpha={}", test.alpha),
          fmt::format("--beta={}", test.beta), fmt::format("--bias={}", name_of(test.bias.axis)),
          fmt::format("--activation={}", name_of(test.activation))};
}

// Empty if all was right.
Finding check_on_emulator(const Words& options, const Words& problem, const Limits& limits) {
  const ScratchFolder scratch;
  const Path results = scratch.path() / "results.json";
  Words command{emulator_program(), "check", "--json=" + results.string()};
  command.insert(command.end(), options.begin(), options.end());
  command.insert(command.end(), problem.begin(), problem.end());
  const Ending ending = run_program(command, ".", limits);

  // The file is whole after each row, so a run that was cut short counts too.
  const auto rows = nlohmann::json::parse(read_generated(results), nullptr, false);
  for (const auto& row : rows) {
    if (row.at("outcome") != "failed") continue;
    return {row.value("diagnosis", "wrong_result"),
            fmt::format("On the emulator, at {}x{}x{}: {}\n{}", row.at("m").get<Index>(), row.at("n").get<Index>(),
                        row.at("k").get<Index>(), row.value("note", ""), row.value("cause", ""))};
  }
  if (ending.succeeded()) return {};
  if (ending.timed_out) return {"", fmt::format("The emulator had found nothing wrong after {} s.", kSeconds)};
  const std::string mark = "gemmsteps: ";
  const std::size_t reason = ending.output.find(mark);
  return {"", "The emulator could not run it. " +
                  (reason == std::string::npos ? ending.output : ending.output.substr(reason + mark.size()))};
}

}  // namespace

Finding rerun_on_emulator(const Source& source, const Case& test) {
  if (!exists(emulator_program())) {
    return {"", "The emulator can name the line: run this again with GEMMSTEPS_EMULATE=1 scripts/run check."};
  }
  const Limits limits = Limits::from_now(kSeconds, kMebibytes);
  const Words options = options_of(source, test);
  Finding finding;
  if (static_cast<double>(test.m) * static_cast<double>(test.n) * static_cast<double>(test.k) <= kMostProducts) {
    finding = check_on_emulator(options, problem_of(test), limits);
  }
  if (finding.message.empty()) finding = check_on_emulator(options, {}, limits);
  return finding.message.empty() ? Finding{"", "The emulator found nothing wrong."} : finding;
}

}  // namespace gemmsteps::course
