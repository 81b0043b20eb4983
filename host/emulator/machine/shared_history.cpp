#include <algorithm>

#include "host/emulator/machine/cluster.hpp"

namespace gemmsteps::emulator {
namespace {

Operation operation_of(const Warp& warp, Stamp stamp) { return warp.cluster->kernel.sites[stamp.site()].operation; }

bool is_atomic(Operation operation) {
  return operation == Operation::atomic || operation == Operation::compare_and_swap;
}

std::string describe(const Warp& warp, Stamp access, bool writes, std::uint32_t offset) {
  return text("this ", name_of(operation_of(warp, access), writes), " of ", describe_shared(*warp.cluster, offset));
}

// Atomics may meet. So may volatile accesses of different warps, which are flags; within a warp they count on lockstep.
bool may_meet(const Warp& warp, Stamp access, Stamp earlier, bool both_write) {
  const auto [weaker, stronger] = std::minmax({operation_of(warp, access), operation_of(warp, earlier)});
  if (stronger > Operation::compare_and_swap) return false;
  if (weaker == Operation::plain) return stronger == Operation::compare_and_swap && !both_write;
  return stronger != Operation::volatile_ || access.agent() / kLanes != earlier.agent() / kLanes;
}

// Kernels with wgmma multiply whole tiles, with whatever lies in the rows past an edge. That is a fault only if a
// result is stored, so such bytes get the value that stands for it.
void read_unwritten(const Warp& warp, std::uint32_t offset) {
  BlockMemory& memory = *warp.block->memory;
  for (std::uint32_t at = offset; at / kChunkBytes == offset / kChunkBytes; ++at) {
    if (memory.history.last_write(at).time == kNever)
      memory.shared[at] = static_cast<std::byte>(kFromUnset >> at % 8 * 8);
  }
  if (!warp.cluster->unset_use) warp.cluster->unset_use = {FaultKind::uninitialised, warp.pc - 1};
}

[[gnu::cold, gnu::noinline]] void meet(const Warp& warp, int lane, std::uint32_t offset, Stamp access, bool writes,
                                       Stamp earlier, bool earlier_writes) {
  if (earlier.time == kNever) {
    if (!writes && warp.cluster->kernel.accumulators != 0) return read_unwritten(warp, offset);
    fail(warp, lane, FaultKind::uninitialised,
         describe(warp, access, writes, offset) +
             " comes before any write to it: either no thread writes it, or a barrier is missing");
  }
  if (may_meet(warp, access, earlier, writes && earlier_writes)) return;
  fail_unordered(warp, lane, FaultKind::race,
                 {describe_shared(*warp.cluster, offset), access, earlier, writes, earlier_writes});
}

// TMA and wgmma reach shared memory by another path than ordinary stores: the async proxy.
void check_proxy_fence(const Warp& warp, int lane, std::uint32_t offset, Stamp access, Stamp write) {
  const Cluster& cluster = *warp.cluster;
  if (!cluster.is_thread(write.agent()) || warp.proxy_fence_at[lane] >= write.time ||
      cluster.warp_of(write.agent()).proxy_fence_at[write.agent() % kLanes] >= write.time) {
    return;
  }
  fail(warp, lane, FaultKind::missing_fence,
       describe(warp, access, false, offset) + " may not see " + describe_access(warp, write, true) +
           "; no fence.proxy.async follows that");
}

}  // namespace

[[gnu::noinline]] void SharedHistory::prepare(std::uint32_t page, std::uint32_t alignment) {
  const int shift = std::countr_zero(alignment | 1U << kWidestShift), old = shifts_[page];
  Entry* entries = entries_of(page);
  shifts_[page] = static_cast<std::uint8_t>(shift);
  if (old == kUnused) return void(std::fill_n(entries, kPageBytes >> shift, Entry{{kNever, 0, 0}, {}, {}}));
  for (std::size_t i = kPageBytes >> shift; i-- > 0;) entries[i] = entries[i >> (old - shift)];
}

template <class Visit>
[[gnu::always_inline]] inline void SharedHistory::for_each_entry(std::uint32_t offset, std::uint32_t bytes,
                                                                 const Visit& visit) {
  if (!is_kept_) return;
  const std::uint32_t end = offset + bytes, alignment = offset | bytes;
  do {
    const std::uint32_t page = offset / kPageBytes;
    if ((alignment & ((1U << shifts_[page]) - 1)) != 0) prepare(page, alignment);
    const int shift = shifts_[page];
    Entry* entry = entries_of(page) + (offset % kPageBytes >> shift);
    for (const std::uint32_t stop = std::min(end, (page + 1) * kPageBytes); offset < stop; offset += 1U << shift) {
      visit(*entry++, offset);
    }
  } while (offset < end);
}

void SharedHistory::read(const Warp& warp, Lanes lanes, const std::uint32_t* offsets, std::uint32_t bytes,
                         std::uint32_t site) {
  // Of neighbouring lanes that read the same bytes and know the same, the first and the last speak for all.
  if (warp.knowledge.size() == 1) {
    PerLane<std::uint32_t> next;
    std::copy_n(offsets + 1, kLanes - 1, next.begin());
    next.back() = 0;
    const Lanes like_next = lanes & lanes >> 1 & lanes_where([&](int lane) { return offsets[lane] == next[lane]; });
    lanes &= ~(like_next & like_next << 1);
  }
  const Time now = warp.cluster->now;
  for_each_lane(lanes, [&](int lane) {
    const Stamp stamp(now, warp.agent(lane), site);
    const Time* clock = warp.clocks[lane];
    for_each_entry(offsets[lane], bytes, [&](Entry& entry, std::uint32_t at) {
      if (entry.write.time > clock[entry.write.agent()] && !warp.knows(lane, entry.write)) [[unlikely]] {
        meet(warp, lane, at, stamp, false, entry.write, true);
      }
      if (displaces(stamp, entry.read, entry.other_read, clock) || entry.read.time == kInFlight)
        entry.other_read = entry.read;
      entry.read = stamp;
    });
  });
}

bool SharedHistory::read(const Warp& warp, int lane, std::uint32_t offset, std::uint32_t bytes, Stamp stamp) {
  const Operation operation = operation_of(warp, stamp);
  bool is_written = true;
  for_each_entry(offset, bytes, [&](Entry& entry, std::uint32_t at) {
    if (entry.write.time == kNever && operation == Operation::wgmma) {
      is_written = false;
    } else {
      if (!warp.knows(lane, entry.write)) meet(warp, lane, at, stamp, false, entry.write, true);
      if (operation >= Operation::tma) check_proxy_fence(warp, lane, at, stamp, entry.write);
    }
    if (entry.read.agent() != stamp.agent()) entry.other_read = entry.read;
    entry.read = stamp;
  });
  return is_written;
}

void SharedHistory::write(const Warp& warp, int lane, std::uint32_t offset, std::uint32_t bytes, Stamp stamp) {
  for_each_entry(offset, bytes, [&](Entry& entry, std::uint32_t at) {
    if (entry.write.time == kNever ? is_atomic(operation_of(warp, stamp)) : !warp.knows(lane, entry.write)) {
      meet(warp, lane, at, stamp, true, entry.write, true);
    }
    if (!warp.knows(lane, entry.read)) meet(warp, lane, at, stamp, true, entry.read, false);
    if (!warp.knows(lane, entry.other_read)) meet(warp, lane, at, stamp, true, entry.other_read, false);
    entry = {stamp, {}, {}};
  });
}

[[gnu::flatten]] void SharedHistory::write(const Warp& warp, Lanes lanes, const std::uint32_t* offsets,
                                           std::uint32_t bytes, std::uint32_t site) {
  const bool is_async = warp.cluster->kernel.sites[site].operation == Operation::cp_async;
  const Time time = is_async ? kInFlight : warp.cluster->now;
  for_each_lane(lanes, [&](int lane) { write(warp, lane, offsets[lane], bytes, {time, warp.agent(lane), site}); });
}

void SharedHistory::land(std::uint32_t offset, std::uint32_t bytes, Agent agent, Stamp done) {
  for_each_entry(offset, bytes, [&](Entry& entry, std::uint32_t /*at*/) {
    for (Stamp* stamp : {&entry.write, &entry.read, &entry.other_read}) {
      if (stamp->time == kInFlight && stamp->agent() == agent) *stamp = {done.time, done.agent(), stamp->site()};
    }
  });
}

Stamp SharedHistory::last_write(std::uint32_t offset) {
  const int shift = shifts_[offset / kPageBytes];
  return shift == kUnused ? Stamp{kNever, 0, 0} : entries_of(offset / kPageBytes)[offset % kPageBytes >> shift].write;
}

void SharedHistory::credit(std::uint32_t offset, std::uint32_t bytes, Agent agent) {
  for_each_entry(offset, bytes, [&](Entry& entry, std::uint32_t /*at*/) {
    entry.write = {entry.write.time, agent, entry.write.site()};
  });
}

}  // namespace gemmsteps::emulator
