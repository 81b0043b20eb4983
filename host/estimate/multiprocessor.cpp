#include "host/estimate/multiprocessor.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <queue>
#include <utility>

#include "host/emulator/counters.hpp"
#include "host/estimate/memory_path.hpp"
#include "host/estimate/rates.hpp"
#include "host/estimate/timeline.hpp"

namespace gemmsteps::estimate {
namespace {

using emulator::BlockTrace;
using emulator::Effect;
using emulator::Role;

constexpr double kLongestTurn = 32;  // cycles for which a warp that never stalls keeps its scheduler

// When asynchronous work ends.
struct Groups {
  double latest = 0;
  std::deque<double> committed;
};

struct Block;

struct Warp {
  Block* block = nullptr;
  const BlockTrace::Warp* trace = nullptr;
  int index = 0, scheduler = 0;
  std::size_t next = 0, spilled_up_to = 0;
  double now = 0;
  std::uint32_t awaited = 0;
  std::vector<double> ready;  // by register
  // ptxas moves loads up, but not past a barrier or a store to their kind of memory, nor beyond its registers.
  // Those from global memory stay in their own turn of a loop too.
  double barrier_at = 0, shared_store_at = 0, global_store_at = 0, looped_at = 0;
  std::vector<double> filled_at;  // for the registers that take loads in turn
  std::size_t next_to_fill = 0;
  double answered_at = 0;  // the latest load from global memory
  std::array<Groups, 3> groups;

  [[nodiscard]] bool branches_back() const {
    return next + 1 < trace->events.size() && trace->events[next + 1].pc <= trace->events[next].pc;
  }
  Groups& groups_of(Role kind) { return groups.at(static_cast<int>(kind) - static_cast<int>(Role::cp_async)); }
};

struct Signal {
  int missing = 0;
  double at = 0;
};

struct Block {
  const BlockTrace* trace = nullptr;
  std::vector<Warp> warps;
  std::vector<Signal> signals;
  BlockLines lines;
  std::size_t running = 0;
  int number = 0;  // in the order of their starts
};

class Multiprocessor {
 public:
  Multiprocessor(const emulator::LaunchSample& launch, std::span<const Cost> costs, const Setting& setting, int blocks)
      : launch_(launch), costs_(costs), setting_(setting), blocks_(blocks), places_(std::min(setting.places, blocks)) {}

  Replay run() {
    for (Block& block : places_) start(block, 0);
    while (!is_cut_ && (!queue_.empty() || release_one())) {
      Warp& warp = *queue_.top().warp;
      queue_.pop();
      take_turn(warp);
    }
    Replay replay{
        .cycles = is_cut_ ? end_ : std::max({end_, memory_.banks.free_at, memory_.l2.free_at, memory_.dram.free_at})};
    const auto busy = [&](Limit limit) -> double& { return replay.busy.at(static_cast<std::size_t>(limit)); };
    for (const Scheduler& scheduler : schedulers_) {
      const auto unit = [&](Unit which) { return scheduler.units.at(static_cast<std::size_t>(which)).busy; };
      busy(Limit::issue_rate) += std::max(scheduler.issue.busy, unit(Unit::fp32)) / kSchedulers;
      busy(Limit::fp64_units) += unit(Unit::fp64) / kSchedulers;
      busy(Limit::tensor_cores) += unit(Unit::tensor) / kSchedulers;
    }
    busy(2 * memory_.l1_cycles > memory_.banks.busy ? Limit::l1 : Limit::shared_memory) = memory_.banks.busy;
    busy(Limit::l2) = memory_.l2.busy;
    busy(Limit::dram) = memory_.dram.busy;
    if (!is_cut_) return replay;
    double all = 0;
    for (int i = 0; i < blocks_; ++i) all += launch_.blocks[i % launch_.blocks.size()].instructions();
    return Replay{}.add(replay, all / issued_);
  }

 private:
  struct Scheduler {
    Resource issue;
    std::array<Resource, kUnits> units;
  };
  struct Turn {
    double at;
    std::uint64_t order;
    Warp* warp;
    bool operator<(const Turn& other) const { return at != other.at ? at > other.at : order > other.order; }
  };

