#include "host/cli/emulated/explain_page.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "host/cli/emulated/explain_timeline.hpp"
#include "host/course/files.hpp"
#include "kernels/core/arithmetic.hpp"

namespace gemmsteps {
namespace {

using emulator::LaunchReport;
using emulator::LineReport;

constexpr const char* kPage =
#include "explain_page.inc"
    ;

constexpr int kMostThreads = 1024;

// The page reads lists of numbers from text, which is shorter than JSON records.
std::string numbers(const std::vector<std::int64_t>& values) { return fmt::format("{}", fmt::join(values, " ")); }
std::string sides(const Tile& tile) { return numbers({tile.m, tile.n, tile.k}); }

Json access_of(const LineReport& line) {
  const emulator::WarpAccess& access = line.sample;
  const bool shared = is_shared(line.kind);
  const auto takes_part = [&](int lane) { return (access.lanes >> lane & 1) != 0; };
  std::uintptr_t lowest = UINTPTR_MAX;
  for (int lane = 0; lane < kWarpSize; ++lane) {
    if (takes_part(lane)) lowest = std::min(lowest, access.addresses.at(lane));
  }
  const std::uintptr_t origin = shared ? 0 : lowest / kCacheLineBytes * kCacheLineBytes;
  std::vector<std::int64_t> offsets(kWarpSize, -1);
  for (int lane = 0; lane < kWarpSize; ++lane) {
    if (takes_part(lane)) offsets[lane] = static_cast<std::int64_t>(access.addresses.at(lane) - origin);
  }
  const emulator::Traffic traffic = traffic_of(access);
  return {{"kind", access_text(line)},
          {"shared", shared},
          {"place", to_string(line.source)},
          {"code", code_at(line.source)},
          {"requests", line.traffic.requests},
          {"wasted", line.traffic.excess},
          {"warp", access.warp},
          {"width", access.width},
          {"offsets", numbers(offsets)},
          {"cost", traffic.transactions},
          {"least", traffic.transactions - traffic.excess},
          {"rivals", shared && traffic.excess > 0 ? emulator::worst_conflict(access) : 0}};
}

Json launch_of(const LaunchReport& launch, const Occupancy& occupancy) {
  std::vector<Json> accesses;
  std::ranges::transform(launch.lines, std::back_inserter(accesses), access_of);
  return {{"kernel", launch.kernel},
          {"grid", numbers({launch.grid.x, launch.grid.y, launch.grid.z})},
          {"block", numbers({launch.block.x, launch.block.y, launch.block.z})},
          {"shared_bytes", launch.shared_bytes},
          {"registers", occupancy.resources.registers},
          {"spill_bytes", occupancy.resources.spill_stores},
          {"occupancy", occupancy.share()},
          {"accesses", accesses}};
}

// How the operands reach the arithmetic in the kernel that does most of it.
Json route_of(const Counted& counted) {
  const Traits& traits = counted.plan.kernel->traits;
  const emulator::Counters main = std::ranges::max(counted.launches, {}, [](const LaunchReport& launch) {
                                    return std::pair(launch.counters.tensor_core_flops, launch.counters.global_bytes());
                                  }).counters;
  // A reduction or an epilogue uses shared memory too, but passes far less through it than the kernel loads.
  const bool staged = main.tma_bytes > 0 || (main.barriers > 0 && main.shared_loads.bytes >= main.global_loads.bytes);
  return {{"block", sides(traits.tiles.block)},
          {"warp", sides(traits.tiles.warp)},
          {"thread", sides(traits.tiles.thread)},
          {"stages", staged ? std::max(traits.tiles.stages, 1) : 0},
          {"copy", main.tma_bytes > 0      ? "TMA"
                   : main.async_copies > 0 ? "cp.async"
                                           : "loads"},
          {"tensor_cores", main.tensor_core_flops > 0},
          {"wgmma", traits.needs.wgmma},
          {"splits_floats", traits.products > 1}};
}

}  // namespace

std::string page_of(const Step& step, const Case& test, const Counted& counted) {
  std::map<std::array<std::int64_t, 4>, std::int64_t> numbered;
  std::vector<std::string> blocks;
  std::vector<std::int64_t> writers;
  for (const Writer& writer : counted.writers) {
    const std::array<std::int64_t, 4> block{writer.launch, writer.block.x, writer.block.y, writer.block.z};
    const auto [entry, is_new] = numbered.try_emplace(block, std::ssize(blocks));
    if (is_new) blocks.push_back(numbers({block.begin(), block.end()}));
    writers.push_back(entry->second * kMostThreads + writer.thread);
  }
  std::vector<Json> launches;
  std::ranges::transform(counted.launches, counted.occupancies, std::back_inserter(launches), launch_of);

  Json data = record_of(counted.result);
  data.update({{"idea", step.idea}, {"blocks", blocks}, {"writers", numbers(writers)}});
  data.update({{"launches", launches}, {"route", Json::array({route_of(counted)})}});
  data["timeline"] = Json::array({timeline_of(step, test, counted)});
  // No text of a user's can end the script element that holds it.
  return course::replace_all(kPage, "TRACE_AS_JSON", course::replace_all(dump(data), "<", "\\u003c"));
}

}  // namespace gemmsteps
