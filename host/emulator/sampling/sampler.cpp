// Runs single clusters on a copy of the kernel whose every instruction goes through the sampler.
#include "host/emulator/sampling/sampler.hpp"

#include <algorithm>
#include <numeric>

#include "host/emulator/instructions/mbarrier.hpp"
#include "host/emulator/instructions/opcodes.hpp"
#include "host/emulator/sampling/outline.hpp"

namespace gemmsteps::emulator {
namespace {

constexpr std::uint64_t kMostBlocks = 4;
constexpr std::uint64_t kMostSteps = 400'000'000;  // a few seconds
constexpr std::uint64_t kMostIdleSpins = 1 << 16;
constexpr int kWarpgroupWarps = 4;
constexpr int kBarrierOfTma = 3;  // among its sources

Sampling* current_sampling = nullptr;

// Traces the first block of one cluster. The other blocks, and warps that have used up their share of the budget, only
// skim: they run what steers them, and count the rest.
class Sampler {
 public:
  Sampler(const Kernel& kernel, const LaunchSample& sample, const std::vector<std::uint32_t>& next)
      : kernel_(kernel), code_(sample.code), next_(next) {}

  static void step(Warp& warp, const Instruction& /*in*/) { active_->take(warp); }

  BlockTrace run(Grid& grid, std::uint64_t number) {
    active_ = this;
    const Recording::Observer observer = [this](const WarpAccess& access) { note(access); };
    Tally tally(kernel_, true, &observer);
    Cluster cluster(grid, tally);
    trace_.warps.resize(cluster.blocks[0].warps.size());
    states_.resize(cluster.warps.size());
    for (std::size_t i = trace_.warps.size(); i < states_.size(); ++i) states_[i].skims = true;
    share_ = current_sampling->budget / trace_.warps.size();
    cluster.start(number);
    for (std::uint64_t events = 0, spins = 0; cluster.run() != Cluster::State::ended; events = cluster.events) {
      if (cluster.events != events) spins = cluster.spins;
      if (cluster.spins - spins < kMostIdleSpins) continue;
      throw Fault{FaultKind::not_modelled,
                  text("a block of kernel ", kernel_.name, " waits for other blocks, or for ever; only a few are run")};
    }
    for (std::size_t i = 0; i < trace_.warps.size(); ++i) {
      trace_.warps[i].instructions = static_cast<double>(trace_.warps[i].events.size() + states_[i].skimmed);
      trace_.warps[i].is_cut = states_[i].skims;
    }
    return std::move(trace_);
  }

 private:
  struct State {
    bool skims = false;
    bool spins = false;  // on an mbarrier, which makes one event however long it takes
    std::uint64_t skimmed = 0;
    std::uint32_t cluster_signal = 0;
  };
  struct Line {
    std::uint32_t number, read = 0, written = 0;
    Footprint* footprint;
  };

  void take(Warp& warp) {
    const std::uint32_t pc = warp.pc - 1;
    State& state = states_[warp.first_agent / kLanes];
    if (++steps_ > kMostSteps) {
      throw Fault{FaultKind::not_modelled,
                  text("one block of kernel ", kernel_.name, " runs too long to be followed; try a smaller shape")};
    }
    if (state.skims && next_[pc] != pc) {
      state.skimmed += state.spins ? 0 : next_[pc] - pc;
      warp.pc = next_[pc];
      return;
    }
    const Instruction& in = kernel_.code[pc];
    const Role role = code_[pc].role;
    if (in.guard != kNoSlot) warp.active &= warp.lanes_with(in.guard) ^ in.guard_flip;
    const Lanes lanes = warp.active;
    is_tracing_ = !state.skims;
    const bool has_effect = is_tracing_ && lanes != 0 && role > Role::branch;
    if (has_effect) begin_effect(warp, in, state);
    if (lanes != 0) execute(warp, in, role);
    if (role == Role::wait && in.results != 0 && lanes != 0) {
      state.spins = (warp.lanes_with(in.result()) & lanes) == 0;
      const Mbarrier* barrier = warp.awaited[first_of(lanes)];
      if (has_effect && !state.spins) effect_.signal = signal_of(barrier, barrier->phase - 1);
    }
    if (state.spins) return;
    if (state.skims) return void(++state.skimmed);
    std::vector<Event>& events = trace_.warps[warp.index].events;
    events.push_back({pc, has_effect ? end_effect(warp, in, role) : 0});
    state.skims = events.size() >= share_ && role == Role::branch && lanes == warp.live;
  }

  void execute(Warp& warp, const Instruction& in, Role role) const {
    if (role != Role::compute) warp.cluster->unset_use.reset();  // skimmed stores leave local memory unset
    if (role != Role::mma && role != Role::wgmma) return in.run(warp, in);
    if (!gather_warp(warp, "a tensor-core instruction")) return;
    warp.converge(kWholeWarp);
    for (int i = 0; is_tracing_ && i < in.results; ++i) std::fill_n(warp.cells(in.result(i)), kLanes, 0);
    if (role == Role::wgmma) gather_warpgroup(warp);
  }

