#include "host/course/speed.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "kernels/core/views.hpp"

namespace gemmsteps::course {
namespace {

// Starting CUDA, cuBLAS and nvcc takes this much beyond what a submission may.
constexpr double kExtraSeconds = 30;
constexpr Index kExtraMebibytes = 16384;
constexpr const char* kResults = "speed.json";

Path gpu_program() { return program_folder() / "gemmsteps"; }

std::vector<std::string> command_for(const char* verb, const Exercise& exercise, const std::string& shape) {
  std::vector<std::string> command{
      std::string_view(verb) == "estimate" ? program_folder() / "gemmsteps-emulated" : gpu_program(), verb};
  command.insert(command.end(), {"--steps", exercise.speed->step, "--shape", shape, "--json", kResults});
  command.insert(command.end(), {"--precision", std::string(name_of(exercise.precision))});
  if (exercise.block_scales) command.insert(command.end(), {"--scales", "block"});
  if (exercise.fused) command.insert(command.end(), {"--bias", "--activation", std::string(name_of(*exercise.fused))});
  return command;
}

}  // namespace

bool can_race(const Exercise& exercise) {
  const char* emulate = std::getenv("GEMMSTEPS_EMULATE");
  if (!exercise.speed || (emulate != nullptr && *emulate != '\0') || !exists(gpu_program())) return false;
  const ScratchFolder scratch;
  const Limits limits = Limits::from_now(kExtraSeconds, kExtraMebibytes);
  return run_program(command_for("check", exercise, "16x1x16"), scratch.path(), limits).succeeded() &&
         nlohmann::json::parse(read_text(scratch.path() / kResults)).at(0).at("outcome") == "verified";
}

Part race(const Assignment& assignment, const Path& file, const Path& folder) {
  const Speed& speed = *assignment.exercise.speed;
  const bool estimates = assignment.estimates_speed;
  std::vector<std::string> command = command_for(estimates ? "estimate" : "bench", assignment.exercise, speed.shape);
  command.insert(command.end(), {"--kernel", absolute(file), "--seed", std::to_string(assignment.seed)});
  const Ending ending = run_program(
      command, folder, Limits::from_now(assignment.seconds + kExtraSeconds, assignment.mebibytes + kExtraMebibytes));

  double shipped = 0, own = 0;
  if (ending.succeeded()) {
    const auto results = nlohmann::json::parse(read_text(folder / kResults));
    for (const auto& entry : estimates ? results : results.at("benchmarks")) {
      // The file's entry comes second, whatever its name.
      (shipped == 0 ? shipped : own) = entry.value(estimates ? "estimated_us" : "real_time", 0.0);
    }
  }
  if (own == 0) {
    return {"speed", 0, kSpeedPoints, false,
            fmt::format("It got no {} at {}{}:\n{}", estimates ? "estimate" : "time on the GPU", speed.shape,
                        ending.timed_out ? ", because it ran too long" : "", ending.output.substr(0, 4000))};
  }
  const double share = shipped / own;
  return {
      "speed", std::round(kSpeedPoints * std::min(share / speed.target, 1.0)), kSpeedPoints, share >= speed.target,
      fmt::format("{}{:.1f} us at {}: {:.0f}% of the speed of the step {} ({:.1f} us). {:.0f}% earns all the points.",
                  estimates ? "Estimated for the H100: " : "", own, speed.shape, 100 * share, speed.step, shipped,
                  100 * speed.target)};
}

}  // namespace gemmsteps::course
