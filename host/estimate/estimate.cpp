// From the replay of one multiprocessor to the whole card: waves, and what the L2 and DRAM leave to each.
#include "host/estimate/estimate.hpp"

#include <algorithm>
#include <cmath>
#include <future>
#include <memory>
#include <numeric>

#include "host/emulator/fault.hpp"
#include "host/estimate/rates.hpp"
#include "host/launcher/launcher.hpp"
#include "host/launcher/validate.hpp"
#include "host/verify/memory.hpp"

namespace gemmsteps::estimate {
namespace {

using emulator::BlockTrace;
using emulator::LaunchSample;

constexpr std::size_t kMostEvents = 400'000;       // of one block's trace
constexpr double kMostReplayedEvents = 1'000'000;  // unless one wave has more
constexpr double kLeastBusy = 0.6;                 // for a resource to be called the limit

double volume(dim3 size) { return static_cast<double>(size.x) * size.y * size.z; }

double share(double part, double whole) { return std::min(part / std::max(whole, 1.0), 1.0); }

// In bytes, for the whole launch.
struct DramTraffic {
  double read = 0, written = 0;
  double first_reads = 0;                            // of each wave, whether the L2 or DRAM serves them
  double read_by_blocks = 0, written_by_blocks = 0;  // counted once for each block that does so
  double distinct = 1;                               // at most this share of what a block's trace reads is its own
};

// Blocks that run together share their operands through the L2: those of a row of the grid share one, and those of a
// column the other. The next wave finds its operands there only if they all fit.
DramTraffic dram_traffic(const LaunchSample& launch, double wave_blocks, double l2_bytes) {
  const double blocks = volume(launch.grid), waves = blocks / wave_blocks;
  const double across = launch.grid.y > 1 ? std::min<double>(launch.grid.x, wave_blocks) : std::sqrt(wave_blocks);
  const double panels = (across + wave_blocks / across) / 2;
  std::map<std::uint64_t, emulator::Footprint> means;
  double traced = 0;
  for (const BlockTrace& trace : launch.blocks) {
    const double scale = trace.instructions() / trace.events() / static_cast<double>(launch.blocks.size());
    for (const auto& [address, footprint] : trace.footprints) {
      emulator::Footprint& mean = means.try_emplace(address, footprint.allocated).first->second;
      mean.read += footprint.read * scale;
      mean.written += footprint.written * scale;
      traced += footprint.read / static_cast<double>(launch.blocks.size());
    }
  }
  DramTraffic traffic;
  double reread = 0, shared_bytes = 0;
  for (const auto& [address, mean] : means) {
    const double once = std::min(mean.allocated, mean.read * blocks);
    const double by_waves = std::max(once, waves * std::min(mean.allocated, mean.read * panels));
    traffic.read += once;
    traffic.written += std::min(mean.allocated, mean.written * blocks);
    traffic.first_reads += by_waves;
    traffic.read_by_blocks += mean.read * blocks;
    traffic.written_by_blocks += mean.written * blocks;
    reread += by_waves - once;
    if (by_waves > once) shared_bytes += once;
  }
  traffic.distinct = share(traffic.read, traced * blocks);
  // Each half of a large L2 keeps its own copy.
  traffic.read += reread * std::clamp(2 - l2_bytes / std::max(shared_bytes, 1.0), 0.0, 1.0);
  return traffic;
}

// All the blocks of the multiprocessor that gets the most.
Replay replay_all(const LaunchSample& launch, std::span<const Cost> costs, const Setting& setting, Index blocks) {
  const double wave_events = launch.blocks.front().events() * setting.places;
  const Index waves = std::max<Index>(static_cast<Index>(kMostReplayedEvents / wave_events), 1);
  const Index together = std::min(blocks, waves * setting.places), rounds = blocks / together;
  const Replay round = replay(launch, costs, setting, static_cast<int>(together));
  constexpr Index kRoundsThatHideTheLast = 8;
  if (blocks % together == 0 || rounds >= kRoundsThatHideTheLast) {
    return Replay{}.add(round, static_cast<double>(blocks) / static_cast<double>(together));
  }
  return replay(launch, costs, setting, static_cast<int>(blocks % together)).add(round, static_cast<double>(rounds));
}

LaunchEstimate estimate_launch(const LaunchSample& launch, const Occupancy& occupancy, const Peaks& peaks) {
  if (occupancy.blocks == 0) {
    throw Error(Failure::gpu_fault, "a block of kernel " + launch.kernel + " needs more " + occupancy.limit +
                                        " than a multiprocessor has, so its launch would fail");
  }
  const Device& device = current_device();
  const double blocks = volume(launch.grid);
  const int room =
      device.has_wgmma && launch.cluster <= kLargestCluster ? device.room_for(launch.cluster) : device.multiprocessors;
  const auto most_blocks = static_cast<Index>(std::ceil(blocks / room));
  const double at_work = blocks / static_cast<double>(most_blocks);  // multiprocessors, on average
  const auto places = static_cast<int>(std::min<Index>(occupancy.blocks, most_blocks));
  std::vector<Cost> costs;
  for (const emulator::SampledInstruction& instruction : launch.code) costs.push_back(cost_of(instruction, peaks));

  const DramTraffic dram = dram_traffic(launch, at_work * places, static_cast<double>(device.l2_bytes));
  // The driver takes from the L1 the shared memory of all the blocks that would fit, however few there are.
  Setting setting{.places = places,
                  .registers = occupancy.resources.registers,
                  .l1_bytes = on_chip_bytes(device.arch) - occupancy.blocks * (launch.shared_bytes + 1024.0),
                  .l2_reach = static_cast<double>(device.l2_bytes) / std::max(at_work * dram.distinct, 1.0),
                  .l2_bytes_per_cycle = std::min(kRates.port_bytes, kRates.l2_bytes * device.multiprocessors / at_work),
                  .dram_bytes_per_cycle = kRates.dram_share * peaks.bytes_per_second / peaks.clock_hz / at_work,
                  .spill_loads = occupancy.resources.spill_loads / (4.0 * static_cast<double>(costs.size())),
                  .spill_stores = occupancy.resources.spill_stores / (4.0 * static_cast<double>(costs.size()))};
  const double stacks = occupancy.resources.stack_bytes * volume(launch.block) * places;
  setting.spill_misses = stacks > setting.l1_bytes ? 1 - setting.l1_bytes / stacks : 0;
  setting.dram_reads = share(dram.read, dram.read_by_blocks);
  setting.dram_writes = share(dram.written, dram.written_by_blocks);
  // The multiprocessors' first blocks start in step, and all wait for the same bytes from DRAM. Those that take turns
  // with them or come later have drifted apart, so that some find what another has fetched.
  const double in_step = share(dram.read, dram.first_reads), drifted = std::sqrt(in_step * setting.dram_reads);
  setting.dram_waits = std::lerp(drifted, in_step, 1 / static_cast<double>(most_blocks));
  const Replay all = replay_all(launch, costs, setting, most_blocks);

  LaunchEstimate estimate{launch.kernel, static_cast<Index>(blocks), static_cast<int>(volume(launch.block)), occupancy,
                          blocks / (room * occupancy.blocks)};
  std::ranges::transform(all.busy, estimate.busy.begin(),
                         [&](double busy) { return std::min(busy / all.cycles, 1.0); });
  const auto* busiest = std::ranges::max_element(estimate.busy);
  estimate.limit = *busiest < kLeastBusy ? Limit::latency : static_cast<Limit>(busiest - estimate.busy.begin());
  const bool has_wgmma =
      std::ranges::count(launch.code, emulator::Role::wgmma, &emulator::SampledInstruction::role) > 0;
  const double tensor_load = estimate.busy[static_cast<std::size_t>(Limit::tensor_cores)] *
                             (has_wgmma ? 1 : kRates.mma_share) * at_work / device.multiprocessors;
  const double clock_hz = peaks.clock_hz * (device.arch == 90 ? 1 - kRates.throttling * tensor_load * tensor_load : 1);
  estimate.seconds = kRates.launch_microseconds / 1e6 + all.cycles / clock_hz;
  return estimate;
}

// Operands that take no memory until a block touches them.
class UntouchedOperands {
 public:
  explicit UntouchedOperands(const Case& test) : problem(outline(test)) {
    validate_description(problem);
    problem.a.data = allocate(problem.a, test.a);
    problem.b.data = allocate(problem.b, test.b);
    problem.d.data = allocate(problem.d, test.d);
    problem.c.data = test.beta == 0 || reads_d(test) ? problem.d.data : allocate(problem.c, test.c);
    if (problem.bias) problem.bias->data = allocate(*problem.bias, {.offset = test.bias.offset});
    if (problem.a_scales) problem.a_scales->data = allocate(*problem.a_scales, test.quantization.a_scales);
    if (problem.b_scales) problem.b_scales->data = allocate(*problem.b_scales, test.quantization.b_scales);
  }

