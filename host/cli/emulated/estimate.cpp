// `estimate`: times on a named card, from a few blocks on the emulator.
#include "host/estimate/estimate.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "host/cli/card_option.hpp"
#include "host/cli/emulated/background_estimates.hpp"
#include "host/cli/session.hpp"

namespace gemmsteps {
namespace {

using estimate::Estimate;
using estimate::LaunchEstimate;

constexpr const char* kEstimateLegend = R"(
limited by   the busiest part of the card, and its share of the time; latency if none is busy for 60% of it
waves        blocks, over those that the card holds at once
occupancy    the warps that a multiprocessor can hold, over the most that it holds of any kernel
Results are not checked here: `check` does that. docs/estimate.md tells how far estimates can be trusted.
)";

std::string limit_text(const LaunchEstimate& launch) {
  const std::string_view name = name_of(launch.limit);
  if (launch.limit == estimate::Limit::latency) return std::string(name);
  return fmt::format("{} {:.0f}%", name, 100 * launch.busy.at(static_cast<std::size_t>(launch.limit)));
}

std::string remark_on(const Estimate& estimate) {
  const LaunchEstimate& longest = estimate.longest();
  std::string remark;
  if (estimate.launches.size() > 1) {
    remark = fmt::format(" ({:.0f}% in {}, one of {} launches)", 100 * longest.seconds / estimate.seconds(),
                         longest.kernel, estimate.launches.size());
  }
  return longest.occupancy.resources.spill_loads > 0 ? remark + " (it spills registers)" : remark;
}

Json summary_of(const LaunchEstimate& launch) {
  return {{"limit", name_of(launch.limit)},
          {"waves", launch.waves},
          {"occupancy", launch.occupancy.share()},
          {"registers", launch.occupancy.resources.registers}};
}

Json record_of(const LaunchEstimate& launch) {
  constexpr std::array<const char*, estimate::kResources> kKeys{"issue_busy", "fp64_busy", "shared_busy", "l1_busy",
                                                                "l2_busy",    "dram_busy", "tensor_busy"};
  Json record{{"kernel", launch.kernel},
              {"estimated_us", launch.seconds * 1e6},
              {"blocks", launch.blocks},
              {"threads", launch.threads}};
  record.update(summary_of(launch));
  for (std::size_t i = 0; i < kKeys.size(); ++i) record[kKeys.at(i)] = launch.busy.at(i);
  return record;
}

Json record_of(const Result& result, const std::optional<Estimate>& estimate, const NamedCard& card) {
  Json record = record_of(result);
  if (estimate) record.erase("outcome");
  record.update({{"card", card.key}, {"validated", estimate::is_validated(card)}});
  if (!estimate) return record;
  std::vector<Json> kernels;
  for (const LaunchEstimate& launch : estimate->launches) kernels.push_back(record_of(launch));
  record.update({{"outcome", "estimated"}, {"estimated_us", estimate->seconds() * 1e6}});
  record.update(summary_of(estimate->longest()));
  record["kernels"] = kernels;
  return record;
}

std::optional<Estimate> attempt(const Job& job, const Step& step, Result& result) {
  result = {.step = step.name, .precision = job.test.precision, .shape = job.shape};
  try {
    const std::optional<std::string> reason = why_unserved(step, outline(job.test), current_device());
    if (!reason && step.op != Op::baseline) {
      Estimate estimate = estimate::estimate(step, job.test);
      result.plan = estimate.plan;
      return estimate;
    }
    result.note = reason.value_or("only GPU code of steps and files can be estimated");
  } catch (const Error& error) {
    note_error(result, error);
  }
  return std::nullopt;
}

struct EstimateCommand {
  Selection selection;
  const NamedCard* card = kCards.data();

  void declare(Flags& flags) {
    selection.declare(flags);
    flags.option("--inputs", "KIND", [](const std::string&) {}, "As for check; it changes no estimate");
    declare_card(flags, card, "The card to estimate for (default h100)");
  }

  [[nodiscard]] int run() const {
    estimate::use_card(*card);
    Session session(selection.jobs(estimating_defaults(library_steps())));
    JsonList json(selection.json);
    std::vector<Column> columns = session.columns();
    columns.insert(columns.end(), {{"estimate", 9},
                                   {"TFLOP/s", 8},
                                   {"limited by", -18},
                                   {"waves", 7},
                                   {"occupancy", 9},
                                   {"registers", 9},
                                   {"", -1}});
    Table table(columns, !json.replaces_table());
    if (!json.replaces_table()) {
      fmt::print("Estimates for the {}, not measurements. They were validated on the H100 only{}.\n", card->name,
                 estimate::is_validated(*card) ? "" : ", not on this card");
    }
    std::vector<Result> failures;
    std::size_t estimated = 0;
    for (const Job& job : session.jobs()) {
      for (const Step* step : job.steps) {
        Result result;
        const std::optional<Estimate> estimate = session.run(job, *step, [&] { return attempt(job, *step, result); });
        std::vector<std::string> cells = Session::cells(result);
        if (estimate) {
          const LaunchEstimate& longest = estimate->longest();
          cells.insert(cells.end(),
                       {"~" + time_text(estimate->seconds()),
                        rate_text(flops_of(job.test) / estimate->seconds() / 1e12), limit_text(longest),
                        fmt::format("{:.2f}", longest.waves), fmt::format("{:.0f}%", 100 * longest.occupancy.share()),
                        std::to_string(longest.occupancy.resources.registers), job.shape.name + remark_on(*estimate)});
          ++estimated;
        } else {
          cells.push_back(why_no_time(failures.emplace_back(result)));
        }
        table.row(cells);
        json.add(record_of(result, estimate, *card), estimate || has_run(result));
      }
    }
    json.finish();
    if (!json.replaces_table()) fmt::print("{}", kEstimateLegend);
    print_failures(failures);
    if (const int code = exit_code(failures); code != 0 || estimated > 0) return code;
    throw std::invalid_argument("nothing was estimated, because every step was skipped: " + failures.front().note);
  }
};

}  // namespace

Action declare_estimate(Flags& flags) { return action_of<EstimateCommand>(flags); }

}  // namespace gemmsteps
