#include "host/cli/emulated/background_estimates.hpp"

#include <thread>

#include "host/cli/card_option.hpp"
#include "host/estimate/estimate.hpp"

namespace gemmsteps {
namespace {

constexpr unsigned kMostWorkers = 4;

// Unlike current_device(), this leaves nothing behind for a child to inherit.
int emulated_arch() {
  cudaDeviceProp properties{};
  static_cast<void>(cudaGetDeviceProperties(&properties, 0));
  return properties.major * 10 + properties.minor;
}

std::string estimate_of(const Step& step) try {
  const Case test = Selection{}.jobs(estimating_defaults({&step})).front().test;
  // Only kernels for Hopper pin their registers, and CI fails if one of the library's spills there.
  return fmt::format("{}", estimate::estimate(step, test, estimate::Spills::ruled_out).seconds());
} catch (const Error&) {
  return "";
}

// Each step goes to the worker that first makes its folder.
void work(const NamedCard& card) {
  estimate::use_card(card);
  for (const Step* step : library_steps()) {
    const course::Path folder = step->name;
    if (!create_directory(folder)) continue;
    course::write_text(folder / "unfinished", estimate_of(*step));
    rename(folder / "unfinished", folder / "seconds");
  }
}

}  // namespace

Defaults estimating_defaults(std::vector<const Step*> steps) { return {std::move(steps), {"4096"}, "8192x1x8192"}; }

BackgroundEstimates::BackgroundEstimates() : card(card_for(emulated_arch())) {
  while (workers_.size() < std::clamp(std::thread::hardware_concurrency(), 1U, kMostWorkers)) {
    workers_.emplace_back([&] { work(card); }, folder_.path(), course::Limits::none());
  }
}

std::optional<double> BackgroundEstimates::seconds_of(const Step& step) {
  const course::Path file = folder_.path() / step.name / "seconds";
  while (!exists(file) && !std::ranges::all_of(workers_, &course::Child::is_done)) {
  }
  const std::string text = course::read_generated(file);
  return text.empty() ? std::nullopt : std::optional(std::stod(text));
}

}  // namespace gemmsteps
