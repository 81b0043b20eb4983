// mma.sync and WMMA, and the instructions that move their operands.
#include <algorithm>

#include "host/emulator/instructions/opcodes.hpp"
#include "host/emulator/instructions/tensor_core.hpp"
#include "host/emulator/machine/access.hpp"
#include "host/emulator/machine/tally.hpp"

namespace gemmsteps::emulator {
namespace {

struct Multiplication {
  const char* name;
  Shape shape;
  Fragment d, a, b, c;
  bool saturates;
};

void multiply(Warp& warp, const Instruction& in) {
  const auto& form = in.as<Multiplication>();
  if (!gather_warp(warp, form.name)) return;
  warp.converge(kWholeWarp);
  Product& product = Product::start(form.shape);
  const Slot* slots = in.operands + in.results;
  for (const Fragment& fragment : {form.a, form.b, form.c}) {
    product.take(warp, fragment, slots);
    slots += fragment.registers();
  }
  product.multiply(*warp.cluster, form.a.type);
  product.give(warp, form.d, in.operands, form.saturates);
}

// `types` are those of D, A, B and C.
void emit_multiplication(Decoder& d, const char* name, Shape shape, std::array<Type, 4> types) {
  using enum Fragment::Role;
  d.choice({"rn"});
  const Multiplication form{name,
                            shape,
                            Fragment::of(kAccumulator, shape, types[0]),
                            Fragment::of(kA, shape, types[1]),
                            Fragment::of(kB, shape, types[2]),
                            Fragment::of(kAccumulator, shape, types[3]),
                            d.has("satfinite")};
  Registers sources;
  for (int i = 1; const Fragment& fragment : {form.a, form.b, form.c}) {
    const Registers given = d.sources(i++, fragment.cell());  // WMMA may hold an element twice
    Decoder::require(std::ssize(given) >= fragment.registers());
    sources.insert(sources.end(), given.begin(), given.begin() + fragment.registers());
  }
  const Registers results = d.results(0, form.d.cell());
  Decoder::require(std::ssize(results) == form.d.registers());
  d.emit(multiply, results, sources).detail = d.keep(form);
}

void decode_mma(Decoder& d) {
  Decoder::require(d.has("row") && d.has("col"));
  const Shape shape = shape_of(d);
  emit_multiplication(d, "mma.sync", shape, {d.type(), d.type(), d.type(), d.type()});
}

struct MatrixMove {
  Space space;
  bool is_transposed;
};

// ldmatrix and stmatrix. Lanes 8j to 8j + 7 give the rows of block j, and each lane holds two elements of every block.
template <bool Stores>
void move_matrices(Warp& warp, const Instruction& in) {
  if (!gather_warp(warp, Stores ? "stmatrix" : "ldmatrix")) return;
  const auto [space, is_transposed] = in.as<MatrixMove>();
  const int blocks = Stores ? in.sources - 1 : in.results;
  warp.converge(kWholeWarp);
  Request request(warp, in, kChunkBytes, Stores);
  request.lanes = static_cast<Lanes>(low_bits(8 * blocks));
  request.what = "row of a matrix";
  request.take_addresses(warp, in.source(0), space, in.number);
  for_each_lane(space == Space::shared ? 0 : request.lanes, [&](int lane) {
    if (space_of(request.addresses[lane]) != Space::shared) {
      fail(warp, lane, FaultKind::bad_operand, "this row of a matrix must be in shared memory");
    }
  });
  access(warp, request, Space::shared);
  for (int block = 0; block < blocks; ++block) {
    auto* const held = reinterpret_cast<std::uint16_t*>(warp.cells(Stores ? in.source(1 + block) : in.result(block)));
    for (int row = 0; row < 8; ++row) {
      auto* const stored = reinterpret_cast<std::uint16_t*>(request.pointers[block * 8 + row]);
      if (!is_transposed) {
        Stores ? std::memcpy(stored, held + row * 8, kChunkBytes) : std::memcpy(held + row * 8, stored, kChunkBytes);
      } else {
        for (int col = 0; col < 8; ++col)
          Stores ? stored[col] = held[col * 8 + row] : held[col * 8 + row] = stored[col];
      }
      for (int col = 0; Stores && warp.cluster->tally.observer != nullptr && col < 8; ++col) {
        const auto offset = static_cast<std::uint32_t>(request.addresses[block * 8 + row] & low_bits(kRankShift));
        warp.block->memory->history.credit(offset + 2 * col, 2,
                                           warp.agent((is_transposed ? col * 8 + row : row * 8 + col) / 2));
      }
    }
  }
  warp.converge(kWholeWarp);
}

void decode_matrix_move(Decoder& d) {
  const bool stores = d.name() == "stmatrix";
  const MatrixMove form{d.space(), d.has("trans")};
  const int blocks = 1 << std::max(d.choice({"x1", "x2", "x4"}), 0), address = stores ? 0 : 1;
  const Registers held = stores ? d.sources(1, kB32) : d.results(0, kB32);
  Decoder::require(d.has("m8n8") && d.type() == kB16 && std::ssize(held) == blocks);
  Registers sources{d.base(address, form.space)};
  if (stores) sources.insert(sources.end(), held.begin(), held.end());
  Instruction& in = d.emit(stores ? move_matrices<true> : move_matrices<false>, stores ? Registers{} : held, sources);
  in.number = d.offset(address);
  in.detail = d.keep(form);
  in.site = d.site(Operation::plain, Space::shared, kB16);
}

void transpose_matrix(Warp& warp, const Instruction& in) {
  if (!gather_warp(warp, "movmatrix")) return;
  const auto* elements = reinterpret_cast<const std::uint16_t*>(warp.cells(in.source(0)));
  warp.compute(in.result(), [&](int lane) {
    const int first = lane % 4 * 16 + lane / 4;
    return elements[first] | std::uint32_t{elements[first + 8]} << 16;
  });
}

void decode_transposition(Decoder& d) {
  Decoder::require(d.has("m8n8") && d.has("trans") && d.type() == kB16);
  d.emit(transpose_matrix, {d.result(0, kB32)}, {d.source(1, kB32)});
}

// load_matrix_sync and store_matrix_sync. Sources: the address, the stride, and what is stored.
struct FragmentMove {
  Fragment fragment;
  Space space;
  bool is_row_major, stores;

