#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "host/cli/session.hpp"
#include "host/measure/gpu.hpp"

namespace gemmsteps {
namespace {

struct Check {
  Selection selection;
  Index time_limit = 0;

  void declare(Flags& flags) {
    selection.declare(flags);
    declare_inputs(flags, selection.settings.inputs);
    declare_time_limit(flags, time_limit);
  }

  [[nodiscard]] int run() const {
    // A round shape, and one that leaves part of a tile over in every direction.
    const Defaults defaults = kEmulated ? Defaults{library_steps(), {"128x128x64", "131x67x75"}, "300x1x531", true}
                                        : Defaults{library_steps(), {"1024", "1001x515x777"}, "3001x1x5003", true};
    Session session(selection.jobs(defaults), time_limit);
    JsonList json(selection.json);
    std::vector<Column> columns = session.columns();
    columns.insert(columns.end(), {{"result", -6}, {"max error", 9}, {"rms error", 9}, {"of bound", 8}, {"name", -1}});
    Table table(columns, !json.replaces_table());
    if (!json.replaces_table()) fmt::print("{}\n", platform_line());

    for (const Job& job : session.jobs()) {
      for (const Step* step : job.steps) {
        const Result& result = session.keep(session.check(job, *step));
        const Errors& errors = result.errors;
        std::vector<std::string> cells = Session::cells(result);
        if (result.outcome == Outcome::verified) {
          cells.insert(cells.end(),
                       {"ok", error_text(errors.max), error_text(errors.rms),
                        fmt::format("{:.1f}%", 100 * errors.share_of_bound), job.shape.name + remark_on(result)});
        } else {
          cells.push_back(why_no_time(result));
        }
        table.row(cells);
        json.add(record_of(result), has_run(result));
      }
    }
    json.finish();
    const auto count = [&](Outcome outcome) {
      return std::ranges::count(session.results(), outcome, &Result::outcome);
    };
    if (!json.replaces_table()) {
      fmt::print("{} passed, {} failed, {} skipped, {} refused\n", count(Outcome::verified), count(Outcome::failed),
                 count(Outcome::skipped), count(Outcome::refused));
    }
    return session.finish();
  }
};

}  // namespace

Action declare_check(Flags& flags) { return action_of<Check>(flags); }

}  // namespace gemmsteps
