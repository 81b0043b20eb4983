// Elements of any type, read and written as doubles, on the host or the device.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include "gemmsteps/problem.hpp"

namespace gemmsteps {

struct Position {
  Index matrix = 0, row = 0, col = 0;
};

// The i-th element of a batch of rows x cols matrices, counting along the lines of `layout`.
__host__ __device__ inline Position position_of(Index i, Index rows, Index cols, Layout layout) {
  const bool by_rows = layout == Layout::row_major;
  const Index length = by_rows ? cols : rows, lines = by_rows ? rows : cols;
  const Index line = i / length, along = i % length;
  return by_rows ? Position{line / lines, line % lines, along} : Position{line / lines, along, line % lines};
}

template <class Void>
__host__ __device__ Index offset_of(const BasicView<Void>& view, Position at) {
  const Index inside = view.layout == Layout::row_major ? at.row * view.ld + at.col : at.col * view.ld + at.row;
  return at.matrix * view.batch_stride + inside;
}

template <class Void>
__host__ __device__ double read_element(const BasicView<Void>& view, Position at) {
  const Index i = offset_of(view, at);
  if (view.type == Type::f64) return static_cast<const double*>(view.data)[i];
  if (view.type == Type::f32) return static_cast<const float*>(view.data)[i];
  if (view.type == Type::f16) return __half2float(static_cast<const __half*>(view.data)[i]);
  return __bfloat162float(static_cast<const __nv_bfloat16*>(view.data)[i]);
}

// What a bias of one row or one column adds to the element `at` of the product.
__host__ __device__ inline double read_bias(const ConstView& bias, Position at) {
  return read_element(bias, {at.matrix, bias.rows > 1 ? at.row : 0, bias.cols > 1 ? at.col : 0});
}

// Rounds to nearest; to 16 bits by way of a float, as a sum does.
__host__ __device__ inline void write_element(const View& view, Position at, double value) {
  const Index i = offset_of(view, at);
  const auto single = static_cast<float>(value);
  if (view.type == Type::f64) static_cast<double*>(view.data)[i] = value;
  if (view.type == Type::f32) static_cast<float*>(view.data)[i] = single;
  if (view.type == Type::f16) static_cast<__half*>(view.data)[i] = __float2half_rn(single);
  if (view.type == Type::bf16) static_cast<__nv_bfloat16*>(view.data)[i] = __float2bfloat16_rn(single);
}

__host__ __device__ inline double rounded_to(Type type, double value) {
  const auto single = static_cast<float>(value);
  if (type == Type::f16) return __half2float(__float2half_rn(single));
  if (type == Type::bf16) return __bfloat162float(__float2bfloat16_rn(single));
  return type == Type::f32 ? single : value;
}

// For filling the inputs of a problem whose memory is one's own.
inline View writable(const ConstView& view) {
  return {const_cast<void*>(view.data), view.type, view.rows, view.cols, view.layout, view.ld, view.batch_stride};
}

}  // namespace gemmsteps