  [[nodiscard]] const char* name() const { return stores ? "store_matrix_sync" : "load_matrix_sync"; }
};

void check_rules(const Warp& warp, const Instruction& in, const Request& request) {
  const auto& form = in.as<FragmentMove>();
  const std::uint32_t* strides = warp.cells(in.source(1));
  const Lanes others = lanes_where(
      [&](int lane) { return request.addresses[lane] != request.addresses[0] || strides[lane] != strides[0]; });
  if (others != 0) {
    fail(warp, FaultKind::bad_operand,
         text("all lanes must give ", form.name(), " the same pointer, stride and layout, but lane ", first_of(others),
              " gives others than this one"));
  }
  const int bits = form.fragment.type.bits;
  // A line of 16 bytes needs no more than that.
  const std::uint64_t alignment =
      std::min(32, std::max((form.is_row_major ? form.fragment.cols : form.fragment.rows) * bits / 8, 16));
  if (const auto past = request.addresses[0] % alignment; past != 0) {
    fail(warp, FaultKind::misaligned,
         text("the pointer of ", form.name(), " must be at a multiple of ", alignment, " bytes, but is ", past,
              " past one"));
  }
  if (std::uint64_t{strides[0]} * bits % (8 * kChunkBytes) != 0) {
    fail(warp, FaultKind::bad_operand,
         text("the stride of ", form.name(), " is ", strides[0], " elements; it must be a multiple of ",
              8 * kChunkBytes / bits, " (16 bytes)"));
  }
}

// Makes the requests that a GPU would: ldmatrix for 16-bit operands in shared memory, and else a few lines at a time,
// with the lanes arranged as mma.sync needs. Returns where each line starts.
PerLane<std::byte*> request_lines(Warp& warp, const Instruction& in, Request& request) {
  const auto& [fragment, space, is_row_major, stores] = in.as<FragmentMove>();
  const std::uint64_t start = request.addresses[0];
  const std::int64_t stride = std::int64_t{warp.value<std::int32_t>(in.source(1), 0)} * fragment.type.bits / 8;
  const int lines = is_row_major ? fragment.rows : fragment.cols;
  const int line_bytes = (is_row_major ? fragment.cols : fragment.rows) * fragment.type.bits / 8;
  const bool is_operand = fragment.role != Fragment::kAccumulator;
  const bool uses_ldmatrix = is_operand && fragment.type.bits == 16 && space_of(start) == Space::shared;
  const bool across = is_row_major == (fragment.role == Fragment::kB) && fragment.type.bits >= 32;
  const int lines_at_once = uses_ldmatrix ? std::min(lines, 16) : across ? 4 : 8, per_line = kLanes / lines_at_once;
  const int width = uses_ldmatrix
                        ? kChunkBytes
                        : std::min(fragment.type.bits == 64 || (!is_operand && !across) ? 8 : 4, line_bytes / per_line);
  request.width = request.alignment = width;
  PerLane<std::byte*> starts{};
  for (int first_line = 0; first_line < lines; first_line += lines_at_once) {
    for (int first_byte = 0; first_byte < line_bytes; first_byte += per_line * width) {
      const auto line_of = [&](int lane) { return uses_ldmatrix || across ? lane % lines_at_once : lane / per_line; };
      const auto byte_of = [&](int lane) {
        return first_byte + (uses_ldmatrix || across ? lane / lines_at_once : lane % per_line) * width;
      };
      request.lanes = lanes_where([&](int lane) { return byte_of(lane) < line_bytes; });
      for (int lane = 0; lane < kLanes; ++lane)
        request.addresses[lane] = start + (first_line + line_of(lane)) * stride + byte_of(lane);
      access(warp, request, space);
      for_each_lane(request.lanes,
                    [&](int lane) { starts[first_line + line_of(lane)] = request.pointers[lane] - byte_of(lane); });
    }
  }
  return starts;
}

template <class Element>
void move_elements(Warp& warp, const Instruction& in, const PerLane<std::byte*>& starts) {
  constexpr int kLineStep = 64;
  const auto& [fragment, space, is_row_major, stores] = in.as<FragmentMove>();
  const int packed = std::max<int>(4 / sizeof(Element), 1);
  for (int r = 0; r < (stores ? fragment.registers() : in.results); ++r) {
    const Fragment::Walk walk =
        fragment.walk(r % fragment.registers(), is_row_major ? kLineStep : 1, is_row_major ? 1 : kLineStep);
    auto* held = reinterpret_cast<Element*>(warp.cells(stores ? in.source(2 + r) : in.result(r)));
    for (int lane = 0; lane < kLanes; ++lane) {
      for (int i = 0; i < packed; ++i, ++held) {
        const unsigned at = walk.at(lane, i);
        Element& stored = reinterpret_cast<Element*>(starts[at / kLineStep])[at % kLineStep];
        stores ? stored = *held : * held = stored;
      }
    }
  }
}

void move_fragment(Warp& warp, const Instruction& in) {
  const auto& form = in.as<FragmentMove>();
  if (!gather_warp(warp, form.name())) return;
  warp.converge(kWholeWarp);
  Request request(warp, in, 0, form.stores);
  request.take_addresses(warp, in.source(0), form.space, in.number);
  check_rules(warp, in, request);
  if (space_of(request.addresses[0]) > Space::shared) {
    fail(warp, FaultKind::bad_operand, text("the pointer of ", form.name(), " must be to global or shared memory"));
  }
  for (int r = 2; warp.cluster->unset_use && r < in.sources && space_of(request.addresses[0]) == Space::global; ++r) {
    check_is_set(warp, 0, std::as_bytes(std::span(warp.cells(in.source(r)), kLanes)));
  }
  const PerLane<std::byte*> starts = request_lines(warp, in, request);
  const std::array movers{move_elements<std::uint8_t>, move_elements<std::uint16_t>, move_elements<std::uint32_t>,
                          move_elements<std::uint64_t>};
  movers.at(std::countr_zero(unsigned(form.fragment.type.bytes())))(warp, in, starts);
  warp.converge(kWholeWarp);
}

void decode_wmma(Decoder& d) {
  const Shape shape = shape_of(d);
  Decoder::require(shape.m <= 32 && shape.n <= 32 && shape.k <= 16 &&
                   std::has_single_bit(unsigned(shape.m * shape.n * shape.k)));
  if (d.has("mma")) {
    d.choice({"row", "col"});  // the loads have made the layouts alike
    d.choice({"row", "col"});
    const Type result = d.type(), second = d.type();
    const std::optional<Type> third = d.optional_type();
    return emit_multiplication(
        d, "mma_sync", shape,
        third ? std::array{result, second, *third, d.type()} : std::array{result, kF16, kF16, second});
  }
  const bool stores = d.choice({"load", "store"}) == 1;
  const auto role = static_cast<Fragment::Role>(std::clamp(d.choice({"a", "b", "c", "d"}), 0, 2));
  const FragmentMove form{Fragment::of(role, shape, d.type()), d.space(), d.choice({"row", "col"}) == 0, stores};
  const Fragment& fragment = form.fragment;
  const Registers held = stores ? d.sources(1, fragment.cell()) : d.results(0, fragment.cell());
  Decoder::require(fragment.type.bits >= 8 && std::ssize(held) >= fragment.registers() && form.space <= Space::shared);
  const int address = stores ? 0 : 1;
  Registers sources{d.base(address, form.space), d.operands() > 2
                                                     ? d.source(2, kB32)
                                                     : d.constant(form.is_row_major ? fragment.cols : fragment.rows)};
  if (stores) sources.insert(sources.end(), held.begin(), held.end());
  Instruction& in = d.emit(move_fragment, stores ? Registers{} : held, sources);
  in.number = d.offset(address);
  in.detail = d.keep(form);
  in.site = d.site(Operation::plain, form.space, fragment.type);
}

}  // namespace

Opcodes mma_opcodes() {
  return {{"mma", decode_mma},
          {"wmma", decode_wmma},
          {"ldmatrix", decode_matrix_move},
          {"stmatrix", decode_matrix_move},
          {"movmatrix", decode_transposition}};
}

}  // namespace gemmsteps::emulator
