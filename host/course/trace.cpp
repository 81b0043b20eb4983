#include "host/course/trace.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <map>
#include <set>

#include "host/verify/elements.hpp"
#include "host/verify/memory.hpp"
#include "kernels/core/arithmetic.hpp"
#include "kernels/core/views.hpp"

namespace gemmsteps::course {

using emulator::AccessKind;

Trace::Trace(const Problem& problem)
    : problem_(problem),
      views_{problem.a, problem.b, problem.d},
      recording_([this](const emulator::WarpAccess& access) { observe(access); }) {
  for (const Operand operand : {kA, kB, kC}) {
    touches_[operand].resize(extent_bytes(views_[operand], problem.batch) / size_of(views_[operand].type));
  }
}

void Trace::observe(const emulator::WarpAccess& access) {
  staging_.observe(access);
  if (is_shared(access.kind)) return;
  const bool loads = access.kind == AccessKind::global_load;
  const std::array block{static_cast<unsigned>(launches().size()), access.block.x, access.block.y, access.block.z};
  for (const Operand operand : {kA, kB, kC}) {
    std::vector<Touch>& touches = touches_[operand];
    const auto start = reinterpret_cast<std::uintptr_t>(views_[operand].data);
    const int shift = std::countr_zero(static_cast<unsigned>(size_of(views_[operand].type)));
    for (unsigned lanes = access.lanes; lanes != 0; lanes &= lanes - 1) {
      const int lane = std::countr_zero(lanes);
      const std::size_t first = (access.addresses[lane] - start) >> shift;
      for (std::size_t i = first; i < std::min(first + (access.width >> shift), touches.size()); ++i) {
        if (loads == (operand != kC)) {
          const Touch touch{true, block, kWarpSize * access.warp + lane};
          overwrote_ = overwrote_ || (!loads && touches[i].happened && touches[i] != touch);
          touches[i] = touch;
        } else if (loads && !touches[i].happened) {
          read_output_first_ = true;
        }
      }
    }
  }
}

template <class Visit>
void Trace::for_each_element(Operand operand, const Visit& visit) const {
  const ConstView& view = views_[operand];
  for (Index i = 0; i < problem_.batch * view.rows * view.cols; ++i) {
    const Position at = position_of(i, view.rows, view.cols, view.layout);
    visit(at, touches_[operand][offset_of(view, at)]);
  }
}

bool Trace::touched_all_of(Operand operand) const {
  bool all = true;
  for_each_element(operand, [&](Position /*at*/, const Touch& touch) { all = all && touch.happened; });
  return all;
}

bool Trace::kernels_did_the_work() const {
  const emulator::Counters counters = total();
  Index most_products = counters.tensor_core_flops / 2;
  for (const emulator::LaunchReport& launch : launches()) {
    for (const auto& [opcode, count] : launch.executed) {
      const bool multiplies = opcode.starts_with("fma.") || opcode.starts_with("mul.") || opcode.starts_with("mad.");
      const bool on_floats = opcode.find(".f") != std::string::npos || opcode.find(".bf") != std::string::npos;
      if (multiplies && (on_floats || problem_.a.type == Type::i8))
        most_products += count * kWarpSize * (opcode.ends_with("x2") ? 2 : 1);
      if (opcode.starts_with("dp4a.")) most_products += count * kWarpSize * 4;
    }
  }
  // What TMA loads is no thread's request.
  const bool read_inputs = counters.tma_bytes > 0 || (touched_all_of(kA) && touched_all_of(kB));
  return read_inputs && touched_all_of(kC) &&
         most_products >= problem_.batch * problem_.m() * problem_.n() * problem_.k();
}

Index Trace::idle_blocks() const {
  Index blocks = 0;
  for (const auto& launch : launches()) blocks += Index{launch.grid.x} * launch.grid.y * launch.grid.z;
  return blocks - footprint(kBlock).writers;
}

bool Trace::wrote_only_a_corner() const {
  Position end;
  for_each_element(kC, [&](Position at, const Touch& touch) {
    if (!touch.happened) return;
    end = {std::max(end.matrix, at.matrix + 1), std::max(end.row, at.row + 1), std::max(end.col, at.col + 1)};
  });
  return footprint(kGrid).elements == end.matrix * end.row * end.col && !overwrote_;
}

Trace::Footprint Trace::footprint(Level level) const {
  struct Written {
    std::set<Index> rows, cols;
    Index elements = 0;
  };
  std::map<std::pair<std::array<unsigned, 4>, int>, Written> by_writer;
  for_each_element(kC, [&](Position at, const Touch& touch) {
    if (!touch.happened) return;
    const Touch writer = level == kGrid ? Touch{} : touch;
    Written& written = by_writer[{writer.block, std::array{writer.thread, writer.thread / kWarpSize, 0, 0}[level]}];
    written.rows.insert(at.row);
    written.cols.insert(at.col);
    ++written.elements;
  });
  Footprint most{.writers = std::ssize(by_writer)};
  for (const auto& [writer, written] : by_writer) {
    most.rows = std::max<Index>(most.rows, std::ssize(written.rows));
    most.cols = std::max<Index>(most.cols, std::ssize(written.cols));
    most.elements = std::max(most.elements, written.elements);
  }
  return most;
}

namespace {

Index flops(const Trace& trace) {
  const Problem& problem = trace.problem();
  return 2 * problem.batch * problem.m() * problem.n() * problem.k();
}

// Each multiply-add, which is two FLOP, uses two values.
double reuse(const Trace& trace, Index loaded_bytes) {
  return ratio(flops(trace) * size_of(trace.problem().a.type), loaded_bytes);
}

template <Trace::Level Level, Index Trace::Footprint::* Field>
double written(const Trace& trace) {
  return static_cast<double>(trace.footprint(Level).*Field);
}

double sector_ratio(const Trace& trace) {
  emulator::Traffic all = trace.total().global_loads;
  all += trace.total().global_stores;
  return ratio(all.transactions, all.transactions - all.excess);
}

using Footprint = Trace::Footprint;

constexpr std::array kMeasures{
    Measure{"thread_elements", "elements of C per thread", written<Trace::kThread, &Footprint::elements>},
    Measure{"thread_rows", "rows of C per thread", written<Trace::kThread, &Footprint::rows>},
    Measure{"thread_cols", "columns of C per thread", written<Trace::kThread, &Footprint::cols>},
    Measure{"warp_rows", "rows of C per warp", written<Trace::kWarp, &Footprint::rows>},
    Measure{"warp_cols", "columns of C per warp", written<Trace::kWarp, &Footprint::cols>},
    Measure{"block_rows", "rows of C per block", written<Trace::kBlock, &Footprint::rows>},
    Measure{"block_cols", "columns of C per block", written<Trace::kBlock, &Footprint::cols>},
    Measure{"idle_blocks", "blocks that write nothing",
            [](const Trace& t) { return static_cast<double>(t.idle_blocks()); }},
    Measure{"launches", "kernel launches", [](const Trace& t) { return static_cast<double>(t.launches().size()); }},
    Measure{"global_reuse", "uses of each value loaded from global memory",
            [](const Trace& t) { return reuse(t, t.total().global_loads.bytes + tma_load_bytes(t)); }},
    Measure{"shared_reuse", "uses of each value loaded from shared memory",
            [](const Trace& t) { return reuse(t, t.total().shared_loads.bytes); }},
    Measure{"sector_ratio", "sectors of global memory touched per sector needed", sector_ratio,
            [](AccessKind kind) { return !is_shared(kind); }},
    Measure{"bank_conflicts", "bank conflicts",
            [](const Trace& t) { return static_cast<double>(t.total().bank_conflicts()); }, emulator::is_shared,
            bank_conflicts_of},
    Measure{"tensor_share", "share of the arithmetic on tensor cores",
            [](const Trace& t) { return ratio(t.total().tensor_core_flops, flops(t)); }},
    Measure{"global_load_width", "bytes per lane in a load from global memory",
            [](const Trace& t) { return mean_width(t, AccessKind::global_load); }},
    Measure{"global_store_width", "bytes per lane in a store to global memory",
            [](const Trace& t) { return mean_width(t, AccessKind::global_store); }},
    Measure{"shared_load_width", "bytes per lane in a load from shared memory",
            [](const Trace& t) { return mean_width(t, AccessKind::shared_load); }},
    Measure{"load_overlap",
            "share of the reads of shared memory that a warp makes while its global loads are under way", load_overlap},
    Measure{"barriers_per_fill", "barriers for each time that the tiles are filled", barriers_per_fill},
    Measure{"shared_use", "share of the block's shared memory that threads write", shared_use},
    Measure{"idle_warps", "warps per block that write nothing of C", idle_warps},
    Measure{"blocks_per_sm", "blocks launched for each SM", blocks_per_sm},
    Measure{"cluster_size", "blocks per cluster", cluster_size},
    Measure{"instructions", "instructions per warp", nullptr, nullptr, instructions_per_warp},
    Measure{"open_waits", "share of the waits that leave a group in flight", nullptr, nullptr, open_waits},
};

}  // namespace

const Measure& measure_named(const std::string& name) {
  std::string known;
  for (const Measure& measure : kMeasures) {
    if (measure.name == name) return measure;
    known.append(known.empty() ? "" : ", ").append(measure.name);
  }
  throw std::invalid_argument(fmt::format("a rule has the unknown measure '{}'; choose from {}", name, known));
}

}  // namespace gemmsteps::course
