// The kernels that the launcher itself runs around a step.
#pragma once

#include <span>

#include "kernels/core/step.hpp"

namespace gemmsteps {

// `to` is 16-byte aligned, in either layout, and at least as large as `from`; the rest of it becomes zero,
// up to the next multiple of 16 bytes in each stored row.
struct Copy {
  ConstView from;
  View to;
  Index batch = 1;
};

// A copy of `operand` that meets the needs, still without an address.
View repacked_form(const ConstView& operand, const Needs& needs, std::optional<Layout> layout);

// Workspace for a batch of such matrices, one after the other.
inline void* take_scratch(const ConstView& form, Index batch, Workspace& workspace) {
  return workspace.take(static_cast<std::size_t>(form.ld * stored_rows(form) * batch * size_of(form.type)));
}

// Makes one or two copies of the same element type.
void repack(std::span<const Copy> copies, Context& context);

// Like repack, but `to` may have any alignment, and nothing outside it is written. One side may hold floats where the
// other holds 16-bit numbers.
void convert(const Copy& copy, Context& context);

// At most `count` ranges, each a multiple of `granule` deep and none empty.
KSplit split_k(Index k, int count, int granule);

constexpr int kPartialSumVector = 4;  // the rows of partial sums are padded and aligned to so many elements

// `problem`, with D replaced by scratch matrices, still without an address: one plain sum for each range of K.
// Scales in blocks stay with it. Any others are left to add_partial_sums.
Problem partial_form(const Problem& problem, KSplit split);

// Finishes `problem` from `count` partial sums per matrix, always adding them in the same order.
void add_partial_sums(const ConstView& partials, int count, const Problem& problem, Context& context);

// Finishes a gated problem from its bare product, which has the form of one partial sum, but is already scaled.
void apply_gate(const ConstView& product, const Problem& problem, Context& context);

}  // namespace gemmsteps
