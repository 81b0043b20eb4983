// wgmma. The product is computed at once, but until a wait covers it, it is a fault to touch its accumulators or to
// overwrite its operands in shared memory.
#include <algorithm>

#include "host/emulator/instructions/opcodes.hpp"
#include "host/emulator/instructions/tensor_core.hpp"
#include "host/emulator/instructions/tma.hpp"
#include "host/emulator/machine/access.hpp"

namespace gemmsteps::emulator {
namespace {

constexpr int kWarps = 4, kRowsPerWarp = 16;

// Then come the accumulators, and then A if it is in registers.
enum Source : std::uint8_t { kDescriptorOfA, kDescriptorOfB, kAccumulates, kAccumulators };

struct Wgmma {
  Shape shape;
  Fragment d, a;  // of one warp
  Type b_type;
  bool saturates, a_in_registers, negates = false, a_is_transposed = false, b_is_transposed = false;
  std::vector<int> watched;
};

std::span<Warp> warpgroup_of(const Warp& warp) {
  const std::size_t first = warp.index / kWarps * kWarps;
  if (first + kWarps > warp.block->warps.size()) {
    fail(warp, FaultKind::divergent_barrier, "wgmma needs four whole warps, the first at a multiple of four");
  }
  return warp.block->warps.subspan(first, kWarps);
}

Agent agent_of(const Warp& warp) { return warp.cluster->async_agent(warpgroup_of(warp).data()); }

// A tile in shared memory, as a descriptor gives it.
struct Tile {
  std::uint32_t start, leading_offset, stride_offset;
  std::uint32_t width;  // of the swizzle; 16 for none
  bool is_transposed;

  Tile(const Warp& warp, std::uint64_t descriptor, bool transposed)
      : start((descriptor & 0x3fff) * 16),
        leading_offset((descriptor >> 16 & 0x3fff) * 16),
        stride_offset((descriptor >> 32 & 0x3fff) * 16),
        width(descriptor >> 62 == 0 ? 16 : 256 >> (descriptor >> 62)),
        is_transposed(transposed) {
    if ((descriptor >> 49 & 7) != 0) fail(warp, FaultKind::not_modelled, "a descriptor's base offset");
  }

