// The commands. Each is one file that defines declare_NAME, and one line in GEMMSTEPS_COMMANDS.
#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <new>

#include "host/cli/flags.hpp"
#include "host/cli/ladder.hpp"
#include "host/cli/output/output_file.hpp"
#include "host/cli/worker.hpp"
#include "kernels/core/error.hpp"

// EMULATED commands live in emulated/; the GPU program hands them to gemmsteps-emulated.
#define GEMMSTEPS_COMMANDS(BOTH, EMULATED)                          \
  BOTH(list, "List the steps, and which of them this GPU can run")  \
  BOTH(device, "Show the GPU's properties, peaks and bandwidths")   \
  BOTH(check, "Verify steps against an FP64 reference")             \
  BOTH(bench, "Verify steps, then time them against cuBLAS")        \
  EMULATED(estimate, "Predict times on a named card, with no GPU")  \
  EMULATED(explain, "Count a step's memory traffic, line by line")  \
  EMULATED(emulate, "Run a whole CUDA program on the emulator")     \
  BOTH(profile, "Read a step's counters with Nsight Compute")       \
  EMULATED(grade, "Hand out an exercise, or grade submissions")     \
  BOTH(tune, "Verify, time and rank every configuration of a step") \
  BOTH(calibrate, "Fit the cost model of `auto` to this GPU")

#define GEMMSTEPS_DECLARE(name, summary) Action declare_##name(Flags& flags);
#define GEMMSTEPS_HERE(name, summary) Command{#name, summary, declare_##name},
// Null in the program that is linked without it.
#define GEMMSTEPS_DECLARE_WEAK(name, summary) [[gnu::weak]] Action declare_##name(Flags& flags);

namespace gemmsteps {

GEMMSTEPS_COMMANDS(GEMMSTEPS_DECLARE, GEMMSTEPS_DECLARE_WEAK)

namespace {

const std::array kCommands{GEMMSTEPS_COMMANDS(GEMMSTEPS_HERE, GEMMSTEPS_HERE)};

[[noreturn]] void hand_over_to_emulator(char** argv) {
  std::string program = course::program_folder() / "gemmsteps-emulated";
  argv[0] = program.data();
  execv(program.c_str(), argv);
  throw std::invalid_argument(fmt::format(
      "`{}` needs the emulator, but {} cannot be run. Install Zstandard, and build with -DGEMMSTEPS_EMULATOR=ON",
      argv[1], program));
}

int fail(int code, const char* message) {
  std::fprintf(stderr, "gemmsteps: %s\n", message);  // unlike fmt::print, it does not throw if that fails too
  return code;
}

int run_command(int argc, char** argv) try {
  if (argc == 2 && argv[1] == kWorkerArgument) return serve_as_worker();
  for (const Command& command : kCommands) {
    if (command.declare == nullptr && argc > 1 && std::string_view(argv[1]) == command.name)
      hand_over_to_emulator(argv);
  }
  check_standard_output();  // were it closed, the next file to be opened would get the table
  const int code = dispatch(kCommands, run_ladder, argc, argv);
  check_standard_output();
  return code;
} catch (const Error& error) {
  return fail(error.failure() == Failure::gpu_fault ? 1 : 2, error.what());
} catch (const std::bad_alloc&) {
  return fail(2, "out of host memory");
} catch (const std::exception& error) {
  return fail(2, std::ferror(stdout) != 0 ? "cannot write to standard output" : error.what());
}

}  // namespace
}  // namespace gemmsteps

int main(int argc, char** argv) {
  std::setvbuf(stdout, nullptr, _IOLBF, BUFSIZ);  // a run that is cut short keeps the rows that it has printed
  return gemmsteps::run_command(argc, argv);
}
