// mbarriers. Their state is kept beside shared memory, where only a mark shows that nothing has overwritten them.
// The first source is always the barrier's address.
#include "host/emulator/instructions/mbarrier.hpp"

#include "host/emulator/instructions/opcodes.hpp"
#include "host/emulator/machine/access.hpp"
#include "host/emulator/machine/grid.hpp"

namespace gemmsteps::emulator {
namespace {

constexpr std::uint64_t kMark = 0x7265'6972'7261'626d;
constexpr std::int64_t kMostCount = (1 << 20) - 1;

void end_phase_if_complete(const Warp& warp, Mbarrier& barrier) {
  ++warp.cluster->events;
  if (barrier.pending != 0 || barrier.bytes != 0) return;
  barrier.pending = barrier.expected;
  ++barrier.phase;
  barrier.published = barrier.arrivals.publish();
}

// Calls visit(lanes, barrier, its block) for each set of lanes that name the same barrier.
template <class Visit>
void for_each_barrier(Warp& warp, const Instruction& in, const Visit& visit) {
  const std::uint32_t* addresses = warp.cells(in.source(0));
  for (Lanes rest = warp.active; rest != 0;) {
    const int first = first_of(rest);
    const std::uint32_t address = addresses[first];
    const Lanes lanes = rest & lanes_where([&](int lane) { return addresses[lane] == address; });
    const SharedRange range = locate_mbarrier(warp, first, address);
    Mbarrier& barrier = mbarrier_at(warp, first, *range.block, range.offset);
    for_each_lane(lanes, [&](int lane) {
      if (!warp.knows(lane, barrier.init)) mbarrier_at(warp, lane, *range.block, range.offset);
    });
    visit(lanes, barrier, *range.block);
    rest &= ~lanes;
  }
}

void initialise(Warp& warp, const Instruction& in) {
  for_each_lane(warp.active, [&](int lane) {
    const std::int64_t count = warp.value<std::int32_t>(in.source(1), lane);
    if (count < 1 || count > kMostCount) {
      fail(warp, lane, FaultKind::bad_operand, text("an mbarrier counts 1 to ", kMostCount, " arrivals, not ", count));
    }
    const auto [block, offset, bytes] = locate_mbarrier(warp, lane, warp.value(in.source(0), lane));
    const Stamp stamp(warp.cluster->now, warp.agent(lane), in.site);
    block->memory->history.write(warp, lane, offset, bytes, stamp);
    std::memcpy(block->shared(offset), &kMark, sizeof kMark);
    block->mbarriers[offset] = {
        .expected = count, .pending = count, .init = stamp, .agent = warp.cluster->async_agent(block->shared(offset))};
  });
}

void invalidate(Warp& warp, const Instruction& in) {
  for_each_lane(warp.active, [&](int lane) {
    const SharedRange range = locate_mbarrier(warp, lane, warp.value(in.source(0), lane));
    std::memset(range.block->shared(range.offset), 0, range.bytes);
  });
}

// Sources: so many arrivals, so many more bytes to expect, and so many fewer arrivals in later phases.
// `number` is -1 if the bytes have come instead. The result tells the phase.
void arrive(Warp& warp, const Instruction& in) {
  for_each_barrier(warp, in, [&](Lanes lanes, Mbarrier& barrier, const Block& /*block*/) {
    barrier.arrivals.add(warp, lanes);
    for_each_lane(lanes, [&](int lane) {
      const std::int64_t count = warp.value(in.source(1), lane), bytes = warp.value(in.source(2), lane);
      if (bytes > kMostCount || barrier.bytes + in.number * bytes > kMostCount) {
        fail(warp, lane, FaultKind::bad_operand, text("an mbarrier cannot expect ", barrier.bytes + bytes, " bytes"));
      }
      if (count > barrier.pending) {
        fail(warp, lane, FaultKind::bad_operand,
             text("the mbarrier has had ",
                  barrier.pending == 0 ? "all" : text(barrier.expected - barrier.pending, " of"), ' ', barrier.expected,
                  " arrivals of this phase, and its count of bytes is ", barrier.bytes));
      }
      warp.cluster->tally.counters.barriers += count != 0 ? 1 : 0;
      barrier.bytes += in.number * bytes;
      barrier.pending -= count;
      barrier.expected -= warp.value(in.source(3), lane);
      warp.cells<std::uint64_t>(in.result())[lane] = barrier.phase;
      end_phase_if_complete(warp, barrier);
    });
  });
}

// Whether the phase of this parity, or this result of an arrival, is over. A loop around it is what waits.
void test(Warp& warp, const Instruction& in) {
  for_each_barrier(warp, in, [&](Lanes lanes, Mbarrier& barrier, const Block& block) {
    if (&block != warp.block)
      fail(warp, first_of(lanes), FaultKind::bad_operand, "another block's mbarrier cannot be waited for");
    const std::uint32_t* phases = warp.cells(in.source(1));
    const Lanes over = lanes & lanes_where([&](int lane) { return ((phases[lane] ^ barrier.phase) & 1) != 0; });
    if (over != 0 && barrier.published != nullptr) warp.learn(over, barrier.published);
    if (over != lanes) warp.poll(lanes & ~over, Waiting::mbarrier, address_of(&barrier) + barrier.phase);
    for_each_lane(lanes, [&](int lane) {
      warp.cells(in.result())[lane] = to_cell((over & only(lane)) != 0);
      warp.awaited[lane] = &barrier;
    });
  });
}

void decode_mbarrier(Decoder& d) {
  d.space();
  d.optional_type();
  d.choice({"release", "acquire", "relaxed"});
  const auto address = [&](int i) { return d.address(i, Space::shared); };
  const Register none = d.constant(0);
  if (d.has("init")) {
    Instruction& in = d.emit(initialise, {}, {address(0), d.source(1, kB32)});
    in.site = d.site(Operation::plain, Space::shared);
  } else if (d.has("inval")) {
    d.emit(invalidate, {}, {address(0)});
  } else if (d.choice({"test_wait", "try_wait"}) >= 0) {
    d.has("parity");
    d.emit(test, {d.result(0, kPred)}, {address(1), d.source(2, kB32)});
  } else if (const int form = d.choice({"arrive", "arrive_drop"}); form >= 0) {
    d.has("noComplete");
    const bool expects = d.has("expect_tx");
    const Register count = !expects && d.operands() > 2 ? d.source(2, kB32) : d.constant(1);
    const Registers sources{address(1), count, expects ? d.source(2, kB32) : none, form == 1 ? count : none};
    d.emit(arrive, {d.result(0, kB64)}, sources).number = 1;
  } else {
    const int direction = d.choice({"expect_tx", "complete_tx"});
    Decoder::require(direction >= 0);
    d.emit(arrive, {d.temporary(kB64)}, {address(0), none, d.source(1, kB32), none}).number = direction == 0 ? 1 : -1;
  }
}

}  // namespace

SharedRange locate_mbarrier(const Warp& warp, int lane, std::uint32_t address) {
  return locate_shared(warp, lane, address, sizeof kMark, sizeof kMark, "mbarrier");
}

Mbarrier& mbarrier_at(const Warp& warp, int lane, Block& block, std::uint32_t offset) {
  const auto found = block.mbarriers.find(offset);
  const auto name = [&] {
    return text("the mbarrier at ", describe_shared(*warp.cluster, offset), " in block ", block.index);
  };
  if (found == block.mbarriers.end() || std::memcmp(block.shared(offset), &kMark, sizeof kMark) != 0) {
    fail(warp, lane, FaultKind::uninitialised, name() + " has not been initialised yet, or has been overwritten");
  }
  if (!warp.knows(lane, found->second.init) && warp.cluster->launch.checks_order) {
    fail(warp, lane, FaultKind::race,
         text("no barrier orders the initialisation of ", name(), " before this use of it"));
  }
  return found->second;
}

void report_copies(const Warp& warp, Mbarrier& barrier, std::int64_t bytes, int arrivals) {
  barrier.arrivals.add(warp, barrier.agent, warp.cluster->tick());
  barrier.bytes -= bytes;
  barrier.pending -= arrivals;
  end_phase_if_complete(warp, barrier);
}

Opcodes mbarrier_opcodes() { return {{"mbarrier", decode_mbarrier}}; }

}  // namespace gemmsteps::emulator
