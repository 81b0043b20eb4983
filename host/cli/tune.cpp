#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "host/api/steps.hpp"
#include "host/calibrate/save.hpp"
#include "host/cli/session.hpp"
#include "host/launcher/plan.hpp"
#include "host/launcher/runtime.hpp"
#include "host/measure/comparison.hpp"

namespace gemmsteps {
namespace {

void add_tile(Json& record, const std::string& level, const Tile& tile) {
  record.update({{level + "_m", tile.m}, {level + "_n", tile.n}, {level + "_k", tile.k}});
}

Json record_of(const Step& step, const Candidate& candidate, Index rank) {
  Json record = record_of(candidate.result);
  const Plan& plan = candidate.plan;
  if (plan.kernel == nullptr) return record;
  const Tiles& tiles = plan.kernel->traits.tiles;
  record.update({{"rank", rank},
                 {"default", candidate.is_default},
                 {"kernel", plan.kernel - step.kernels.data()},
                 {"label", plan.kernel->label},
                 {"split_k", plan.k_splits},
                 {"cluster_k", plan.cluster_splits},
                 {"swapped", plan.swapped},
                 {"stages", tiles.stages},
                 {"cluster", tiles.cluster_blocks()}});
  add_tile(record, "block", tiles.block);
  add_tile(record, "warp", tiles.warp);
  add_tile(record, "thread", tiles.thread);
  return record;
}

void require_plans_to_save(const Session& session, const Step* automatic) {
  if (kEmulated) throw std::invalid_argument("the emulator gives no times; --save needs a GPU");
  const auto tunes_auto = [&](const Job& job) { return std::ranges::count(job.steps, automatic) > 0; };
  if (std::ranges::none_of(session.jobs(), tunes_auto))
    throw std::invalid_argument("--save keeps only plans of `auto`; add it to --steps");
  prepare_to_save(current_device());
}

// Of a problem that every candidate got right. Returns whether there was one.
bool save_fastest(const Step& step, const Case& test, const std::vector<Candidate>& candidates) {
  const auto outcome = [](const Candidate& candidate) { return candidate.result.outcome; };
  const auto fastest = std::ranges::find(candidates, Outcome::timed, outcome);
  if (fastest == candidates.end() || std::ranges::count(candidates, Outcome::failed, outcome) > 0) return false;
  const std::string key = tuning_key(as_seen_by(step, outline(test)).product());
  save_tuning(current_device(), [&](Tuning& tuning) { tuning.plans[key] = describe(fastest->plan); });
  return true;
}

struct Tune {
  Selection selection;
  Method method{.budget = 2e-3};
  Index top = 0, time_limit = 0;
  bool save = false;

  void declare(Flags& flags) {
    selection.declare(flags);
    declare_budget(flags, method.budget, "Milliseconds for each configuration and shape (default 2)");
    declare_back_to_back(flags, method.back_to_back);
    declare_time_limit(flags, time_limit);
    flags.count("--top", top, "Print only the N fastest, the default and any failures; JSON still holds all");
    flags.flag("--save", save, "Keep each shape's fastest plan, for `auto` to use on this card from now on");
  }

  [[nodiscard]] int run() const {
    const Step* automatic = find_step("auto");
    Session session(selection.jobs(timing_defaults(automatic != nullptr ? std::vector{automatic} : library_steps())),
                    time_limit);
    if (save) require_plans_to_save(session, automatic);
    int saved = 0;
    JsonList json(selection.json);
    const bool prints = !json.replaces_table();
    if (prints) fmt::print("{}\n", platform_line());

    for (const Job& job : session.jobs()) {
      for (const Step* step : job.steps) {
        const std::vector<Candidate> candidates = session.tune(job, *step, method);
        if (save && step == automatic && save_fastest(*step, job.test, candidates)) ++saved;
        if (prints) {
          fmt::print("\n{} {} {}  {}\n", step->name, name_of(job.test.precision), describe(job.shape),
                     printable(job.shape.name));
        }
        Table table(timing_columns({{"rank", 4}}, {{"plan (* is the default)", -1}}), prints);
        Index rank = 0;
        for (const Candidate& candidate : candidates) {
          const Result& result = session.keep(candidate.result);
          json.add(record_of(*step, candidate, ++rank), has_run(result));
          if (top > 0 && rank > top && !candidate.is_default && result.outcome != Outcome::failed) continue;
          table.row(timing_cells({result.outcome == Outcome::timed ? std::to_string(rank) : "-"}, result,
                                 {(candidate.is_default ? "* " : "  ") + result.plan +
                                  (candidate.is_default ? remark_on_baseline(result) : "")}));
        }
      }
    }
    json.finish();
    if (saved > 0)
      fmt::print(prints ? stdout : stderr, "\nPlans saved in {}: {}\n", printable(tuning_path(current_device())),
                 saved);
    return session.finish();
  }
};

}  // namespace

Action declare_tune(Flags& flags) { return action_of<Tune>(flags); }

}  // namespace gemmsteps
