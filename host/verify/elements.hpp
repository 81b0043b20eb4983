// Elements of any type, read and written as doubles, on the host or the device.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <cuda_runtime.h>

#include <cmath>
#include <cstdint>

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

// Of a float type of 16 bits or more.
template <class Void>
__host__ __device__ double read_wide_float(const BasicView<Void>& view, Position at) {
  const Index i = offset_of(view, at);
  if (view.type == Type::f64) return static_cast<const double*>(view.data)[i];
  if (view.type == Type::f32) return static_cast<const float*>(view.data)[i];
  if (view.type == Type::f16) return __half2float(static_cast<const __half*>(view.data)[i]);
  return __bfloat162float(static_cast<const __nv_bfloat16*>(view.data)[i]);
}

__host__ __device__ inline bool is_fp8(Type type) { return type == Type::e4m3 || type == Type::e5m2; }
__host__ __device__ inline __nv_fp8_interpretation_t fp8_format_of(Type type) {
  return type == Type::e4m3 ? __NV_E4M3 : __NV_E5M2;
}

template <class Void>
__host__ __device__ double read_element(const BasicView<Void>& view, Position at) {
  const Index i = offset_of(view, at);
  if (view.type == Type::i8) return static_cast<const std::int8_t*>(view.data)[i];
  if (view.type == Type::i32) return static_cast<const std::int32_t*>(view.data)[i];
  if (!is_fp8(view.type)) return read_wide_float(view, at);
  return __half2float(
      __nv_cvt_fp8_to_halfraw(static_cast<const std::uint8_t*>(view.data)[i], fp8_format_of(view.type)));
}

// What a bias of one row or one column adds to the element `at` of the product.
__host__ __device__ inline double read_bias(const ConstView& bias, Position at) {
  return read_wide_float(bias, {at.matrix, bias.rows > 1 ? at.row : 0, bias.cols > 1 ? at.col : 0});
}

// Rounds to nearest; to 16 bits by way of a float, as a sum does. Finite values saturate in 8 bits.
__host__ __device__ inline void write_element(const View& view, Position at, double value) {
  const Index i = offset_of(view, at);
  const auto single = static_cast<float>(value);
  if (view.type == Type::f64) static_cast<double*>(view.data)[i] = value;
  if (view.type == Type::f32) static_cast<float*>(view.data)[i] = single;
  if (view.type == Type::f16) static_cast<__half*>(view.data)[i] = __float2half_rn(single);
  if (view.type == Type::bf16) static_cast<__nv_bfloat16*>(view.data)[i] = __float2bfloat16_rn(single);
  if (view.type == Type::i8)
    static_cast<std::int8_t*>(view.data)[i] =
        static_cast<std::int8_t>(std::rint(std::fmin(std::fmax(value, -128.0), 127.0)));
  if (view.type == Type::i32) static_cast<std::int32_t*>(view.data)[i] = static_cast<std::int32_t>(std::rint(value));
  if (is_fp8(view.type)) {
    static_cast<std::uint8_t*>(view.data)[i] =
        __nv_cvt_double_to_fp8(value, std::isinf(value) ? __NV_NOSAT : __NV_SATFINITE, fp8_format_of(view.type));
  }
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