  void tell(auto news, auto... details) const {
    if (setting_.timeline != nullptr) (setting_.timeline->*news)(details...);
  }

  void resume(Warp& warp, double at) { queue_.push({warp.now = std::max(warp.now, at), turns_++, &warp}); }

  [[nodiscard]] double room_in_queue() const { return memory_.banks.free_at - kRates.queue_cycles; }

  // Of the warps that wait for room in the queue to the banks, only the first is woken, since only one will find any.
  // Schedulers prefer older warps, so blocks fall out of step, and one computes while another waits for memory.
  void line_up(Warp& warp, double at) {
    if (lined_up_.empty()) lined_up_.push_back(&warp);
    if (lined_up_.front() == &warp) return resume(warp, at);
    const auto is_younger = [&](const Warp* other) { return other->block->number > warp.block->number; };
    lined_up_.insert(std::find_if(lined_up_.begin() + 1, lined_up_.end(), is_younger), &warp);
  }

  void leave_line(const Warp& warp) {
    if (lined_up_.empty() || lined_up_.front() != &warp) return;
    lined_up_.pop_front();
    if (!lined_up_.empty()) resume(*lined_up_.front(), room_in_queue());
  }

  void start(Block& block, double at) {
    block.number = started_++;
    const BlockTrace& trace = *(block.trace = &launch_.blocks[block.number % launch_.blocks.size()]);
    block.lines.uses = trace.line_uses;
    block.lines.lines.assign(trace.lines, {});
    block.signals.clear();
    for (const int arrivals : trace.arrivals) block.signals.push_back({arrivals});
    block.warps.resize(block.running = trace.warps.size());
    const auto for_loads = static_cast<std::size_t>(std::max(kRates.registers_for_loads * setting_.registers, 1.0));
    for (std::size_t i = 0; i < block.warps.size(); ++i) {
      const std::size_t slot = (&block - places_.data()) * block.warps.size() + i;
      block.warps[i] = {.block = &block,
                        .trace = &trace.warps[i],
                        .index = static_cast<int>(i),
                        .scheduler = static_cast<int>(slot % kSchedulers),
                        .ready = std::vector(launch_.registers, at),
                        .barrier_at = at,
                        .filled_at = std::vector(for_loads, at)};
      resume(block.warps[i], at);
    }
  }

  // Lanes that reach a barrier at different times leave a trace that one warp cannot follow alone.
  bool release_one() {
    for (Block& block : places_) {
      const auto waiting = std::ranges::find_if(block.warps, &Warp::awaited);
      if (waiting == block.warps.end()) continue;
      block.signals[waiting->awaited].missing = 1;
      arrive(block, waiting->awaited, end_);
      return true;
    }
    return false;
  }

  void arrive(Block& block, std::uint32_t number, double at) {
    tell(&Timeline::arrives, number, at);
    Signal& signal = block.signals[number];
    signal.at = std::max(signal.at, at + kRates.barrier_latency);
    if (number == 0 || --signal.missing != 0) return;
    for (Warp& warp : block.warps) {
      if (warp.awaited != number) continue;
      warp.awaited = 0;
      resume(warp, warp.barrier_at = std::max(warp.now, signal.at));
    }
  }

  static void wait(Warp& warp, std::uint32_t number) {
    if (number == 0) return;
    const Signal& signal = warp.block->signals[number];
    if (signal.missing > 0) warp.awaited = number;
    warp.barrier_at = warp.now = std::max(warp.now, signal.at);
  }

