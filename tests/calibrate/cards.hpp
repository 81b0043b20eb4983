// Cards that are not present.
#pragma once

#include <algorithm>

#include "host/api/steps.hpp"
#include "host/auto/candidates.hpp"
#include "host/launcher/device.hpp"
#include "host/launcher/plan.hpp"
#include "host/verify/case.hpp"

namespace gemmsteps::test {

inline const NamedCard& card_named(std::string_view key) { return *std::ranges::find(kCards, key, &NamedCard::key); }

// With a build for just that card.
inline Device device_of(const NamedCard& card) {
  Device device{.name = std::string(card.name),
                .arch = card.arch,
                .code_arch = card.arch,
                .has_wgmma = card.arch == 90,
                .multiprocessors = card.multiprocessors,
                .shared_bytes = shared_bytes_of_arch(card.arch),
                .l2_bytes = Index{card.l2_kib} << 10};
  if (device.has_wgmma) device.clusters = {0, 132, 66, 39, 30, 22, 17, 15, 15};
  return device;
}

inline std::vector<PricedPlan> plans_on(const NamedCard& card, const Case& test) {
  return priced_plans(*find_step("auto"), normalized(outline(test)), device_of(card), {.peaks = peaks_of(card)});
}

}  // namespace gemmsteps::test
