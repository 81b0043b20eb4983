#include "host/auto/cost_model.hpp"

#include <algorithm>
#include <initializer_list>

namespace gemmsteps {
namespace {

constexpr double kSchedulers = 4;  // of an SM, each with arithmetic units of its own

// Tasks that run side by side take as long as the longest, and a share of the others.
double side_by_side(double exposed, std::initializer_list<double> tasks) {
  const double longest = std::max(tasks);
  double sum = 0;
  for (const double task : tasks) sum += task;
  return longest + exposed * (sum - longest);
}

// The tightest limit decides. The others add to it, the more the closer they come.
double under_limits(double contention, std::initializer_list<double> limits) {
  const double tightest = std::max(limits);
  double squares = 0;
  for (const double limit : limits) squares += limit * limit;
  return tightest == 0 ? 0 : tightest + contention * (squares / tightest - tightest);
}

}  // namespace

// All but the result is in cycles.
double microseconds_of(const LaunchWork& launch, const Peaks& peaks, const Costs& costs) {
  const Workload& work = launch.work;
  const KernelCosts& cost = costs.kernels.at(launch.row);
  const CardCosts& card = costs.card;

  // What one block asks of its SM. With too few warps it cannot keep that busy, unless other blocks fill in.
  const double stores = work.stores * cost.store + work.scattered * cost.scattered +
                        work.output_trips * card.output_trip + work.epilogues * card.epilogue;
  const double step = cost.step + (work.multicasts ? card.multicast_step : 0);
  const double slowdown_alone = std::max(cost.warps / work.warps, 1.0);
  const auto busy = [&](bool is_alone, bool has_stores) {
    const double slowdown = is_alone ? slowdown_alone : 1;
    const double math = launch.math_cycles * cost.math * (is_alone ? std::max(kSchedulers / work.warps, 1.0) : 1);
    const double loads = slowdown * work.loads * cost.load, operands = slowdown * work.operands * cost.operand;
    const double main_loop = side_by_side(cost.exposed, {math, loads, operands}) + slowdown * work.steps * step;
    const double own_stores = has_stores ? slowdown * stores : 0;
    return slowdown * cost.block +
           (work.defers_stores ? under_limits(card.contention, {main_loop, own_stores}) : main_loop + own_stores);
  };

  // The blocks that run at once wait for their SMs, for loads to come back, for L2 or for memory.
  const double memory = work.memory_bytes * card.memory / peaks.bytes_per_second * peaks.clock_hz / work.blocks;
  const double l2 = work.l2_requests * card.l2_request / peaks.multiprocessors;
  const double sums = work.summing_peers == 0
                          ? 0
                          : card.sum_start + work.summing_peers * card.sum_peer + work.exchanged * card.sum_line;
  const auto wave = [&](double blocks, bool has_stores) {
    const double sm = std::max(tiles_in(blocks, work.room) * busy(false, has_stores),
                               busy(true, has_stores) + work.round_trips * card.round_trip);
    return sums + under_limits(card.contention, {sm, work.ring_turns * card.round_trip, blocks * l2, blocks * memory});
  };

  // Nothing hides the stores of the last wave.
  const double full = work.room * work.resident, full_waves = tiles_in(work.blocks, full) - 1;
  const double rest = work.blocks - full_waves * full;
  const double cycles = (work.multicasts ? card.multicast_start : 0) +
                        (full_waves > 0 ? full_waves * wave(full, true) : 0) + wave(rest, false) +
                        stores * std::max(tiles_in(rest, work.room), slowdown_alone);
  return cost.launch + cycles / peaks.clock_hz * 1e6;
}

double microseconds_of(const PlanWork& launches, const Peaks& peaks, const Costs& costs) {
  double total = 0;
  for (const LaunchWork& launch : launches) total += microseconds_of(launch, peaks, costs);
  return total;
}

}  // namespace gemmsteps