  Problem problem;

 private:
  std::byte* allocate(const ConstView& view, const Placement& placement) {
    const Index offset = placement.offset * size_of(view.type);
    return buffers_.emplace_back(offset + std::max<Index>(extent_bytes(view, problem.batch), 1)).data() + offset;
  }

  std::vector<DeviceBuffer> buffers_;
};

}  // namespace

std::string_view name_of(Limit limit) {
  constexpr std::array<std::string_view, kResources + 1> kNames{"issue rate", "FP64 units", "shared memory", "L1",
                                                                "L2",         "DRAM",       "tensor cores",  "latency"};
  return kNames.at(static_cast<std::size_t>(limit));
}

double Estimate::seconds() const {
  return std::transform_reduce(launches.begin(), launches.end(), 0.0, std::plus{},
                               std::mem_fn(&LaunchEstimate::seconds));
}

const LaunchEstimate& Estimate::longest() const {
  return *std::ranges::max_element(launches, {}, &LaunchEstimate::seconds);
}

bool is_validated(const NamedCard& card) { return card.key == "h100"; }

void use_card(const NamedCard& card) {
  emulator::impersonate(card.name.data(), card.arch, card.multiprocessors, card.l2_kib << 10);
}

double on_chip_bytes(int arch) { return 1024 * (arch == 75 ? 96 : arch == 80 ? 192 : arch == 90 ? 256 : 128); }

Sample sample(const Step& step, const Case& test) {
  emulator::Sampling sampling(kMostEvents);
  const UntouchedOperands operands(test);
  const Plan chosen = default_plan(step, operands.problem);
  run(step, operands.problem, {.plan = chosen});
  check_cuda(cudaDeviceSynchronize(), "running a few blocks");
  if (sampling.launches.empty()) throw Error(Failure::unsupported, "it launches no kernel");
  return {describe(chosen), std::move(sampling.launches)};
}

Estimate estimate(const Step& step, const Case& test, Spills spills) {
  const auto [plan, launches] = sample(step, test);
  const Peaks peaks = read_peaks(current_device());
  Estimate result{plan};
  for (const LaunchSample& launch : launches) {
    const emulator::LaunchReport report{
        .symbol = launch.symbol, .ptx = launch.ptx, .block = launch.block, .shared_bytes = launch.shared_bytes};
    const Occupancy occupancy = spills == Spills::ruled_out && launch.pinned_registers != 0
                                    ? occupancy_with(report, {.registers = launch.pinned_registers})
                                    : occupancy_of(report);
    result.launches.push_back(estimate_launch(launch, occupancy, peaks));
  }
  return result;
}

}  // namespace gemmsteps::estimate
