#include "host/calibrate/timings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <sstream>
#include <stdexcept>

#include "host/api/steps.hpp"
#include "host/launcher/device.hpp"
#include "host/launcher/launcher.hpp"
#include "kernels/tuned/workload.hpp"

namespace gemmsteps {
namespace {

constexpr std::string_view kHeading = "gemmsteps timings 1";
constexpr double kMostElements = 1e10;

char letter_of(const Placement& operand) { return operand.layout == Layout::row_major ? 'n' : 't'; }

// "12sk4c2:3.45" is kernel 12, swapped, with split_k=4 and cluster_k=2.
std::string word_of(const PlanTiming& timing, std::size_t kernel) {
  const Plan& plan = timing.plan;
  return fmt::format(" {}{}{}{}:{:.4g}", kernel, plan.swapped ? "s" : "",
                     plan.k_splits > 1 ? fmt::format("k{}", plan.k_splits) : "",
                     plan.cluster_splits > 1 ? fmt::format("c{}", plan.cluster_splits) : "", timing.microseconds);
}

using KernelsByName = std::map<std::pair<Precision, std::string>, const Kernel*>;

class TimingsReader {
 public:
  Timings read(std::istream& text) {
    std::string line;
    require(std::getline(text, line) && line == kHeading);
    while (std::getline(text, line)) {
      ++line_number_;
      std::istringstream words(line);
      std::string kind;
      words >> kind >> std::ws;
      if (kind == "card") {
        std::getline(words, timings_.device.name);
      } else if (kind == "rates") {
        read_rates(words);
      } else if (kind == "kernel") {
        std::getline(words, kernels_.emplace_back());
      } else {
        read_problem(kind, words);
      }
    }
    require(!timings_.problems.empty());
    return timings_;
  }

 private:
  void require(bool is_right) const {
    if (is_right) return;
    throw std::invalid_argument(fmt::format("line {} is not what `calibrate --timings` writes", line_number_));
  }

  void read_rates(std::istream& words) {
    Device& device = timings_.device;
    double clock_mhz = 0, memory_gbps = 0;
    words >> device.arch >> device.code_arch >> device.has_wgmma >> device.multiprocessors >> device.shared_bytes >>
        device.l2_bytes >> clock_mhz >> memory_gbps;
    for (int& count : std::span(device.clusters).subspan(1)) words >> count;
    timings_.peaks = {device.arch, device.multiprocessors, clock_mhz * 1e6, memory_gbps * 1e9,
                      tensor_core_rate_of(device.name, device.arch)};
    require(words && clock_mhz > 0 && memory_gbps > 0 && device.l2_bytes > 0 &&
            timings_.peaks.cuda_cores(Precision::f32) > 0);
  }

  void read_problem(const std::string& precision, std::istream& words) {
    const auto* format = std::ranges::find(kFormats, precision, &Format::name);
    require(format != kFormats.end() && timings_.peaks.clock_hz > 0);
    ProblemTimings problem{{.precision = format->precision}};
    Case& test = problem.test;
    std::string layouts, activation;
    bool has_bias = false;
    words >> test.m >> test.n >> test.k >> test.batch >> layouts >> test.beta >> test.float_output >> has_bias >>
        activation;
    require(words && layouts.size() == 3 && layouts.find_first_not_of("nt") == std::string::npos);
    const double m = as_double(test.m), n = as_double(test.n), k = as_double(test.k);
    require(std::min({test.m, test.n, test.k, test.batch}) > 0 &&
            (m * k + k * n + m * n) * as_double(test.batch) < kMostElements);
    for (std::size_t i = 0; Placement * operand : {&test.a, &test.b, &test.d}) {
      operand->layout = layouts[i++] == 'n' ? Layout::row_major : Layout::col_major;
    }
    test.c = test.d;
    test.bias.axis = has_bias ? BiasAxis::per_column : BiasAxis::none;
    const auto* named = std::ranges::find(kActivationNames, activation);
    require(named != kActivationNames.end());
    test.activation = static_cast<Activation>(named - kActivationNames.begin());
    while (!(words >> std::ws).eof()) {
      const PlanTiming timing = read_plan(test, words);
      if (timing.plan.kernel != nullptr) {
        problem.plans.push_back(timing);
      } else {
        ++timings_.unknown_plans;
      }
    }
    if (!problem.plans.empty()) timings_.problems.push_back(problem);
  }

  PlanTiming read_plan(const Case& test, std::istream& words) {
    const auto takes = [&](char mark) { return words.peek() == mark && words.ignore(); };
    PlanTiming timing;
    Plan& plan = timing.plan;
    std::size_t index = 0;
    words >> index;
    plan.swapped = takes('s');
    if (takes('k')) words >> plan.k_splits;
    if (takes('c')) words >> plan.cluster_splits;
    require(takes(':') && words >> timing.microseconds && timing.microseconds > 0 && index < kernels_.size());
    require(plan.k_splits > 0 && plan.cluster_splits > 0 && plan.cluster_splits <= kLargestCluster);
    const auto found = known_.find({test.precision, kernels_[index]});
    if (found == known_.end()) return timing;
    plan.kernel = found->second;
    const Traits& traits = plan.kernel->traits;
    const int cluster = traits.tiles.cluster_blocks() * plan.cluster_splits;
    require(meets(timings_.device, traits.needs) && cluster <= kLargestCluster &&
            timings_.device.room_for(cluster) > 0);
    return timing;
  }

  static KernelsByName kernels_by_name() {
    KernelsByName kernels;
    for (const Kernel& kernel : find_step("auto")->kernels)
      kernels[{kernel.precision, describe(Plan{&kernel})}] = &kernel;
    return kernels;
  }

  KernelsByName known_ = kernels_by_name();
  std::vector<std::string> kernels_;
  Timings timings_;
  int line_number_ = 1;
};

}  // namespace

std::string text_of(const Timings& timings) {
  const Device& device = timings.device;
  std::string head =
      fmt::format("{}\ncard {}\nrates {} {} {:d} {} {} {} {:.0f} {:.0f}", kHeading, device.name, timings.peaks.arch,
                  device.code_arch, device.has_wgmma, device.multiprocessors, device.shared_bytes, device.l2_bytes,
                  timings.peaks.clock_hz / 1e6, timings.peaks.bytes_per_second / 1e9);
  for (const int count : std::span(device.clusters).subspan(1)) head += fmt::format(" {}", count);
  head += '\n';

  std::map<std::string, std::size_t> kernels;
  std::string body;
  for (const auto& [test, plans] : timings.problems) {
    body += fmt::format("{} {} {} {} {} {}{}{} {} {:d} {:d} {}", name_of(test.precision), test.m, test.n, test.k,
                        test.batch, letter_of(test.a), letter_of(test.b), letter_of(test.d), test.beta,
                        test.float_output, test.bias.axis != BiasAxis::none, name_of(test.activation));
    for (const PlanTiming& timing : plans) {
      const auto [entry, is_new] = kernels.emplace(describe(Plan{timing.plan.kernel}), kernels.size());
      if (is_new) head += "kernel " + entry->first + '\n';
      body += word_of(timing, entry->second);
    }
    body += '\n';
  }
  return head + body;
}

Timings read_timings(std::istream& text) { return TimingsReader().read(text); }

}  // namespace gemmsteps
