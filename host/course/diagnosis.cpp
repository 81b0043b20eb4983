#include "host/course/diagnosis.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "host/course/host_code.hpp"
#include "host/course/known_mistakes.hpp"
#include "host/verify/memory.hpp"
#include "kernels/core/arithmetic.hpp"

namespace gemmsteps::course {
namespace {

using emulator::FaultKind;

bool mentions(const emulator::Fault& fault, std::string_view words) {
  return fault.message.find(words) != std::string::npos;
}

// The emulator knows a buffer only by its size, and the inputs' buffers are exactly as large as they are.
std::string advice_on_bounds(const emulator::Fault& fault, const Problem& problem) {
  if (mentions(fault, "of dynamic shared memory")) {
    return "The third value in <<<grid, block, bytes>>> counts bytes, and must cover all that the kernel keeps in its "
           "extern shared array. If it does, index each tile by the place within it, not within the matrix.";
  }
  if (mentions(fault, "shared variable") || mentions(fault, "shared memory")) {
    return "An index into a shared array is outside it. Compare the array's size with the block's, and index it by the "
           "place within the tile, not within the matrix.";
  }
  std::string advice;
  for (const auto& [name, view] : {std::pair{'A', problem.a}, std::pair{'B', problem.b}}) {
    if (fault.message.ends_with(fmt::format(" has {} bytes", extent_bytes(view, problem.batch)))) {
      advice += storage_text(name, view) + "\n";
    }
  }
  if (advice.empty() && mentions(fault, "-byte write")) advice = storage_text('C', problem.d) + "\n";
  return advice +
         "A thread reached outside a matrix. The grid is rounded up, so threads past the last row or column, "
         "and steps past the end of k, need a guard. If it has one, check the index arithmetic, and that the grid's x "
         "and y count what blockIdx.x and blockIdx.y stand for.";
}

// Faults of mbarriers, clusters and waits, where the usual advice for their kind would point at the wrong thing.
std::optional<Finding> particular_advice_on(const emulator::Fault& fault) {
  struct Particular {
    FaultKind kind;
    const char *words, *diagnosis, *advice;
  };
  constexpr const char* kSetUpFirst =
      "One thread initialises each mbarrier, and all that use it must wait for that: with __syncthreads(), or with the "
      "cluster's barrier if another block uses it.";
  constexpr std::array kParticulars{
      Particular{FaultKind::uninitialised, "the mbarrier at", "unset_shared", kSetUpFirst},
      Particular{FaultKind::race, "the initialisation of the mbarrier", "race", kSetUpFirst},
      Particular{FaultKind::race, "which has ended", "race",
                 "A block's shared memory ends with the block. Let all threads meet at the cluster's barrier before "
                 "they return."},
      Particular{FaultKind::bad_operand, "no block of rank", "illegal_instruction",
                 "The kernel needs __cluster_dims__, and each rank, or bit of a multicast's mask, must be below that."},
      Particular{FaultKind::deadlock, "for a change in memory", "timeout",
                 "Nothing will end this wait. Blocks run in any order, so one must not wait for another."}};
  for (const auto& [kind, words, diagnosis, advice] : kParticulars) {
    if (fault.kind == kind && mentions(fault, words)) return Finding{diagnosis, advice};
  }
  return std::nullopt;
}

Finding advice_on(const emulator::Fault& fault, const Problem& problem) {
  if (auto particular = particular_advice_on(fault)) return *particular;
  switch (fault.kind) {
    case FaultKind::out_of_bounds:
      return {"out_of_bounds", advice_on_bounds(fault, problem)};
    case FaultKind::race:
      return {"race",
              "Two threads use the same shared element, and nothing orders them. A tile needs one "
              "barrier after it is filled, and another before it is filled again. If both threads write in the "
              "same step, their indices collide."};
    case FaultKind::uninitialised:
      return {"unset_shared",
              "Shared memory starts as garbage. Put a __syncthreads() between filling a tile and reading "
              "it, and store 0 where the tile sticks out of the matrix."};
    case FaultKind::divergent_barrier:
      return {"divergent_barrier",
              "Every thread of a block must reach each __syncthreads(), and every lane of a warp "
              "each shuffle or WMMA call. Guard the loads and the store; do not return early."};
    case FaultKind::misaligned:
      return {"misaligned", "A wide access must start at a multiple of its size. Rows of odd lengths do not."};
    case FaultKind::launch_limit:
      return {"bad_launch", "A GPU refuses this launch. Check the two values in <<<grid, block>>>, and their order."};
    case FaultKind::global_race:
      return {"global_race",
              "Two threads use the same element of global memory, and nothing orders them. If they add parts of one "
              "sum, use atomicAdd, or gather the parts in one thread first. If each should have an element of its "
              "own, their indices collide.\n" +
                  storage_text('C', problem.d)};
    case FaultKind::host_access:
      return {"host_compute",
              "The matrices are in GPU memory, and work on the host would crash beside a GPU. Pass the pointers to "
              "a __global__ function, and do the work there."};
    case FaultKind::own_array:
      return {"out_of_bounds", "An index into a local array is outside it. Compare its size with the loops over it."};
    case FaultKind::unset_value:
      return {"unset_sum", "A variable is used before it is set. Start each sum at 0."};
    case FaultKind::endless_loop:
      return {"timeout", "Look for a counter that is not advanced, or for a test of the wrong variable."};
    case FaultKind::missing_wait:
    case FaultKind::missing_fence:
      return {"race", "Asynchronous work runs beside the threads. Wait for it, or fence it, before this line."};
    case FaultKind::deadlock:
      return {"divergent_barrier", "Compare each barrier's count, and its expected bytes, with what arrives at it."};
    case FaultKind::trap:
      return {"crash", "The kernel stopped itself. If it takes only some sizes, say so with GEMM_MULTIPLE."};
    case FaultKind::not_modelled:
      return {kNotModelled, "The file may be right, but only a GPU can tell."};
    default:
      return {"illegal_instruction", "A GPU would stop here, or give a wrong result."};
  }
}

// Whether the grid's two sizes are those that C needs, give or take the rounding. Then only their order can be wrong.
bool would_fit_if_swapped(dim3 grid, const Trace& trace) {
  const Trace::Footprint tile = trace.footprint(Trace::kBlock);
  const Index down = ceil_div(trace.problem().m(), tile.rows), across = ceil_div(trace.problem().n(), tile.cols);
  const auto is_near = [](Index has, Index needs) { return std::abs(has - needs) <= 1; };
  return grid.x != grid.y && is_near(std::min(grid.x, grid.y), std::min(down, across)) &&
         is_near(std::max(grid.x, grid.y), std::max(down, across));
}

Finding advice_on_unwritten(const Trace& trace) {
  const Problem& problem = trace.problem();
  const Trace::Footprint written = trace.footprint(Trace::kGrid);
  const Index missing = problem.batch * problem.m() * problem.n() - written.elements;
  if (written.elements == 0) return {"unwritten", "The kernel ran, but no thread stored anything in C."};
  const auto& launch = trace.launches().back();
  const char* advice = "The gaps lie between elements that were written, so check the index of the store.";
  if (trace.overwrote()) {
    advice =
        "Others were written twice, so check the index of the store, and that the block has the size that the "
        "kernel's indices assume.";
  }
  if (trace.wrote_only_a_corner()) {
    advice = "Round the grid up, and let its x and y count what blockIdx.x and blockIdx.y stand for in the kernel.";
    if (trace.idle_blocks() > 0) {
      advice = would_fit_if_swapped(launch.grid, trace)
                   ? "Other blocks had nothing to do, so the grid's x and y look swapped. Let them count what "
                     "blockIdx.x and blockIdx.y stand for in the kernel."
                   : "Other blocks had nothing to do. Along each axis, the grid must count the parts of C that one "
                     "block of this shape computes.";
    }
  }
  return {
      "unwritten",
      fmt::format("No thread wrote {} of the elements. The grid was ({}, {}, {}) and the block ({}, {}, {}).\n{} {}",
                  missing, launch.grid.x, launch.grid.y, launch.grid.z, launch.block.x, launch.block.y, launch.block.z,
                  advice, storage_text('C', problem.d))};
}

bool uses_atomics(const Trace& trace) {
  return instructions_per_warp(trace, {"atom.global.add.f", "red.global.add.f", "atom.add.f", "red.add.f"}) > 0;
}

}  // namespace

Finding advice_on(const Verdict& verdict, const Trace& trace, bool exact) {
  const Problem& problem = trace.problem();
  if (trace.launches().empty()) return {"no_launch", "No kernel was launched. Write kernel<<<grid, block>>>(...)."};
  if (verdict.inputs_changed) return {"wrote_input", "A or B was changed. Only C may be written."};
  if (verdict.trampled > 0) {
    return {"out_of_bounds", fmt::format("{} values were written outside C. {}\nGuard the store, and check its index.",
                                         verdict.trampled, storage_text('C', problem.d))};
  }
  const double got = verdict.first_wrong->got;
  if (trace.read_output_first() && std::isnan(got) && problem.beta == 0) {
    return {"reads_output",
            "C was read before it was written, and it starts as garbage. Add up in a local variable that "
            "starts at 0, and store that once."};
  }
  if (std::isnan(got) && verdict.wrong == verdict.elements && uses_atomics(trace)) {
    return {"reads_output",
            "atomicAdd adds to what is there, and C starts as garbage, as new memory does. Clear it first, with "
            "cudaMemsetAsync."};
  }
  if (!trace.touched_all_of(kC)) return advice_on_unwritten(trace);
  if (!exact && precision_of(problem) == Precision::fp8) {
    return {"imprecise",
            "Small integers come out right, but fractions do not. FP8 tensor cores keep only 14 bits of a sum. Start "
            "afresh for each 128 of k, and add that sum to a float yourself."};
  }
  if (!exact) {
    return {"imprecise",
            "Small integers come out right, but fractions do not. Keep inputs and sums in their own types: not in "
            "int, nor in a narrower one. A file that means to round floats to TF32 defines GEMM_TF32."};
  }
  if (auto finding = known_mistake(problem)) return *finding;
  return {"wrong_result",
          fmt::format("{}Check each index.\n{}\n{}",
                      std::isnan(got) ? "Padding was read, or memory that nothing had written: both hold NaN. " : "",
                      storage_text('A', problem.a), storage_text('B', problem.b))};
}

std::string quoted(const emulator::SourceLine& source) {
  const std::string code = code_at(source);
  return code.empty() ? "" : "\n    " + code;
}

Finding diagnose(const emulator::Fault& fault, const Problem& problem) {
  const Finding advice = advice_on(fault, problem);
  const std::string place = fault.host_code == nullptr ? "" : place_of_host_code(fault.host_code);
  return {advice.diagnosis, fmt::format("{}{}{}\n{}", fault.message, place, quoted(fault.source), advice.message)};
}

Finding diagnose(const Verdict& verdict, const Trace& trace, bool exact) {
  Finding finding = advice_on(verdict, trace, exact);
  if (const auto& first = verdict.first_wrong; first && verdict.unwritten < verdict.elements) {
    finding.message = fmt::format(
        "{} of {} elements are wrong ({}). The first is C{}[{}, {}] = {}, which should be {:.7g}.\n{}", verdict.wrong,
        verdict.elements, verdict.pattern, trace.problem().batch > 1 ? fmt::format("[{}]", first->matrix) : "",
        first->row, first->col, std::isnan(first->got) ? "NaN" : fmt::format("{:.7g}", first->got), first->expected,
        finding.message);
  }
  return finding;
}

}  // namespace gemmsteps::course