  static void gather_warpgroup(Warp& warp) {
    int& arrived = warp.block->warpgroup_arrivals.at(warp.index / kWarpgroupWarps);
    if (++arrived < kWarpgroupWarps) return warp.suspend(kWholeWarp, Waiting::warpgroup);
    arrived = 0;
    const std::span group = warp.block->warps.subspan(warp.index - warp.index % kWarpgroupWarps, kWarpgroupWarps);
    Arrivals arrivals;
    for (Warp& each : group) arrivals.add(each, kWholeWarp);
    const Clock clock = arrivals.publish();
    for (Warp& each : group) {
      each.replace_clocks(kWholeWarp, clock);
      each.wake(kWholeWarp);
    }
  }

  std::uint32_t signal_of(const void* barrier, std::uint64_t phase) {
    const auto [found, is_new] = signals_.try_emplace({barrier, phase}, trace_.arrivals.size());
    if (is_new) trace_.arrivals.push_back(0);
    return found->second;
  }

  // Other blocks' barriers are left out: this block's own arrivals stand for those that it gets from them.
  std::uint32_t mbarrier_signal(const Warp& warp, Slot address) {
    std::uint32_t signal = 0;
    for_each_lane(warp.active, [&](int lane) {
      if (signal != 0) return;
      const SharedRange range = locate_mbarrier(warp, lane, warp.value(address, lane));
      if (range.block != warp.block) return;
      const Mbarrier& barrier = mbarrier_at(warp, lane, *range.block, range.offset);
      signal = signal_of(&barrier, barrier.phase);
    });
    return signal;
  }

  // Arrivals belong to the phase that is under way before they are made.
  void begin_effect(const Warp& warp, const Instruction& in, State& state) {
    const SampledInstruction& instruction = code_[warp.pc - 1];
    const Cluster& cluster = *warp.cluster;
    effect_ = {.first_line = static_cast<std::uint32_t>(trace_.line_uses.size())};
    tma_bytes_before_ = cluster.tally.counters.tma_bytes;
    if (instruction.role == Role::tma_load || instruction.role == Role::tma_store) {
      effect_.tma_copies = static_cast<std::uint16_t>(std::popcount(warp.active));
    }
    if (instruction.role < Role::tma_load) return;
    if (instruction.opcode.starts_with("barrier.cluster")) {
      if (instruction.role == Role::arrive) state.cluster_signal = signal_of(&cluster.barrier, cluster.barrier_phase);
      effect_.signal = state.cluster_signal;
    } else if (instruction.opcode.starts_with("bar")) {
      const std::size_t id = warp.value(in.source(0), first_of(warp.active)) % barrier_phases_.size();
      const Barrier& barrier = warp.block->barriers[id];
      if (barrier.arrived == 0) ++barrier_phases_[id];
      effect_.signal = signal_of(&barrier, barrier_phases_[id]);
    } else if (instruction.role != Role::wait) {
      effect_.signal = mbarrier_signal(warp, in.source(instruction.role == Role::tma_load ? kBarrierOfTma : 0));
    }
  }

  std::uint32_t end_effect(const Warp& warp, const Instruction& in, Role role) {
    const Tally& tally = warp.cluster->tally;
    effect_.lines = static_cast<std::uint32_t>(trace_.line_uses.size()) - effect_.first_line;
    effect_.tma_bytes = static_cast<std::uint32_t>(tally.counters.tma_bytes - tma_bytes_before_);
    if (const Buffer* buffer = effect_.tma_bytes == 0 ? nullptr : tally.guesses[in.site].buffer) {
      Footprint& footprint = footprint_of(buffer->region);
      (role == Role::tma_load ? footprint.read : footprint.written) += effect_.tma_bytes;
    }
    if (effect_.signal != 0 && role != Role::wait) ++trace_.arrivals[effect_.signal];
    trace_.effects.push_back(effect_);
    return static_cast<std::uint32_t>(trace_.effects.size() - 1);
  }

  Footprint& footprint_of(const Region& region) {
    return trace_.footprints.try_emplace(region.span.begin, static_cast<double>(region.span.bytes)).first->second;
  }

