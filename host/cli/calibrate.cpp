#include <fmt/core.h>

#include <fstream>

#include "host/auto/card_model.hpp"
#include "host/calibrate/fit.hpp"
#include "host/calibrate/save.hpp"
#include "host/calibrate/sweep.hpp"
#include "host/cli/session.hpp"
#include "host/launcher/runtime.hpp"

namespace gemmsteps {
namespace {

struct Calibrate {
  static constexpr double kLongestSweep = 3600;

  double seconds = 120;
  Index seed = 1;
  std::string from;
  std::optional<std::string> timings_path;
  bool dry_run = false;

  void declare(Flags& flags) {
    flags.number("--seconds", "S", seconds, "How long to time plans for (default 120)");
    flags.count("--seed", seed, "Of the problems (default 1)");
    flags.option(
        "--timings", "FILE", [this](const std::string& path) { timings_path = path; }, "Also keep the timings");
    flags.text("--from", "FILE", from, "Fit to such timings instead, with no GPU");
    flags.flag("--dry-run", dry_run, "Print the costs, and do not save them");
  }

  [[nodiscard]] Timings read() const try {
    std::ifstream file(from);
    if (!file) throw std::invalid_argument(std::generic_category().message(errno));
    return read_timings(file);
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument(fmt::format("cannot read {}: {}", printable(from), error.what()));
  }

  [[nodiscard]] Timings measure() const {
    if (!(seconds > 0 && seconds <= kLongestSweep))
      throw std::invalid_argument("--seconds must be above 0, and 3600 at most");
    if (kEmulated) throw std::invalid_argument("the emulator gives no times; `calibrate` needs a GPU, or --from FILE");
    if (!dry_run) prepare_to_save(current_device());
    fmt::print("{}\nTiming plans for {} s\n", platform_line(), seconds);
    return sweep(seconds, static_cast<std::uint64_t>(seed));
  }

  static void print(const char* name, const Score& score) {
    fmt::print("{:<9} {:>6.1f}% {:>6.0f}% {:>12.1f}%\n", name, 100 * (score.regret - 1), 100 * (score.worst - 1),
               100 * score.error);
  }

  [[nodiscard]] int run() const {
    OutputFile kept(timings_path, FileKind::timings);
    const Timings timings = from.empty() ? measure() : read();
    kept.append(text_of(timings));
    kept.finish();
    if (timings.unknown_plans > 0)
      fmt::print("Left out {} plans that this build does not have\n", timings.unknown_plans);
    if (timings.problems.size() < kFewestProblems) {
      throw std::invalid_argument(fmt::format("{} problems are too few to fit; it takes {}, so allow more --seconds",
                                              timings.problems.size(), kFewestProblems));
    }

    const Costs fitted = fit_costs(timings, built_in_costs());
    const Score before = score_of(timings, built_in_costs()), after = score_of(timings, fitted);
    fmt::print("\n{}\nOn {} of {} problems, which the fit did not see, on {}:\n", text_of(fitted), after.problems,
               timings.problems.size(), printable(timings.device.name));
    fmt::print("costs      regret   worst  median error\n");
    print("built in", before);
    print("fitted", after);
    if (dry_run) return 0;
    const bool is_better = after.regret < before.regret;
    const std::string path = save_tuning(
        timings.device, [&](Tuning& tuning) { tuning.costs = is_better ? std::optional(fitted) : std::nullopt; });
    fmt::print("\n{} {}\n", is_better ? "Saved in" : "The built-in costs pick no worse, so none are kept in",
               printable(path));
    return 0;
  }
};

}  // namespace

Action declare_calibrate(Flags& flags) { return action_of<Calibrate>(flags); }

}  // namespace gemmsteps
