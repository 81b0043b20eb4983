#include "host/cli/emulated/explain_timeline.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "host/cli/card_option.hpp"
#include "host/estimate/estimate.hpp"
#include "host/estimate/rates.hpp"
#include "host/estimate/timeline.hpp"

namespace gemmsteps {
namespace {

constexpr std::size_t kMostSpans = 40'000;

double instructions_of(const emulator::LaunchSample& launch) {
  return launch.blocks.front().instructions() * launch.grid.x * launch.grid.y * launch.grid.z;
}

bool uses_wgmma(const emulator::LaunchSample& launch) {
  return std::ranges::count(launch.code, emulator::Role::wgmma, &emulator::SampledInstruction::role) > 0;
}

// The block has its SM to itself, and finds its operands in the L2.
void replay_alone(const emulator::LaunchSample& launch, int registers, const NamedCard& card,
                  estimate::Timeline& timeline) {
  std::vector<estimate::Cost> costs;
  for (const emulator::SampledInstruction& instruction : launch.code) {
    costs.push_back(estimate::cost_of(instruction, peaks_of(card)));
  }
  const estimate::Setting setting{.registers = registers,
                                  .l1_bytes = estimate::on_chip_bytes(card.arch) - launch.shared_bytes,
                                  .l2_bytes_per_cycle = estimate::kRates.port_bytes,
                                  .dram_bytes_per_cycle = estimate::kRates.port_bytes,
                                  .timeline = &timeline};
  replay(launch, costs, setting, 1);
}

}  // namespace

Json timeline_of(const Step& step, const Case& test, const Counted& counted) try {
  const std::vector<emulator::LaunchSample> launches = estimate::sample(step, test).launches;
  const emulator::LaunchSample& launch = *std::ranges::max_element(
      launches, {}, [](const auto& each) { return std::pair(uses_wgmma(each), instructions_of(each)); });
  const auto number = std::min<std::size_t>(&launch - launches.data(), counted.occupancies.size() - 1);
  const NamedCard& card = card_for(current_device().arch);
  estimate::Timeline timeline(launch);
  replay_alone(launch, counted.occupancies[number].resources.registers, card, timeline);

  std::map<emulator::SourceLine, std::size_t> numbered;
  std::vector<std::string> lines, spans;
  for (const estimate::Span& span : timeline.spans(kMostSpans)) {
    const emulator::SourceLine& source = launch.code[span.pc].source;
    const auto [line, is_new] = numbered.try_emplace(source, lines.size());
    if (is_new) lines.push_back(to_string(source) + "  " + code_at(source));
    spans.push_back(fmt::format("{} {} {} {:.0f} {:.0f} {}", static_cast<int>(span.activity), span.warp, line->second,
                                span.begin, span.end, span.last_to_arrive));
  }
  const std::vector<emulator::BlockTrace::Warp>& warps = launch.blocks.front().warps;
  return {{"kernel", launch.kernel},
          {"card", card.name},
          {"warps", std::ssize(warps)},
          {"is_cut", std::ranges::any_of(warps, &emulator::BlockTrace::Warp::is_cut)},
          {"lines", lines},
          {"spans", fmt::format("{}", fmt::join(spans, ","))}};
} catch (const Error& error) {
  return {{"refusal", error.what()}};
}

}  // namespace gemmsteps
