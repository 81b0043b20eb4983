#include <algorithm>
#include <bit>
#include <nlohmann/json.hpp>

#include "host/cli/emulated/explain_page.hpp"
#include "host/cli/emulated/thread_trace.hpp"

namespace gemmsteps {
namespace {

using emulator::LaunchReport;
using emulator::LineReport;
using emulator::Traffic;

constexpr int kLanesShown = 8;

std::string size_text(dim3 size) { return fmt::format("{}x{}x{}", size.x, size.y, size.z); }

double least_per_request(const Traffic& traffic) {
  return static_cast<double>(traffic.transactions - traffic.excess) / static_cast<double>(traffic.requests);
}

std::string place_text(const LineReport& line) {
  return to_string(line.source) + (line.inner == line.source ? "" : " (in " + to_string(line.inner) + ")");
}

std::string scatter_text(const emulator::WarpAccess& access) {
  const std::uintptr_t first = access.addresses.at(std::countr_zero(access.lanes));
  std::string text = "from the first lane's address, the lanes are at bytes";
  unsigned lanes = access.lanes;
  for (int shown = 0; shown < kLanesShown && lanes != 0; ++shown, lanes &= lanes - 1) {
    text += fmt::format(" {}", static_cast<std::ptrdiff_t>(access.addresses.at(std::countr_zero(lanes)) - first));
  }
  return lanes == 0 ? text : text + " ...";
}

std::string conflict_text(const emulator::WarpAccess& access) {
  std::string lanes;
  std::uintptr_t bank = 0;
  for (unsigned rivals = emulator::worst_conflict(access); rivals != 0; rivals &= rivals - 1) {
    lanes += fmt::format("{}{}", lanes.empty() ? "" : ", ", std::countr_zero(rivals));
    bank = access.addresses.at(std::countr_zero(rivals)) / emulator::kBankBytes % emulator::kBanks;
  }
  return fmt::format("lanes {} want different words of bank {}", lanes, bank);
}

void print_launch(const LaunchReport& launch, const Occupancy& occupancy) {
  fmt::print("\nKernel {} ({})\n  grid {}, block {}{}, {} of shared memory per block\n", launch.kernel,
             to_string(launch.source), size_text(launch.grid), size_text(launch.block),
             launch.cluster > 1 ? fmt::format(", clusters of {}", launch.cluster) : "",
             bytes_text(launch.shared_bytes));
  const course::Resources& resources = occupancy.resources;
  fmt::print("  {} registers per thread, {}{}\n", resources.registers,
             resources.spill_stores == 0 ? "no spills" : fmt::format("{} spilled", bytes_text(resources.spill_stores)),
             resources.stack_bytes == 0 ? "" : fmt::format(", {} in local memory", bytes_text(resources.stack_bytes)));
  fmt::print("  occupancy {:.0f}%: an SM holds {} of its {} warps, in {} block{}; {} set{} the limit\n",
             100 * occupancy.share(), occupancy.warps, occupancy.most_warps, occupancy.blocks,
             occupancy.blocks == 1 ? "" : "s", occupancy.limit, occupancy.limit.ends_with('s') ? "" : "s");
  int width = 0;
  for (const LineReport& line : launch.lines) width = std::max(width, 2 + static_cast<int>(access_text(line).size()));
  Table table({{"  access", -width}, {"bytes/lane", 10}, {"requests", 9}, {"cost", 5}, {"least", 5}, {"line", -1}});
  for (const LineReport& line : launch.lines) {
    table.row({"  " + access_text(line), std::to_string(line.sample.width), std::to_string(line.traffic.requests),
               per_request_text(line.traffic), fmt::format("{:.1f}", least_per_request(line.traffic)),
               place_text(line)});
  }
}

void print_totals(const Counted& counted) {
  const emulator::Counters& total = counted.total;
  const auto row = [](const char* name, const std::string& value) { fmt::print("  {:<21}{}\n", name, value); };
  const auto sectors = [](const Traffic& traffic) {
    if (traffic.requests == 0) return std::string("none");
    return fmt::format("{} requests, {} sectors per request", traffic.requests, per_request_text(traffic));
  };
  fmt::print("\nIn all\n");
  row("global bytes", fmt::format("{}; the operands hold {}", bytes_text(total.global_bytes()),
                                  bytes_text(static_cast<std::int64_t>(counted.result.bytes))));
  row("FLOP per byte", fmt::format("{:.2f}", counted.flop_per_byte()));
  row("global loads", sectors(total.global_loads));
  row("global stores", sectors(total.global_stores));
  if (total.tma_bytes > 0) row("moved by TMA", bytes_text(total.tma_bytes));
  row("shared requests", fmt::format("{} loads, {} stores", total.shared_loads.requests, total.shared_stores.requests));
  row("bank conflicts", std::to_string(total.bank_conflicts()));
  if (total.tensor_core_flops > 0) row("FLOP on tensor cores", std::to_string(total.tensor_core_flops));
}

// The lines that cost more than they need to, the worst first.
void print_findings(const Counted& counted) {
  std::vector<const LineReport*> lines;
  for (const LaunchReport& launch : counted.launches) {
    for (const LineReport& line : launch.lines) {
      if (line.traffic.excess > 0) lines.push_back(&line);
    }
  }
  if (lines.empty()) fmt::print("\nEvery global access is coalesced, and no shared one has a bank conflict.\n");
  std::ranges::stable_sort(lines, std::greater{}, [](const LineReport* line) { return line->traffic.excess; });
  for (const LineReport* line : lines) {
    const bool shared = is_shared(line->kind);
    fmt::print("\n{} {} at {}\n", shared ? "Bank conflicts in the" : "Uncoalesced", printable(access_text(*line)),
               printable(place_text(*line)));
    if (const std::string code = code_at(line->source); !code.empty()) fmt::print("    {}\n", printable(code));
    fmt::print("  {} {} per request, where {:.1f} would do\n  {}\n", per_request_text(line->traffic),
               shared ? "passes" : "sectors", least_per_request(line->traffic),
               shared ? conflict_text(line->sample) : scatter_text(line->sample));
  }
}

void print_report(const Step& step, const Counted& counted) {
  const Result& result = counted.result;
  fmt::print("{}\n{}: {}\n{} {}, {}: verified{}\n", platform_line(), step.name, step.idea, name_of(result.precision),
             describe(result.shape), result.plan, remark_on(result));
  for (std::size_t i = 0; i < counted.launches.size(); ++i) print_launch(counted.launches[i], counted.occupancies[i]);
  fmt::print(
      "\nA request is one instruction of one warp. Its cost is the 32-byte sectors that it touches in global memory,\n"
      "or its passes through the banks of shared memory.\n");
  print_totals(counted);
  print_findings(counted);
}

struct Explain {
  std::string step_name, html;
  Selection selection;
  TracedThread traced;

