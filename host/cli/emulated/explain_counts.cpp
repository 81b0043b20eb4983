#include "host/cli/emulated/explain_counts.hpp"

#include <bit>
#include <nlohmann/json.hpp>

#include "host/cli/emulated/thread_trace.hpp"
#include "host/verify/elements.hpp"

namespace gemmsteps {
namespace {

using emulator::Counters;

Json fields_of(const Counters& counters) {
  return {{"global_bytes", counters.global_bytes()},
          {"global_load_requests", counters.global_loads.requests},
          {"global_load_sectors_per_request", counters.global_loads.per_request()},
          {"global_store_requests", counters.global_stores.requests},
          {"global_store_sectors_per_request", counters.global_stores.per_request()},
          {"tma_bytes", counters.tma_bytes},
          {"shared_load_requests", counters.shared_loads.requests},
          {"shared_store_requests", counters.shared_stores.requests},
          {"shared_bank_conflicts", counters.bank_conflicts()},
          {"tensor_core_flops", counters.tensor_core_flops}};
}

Json record_of(const emulator::LineReport& line) {
  const bool shared = is_shared(line.kind);
  return {{"file", line.source.file},
          {"line", line.source.line},
          {"inner", to_string(line.inner)},
          {"access", name_of(line.kind)},
          {"instruction", line.opcode},
          {"array", line.array},
          {"requests", line.traffic.requests},
          {"bytes_per_lane", line.sample.width},
          {shared ? "passes_per_request" : "sectors_per_request", line.traffic.per_request()},
          {shared ? "bank_conflicts" : "excess_sectors", line.traffic.excess}};
}

Json record_of(const emulator::LaunchReport& launch, const Occupancy& occupancy) {
  Json record{{"kernel", launch.kernel}};
  const auto add_sizes = [&](const std::string& name, dim3 size) {
    record.update({{name + "_x", size.x}, {name + "_y", size.y}, {name + "_z", size.z}});
  };
  add_sizes("grid", launch.grid);
  add_sizes("block", launch.block);
  record["cluster"] = launch.cluster;
  record["shared_bytes"] = launch.shared_bytes;
  const course::Resources& resources = occupancy.resources;
  record.update({{"registers", resources.registers},
                 {"spill_store_bytes", resources.spill_stores},
                 {"spill_load_bytes", resources.spill_loads},
                 {"stack_bytes", resources.stack_bytes},
                 {"blocks_per_sm", occupancy.blocks},
                 {"occupancy", occupancy.share()},
                 {"occupancy_limit", occupancy.limit}});
  record.update(fields_of(launch.counters));
  std::vector<Json> lines;
  for (const emulator::LineReport& line : launch.lines) lines.push_back(record_of(line));
  record["lines"] = lines;
  return record;
}

void note_writers(const emulator::WarpAccess& access, int launch, const View& d, std::vector<Writer>& by_offset) {
  if (access.kind != emulator::AccessKind::global_store) return;
  const std::size_t size = size_of(d.type);
  for (unsigned lanes = access.lanes; lanes != 0; lanes &= lanes - 1) {
    const int lane = std::countr_zero(lanes);
    const std::size_t first = (access.addresses.at(lane) - reinterpret_cast<std::uintptr_t>(d.data)) / size;
    for (std::size_t i = first; i < std::min(first + access.width / size, by_offset.size()); ++i) {
      by_offset[i] = {launch, access.block, kWarpSize * access.warp + lane};
    }
  }
}

// An access to global memory is named after the matrix that it touches, if it is one of the problem's.
void name_operands(std::vector<emulator::LaunchReport>& launches, const Problem& problem) {
  for (emulator::LaunchReport& launch : launches) {
    for (emulator::LineReport& line : launch.lines) {
      if (is_shared(line.kind) || !line.array.empty() || line.sample.lanes == 0) continue;
      line.array = element_at(line.sample.addresses.at(std::countr_zero(line.sample.lanes)), problem).substr(0, 1);
    }
  }
}

}  // namespace

double Counted::flop_per_byte() const {
  return total.global_bytes() == 0 ? 0 : result.flops / static_cast<double>(total.global_bytes());
}

Defaults counting_defaults(std::vector<const Step*> steps) { return {std::move(steps), {"256"}, "512x1x512"}; }

Counted count(const Job& job, const Step& step, bool with_writers) {
  Checks checks(job.test, job.shape);
  Counted counted;
  counted.result = checks.attempt(step, [&](Result& result) {
    const Plan plan = default_plan(step, checks.problem());
    checks.verify(step, plan, result, CheckLevel::exact_only);
    if (result.outcome != Outcome::verified) return;
    const View& d = checks.problem().d;
    std::vector<Writer> by_offset(with_writers ? offset_of(d, {0, d.rows - 1, d.cols - 1}) + 1 : 0);
    std::optional<emulator::Recording> recording;
    const emulator::Recording::Observer observer = [&](const emulator::WarpAccess& access) {
      note_writers(access, static_cast<int>(recording->launches().size()), d, by_offset);
    };
    recording.emplace(with_writers ? observer : nullptr);  // without an observer, blocks run on all cores
    checks.verify(step, plan, result, CheckLevel::bound_only);
    if (result.outcome != Outcome::verified) return;
    counted.launches = recording->launches();
    counted.total = recording->total();
    name_operands(counted.launches, checks.problem());
    counted.plan = plan;
    for (Index i = 0; with_writers && i < d.rows * d.cols; ++i) {
      counted.writers.push_back(by_offset[offset_of(d, {0, i / d.cols, i % d.cols})]);
    }
  });
  review(step, job.test, counted.result);
  return counted;
}

Json record_of(const Counted& counted) {
  Json record = record_of(counted.result);
  record["emulated"] = true;
  if (counted.result.outcome != Outcome::verified) return record;
  record.update(fields_of(counted.total));
  record["flop_per_byte"] = counted.flop_per_byte();
  std::vector<Json> launches;
  for (std::size_t i = 0; i < counted.launches.size(); ++i) {
    launches.push_back(record_of(counted.launches[i], counted.occupancies.at(i)));
  }
  record["launches"] = launches;
  return record;
}

std::string access_text(const emulator::LineReport& line) {
  const bool loads = line.kind == emulator::AccessKind::global_load || line.kind == emulator::AccessKind::shared_load;
  return name_of(line.kind) + (line.array.empty() ? "" : (loads ? " of " : " to ") + line.array);
}

std::string bytes_text(std::int64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  const double kibibytes = static_cast<double>(bytes) / 1024;
  return kibibytes < 1024 ? rate_text(kibibytes) + " KiB" : rate_text(kibibytes / 1024) + " MiB";
}

std::string per_request_text(const emulator::Traffic& traffic) {
  return traffic.requests == 0 ? "-" : fmt::format("{:.1f}", traffic.per_request());
}

}  // namespace gemmsteps
