// An input matrix as a kernel sees it. The layout is part of the type, so a unit stride costs no multiplication.
#pragma once

#include "kernels/core/element.cuh"
#include "kernels/core/views.hpp"

namespace gemmsteps {

// An element's place in a matrix.
struct Coordinate {
  Index row, col;
};

template <class T, Layout L>
struct Matrix {
  using Element = Stored<T>;
  static constexpr bool kRowMajor = L == Layout::row_major;

  const Element* data;
  Index rows, cols, ld, batch_stride;

  static Matrix from(const ConstView& view) {
    return {static_cast<const Element*>(view.data), view.rows, view.cols, view.ld, view.batch_stride};
  }

  ConstView view() const { return {data, kTypeOf<T>, rows, cols, L, ld, batch_stride}; }

  __host__ __device__ Index row_stride() const { return kRowMajor ? ld : 1; }
  __host__ __device__ Index col_stride() const { return kRowMajor ? 1 : ld; }

  __device__ const Element* address(Index row, Index col) const {
    return data + row * row_stride() + col * col_stride();
  }
  __device__ Element at(Index row, Index col) const { return *address(row, col); }

  // Zeros past the edge add nothing to a sum, so a partial tile can be treated as a whole one.
  __device__ Element at_or_zero(Index row, Index col) const {
    return row < rows && col < cols ? at(row, col) : Element{};
  }

  __host__ __device__ Matrix<T, kOtherLayout<L>> transposed() const { return {data, cols, rows, ld, batch_stride}; }

  __device__ void move_to_batch(Index index) { data += index * batch_stride; }
};

}  // namespace gemmsteps