  void note(const WarpAccess& access) {
    if (!is_tracing_ || access.by_tma) return;
    ++effect_.requests;
    if (is_shared(access.kind)) {
      effect_.shared_passes += traffic_of(access).transactions;
      destinations_ = access.addresses;
      return;
    }
    PerLane<std::uint64_t> lines;
    PerLane<std::uint32_t> sectors;
    int count = 0;
    for_each_lane(access.lanes, [&](int lane) {
      const std::uint64_t address = access.addresses[lane];
      if (effect_.shared_passes != 0 && (address ^ access.addresses[lane ^ 1]) < kSectorSize &&
          (destinations_[lane] ^ destinations_[lane ^ 1]) >= kSectorSize) {
        effect_.shifted_bytes += access.width;
      }
      int at = count - 1;
      while (at >= 0 && lines[at] != address / kLineBytes) --at;
      if (at < 0) {
        lines[at = count++] = address / kLineBytes;
        sectors[at] = 0;
      }
      sectors[at] |= 1U << (address % kLineBytes / kSectorSize);
    });
    effect_.global_passes += std::max(count, std::popcount(access.lanes) * access.width / kLineBytes);
    for (int i = 0; i < count; ++i) {
      const auto [found, is_new] = lines_.try_emplace(lines[i], trace_.lines);
      Line& line = found->second;
      if (is_new) {
        ++trace_.lines;
        line.footprint = &footprint_of(*region_near(lines[i] * kLineBytes));
      }
      const bool reads = access.kind == AccessKind::global_load;
      std::uint32_t& known = reads ? line.read : line.written;
      const std::uint32_t moved = reads ? with_partners(sectors[i]) : sectors[i];
      (reads ? line.footprint->read : line.footprint->written) += std::popcount(moved & ~known) * kSectorSize;
      known |= moved;
      trace_.line_uses.push_back({line.number, sectors[i]});
    }
  }

  static inline Sampler* active_ = nullptr;  // the card's lock guards it

  const Kernel& kernel_;
  const std::vector<SampledInstruction>& code_;
  const std::vector<std::uint32_t>& next_;
  BlockTrace trace_;
  std::vector<State> states_;  // of the cluster's warps
  std::size_t share_ = 0;      // of the budget, for each warp
  std::uint64_t steps_ = 0;
  std::map<std::pair<const void*, std::uint64_t>, std::uint32_t> signals_;
  std::array<std::uint64_t, 16> barrier_phases_{};
  std::unordered_map<std::uint64_t, Line> lines_;
  // Of the instruction that is running.
  bool is_tracing_ = false;
  Effect effect_;
  PerLane<std::uintptr_t> destinations_{};  // a cp.async shows them before its sources
  std::int64_t tma_bytes_before_ = 0;
};

// That a thread can have, if as many blocks are to fit as the launch bounds ask for; 0 if they ask for none.
int most_registers(const Kernel& kernel) {
  constexpr std::uint64_t kOfMultiprocessor = 65536, kOfThread = 255, kGranule = 8;
  const LaunchRules& rules = kernel.function->rules;
  const std::uint64_t threads = aligned_up(rules.most_threads, kWarpgroupWarps * kLanes) * rules.least_blocks;
  return threads == 0 ? 0 : static_cast<int>(std::min(kOfMultiprocessor / threads / kGranule * kGranule, kOfThread));
}

}  // namespace

double BlockTrace::events() const {
  return std::transform_reduce(warps.begin(), warps.end(), 0.0, std::plus{},
                               [](const Warp& warp) { return static_cast<double>(warp.events.size()); });
}

double BlockTrace::instructions() const {
  return std::transform_reduce(warps.begin(), warps.end(), 0.0, std::plus{}, std::mem_fn(&Warp::instructions));
}

Sampling::Sampling(std::size_t most_events) : budget(most_events) { current_sampling = this; }
Sampling::~Sampling() { current_sampling = nullptr; }
Sampling* Sampling::current() { return current_sampling; }

std::optional<Fault> sample(const Launch& launch) try {
  const Kernel& kernel = *launch.kernel;
  LaunchSample sample{.kernel = kernel.name,
                      .symbol = std::string(kernel.function->name),
                      .ptx = ptx_of_only(kernel),
                      .grid = launch.grid,
                      .block = launch.block,
                      .cluster = static_cast<int>(volume(launch.cluster)),
                      .shared_bytes = static_cast<int>(launch.shared_bytes + kernel.static_shared_bytes),
                      .registers = kernel.register_bytes / (4 * kLanes),
                      .code = outline_of(kernel)};
  if (sample.ptx.find("setmaxnreg.") != std::string::npos) sample.pinned_registers = most_registers(kernel);
  const std::vector<std::uint32_t> next = next_steering(kernel, sample.code);
  Kernel watched = kernel;
  for (Instruction& instruction : watched.code) instruction = {.run = Sampler::step};
  for (Preset& preset : watched.unset) preset.value = 0;  // skimming leaves many unset, and their NaNs are slow
  Launch few = launch;
  few.kernel = &watched;
  few.is_rehearsal = true;
  few.checks_order = false;
  few.most_work = ~std::uint64_t{0};
  Grid grid(few);
  const std::uint64_t clusters = volume(launch.clusters()), most = std::min(clusters, kMostBlocks);
  for (double events = 0; sample.blocks.size() < most && events * kMostBlocks < double(current_sampling->budget);) {
    const std::uint64_t number = sample.blocks.size() * clusters / most;
    events += sample.blocks.emplace_back(Sampler(kernel, sample, next).run(grid, number)).events();
  }
  current_sampling->launches.push_back(std::move(sample));
  return std::nullopt;
} catch (Fault& fault) {
  return std::move(fault);
}

}  // namespace gemmsteps::emulator