  void declare(Flags& flags) {
    flags.text("step", "STEP", step_name, "The step, as `list` names it");
    selection.declare(flags);
    flags.text("--html", "FILE", html, "Also write a page that animates the tiles, and draws each access");
    traced.declare(flags);
  }

  static void check_page(const Case& test) {
    if (flops_of(test) == 0) throw std::invalid_argument("--html has nothing to draw, because nothing is multiplied");
    if (test.m > kMostPageElements / test.n) {
      throw std::invalid_argument(fmt::format("--html draws a D of {} elements at most", kMostPageElements));
    }
  }

  [[nodiscard]] Job only_job() const {
    Selection chosen = selection;
    if (!step_name.empty()) chosen.steps.push_back(step_name);
    if (chosen.steps.empty() && chosen.kernel_files.empty()) {
      throw std::invalid_argument("name the step to explain, as in `explain naive`, or give --kernel FILE.cu");
    }
    const std::vector<Job> jobs = chosen.jobs(counting_defaults({}));
    if (jobs.front().steps.front()->op == Op::baseline) {
      throw std::invalid_argument("a baseline has no kernel of ours to explain; name a step");
    }
    if (jobs.size() > 1 || jobs.front().steps.size() > 1) {
      throw std::invalid_argument("`explain` takes one step, one precision, one shape and one layout");
    }
    return jobs.front();
  }

  [[nodiscard]] int run() const {
    Session session({only_job()});
    const Job& job = session.jobs().front();
    if (!html.empty()) check_page(job.test);
    JsonOutput json(selection.json);
    OutputFile page(html, FileKind::page);
    const bool prints = !json.replaces_table() && !page.replaces_table();
    const Step& step = *job.steps.front();
    if (traced.is_chosen() && (selection.json || !html.empty())) {
      throw std::invalid_argument(
          "a trace is printed in place of the counts, so it goes with neither --json nor --html");
    }
    Counted counted = session.run(job, step, [&] { return count(job, step, !html.empty()); });
    if (session.keep(counted.result).outcome == Outcome::skipped) {
      throw std::invalid_argument(fmt::format("{} cannot run this: {}", step.name, counted.result.note));
    }
    if (traced.is_chosen()) {
      if (has_run(counted.result)) print_trace(traced, step, job.test);
      return session.finish();
    }
    std::ranges::transform(counted.launches, std::back_inserter(counted.occupancies), occupancy_of);
    if (counted.result.outcome == Outcome::verified && prints) print_report(step, counted);
    json.append(dump(record_of(counted)), has_run(counted.result));
    json.finish();
    if (counted.result.outcome == Outcome::verified && !html.empty()) {
      if (counted.launches.empty()) throw std::invalid_argument("--html has nothing to draw, because no kernel ran");
      page.append(page_of(step, job.test, counted));
      page.finish();
    }
    return session.finish();
  }
};

}  // namespace

Action declare_explain(Flags& flags) { return action_of<Explain>(flags); }

}  // namespace gemmsteps
