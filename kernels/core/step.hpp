// A step is a value. The launcher, the tests and every command learn all that they know about it from here.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "gemmsteps/problem.hpp"
#include "kernels/core/arithmetic.hpp"
#include "kernels/core/context.hpp"
#include "kernels/core/views.hpp"

namespace gemmsteps {

enum class Op : std::uint8_t { gemm, gemv, baseline };

// The hardware that does the arithmetic, which sets the speed limit. `cpu` kernels take host memory.
enum class Units : std::uint8_t { cuda_cores, tensor_cores, fp64_tensor_cores, cpu };

constexpr Index kFlatGridLimit = Index{1} << 30;  // rows, columns or matrices that 32-bit indices can count

struct Tile {
  int m = 0;
  int n = 0;
  int k = 0;
};

struct Tiles {
  Tile block;              // what one block computes, and the depth of one stage
  Tile warp;               // what one warp, or warpgroup, computes; zero if the step has no such level
  Tile thread;             // what one thread computes; on tensor cores, one instruction
  int stages = 0;          // buffers in shared memory
  int cluster = 1;         // blocks, one above the other, that share their loads of B
  int cluster_across = 1;  // and side by side, that share those of A

  [[nodiscard]] constexpr int cluster_blocks() const { return cluster * cluster_across; }
};

constexpr std::optional<Layout> kAnyLayout;

// What a kernel asks of the card and of its operands. The launcher repacks operands that fall short.
struct Needs {
  int arch = 75;
  bool wgmma = false;
  int shared_bytes = 0;
  int alignment = 1;  // in bytes, of every row or column of A and B
  bool whole_vectors =
      false;  // they are read that many at a time to the end, so a ragged end must be padded with zeros
  std::optional<Layout> a_layout;
  std::optional<Layout> b_layout;
  bool takes_any_b = false;  // all of that is asked of A alone
  int shortest_k = 0;        // below this, a kernel with shorter slices is more accurate, and is preferred

  [[nodiscard]] bool met_by(const ConstView& operand, std::optional<Layout> layout) const {
    return operand.layout == layout.value_or(operand.layout) && is_aligned(operand, alignment) &&
           (!whole_vectors || stored_cols(operand) * size_of(operand.type) % alignment == 0);
  }
  [[nodiscard]] bool met_by_a(const ConstView& a) const { return met_by(a, a_layout); }
  [[nodiscard]] bool met_by_b(const ConstView& b) const { return takes_any_b || met_by(b, b_layout); }
};

// How accumulators reach D: straight from each thread, a warp's strip at a time, while the next tile is multiplied, or
// through a block's shared memory.
enum class StoreRoute : std::uint8_t { direct, staged, deferred, whole_tile };

enum class Family : std::uint8_t;  // kernels/tuned/families.hpp lists them

// What a kernel states about itself, once, for its own launch, the launcher and the cost model.
struct Traits {
  Tiles tiles;
  Needs needs;
  Units units = Units::cuda_cores;
  int products = 1;                  // 16-bit tensor-core products per multiplication, for steps that split floats
  bool flat_grid = false;            // the grid is one-dimensional, so its limit of 65,535 in y and z does not apply
  bool splits_k = false;             // honours Context::split
  bool splits_k_in_cluster = false;  // and Context::cluster_splits
  Family family{};
  StoreRoute store = StoreRoute::direct;
  int threads = 0;              // of a block, unless the problem decides
  int registers = 0;            // that a thread may take, where those decide how many blocks share an SM
  int b_planes = 0;             // 16-bit planes that a pass makes of B
  bool bound_by_l2 = false;     // its tiles are so small that L2's bandwidth, and not its size, decides their order
  bool may_sum_in_f16 = false;  // never a shipped step. The checker finds out whether it does, and allows for it
};

struct PlainFile;

// One compiled configuration of a step. `run` gets a valid problem that is not empty, has alpha != 0, and meets
// the needs; only `cpu` kernels also see k = 0.
struct Kernel {
  Precision precision = Precision::f32;
  Traits traits;
  void (*run)(const Problem&, Context&) = nullptr;
  std::string label;                       // tells configurations apart where the tiles do not
  std::shared_ptr<const PlainFile> plain;  // in place of `run`: a file that the launcher adapts the problem to
  // Whether `run` takes this gated problem. If not, it gets the bare product, and a pass does the rest.
  bool (*gates)(const Problem&) = nullptr;
  // Whether `run` takes the types and scales of this problem, if it does not take all that its precision allows.
  bool (*takes)(const Problem&) = nullptr;

  [[nodiscard]] bool serves(const Problem& problem) const {
    return precision == precision_of(problem) && (takes == nullptr || takes(problem));
  }
};

// One way to run a problem.
struct Plan {
  const Kernel* kernel = nullptr;
  bool swapped = false;    // compute D' = B' * A'
  int k_splits = 1;        // ranges of K whose sums meet in the workspace
  int cluster_splits = 1;  // blocks of a cluster that share each range, for kernels that can
  bool copies = false;     // for a label: a plain file gets copies of some operands

  bool operator==(const Plan&) const = default;

  [[nodiscard]] bool leaves_gate_to_a_pass(const Problem& problem) const {
    return is_gated(problem) && (swapped || k_splits > 1 || kernel->gates == nullptr || !kernel->gates(problem));
  }
};

struct Step {
  std::string name;
  std::string idea;  // one stored row
  // For each precision, the first kernel that the card can run is the default; `tune` tries the others.
  std::vector<Kernel> kernels;
  Op op = Op::gemm;
  bool detour = false;         // shown for what it teaches, and not expected to beat the step before
  bool folds_batches = false;  // it gets a batch that shares an operand as one product, and not as it was posed
  // Optional. Improves on the default plan for a problem that is not empty.
  Plan (*choose)(const Step&, const Problem&, const Device&, Plan usual) = nullptr;
  // Optional. What `tune` should try, if not just each kernel.
  std::vector<Plan> (*candidates)(const Step&, const Problem&, const Device&) = nullptr;
};

}  // namespace gemmsteps
