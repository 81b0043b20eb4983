#include "host/emulator/machine/access.hpp"

#include <algorithm>

#include "host/emulator/machine/grid.hpp"
#include "host/emulator/machine/tracer.hpp"

namespace gemmsteps::emulator {
namespace {

const char* what_of(const Request& request) { return request.what ? request.what : request.writes ? "write" : "read"; }

// Whether all addresses are inside and aligned. This is the usual case, so it has no branches.
template <class Address>
bool all_fit(const PerLane<Address>& addresses, const Span& span, const Request& request) {
  if (span.bytes < request.width) return false;
  const auto begin = static_cast<Address>(span.begin), last = static_cast<Address>(span.bytes - request.width);
  Address low_bits = 0, outside = 0;
  for (const Address address : addresses) {
    low_bits |= address;
    outside |= (address - begin) | (last - (address - begin));
  }
  return (low_bits & (request.alignment - 1)) == 0 && static_cast<std::make_signed_t<Address>>(outside) >= 0;
}

struct Target {
  std::uint64_t address, bytes;
  std::uint32_t alignment;
  const char* what;
};

template <class Name>
void check_bounds(const Warp& warp, int lane, const Target& target, const Span& span, const Name& name,
                  FaultKind outside = FaultKind::out_of_bounds) {
  const bool is_inside = span.holds(target.address, target.bytes);
  if (is_inside && (target.address & (target.alignment - 1)) == 0) return;
  const std::string where = text("this ", target.bytes, "-byte ", target.what, " is at byte ",
                                 static_cast<std::int64_t>(target.address - span.begin), " of ", name());
  if (!is_inside) fail(warp, lane, outside, text(where, ", which has ", span.bytes, " bytes"));
  fail(warp, lane, FaultKind::misaligned, text(where, "; it must be at a multiple of ", target.alignment));
}

Buffer& checked_buffer(const Warp& warp, int lane, Buffer*& guess, const Target& target, bool writes) {
  if (guess == nullptr || !guess->region.span.holds(target.address, 1)) {
    Buffer* found = warp.cluster->grid.memory.buffer_near(target.address);
    if (found == nullptr &&
        (guess == nullptr || target.address - guess->region.span.begin + (1ULL << 36) > 1ULL << 37)) {
      fail(warp, lane, FaultKind::out_of_bounds,
           text("this ", target.bytes, "-byte ", target.what, " is at ", static_cast<void*>(pointer_to(target.address)),
                ", which is not GPU memory: a wild index, or a host or freed pointer"));
    }
    if (found != nullptr) guess = found;
  }
  const Region& region = guess->region;
  check_bounds(warp, lane, target, region.span,
               [&] { return region.name.empty() ? "a buffer in global memory" : "the variable " + region.name; });
  if (writes && region.is_constant) fail(warp, lane, FaultKind::out_of_bounds, "this writes to constant memory");
  return *guess;
}

void count(const Warp& warp, const Request& request, AccessKind kind, std::uint64_t window, const Span& array,
           const std::string& name) {
  WarpAccess access;
  access.kind = kind;
  access.width = static_cast<int>(request.width);
  access.lanes = request.lanes;
  for (int lane = 0; lane < kLanes; ++lane) access.addresses[lane] = request.addresses[lane] & window;
  access.block = warp.block->index;
  access.warp = warp.index;
  warp.cluster->tally.add(request.site, access, warp.cluster->number, array, name, request.least_transactions);
}

template <class Describe>
void trace(const Warp& warp, const Request& request, const Describe& describe, bool is_global = false) {
  if ((request.lanes & warp.traced) == 0) return;
  const int lane = first_of(warp.traced);
  const std::uint64_t address = request.addresses[lane];
  warp.cluster->tracer->note({request.writes,
                              warp.cluster->kernel.sites[request.site].type,
                              {request.pointers[lane], request.width},
                              describe(address),
                              is_global ? address : 0});
}

void access_shared(Warp& warp, Request& request) {
  Cluster& cluster = *warp.cluster;
  const int named = cluster.kernel.sites[request.site].variable;
  alignas(64) PerLane<std::uint32_t> offsets;
  for (int lane = 0; lane < kLanes; ++lane) offsets[lane] = static_cast<std::uint32_t>(request.addresses[lane]);
  const auto remember = [&](const Block& block, Lanes lanes) {
    if (!cluster.launch.checks_order) return;
    SharedHistory& history = block.memory->history;
    request.writes ? history.write(warp, lanes, offsets.data(), request.width, request.site)
                   : history.read(warp, lanes, offsets.data(), request.width, request.site);
  };
  std::uint32_t& guess = cluster.tally.guesses[request.site].variable;
  if (named != kNoVariable) guess = named;
  if (all_fit(offsets, cluster.shared_variables[guess].span, request)) [[likely]] {
    std::byte* const memory = warp.block->shared(0);
    for (int lane = 0; lane < kLanes; ++lane) request.pointers[lane] = memory + offsets[lane];
    remember(*warp.block, request.lanes);
  } else {
    for_each_lane(request.lanes, [&](int lane) {
      const SharedRange range =
          locate_shared(warp, lane, offsets[lane], request.width, request.alignment, what_of(request), named);
      request.pointers[lane] = range.block->shared(offsets[lane] = range.offset);
      remember(*range.block, only(lane));
    });
    const int first = first_of(request.lanes);
    for_each_lane(~request.lanes, [&](int lane) { request.pointers[lane] = request.pointers[first]; });
    guess = variable_near(cluster, offsets[first]);
  }
  constexpr std::uint64_t kOffset = low_bits(kRankShift);
  if (cluster.tally.counts_requests) {
    const Variable& variable = cluster.shared_variables[guess];
    count(warp, request, request.writes ? AccessKind::shared_store : AccessKind::shared_load, kOffset, variable.span,
          variable.name);
  }
  trace(warp, request, [&](std::uint64_t address) { return describe_shared(cluster, address & kOffset); });
}

void remember(Buffer& buffer, const Warp& warp, const Request& request, Lanes lanes) {
  if (!warp.cluster->launch.checks_order) return;
  if (request.writes) {
    buffer.write(warp, lanes, request.addresses.data(), request.width, request.site, request.values);
  } else if (buffer.wants_reads()) {
    buffer.read(warp, lanes, request.addresses.data(), request.width, request.site);
  }
}

void access_global(Warp& warp, Request& request) {
  Cluster& cluster = *warp.cluster;
  if (cluster.unset_use && request.values != nullptr) {
    for_each_lane(request.lanes, [&](int lane) {
      check_is_set(warp, lane, {request.values + std::size_t{request.width} * lane, request.width});
    });
  }
  Buffer*& guess = cluster.tally.guesses[request.site].buffer;
  const auto check = [&](int lane) -> Buffer& {
    return checked_buffer(warp, lane, guess,
                          {request.addresses[lane], request.width, request.alignment, what_of(request)},
                          request.writes);
  };
  Buffer& first = check(first_of(request.lanes));
  if (all_fit(request.addresses, first.region.span, request)) [[likely]] {
    remember(first, warp, request, request.lanes);
  } else {
    for_each_lane(request.lanes, [&](int lane) { remember(check(lane), warp, request, only(lane)); });
  }
  for (int lane = 0; lane < kLanes; ++lane) request.pointers[lane] = pointer_to(request.addresses[lane]);
  if (cluster.tally.counts_requests && !first.region.is_constant) {
    count(warp, request, request.writes ? AccessKind::global_store : AccessKind::global_load, ~0ULL, first.region.span,
          first.region.name);
  }
  trace(
      warp, request, [&](std::uint64_t address) { return cluster.grid.memory.buffer_near(address)->describe(address); },
      true);
}

// The number of the thread's array that a local address was derived from; 0 for none.
std::uint64_t array_of(std::uint64_t address) { return (address - (kLocalWindow & ~low_bits(32))) >> kLocalArrayShift; }

std::byte* locate_local(const Warp& warp, int lane, Target target) {
  const Kernel& kernel = warp.cluster->kernel;
  const std::uint64_t array = array_of(target.address);
  const bool is_named = array - 1 < kernel.local_arrays.size();
  target.address -= kLocalWindow + (is_named ? array << kLocalArrayShift : 0);
  check_bounds(
      warp, lane, target, is_named ? kernel.local_arrays[array - 1] : Span{0, kernel.local_bytes},
      [&] { return is_named ? "one of the thread's own arrays" : "the thread's own memory"; }, FaultKind::own_array);
  return warp.local + std::size_t{kernel.local_bytes} * lane + target.address;
}

std::byte* locate_parameter(const Warp& warp, int lane, Target target) {
  const std::vector<std::byte>& parameters = warp.cluster->launch.parameters;
  target.address -= kParameterWindow;
  check_bounds(warp, lane, target, {0, parameters.size()}, [] { return "the kernel's parameters"; });
  return pointer_to(address_of(parameters.data()) + target.address);
}

void access_private(Warp& warp, Request& request, Space space) {
  const int first = first_of(request.lanes);
  const auto locate_for = [&](int lane) {
    const Target target{request.addresses[lane], request.width, request.alignment, what_of(request)};
    return space == Space::local ? locate_local(warp, lane, target) : locate_parameter(warp, lane, target);
  };
  if (space == Space::parameter && request.writes)
    fail(warp, first, FaultKind::out_of_bounds, "this writes to a parameter");
  std::byte* const common = locate_for(first);
  const std::ptrdiff_t stride = space == Space::local ? warp.cluster->kernel.local_bytes : 0;
  for (int lane = 0; lane < kLanes; ++lane) request.pointers[lane] = common + (lane - first) * stride;
  const Lanes unlike = lanes_where([&](int lane) { return request.addresses[lane] != request.addresses[first]; });
  for_each_lane(unlike, [&](int lane) { request.pointers[lane] = locate_for(lane); });
  if (warp.traced == 0 || space != Space::local || array_of(request.addresses[first]) == 0) return;
  trace(warp, request, [&](std::uint64_t address) {
    const Span& array = warp.cluster->kernel.local_arrays[array_of(address) - 1];
    return text("byte ", static_cast<std::uint32_t>(address - kLocalWindow) - array.begin, " of an array of its own");
  });
}

// Generic addresses of one request may lie in several spaces.
[[gnu::noinline]] void access_in_parts(Warp& warp, Request& request) {
  for (Lanes rest = request.lanes; rest != 0;) {
    const Space space = space_of(request.addresses[first_of(rest)]);
    Request part = request;
    part.lanes = rest & lanes_where([&](int lane) { return space_of(request.addresses[lane]) == space; });
    access(warp, part, space);
    for_each_lane(part.lanes | ~request.lanes, [&](int lane) { request.pointers[lane] = part.pointers[lane]; });
    rest &= ~part.lanes;
  }
}

}  // namespace

void Request::take_addresses(const Warp& warp, Slot slot, Space space, std::int64_t offset) {
  if (space == Space::shared) {
    const std::uint32_t* __restrict cells = warp.cells(slot);
    for (int lane = 0; lane < kLanes; ++lane) addresses[lane] = kSharedWindow | (cells[lane] + std::uint32_t(offset));
  } else {
    const std::uint64_t* __restrict cells = warp.cells<std::uint64_t>(slot);
    for (int lane = 0; lane < kLanes; ++lane) addresses[lane] = cells[lane] + offset;
  }
}

void access(Warp& warp, Request& request, Space space) {
  const std::uint64_t first = request.addresses[first_of(request.lanes)];
  for_each_lane(~request.lanes, [&](int lane) { request.addresses[lane] = first; });
  if (space == Space::generic) {
    std::uint64_t differences = 0;
    for (const std::uint64_t address : request.addresses) differences |= address ^ first;
    if (differences >> kWindowShift != 0) return access_in_parts(warp, request);
    space = space_of(first);
  } else if (space == Space::parameter && space_of(first) == Space::local) {  // those of a call
    space = Space::local;
  }
  if (space == Space::shared) return access_shared(warp, request);
  if (space == Space::global || space == Space::constant) return access_global(warp, request);
  access_private(warp, request, space);
}

int variable_near(const Cluster& cluster, std::int64_t offset) {
  const auto distance = [&](const Variable& variable) {
    if (variable.span.bytes == 0) return std::int64_t{1} << 40;
    return std::max(std::int64_t(variable.span.begin) - offset, offset + 1 - std::int64_t(variable.span.end()));
  };
  const auto& variables = cluster.shared_variables;
  return static_cast<int>(std::ranges::min_element(variables, {}, distance) - variables.begin());
}

Block& peer(const Warp& warp, int lane, std::uint32_t rank) {
  std::vector<Block>& blocks = warp.cluster->blocks;
  if (rank >= blocks.size()) {
    fail(warp, lane, FaultKind::bad_operand,
         text("there is no block of rank ", rank, " in a cluster of ", blocks.size()));
  }
  if (blocks[rank].live == 0 && warp.cluster->launch.checks_order) {
    fail(warp, lane, FaultKind::race,
         text("this reaches into block ", blocks[rank].index, ", which has ended; it must wait for its peers"));
  }
  return blocks[rank];
}

SharedRange locate_shared(const Warp& warp, int lane, std::uint32_t address, std::uint64_t bytes,
                          std::uint32_t alignment, const char* what, int variable) {
  const Cluster& cluster = *warp.cluster;
  const std::uint32_t rank = (address >> kRankShift) - 1;
  const bool is_mapped = rank < cluster.blocks.size();
  const std::int64_t offset = is_mapped ? std::int64_t(address & low_bits(kRankShift)) : std::int32_t(address);
  const Variable& holder =
      cluster.shared_variables[variable != kNoVariable ? variable : variable_near(cluster, offset)];
  check_bounds(warp, lane, {static_cast<std::uint64_t>(offset), bytes, alignment, what}, holder.span,
               [&] { return name_of(holder); });
  return {is_mapped ? &peer(warp, lane, rank) : warp.block, std::uint32_t(offset), std::uint32_t(bytes)};
}

const std::byte* locate(const Warp& warp, int lane, std::uint64_t address, std::uint32_t bytes, const char* what) {
  const Target target{address, bytes, 1, what};
  const Space space = space_of(address);
  if (space == Space::local) return locate_local(warp, lane, target);
  if (space == Space::parameter) return locate_parameter(warp, lane, target);
  if (space == Space::shared) {
    const SharedRange range = locate_shared(warp, lane, static_cast<std::uint32_t>(address), bytes, 1, what);
    return range.block->shared(range.offset);
  }
  Buffer* guess = nullptr;
  checked_buffer(warp, lane, guess, target, false);
  return pointer_to(address);
}

std::byte* access_global(const Warp& warp, int lane, std::uint32_t site, Span span, std::uint32_t alignment,
                         bool writes, const char* what) {
  Buffer& buffer = checked_buffer(warp, lane, warp.cluster->tally.guesses[site].buffer,
                                  {span.begin, span.bytes, alignment, what}, writes);
  if (!warp.cluster->launch.checks_order) return pointer_to(span.begin);
  PerLane<std::uint64_t> addresses;
  addresses[lane] = span.begin;
  const auto bytes = static_cast<std::uint32_t>(span.bytes);
  if (writes) buffer.write(warp, only(lane), addresses.data(), bytes, site, nullptr);
  if (!writes && buffer.wants_reads()) buffer.read(warp, only(lane), addresses.data(), bytes, site);
  return pointer_to(span.begin);
}

void check_is_set(const Warp& warp, int lane, std::span<const std::byte> bytes) {
  const std::optional<UnsetUse>& use = warp.cluster->unset_use;
  const std::size_t size = std::min<std::size_t>(bytes.size(), 4);
  for (std::size_t at = 0; use && size > 1 && at + size <= bytes.size(); at += size) {
    if (std::memcmp(&bytes[at], &kFromUnset, size) != 0) continue;
    const std::string where = warp.cluster->kernel.describe(use->pc);
    fail(warp, lane, use->kind,
         use->kind == FaultKind::uninitialised
             ? text("this stores a value that comes from the read at ", where,
                    " of shared memory, before any write to it")
             : text("this stores a value that was computed, at ", where,
                    ", from a variable that was never set; an accumulator must start at 0"));
  }
}

void fence(Warp& warp) {
  Cluster& cluster = *warp.cluster;
  cluster.fenced_at = cluster.now;
  cluster.fenced.add(warp, warp.active);
}

void release(Warp& warp) {
  Cluster& cluster = *warp.cluster;
  if (cluster.released_at == cluster.fenced_at) return;
  cluster.released_at = cluster.fenced_at;
  cluster.released = cluster.fenced.publish();
  if (cluster.grid.is_serial()) cluster.grid.memory.released_at[std::uint32_t(cluster.number)] = cluster.released_at;
}

void acquire(Warp& warp) {
  warp.cluster->has_acquired = true;
  if (warp.cluster->released != nullptr) warp.learn(warp.active, warp.cluster->released);
}

}  // namespace gemmsteps::emulator
