// Runs a cluster. A warp runs until none of its lanes can go on, and then comes the next. Within a warp, the lanes that
// are furthest behind run first.
#include <algorithm>
#include <mutex>

#include "host/emulator/compile/code.hpp"
#include "host/emulator/machine/grid.hpp"
#include "host/emulator/machine/tracer.hpp"

namespace gemmsteps::emulator {
namespace {

constexpr std::uint32_t kNowhere = ~std::uint32_t{0};
constexpr std::uint64_t kSpinsPerRun = 4096;

// Never destroyed: static objects may launch kernels after main.
struct SpareMemory {
  std::mutex mutex;
  std::vector<std::unique_ptr<BlockMemory>> blocks;
};
SpareMemory& spare = *new SpareMemory;

std::unique_ptr<BlockMemory> take_block_memory() {
  const std::scoped_lock lock(spare.mutex);
  if (spare.blocks.empty()) return std::make_unique_for_overwrite<BlockMemory>();
  std::unique_ptr<BlockMemory> memory = std::move(spare.blocks.back());
  spare.blocks.pop_back();
  return memory;
}

std::byte* room_for(std::vector<std::byte>& memory, std::size_t bytes) {
  constexpr std::size_t kAlignment = 64;
  if (memory.size() < bytes + kAlignment) memory.resize(bytes + kAlignment);
  return pointer_to(aligned_up(address_of(memory.data()), kAlignment));
}

void fill(const Warp& warp, const std::vector<Preset>& presets) {
  for (const auto& [slot, is_wide, value] : presets) {
    is_wide ? void(std::fill_n(warp.cells<std::uint64_t>(slot), kLanes, value))
            : void(std::fill_n(warp.cells(slot), kLanes, static_cast<std::uint32_t>(value)));
  }
}

std::uint32_t value_of(const SpecialPreset& preset, const Warp& warp, int lane) {
  const Cluster& cluster = *warp.cluster;
  const Launch& launch = cluster.launch;
  const auto along = [&](uint3 v) { return preset.axis == 0 ? v.x : preset.axis == 1 ? v.y : v.z; };
  const auto dynamic_bytes = static_cast<std::uint32_t>(launch.shared_bytes);
  const Lanes below = only(lane) - 1;
  switch (preset.special) {  // clang-format off
    case Special::tid: return along(cluster.thread_index(warp, lane));
    case Special::ntid: return along(launch.block);
    case Special::ctaid: return along(warp.block->index);
    case Special::nctaid: return along(launch.grid);
    case Special::clusterid: return along(warp.block->index) / along(launch.cluster);
    case Special::nclusterid: return along(launch.clusters());
    case Special::cluster_ctaid: return along(warp.block->index) % along(launch.cluster);
    case Special::cluster_nctaid: return along(launch.cluster);
    case Special::cluster_ctarank: return warp.block->rank;
    case Special::cluster_nctarank: return static_cast<std::uint32_t>(cluster.blocks.size());
    case Special::is_explicit_cluster: return to_cell(cluster.blocks.size() > 1);
    case Special::laneid: return lane;
    case Special::warpid: return warp.index;
    case Special::nwarpid: return card().threads / kLanes;
    case Special::smid: return (cluster.number * cluster.blocks.size() + warp.block->rank) % card().multiprocessors;
    case Special::nsmid: return card().multiprocessors;
    case Special::lanemask_eq: return only(lane);
    case Special::lanemask_le: return below | only(lane);
    case Special::lanemask_lt: return below;
    case Special::lanemask_ge: return ~below;
    case Special::lanemask_gt: return ~below & ~only(lane);
    case Special::dynamic_smem_size: return dynamic_bytes;
    case Special::total_smem_size: return dynamic_bytes + cluster.kernel.static_shared_bytes;
    // Cooperative groups find the grid's barrier in these.
    case Special::envreg: return preset.axis == 1 ? launch.grid_barrier >> 32 : preset.axis == 2 ? launch.grid_barrier : 0;
    default: return 0;
  }  // clang-format on
}

void fill_specials(const Warp& warp, bool per_lane) {
  for (const SpecialPreset& preset : warp.cluster->kernel.specials) {
    const Special special = preset.special;
    const bool differs = special == Special::tid || special == Special::laneid ||
                         (special >= Special::lanemask_eq && special <= Special::lanemask_gt);
    if (differs != per_lane) continue;
    std::uint32_t* cells = warp.cells(preset.slot);
    for (int lane = 0; lane < kLanes; ++lane)
      cells[lane] = lane == 0 || differs ? value_of(preset, warp, lane) : cells[0];
  }
}

void start_warp(Warp& warp, const Clock& clock) {
  const Kernel& kernel = warp.cluster->kernel;
  warp.live = warp.all;
  warp.blocked = warp.offered = warp.traced = 0;
  warp.pcs = warp.proxy_fence_at = {};
  warp.polls = warp.converged_at = 0;
  warp.last_polls = {};
  warp.loops.assign(kernel.loops.size(), {});
  warp.replace_clocks(kWholeWarp, clock);
  if (std::exchange(warp.has_copied, false)) {
    for (auto& groups : warp.copies) groups.clear();
    for (auto& groups : warp.bulk_stores) groups.clear();
  }
  warp.products = {.accumulators = std::vector<int>(kernel.accumulators)};
  fill(warp, kernel.unset);
  fill_specials(warp, false);
  std::fill_n(reinterpret_cast<std::uint64_t*>(warp.local), kernel.local_bytes / sizeof kUnset * kLanes, kUnset);
}

bool choose_group(Warp& warp) {
  const Lanes ready = warp.live & ~warp.blocked & ~warp.resting;
  if (ready == 0) return false;
  const auto earliest_of = [&](Lanes lanes) {
    std::uint32_t earliest = kNowhere;
    for (int lane = 0; lane < kLanes; ++lane) {
      earliest = std::min(earliest, warp.pcs[lane] | (0 - std::uint32_t{(lanes & kLaneBits[lane]) == 0}));
    }
    return earliest;
  };
  const std::uint32_t pc = warp.pc = earliest_of(ready);
  warp.group = ready & lanes_where([&](int lane) { return warp.pcs[lane] == pc; });
  warp.stop_at = earliest_of(ready & ~warp.group);
  return true;
}

template <bool IsTraced>
void take_turn(Warp& warp) {
  const Instruction* const code = warp.cluster->kernel.code.data();
  std::int64_t* const executed = warp.cluster->tally.executed.data();
  for (warp.resting = 0; choose_group(warp); warp.send(warp.group, warp.pc)) {
    while (warp.pc < warp.stop_at) {
      const std::uint32_t pc = warp.pc++;
      const Instruction& instruction = code[pc];
      ++executed[pc];
      warp.active = warp.group;
      if (instruction.guard != kNoSlot) {
        warp.active &= warp.lanes_with(instruction.guard) ^ instruction.guard_flip;
        if (warp.active == 0) continue;
      }
      if (IsTraced && (warp.active & warp.traced) != 0) warp.cluster->tracer->reach(pc);
      instruction.run(warp, instruction);
      if (IsTraced) warp.cluster->tracer->report_accesses();
    }
  }
}

}  // namespace

Cluster::Cluster(Grid& owner, Tally& counts)
    : grid(owner),
      launch(owner.launch),
      kernel(*launch.kernel),
      tally(counts),
      shared_variables(kernel.shared),
      blocks(volume(launch.cluster)) {
  const std::size_t threads = volume(launch.block), warps_per_block = aligned_up(threads, kLanes) / kLanes;
  shared_variables.back().span.bytes = launch.shared_bytes;
  warps.resize(blocks.size() * warps_per_block);
  agents = static_cast<Agent>(warps.size() * kLanes + blocks.size() * kAsyncAgentsPerBlock);
  for (unsigned rank = 0; rank < blocks.size(); ++rank) {
    Block& block = blocks[rank];
    block.rank = rank;
    block.threads = static_cast<std::uint32_t>(threads);
    block.warps = std::span(warps).subspan(rank * warps_per_block, warps_per_block);
    block.memory = take_block_memory();
    std::byte* registers = room_for(block.memory->registers, warps_per_block * kernel.register_bytes);
    std::byte* local = room_for(block.memory->local, warps_per_block * kLanes * kernel.local_bytes);
    for (std::size_t i = 0; i < warps_per_block; ++i) {
      Warp& warp = block.warps[i];
      warp.cluster = this;
      warp.block = &block;
      warp.index = static_cast<int>(i);
      warp.first_agent = static_cast<Agent>((&warp - warps.data()) * kLanes);
      warp.all = static_cast<Lanes>(low_bits(static_cast<int>(std::min<std::size_t>(threads - i * kLanes, kLanes))));
      warp.registers = registers + i * kernel.register_bytes;
      warp.local = local + i * kLanes * kernel.local_bytes;
      fill(warp, kernel.constants);
      fill_specials(warp, true);
    }
  }
}

Cluster::~Cluster() {
  const std::scoped_lock lock(spare.mutex);
  for (Block& block : blocks) spare.blocks.push_back(std::move(block.memory));
}

void Cluster::start(std::uint64_t position) {
  number = position;
  for (Block& block : blocks) {
    block.index = launch.block_index(number, block.rank);
    block.live = block.threads;
    for (Barrier& each : block.barriers) {
      if (each.arrived != 0) each = {};
    }
    block.last_barrier.reset();
    block.mbarriers.clear();
    block.memory->history.restart(launch.checks_order);
    if (!launch.checks_order) std::fill_n(block.shared(0), shared_variables.back().span.end(), std::byte{0});
  }
  const Clock clock = std::make_shared<const std::vector<Time>>(agents);
  for (Warp& warp : warps) start_warp(warp, clock);
  live = static_cast<std::uint32_t>(blocks.size() * blocks[0].threads);
  now = 1;
  first_warp = work = spins = fenced_at = released_at = 0;
  is_patient = true;
  barrier = {};
  async_agents.clear();
  fenced.clear();
  released = nullptr;
  has_acquired = false;
  unset_use.reset();
  tracer = grid.tracer_for(*this);
}

Cluster::State Cluster::run() {
  for (const std::uint64_t spins_before = spins; live > 0;) {
    const std::uint64_t events_before = events, spins_this_round = spins;
    turns_left = warps.size();
    for (std::size_t next = std::exchange(first_warp, 0); turns_left > 0; ++next) {
      --turns_left;
      Warp& warp = warps[next % warps.size()];
      warp.traced == 0 ? take_turn<false>(warp) : take_turn<true>(warp);
    }
    const bool is_idle = events == events_before;
    if (is_idle && spins == spins_this_round) throw stall_fault(*this);
    if (std::exchange(is_patient, !is_idle) ? spins - spins_before > kSpinsPerRun : is_idle) return State::waiting;
  }
  return State::ended;
}

Agent Cluster::async_agent(const void* owner) {
  // Owners past the limit share agents, which can hide a race but not invent one.
  const std::size_t threads = warps.size() * kLanes;
  return async_agents.try_emplace(owner, threads + async_agents.size() % (agents - threads)).first->second;
}

uint3 Cluster::thread_index(const Warp& warp, int lane) const {
  return unflatten(warp.index * kLanes + lane, launch.block);
}

}  // namespace gemmsteps::emulator
