// How a kernel that can defer its stores writes a given D. The cost model asks too.
#pragma once

#include <cstdint>

#include "kernels/core/arithmetic.hpp"
#include "kernels/core/views.hpp"

namespace gemmsteps {

enum class DeferredRoute : std::uint8_t { at_once, by_tma, by_tma_transposed, by_lanes };

constexpr int kStripRows = 16;    // of one warp's accumulators
constexpr int kStagingCols = 32;  // that leave at a time if they are not deferred...
constexpr int kChunkCols = 64;    // ...and if they are

// TMA moves whole vectors, even where a row or column ends inside one.
inline bool is_whole_vectors(const ConstView& view) {
  return is_aligned(view, kVectorBytes) && stored_cols(view) * size_of(view.type) % kVectorBytes == 0;
}

// Whether a tile so wide has the code to add C, or to activate, before it defers; and whether to gate.
constexpr bool can_finish(int tile_cols) { return tile_cols % kChunkCols == 0; }
constexpr bool can_gate(int tile_cols) { return tile_cols % (2 * kChunkCols) == 0; }

// Whether the epilogue can be deferred. C and an activation go with a bias by column, but not with each other.
inline bool can_defer_epilogue(const Problem& problem, int tile_cols) {
  const bool reads_c = problem.beta != 0, activates = problem.activation != Activation::none;
  if (!reads_c && !activates) return true;
  if (!can_finish(tile_cols) || (reads_c && activates) || (problem.bias && problem.bias->rows > 1)) return false;
  const auto suits_tma = [](const ConstView& view) {
    return view.layout == Layout::row_major && is_whole_vectors(view);
  };
  return !reads_c || (suits_tma(problem.c) && suits_tma(problem.d));
}

// It looks at C, D and the epilogue. A gated problem must be one that the kernel gates.
inline DeferredRoute deferred_route(const Problem& problem, int tile_cols) {
  const ConstView d = problem.d;
  if (size_of(d.type) != 2 || !can_defer_epilogue(problem, tile_cols)) return DeferredRoute::at_once;
  const bool is_row_major = d.layout == Layout::row_major;
  if (is_whole_vectors(d)) return is_row_major ? DeferredRoute::by_tma : DeferredRoute::by_tma_transposed;
  return is_row_major ? DeferredRoute::by_lanes : DeferredRoute::at_once;
}

}  // namespace gemmsteps
