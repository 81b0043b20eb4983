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

inline DeferredRoute deferred_route(const ConstView& d, const ConstView& c, bool reads_c) {
  if (size_of(d.type) != 2) return DeferredRoute::at_once;
  const bool is_row_major = d.layout == Layout::row_major;
  if (reads_c && !(is_row_major && c.layout == d.layout && is_whole_vectors(c) && is_whole_vectors(d)))
    return DeferredRoute::at_once;
  if (is_whole_vectors(d)) return is_row_major ? DeferredRoute::by_tma : DeferredRoute::by_tma_transposed;
  return is_row_major ? DeferredRoute::by_lanes : DeferredRoute::at_once;
}

}  // namespace gemmsteps
