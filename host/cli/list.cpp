#include <algorithm>
#include <nlohmann/json.hpp>

#include "host/api/step_info.hpp"
#include "host/cli/output/results.hpp"
#include "host/cli/selection.hpp"

namespace gemmsteps {
namespace {

std::vector<std::string> names_of(const std::vector<Precision>& precisions) {
  std::vector<std::string> names;
  for (const Precision precision : precisions) names.emplace_back(name_of(precision));
  return names;
}

struct List {
  std::optional<std::string> json_path;

  void declare(Flags& flags) { flags.json(json_path); }

  [[nodiscard]] int run() const {
    JsonList json(json_path);
    Table table({{"step", -17}, {"op", -8}, {"precisions", -40}, {"idea", -1}}, !json.replaces_table());
    for (const Step* step : steps_and_baselines()) {
      const StepInfo entry = info_of(*step);
      const std::string op(entry.op);
      std::string marked;
      for (const Precision precision : entry.precisions) {
        const std::string name(name_of(precision));
        marked += std::ranges::count(entry.available, precision) > 0 ? name + " " : "(" + name + ") ";
      }
      table.row({step->name, op, marked, step->idea});
      if (!entry.reason.empty()) table.row({"", "", "(unavailable: " + entry.reason + ")"});
      json.add({{"name", step->name},
                {"op", op},
                {"idea", step->idea},
                {"precisions", names_of(entry.precisions)},
                {"available", !entry.available.empty()},
                {"available_precisions", names_of(entry.available)},
                {"reason", entry.reason},
                {"detour", step->detour}});
    }
    json.finish();
    return 0;
  }
};

}  // namespace

Action declare_list(Flags& flags) { return action_of<List>(flags); }

}  // namespace gemmsteps
