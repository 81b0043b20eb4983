// Questions about, and rearrangements of, the untyped views in a Problem. None of them moves data.
#pragma once

#include <cstddef>
#include <cstdint>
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

// The same product with the operands swapped: D' = B' * A'. No kernel may be given that if it is gated.
inline Problem transposed(Problem problem) {
  const ConstView a = problem.a;
  problem.a = transposed(problem.b);
  problem.b = transposed(a);
  problem.c = transposed(problem.c);
  problem.d = transposed(problem.d);
  if (problem.bias) problem.bias = transposed(*problem.bias);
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

// The problem that gives such a block of D. A gated one must keep all its columns.
inline Problem block_of(Problem problem, Index first, Index row, Index col, Index rows, Index cols) {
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
