// Questions about, and rearrangements of, the untyped views in a Problem. None of them moves data.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <type_traits>

#include "gemmsteps/problem.hpp"
#include "kernels/core/formats.hpp"

namespace gemmsteps {

template <Layout L>
constexpr Layout kOtherLayout = L == Layout::row_major ? Layout::col_major : Layout::row_major;

constexpr Layout other(Layout layout) { return layout == Layout::row_major ? Layout::col_major : Layout::row_major; }

// A stored row is a run of neighbours in memory: a row if the view is row-major, else a column.
constexpr Index stored_cols(const ConstView& view) { return view.layout == Layout::row_major ? view.cols : view.rows; }
constexpr Index stored_rows(const ConstView& view) { return view.layout == Layout::row_major ? view.rows : view.cols; }

constexpr Index row_stride(const ConstView& view) { return view.layout == Layout::row_major ? view.ld : 1; }
constexpr Index col_stride(const ConstView& view) { return view.layout == Layout::row_major ? 1 : view.ld; }

// Whether every stored row of every matrix in the batch starts on a multiple of `bytes`, a power of two.
inline bool is_aligned(const ConstView& view, Index bytes) {
  const auto strides = static_cast<std::uintptr_t>((view.ld | view.batch_stride) * size_of(view.type));
  return ((reinterpret_cast<std::uintptr_t>(view.data) | strides) & static_cast<std::uintptr_t>(bytes - 1)) == 0;
}

template <class Void>
constexpr BasicView<Void> transposed(const BasicView<Void>& view) {
  return {view.data, view.type, view.cols, view.rows, other(view.layout), view.ld, view.batch_stride};
}

constexpr bool is_gated(const Problem& problem) { return problem.activation == Activation::swiglu; }
constexpr bool has_bias_or_activation(const Problem& problem) {
  return problem.bias || problem.activation != Activation::none;
}

// How many of an operand's `size` rows, or columns, share a scale if there are `count` scales along them.
constexpr Index scale_span(Index count, Index size) {
  if (count == size) return 1;
  return count == 1 ? size : kScaleBlock;
}

// Shapes that fit two granularities, as small matrices have, mean the same in both, and count as the coarser.
constexpr Scaling scaling_of(const Problem& problem) {
  if (!problem.a_scales && !problem.b_scales) return Scaling::none;
  constexpr ConstView kOne{.rows = 1, .cols = 1};
  const ConstView a = problem.a_scales.value_or(kOne), b = problem.b_scales.value_or(kOne);
  if (a.cols != 1 || b.rows != 1) return Scaling::block;
  if (a.rows == 1 && b.cols == 1) return Scaling::tensor;
  const bool fits_rows = (a.rows == 1 || a.rows == problem.m()) && (b.cols == 1 || b.cols == problem.n());
  return fits_rows ? Scaling::row : Scaling::block;
}

// Scales in blocks vary along K, so the main loop applies them. All others wait for the epilogue.
constexpr bool has_block_scales(const Problem& problem) { return scaling_of(problem) == Scaling::block; }
constexpr bool has_epilogue_scales(const Problem& problem) {
  return scaling_of(problem) == Scaling::tensor || scaling_of(problem) == Scaling::row;
}

// The same product with the operands swapped: D' = B' * A'. No kernel may be given that if it is gated.
// Scales in blocks are then ceil(m/128) x ceil(k/128) for A and ceil(k/128) x n for B.
inline Problem transposed(Problem problem) {
  const ConstView a = problem.a;
  problem.a = transposed(problem.b);
  problem.b = transposed(a);
  problem.c = transposed(problem.c);
  problem.d = transposed(problem.d);
  if (problem.bias) problem.bias = transposed(*problem.bias);
  problem.a_scales.swap(problem.b_scales);
  if (problem.a_scales) problem.a_scales = transposed(*problem.a_scales);
  if (problem.b_scales) problem.b_scales = transposed(*problem.b_scales);
  return problem;
}

// The rows x cols block at (row, col), starting from matrix `first` of the batch.
template <class Void>
BasicView<Void> block_of(BasicView<Void> view, Index first, Index row, Index col, Index rows, Index cols) {
  using Byte = std::conditional_t<std::is_const_v<Void>, const std::byte, std::byte>;
  const Index offset = first * view.batch_stride + row * row_stride(view) + col * col_stride(view);
  view.data = static_cast<Byte*>(view.data) + offset * size_of(view.type);
  view.rows = rows;
  view.cols = cols;
  return view;
}

// The scales of `rows` rows from `row` on, of an operand that has `all_rows`.
inline ConstView scales_of_rows(const ConstView& scales, Index all_rows, Index first, Index row, Index rows) {
  const Index span = scale_span(scales.rows, all_rows);
  return block_of(scales, first, row / span, 0, (rows + span - 1) / span, scales.cols);
}

// The problem that gives such a block of D. A gated one must keep all its columns, and no block that shares a scale
// may be cut.
inline Problem block_of(Problem problem, Index first, Index row, Index col, Index rows, Index cols) {
  if (auto& scales = problem.a_scales) scales = scales_of_rows(*scales, problem.m(), first, row, rows);
  if (auto& scales = problem.b_scales) {
    scales = transposed(scales_of_rows(transposed(*scales), problem.n(), first, col, cols));
  }
  problem.a = block_of(problem.a, first, row, 0, rows, problem.k());
  problem.b = block_of(problem.b, first, 0, col, problem.k(), cols);
  problem.c = block_of(problem.c, first, row, col, rows, cols);
  problem.d = block_of(problem.d, first, row, col, rows, is_gated(problem) ? cols / 2 : cols);
  if (auto& bias = problem.bias) {
    const bool down = bias->rows > 1, across = bias->cols > 1;
    bias = block_of(*bias, first, down ? row : 0, across ? col : 0, down ? rows : 1, across ? cols : 1);
  }
  return problem;
}

}  // namespace gemmsteps
