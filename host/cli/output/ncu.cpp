#include "host/cli/output/ncu.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "host/cli/output/table.hpp"
#include "host/shapes/delimited.hpp"

namespace gemmsteps {
namespace {

using Counters = std::map<std::string, double>;

// A figure is `scale` times the sum of some counters, over the sum of others if there are any.
struct Formula {
  std::string key, label;
  std::vector<std::string> above, below;
  double scale = 1;
};

constexpr const char* kFlops = "flops";  // of the whole call; ours, not ncu's

Formula busy(const std::string& key, const std::string& unit, const std::string& counter) {
  return {key + "_busy", unit + " busy, % of peak", {counter + ".avg.pct_of_peak_sustained_elapsed"}, {}};
}

Formula waiting(const std::string& key, const std::string& cause, const std::vector<std::string>& stalls) {
  Formula formula{key + "_wait", "warps waiting for " + cause + ", %", {}, {}, 100};
  for (const std::string& stall : stalls) {
    formula.above.push_back("smsp__average_warps_issue_stalled_" + stall + "_per_issue_active.ratio");
  }
  formula.below = {"smsp__average_warp_latency_per_inst_issued.ratio"};
  return formula;
}

std::vector<Formula> formulas() {
  const std::string requests = "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum";
  const std::string passes = "l1tex__data_pipe_lsu_wavefronts_mem_shared.sum";
  const std::string conflicts = "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_";
  return {
      {"time_us", "time, us", {"gpu__time_duration.sum"}, {}, 1e-3},
      {"blocks", "blocks", {"launch__grid_size"}, {}},
      {"threads", "threads per block", {"launch__block_size"}, {}},
      {"registers", "registers per thread", {"launch__registers_per_thread"}, {}},
      {"shared_bytes",
       "shared memory per block, bytes",
       {"launch__shared_mem_per_block_static", "launch__shared_mem_per_block_dynamic"},
       {}},
      {"occupancy_limit", "occupancy that these allow, %", {"sm__maximum_warps_per_active_cycle_pct"}, {}},
      {"occupancy", "occupancy reached, %", {"sm__warps_active.avg.pct_of_peak_sustained_active"}, {}},
      {"sectors_per_request",
       "sectors per global load",
       {"l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum"},
       {requests}},
      {"global_loads", "global loads per million FLOP", {requests}, {kFlops}, 1e6},
      {"shared_passes", "shared-memory passes per million FLOP", {passes}, {kFlops}, 1e6},
      {"bank_conflicts", "bank conflicts, % of passes", {conflicts + "ld.sum", conflicts + "st.sum"}, {passes}, 100},
      {"instructions", "warp instructions per million FLOP", {"smsp__inst_executed.sum"}, {kFlops}, 1e6},
      {"flop_per_l2_byte", "FLOP per byte read from L2", {kFlops}, {"lts__t_sectors_srcunit_tex_op_read.sum"}, 1. / 32},
      {"flop_per_dram_byte", "FLOP per byte of DRAM", {kFlops}, {"dram__bytes.sum"}},
      busy("fma", "FP32 units", "sm__pipe_fma_cycles_active"),
      busy("tensor", "tensor cores", "sm__pipe_tensor_cycles_active"),
      busy("l1", "L1 and shared memory", "l1tex__throughput"),
      busy("dram", "DRAM", "gpu__dram_throughput"),
      waiting("global", "global memory", {"long_scoreboard", "lg_throttle"}),
      waiting("shared", "shared memory", {"short_scoreboard", "mio_throttle"}),
      waiting("barrier", "a barrier", {"barrier"}),
  };
}

double sum_of(const std::vector<std::string>& names, const Counters& counters) {
  double sum = 0;
  for (const std::string& name : names) sum += counters.contains(name) ? counters.at(name) : std::nan("");
  return sum;
}

std::vector<Figure> figures_of(const Counters& counters) {
  std::vector<Figure> figures;
  for (const Formula& formula : formulas()) {
    const double below = formula.below.empty() ? 1 : sum_of(formula.below, counters);
    const double value = formula.scale * sum_of(formula.above, counters) / below;
    figures.push_back({formula.key, formula.label, std::isfinite(value) ? std::optional(value) : std::nullopt});
  }
  return figures;
}

// "void <unnamed>::naive<float>(...)" is "naive".
std::string short_name(std::string name) {
  for (const std::string_view scope : {"<unnamed>::", "(anonymous namespace)::"}) {
    if (const std::size_t at = name.find(scope); at != std::string::npos) name.erase(at, scope.size());
  }
  name = name.substr(0, name.find_first_of("<("));
  return printable(name.substr(name.find_last_of(": ") + 1));
}

Counters counters_of(const Row& headings, const Row& row) {
  Counters counters;
  for (std::size_t i = 0; i < row.cells.size(); ++i) {
    std::string text = row.cells[i];
    std::erase(text, ',');
    char* end = nullptr;
    const double value = std::strtod(text.c_str(), &end);
    if (!text.empty() && *end == '\0') counters[headings.cells[i]] = value;
  }
  return counters;
}

std::string advice_for(std::string_view log) {
  if (log.find("ERR_NVGPUCTRPERM") != std::string_view::npos) {
    return "the driver lets only administrators read the GPU's counters. Run this as root (in a container, with "
           "--cap-add SYS_ADMIN), or put `options nvidia NVreg_RestrictProfilingToAdminUsers=0` in a file in "
           "/etc/modprobe.d and reboot. Under WSL2, allow it in the NVIDIA Control Panel's Developer menu. "
           "`explain STEP` counts memory traffic without any permission";
  }
  return fmt::format("ncu did not profile every step. It wrote:\n{}", log.substr(0, 2000));
}

}  // namespace

std::string ncu_metrics() {
  std::set<std::string> names;
  for (const Formula& formula : formulas()) {
    names.insert(formula.above.begin(), formula.above.end());
    names.insert(formula.below.begin(), formula.below.end());
  }
  names.erase(kFlops);
  std::string list;
  for (const std::string& name : names) list += (list.empty() ? "" : ",") + name;
  return list;
}

std::vector<CallProfile> read_ncu_log(std::string_view log, const std::vector<double>& flops) {
  DelimitedText text(log, ',');
  std::optional<Row> headings = text.next_line();
  while (headings && headings->cells.front() != "ID") headings = text.next_line();
  if (!headings) throw std::invalid_argument(advice_for(log));
  const auto name_column = std::ranges::find(headings->cells, "Kernel Name") - headings->cells.begin();

  std::vector<CallProfile> calls;
  while (const std::optional<Row> row = text.next_line()) {
    if (row->cells.size() != headings->cells.size() || row->cells.front().empty()) continue;  // a note, or the units
    const std::string name = short_name(row->cells.at(name_column));
    if (name == kMarkerKernel) {
      calls.emplace_back();
    } else if (!calls.empty() && calls.size() <= flops.size()) {
      Counters counters = counters_of(*headings, *row);
      counters[kFlops] = flops[calls.size() - 1];
      calls.back().push_back({name, figures_of(counters)});
    }
  }
  if (calls.size() != flops.size()) throw std::invalid_argument(advice_for(log));
  return calls;
}

void print_profile(const CallProfile& call) {
  if (call.empty()) return fmt::print("  It launches no kernel.\n");
  std::vector<Column> columns{{"  kernel", -40}};
  for (const KernelProfile& kernel : call) {
    columns.push_back({kernel.name, std::max(9, static_cast<int>(kernel.name.size()))});
  }
  Table table(columns);
  for (std::size_t i = 0; i < call.front().figures.size(); ++i) {
    std::vector<std::string> cells{"  " + call.front().figures[i].label};
    for (const KernelProfile& kernel : call) {
      const std::optional<double> value = kernel.figures[i].value;
      cells.push_back(!value ? "-" : *value == std::floor(*value) ? fmt::format("{:.0f}", *value) : rate_text(*value));
    }
    table.row(cells);
  }
}

Json record_of(const KernelProfile& kernel) {
  Json record{{"kernel", kernel.name}};
  for (const Figure& figure : kernel.figures) {
    record[figure.key] = figure.value ? Json(*figure.value) : Json();
  }
  return record;
}

}  // namespace gemmsteps