  // A line is a row of M or N or, if transposed, of K. Both are read in chunks of 16 bytes.
  [[nodiscard]] std::uint32_t offset(std::uint32_t line, std::uint32_t chunk) const {
    const std::uint32_t byte = chunk * 16, in_block = line % 8 * width;
    if (width == 16) {
      const auto [along, down] =
          is_transposed ? std::pair{stride_offset, leading_offset} : std::pair{leading_offset, stride_offset};
      return start + chunk * along + line / 8 * down + in_block;
    }
    const std::uint32_t along = is_transposed ? byte / width * leading_offset + byte % width : byte;
    return swizzled(start + line / 8 * stride_offset + in_block + along, width);
  }
};

// Where a tile's elements go: (outer, k) to to[outer * outer_stride + k * k_stride].
struct Target {
  double* to;
  int outer, outer_stride, k_stride;
};

// What no thread has written may be read, for rows past an edge, as long as its products are not stored.
void read_tile(const Warp& warp, std::span<const Warp* const> readers, Stamp stamp, const Tile& tile, Type type,
               const Target& target) {
  const int per_chunk = kChunkBytes / type.bytes();
  const int lines = tile.is_transposed ? 2 * per_chunk : target.outer,
            chunks = tile.is_transposed ? target.outer / per_chunk : 2;
  const int line_stride = tile.is_transposed ? target.k_stride : target.outer_stride;
  const int step = tile.is_transposed ? target.outer_stride : target.k_stride;
  const int variable = variable_near(*warp.cluster, tile.start);
  const Span bounds = warp.cluster->shared_variables[variable].span;
  for (int line = 0; line < lines; ++line) {
    for (int chunk = 0; chunk < chunks; ++chunk) {
      const std::uint32_t offset = tile.offset(line, chunk);
      if (!bounds.holds(offset, kChunkBytes)) locate_shared(warp, 0, offset, kChunkBytes, 1, "wgmma read", variable);
      bool is_written = true;
      for (const Warp* reader : readers)
        is_written = warp.block->memory->history.read(*reader, 0, offset, kChunkBytes, stamp);
      double* const to = target.to + line * line_stride + chunk * per_chunk * step;
      if (is_written) {
        unpack(type, reinterpret_cast<const std::uint32_t*>(warp.block->shared(offset)), 4, to, per_chunk / 4 * step,
               step);
        continue;
      }
      for (int i = 0; i < per_chunk; ++i) to[std::ptrdiff_t{i} * step] = type.is_float() ? unset_number() : 0;
      if (!warp.cluster->unset_use) warp.cluster->unset_use = {FaultKind::uninitialised, warp.pc - 1};
    }
  }
}

void claim_accumulators(Warp& warp, const Wgmma& form) {
  Products& products = warp.products;
  ++products.issued;
  for (const int watched : form.watched) {
    if (products.fences == 0 || products.accumulators[watched] == -1 - products.fences) {
      fail(warp, FaultKind::missing_fence,
           "wgmma.fence must come before the first wgmma, and after any other use of its accumulators");
    }
    products.accumulators[watched] = products.issued;
  }
}

void check_operands(const Warp& warp, const Instruction& in, const Warp& other) {
  const auto differ = [&]<class T>(T, Source source) {
    const T own = warp.value<T>(in.source(source), 0);
    return lanes_where([&, cells = other.cells<T>(in.source(source))](int lane) { return cells[lane] != own; });
  };
  Lanes lanes =
      differ(std::uint64_t{}, kDescriptorOfA) | differ(std::uint64_t{}, kDescriptorOfB) | differ(0U, kAccumulates);
  if (other.pc != warp.pc) lanes = kWholeWarp;
  if (lanes == 0) return;
  fail(warp, FaultKind::bad_operand,
       text("thread ", warp.cluster->thread_index(other, first_of(lanes)), " gives this wgmma other operands"));
}

void execute(Warp& warp, const Instruction& in, std::span<Warp> warps) {
  const auto& form = in.as<Wgmma>();
  const auto [m, n, k] = form.shape;
  Product& product = Product::start(form.shape);
  const bool accumulates = warp.value<bool>(in.source(kAccumulates), 0);
  const Slot* const accumulators = in.operands + in.results + kAccumulators;
  if (!accumulates) std::fill_n(product.accumulators.begin(), m * n, 0.0);
  // Each warp must know that the operands are there. Warps that know the same need only one check.
  std::vector<const Warp*> readers;
  for (int i = 0; i < kWarps; ++i) {
    check_operands(warp, in, warps[i]);
    if (form.a_in_registers) product.take(warps[i], form.a, accumulators + in.results, i * kRowsPerWarp);
    if (accumulates) product.take(warps[i], form.d, accumulators, i * kRowsPerWarp);
    if (readers.empty() || readers.back()->clocks[0] != warps[i].clocks[0]) readers.push_back(&warps[i]);
  }
  const Stamp stamp(warp.cluster->now, agent_of(warp), in.site);
  const auto tile = [&](Source source, bool is_transposed) {
    return Tile(warp, warp.value<std::uint64_t>(in.source(source), 0), is_transposed);
  };
  if (!form.a_in_registers) {
    read_tile(warp, readers, stamp, tile(kDescriptorOfA, form.a_is_transposed), form.a.type,
              {product.a.data(), m, k, 1});
  }
  read_tile(warp, readers, stamp, tile(kDescriptorOfB, form.b_is_transposed), form.b_type, {product.b.data(), n, 1, n});
  for (int i = 0; form.negates && i < m * k; ++i) product.a[i] *= -1;
  product.multiply(*warp.cluster, form.a.type);

  // The four warps are in step, so each now knows what the others have done.
  Arrivals arrivals;
  for (int i = 0; i < kWarps; ++i) {
    product.give(warps[i], form.d, in.operands, form.saturates, i * kRowsPerWarp);
    warps[i].products.groups.items.emplace_back(warps[i].products.issued, stamp.time);
    arrivals.add(warps[i], kWholeWarp);
  }
  const Clock clock = arrivals.publish();
  for (Warp& each : warps) {
    each.replace_clocks(kWholeWarp, clock);
    each.wake(kWholeWarp);
  }
}

void multiply(Warp& warp, const Instruction& in) {
  if (!gather_warp(warp, "wgmma")) return;
  const std::span<Warp> warps = warpgroup_of(warp);
  warp.converge(kWholeWarp);
  claim_accumulators(warp, in.as<Wgmma>());
  int& arrived = warp.block->warpgroup_arrivals.at(warp.index / kWarps);
  if (++arrived < kWarps) return warp.suspend(kWholeWarp, Waiting::warpgroup);
  arrived = 0;
  execute(warp, in, warps);
}

void fence_registers(Warp& warp, const Instruction& /*in*/) {
  if (gather_warp(warp, "wgmma.fence")) ++warp.products.fences;
}

void commit(Warp& warp, const Instruction& /*in*/) {
  if (gather_warp(warp, "wgmma.commit_group")) warp.products.groups.commit();
}

void wait(Warp& warp, const Instruction& in) {
  if (!gather_warp(warp, "wgmma.wait_group")) return;
  Time issued_at = 0;
  warp.products.groups.wait(in.number, [&](const auto& product) { std::tie(warp.products.done, issued_at) = product; });
  if (issued_at != 0) warp.learn(kWholeWarp, agent_of(warp), issued_at);
}

void decode_multiplication(Decoder& d) {
  const Shape shape = shape_of(d), of_warp{kRowsPerWarp, shape.n, shape.k};
  Wgmma form{shape,
             Fragment::of(Fragment::kAccumulator, of_warp, d.type()),
             Fragment::of(Fragment::kA, of_warp, d.type()),
             d.type(),
             d.has("satfinite"),
             d.operand(1).terms.size() > 1};
  const int bits = form.a.type.bits;
  Decoder::require(shape.m == kWarps * kRowsPerWarp && shape.k * bits == 256 && bits >= 8 && bits <= 32 &&
                   form.b_type.total_bits() == bits && form.d.type.bits <= 32);
  if (form.a.type.is_float()) form.negates = (d.immediate(4) < 0) != (d.immediate(5) < 0);
  if (bits == 16) {
    form.a_is_transposed = !form.a_in_registers && d.immediate(6) != 0;
    form.b_is_transposed = d.immediate(form.a_in_registers ? 6 : 7) != 0;
  }
  const Registers accumulators = d.results(0, kB32), a = form.a_in_registers ? d.sources(1, kB32) : Registers{};
  Decoder::require(std::ssize(accumulators) == form.d.registers() && (a.empty() || a.size() == 4));
  Registers sources{form.a_in_registers ? d.constant(0, kB64) : d.source(1, kB64), d.source(2, kB64),
                    d.source(3, kPred)};
  sources.insert(sources.end(), accumulators.begin(), accumulators.end());
  sources.insert(sources.end(), a.begin(), a.end());
  for (const Register accumulator : accumulators) form.watched.push_back(d.accumulator_index(accumulator));
  Instruction& in = d.emit(multiply, accumulators, sources);
  in.detail = d.keep(std::move(form));
  in.site = d.site(Operation::wgmma, Space::shared);
}

void decode_wgmma(Decoder& d) {
  if (d.has("mma_async")) return decode_multiplication(d);
  if (d.has("wait_group")) return void(d.emit(wait, {}, {}).number = d.immediate(0));
  const int step = d.choice({"fence", "commit_group"});
  Decoder::require(step >= 0);
  d.emit(step == 0 ? fence_registers : commit, {}, {});
}

}  // namespace

void copy_accumulator(Warp& warp, const Instruction& in) {
  warp.products.accumulators[in.number >> 32] = warp.products.accumulators[in.number & low_bits(32)];
}

void read_accumulator(Warp& warp, const Instruction& in) {
  if (warp.products.accumulators[in.number] <= warp.products.done) return;
  fail(warp, FaultKind::missing_wait,
       "this uses an accumulator that a wgmma still works on; no wgmma.wait_group covers it");
}

void write_accumulator(Warp& warp, const Instruction& in) {
  warp.products.accumulators[in.number] = -1 - warp.products.fences;
}

Opcodes wgmma_opcodes() { return {{"wgmma", decode_wgmma}}; }

}  // namespace gemmsteps::emulator