  void take_turn(Warp& warp) {
    const std::vector<emulator::Event>& events = warp.trace->events;
    Scheduler& scheduler = schedulers_.at(warp.scheduler);
    const double began = warp.now;
    end_ = std::max(end_, began);
    for (; warp.next < events.size(); ++warp.next, ++issued_) {
      if (warp.awaited != 0) return;
      const auto [pc, effect] = events[warp.next];
      const emulator::SampledInstruction& instruction = launch_.code[pc];
      const Cost& cost = costs_[pc];
      double operands = 0;
      for (const std::uint32_t source : instruction.sources) operands = std::max(operands, warp.ready[source]);
      if (cost.issue == 0) {
        for (const std::uint32_t result : instruction.results) warp.ready[result] = operands;
        continue;
      }
      // Whatever all warps share must be asked for in the order of time, so a warp that stalls gives up its turn.
      double at = std::max({warp.now, operands, scheduler.issue.free_at});
      const Effect& done = warp.block->trace->effects[effect];
      const bool finds_queue_full = done.requests != 0 && at < room_in_queue();
      if (finds_queue_full) {
        at = room_in_queue();
        tell(&Timeline::queues, warp.index, at);
      }
      if (instruction.role != Role::wgmma && cost.busy > cost.issue) {
        at = std::max(at, scheduler.units[static_cast<std::size_t>(cost.unit)].free_at - cost.busy);
      }
      if (at > warp.now + 1 || at > began + kLongestTurn) {
        if (!queue_.empty() && at > queue_.top().at) {
          if (finds_queue_full) return line_up(warp, at);
          leave_line(warp);
          return resume(warp, at);
        }
      }
      warp.now = scheduler.issue.use(at, cost.issue * std::max<int>(done.requests, 1));
      tell(&Timeline::issues, warp.index, events[warp.next], warp.barrier_at, operands, warp.now);
      const double result_at = issue(warp, instruction, cost, done, operands);
      tell(&Timeline::has_results, result_at);
      if (done.requests != 0) leave_line(warp);
      for (const std::uint32_t result : instruction.results) warp.ready[result] = result_at;
    }
    if (warp.awaited != 0) return;
    end_ = std::max(end_, warp.now);
    is_cut_ = warp.trace->is_cut;
    if (--warp.block->running == 0 && started_ < blocks_) start(*warp.block, warp.now + kRates.block_latency);
  }

  // Returns when the instruction's results can be used.
  double issue(Warp& warp, const emulator::SampledInstruction& instruction, const Cost& cost, const Effect& effect,
               double operands) {
    const double now = warp.now;
    Resource& unit = schedulers_[warp.scheduler].units[static_cast<std::size_t>(cost.unit)];
    const double unit_free = cost.busy == 0 ? now : unit.use(now - cost.issue, cost.busy);
    if (cost.unit == Unit::tensor) tell(&Timeline::uses_tensor_cores, unit_free - cost.busy, unit_free);
    const auto extend = [&](double until) {
      tell(&Timeline::completes, until);
      double& latest = warp.groups_of(instruction.role).latest;
      latest = std::max(latest, until);
    };
    switch (instruction.role) {
      case Role::compute:
      case Role::mma:
        if (cost.shared_passes != 0) memory_.banks.use(now, cost.shared_passes);
        return std::max(operands, unit_free - cost.busy - kRates.lookahead) + std::max(cost.latency, cost.busy);
      case Role::branch:
        warp.now += kRates.branch_latency;
        if (warp.branches_back()) warp.looped_at = warp.now;
        if (setting_.spill_loads != 0) spill(warp);
        break;
      case Role::load:
        return load(warp, cost, effect);
      case Role::store:
        (effect.lines == 0 ? warp.shared_store_at : warp.global_store_at) = now;
        memory_.write(warp.block->lines, effect, memory_.pass_banks(now, cost, effect));
        break;
      case Role::atomic:
        return memory_.write(warp.block->lines, effect, memory_.pass_banks(now, cost, effect)) +
               (effect.lines == 0 ? kRates.shared_latency : kRates.l2_latency);
      case Role::cp_async:
        extend(memory_.read(warp.block->lines, cost, effect, now));
        break;
      case Role::wgmma:
        extend(std::max(unit_free, memory_.banks.use(now, cost.shared_passes)) + cost.latency);
        break;
      case Role::tma_store:
        extend(memory_.send(start_tma(warp, effect), effect.tma_bytes, effect.tma_bytes) + kRates.tma_latency);
        break;
      case Role::tma_load:
        arrive(*warp.block, effect.signal,
               memory_.fetch(start_tma(warp, effect), effect.tma_bytes, effect.tma_bytes) + kRates.tma_latency);
        break;
      case Role::commit:
      case Role::wait_group:
        follow_groups(warp, instruction);
        break;
      case Role::arrive_after_copies:
        arrive(*warp.block, effect.signal, std::max(now, warp.groups_of(Role::cp_async).latest));
        break;
      default:
        if (instruction.role != Role::wait) arrive(*warp.block, effect.signal, now);
        if (instruction.role != Role::arrive) wait(warp, effect.signal);
    }
    return now;
  }

  // Where ptxas spills is not known, so each instruction since the last branch gets its share.
  void spill(Warp& warp) {
    const auto instructions = static_cast<double>(warp.next - std::exchange(warp.spilled_up_to, warp.next));
    const double loads = instructions * setting_.spill_loads, stores = instructions * setting_.spill_stores;
    const double beyond = (stores + loads * setting_.spill_misses) * emulator::kLineBytes;
    warp.now = std::max({schedulers_.at(warp.scheduler).issue.use(warp.now, loads + stores),
                         memory_.banks.use(warp.now, loads + stores) - kRates.queue_cycles,
                         memory_.l2.use(warp.now, beyond / setting_.l2_bytes_per_cycle) - kRates.l2_latency});
    warp.now += loads / static_cast<double>(warp.filled_at.size()) *
                std::lerp(kRates.l1_latency, kRates.l2_latency, setting_.spill_misses);
  }

  static void follow_groups(Warp& warp, const emulator::SampledInstruction& instruction) {
    Groups& groups = warp.groups_of(instruction.group_kind);
    if (instruction.role == Role::commit) return groups.committed.push_back(groups.latest);
    for (; std::ssize(groups.committed) > instruction.pending_groups; groups.committed.pop_front()) {
      warp.now = std::max(warp.now, groups.committed.front());
    }
    if (instruction.pending_groups == 0) warp.now = std::max(warp.now, groups.latest);
    warp.barrier_at = warp.now;
  }

  // The load takes as long as it would from here, but it has been moved up as far as ptxas could.
  double load(Warp& warp, const Cost& cost, const Effect& effect) {
    const double store_at = effect.lines == 0 ? warp.shared_store_at : cost.is_read_only ? 0 : warp.global_store_at;
    double start = std::max({warp.barrier_at, store_at, effect.lines == 0 ? 0 : warp.looped_at});
    const auto slot = [&](int i) -> double& { return warp.filled_at[(warp.next_to_fill + i) % warp.filled_at.size()]; };
    for (int i = 0; i < cost.registers; ++i) start = std::max(start, slot(i));
    double end = memory_.read(warp.block->lines, cost, effect, warp.now) - std::max(warp.now - start, 0.0);
    // The L1 answers in order, so a hit's passes come after the misses before it.
    if (effect.lines != 0) warp.answered_at = end = std::max(end, warp.answered_at + effect.global_passes);
    for (int i = 0; i < cost.registers; ++i) slot(i) = std::max(end, warp.now);
    warp.next_to_fill += cost.registers;
    return end;
  }

  // TMA takes its operands from a warp's uniform registers, so the lanes start their copies one after another.
  static double start_tma(Warp& warp, const Effect& effect) {
    return warp.now += std::max(effect.tma_copies - 1, 0) * kRates.tma_issue;
  }

  const emulator::LaunchSample& launch_;
  const std::span<const Cost> costs_;
  const Setting& setting_;
  const int blocks_;
  std::vector<Block> places_;
  std::priority_queue<Turn> queue_;
  std::deque<Warp*> lined_up_;
  std::array<Scheduler, kSchedulers> schedulers_;
  MemoryPath memory_{setting_};
  std::uint64_t turns_ = 0;
  int started_ = 0;
  double issued_ = 0, end_ = 0;
  bool is_cut_ = false;
};

}  // namespace

Replay& Replay::add(const Replay& other, double times) {
  cycles += other.cycles * times;
  for (std::size_t i = 0; i < busy.size(); ++i) busy.at(i) += other.busy.at(i) * times;
  return *this;
}

Replay replay(const emulator::LaunchSample& launch, std::span<const Cost> costs, const Setting& setting, int blocks) {
  return Multiprocessor(launch, costs, setting, blocks).run();
}

}  // namespace gemmsteps::estimate
