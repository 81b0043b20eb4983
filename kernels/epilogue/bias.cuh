// The bias as a kernel sees it: a matrix as large as the product, one of whose strides is zero.
#pragma once

#include "kernels/epilogue/epilogue.cuh"
#include "kernels/epilogue/run.cuh"
#include "kernels/ptx/async_copy.cuh"

namespace gemmsteps {

template <class T>
struct Bias {
  using Element = typename FormatOf<T>::D;
  using Real = Accumulator<T>;

  const char* data;                         // null if there is none
  Index row_bytes, col_bytes, batch_bytes;  // strides
  bool wide;                                // it holds floats although the inputs are 16-bit

  static Bias from(const Problem& problem) {
    if (!problem.bias) return {};
    const ConstView& view = *problem.bias;
    const Index size = size_of(view.type);
    return {static_cast<const char*>(view.data), view.rows > 1 ? row_stride(view) * size : 0,
            view.cols > 1 ? col_stride(view) * size : 0, view.batch_stride * size, size > Index{sizeof(Element)}};
  }

  __host__ __device__ bool exists() const { return std::is_floating_point_v<Real> && data != nullptr; }
  __device__ bool differs_by_row() const { return row_bytes != 0; }
  __device__ bool differs_by_col() const { return exists() && !differs_by_row(); }  // a single value counts too
  __device__ Index bytes_to(Coordinate at) const { return at.row * row_bytes + at.col * col_bytes; }

  // The first `count` of `Count` values that lie `step` bytes apart. The rest are zeros.
  template <int Count>
  static __device__ __forceinline__ Vector<Real, Count> load(const char* from, Index step, int count, bool wide) {
    Vector<Real, Count> values;
    const auto load_as = [&]<class Stored>(Stored zero) {
      Stored loaded[Count];  // converting each at once would wait for it before starting the next
#pragma unroll
      for (int i = 0; i < Count; ++i, from += step)
        loaded[i] = i < count ? __ldca(reinterpret_cast<const Stored*>(from)) : zero;
#pragma unroll
      for (int i = 0; i < Count; ++i) values[i] = widen(loaded[i]);
    };
    sizeof(Element) == 2 && !wide ? load_as(Element{}) : load_as(Real{});
    return values;
  }

  // Epilogue::scale for a run, in place: a vector at a time, or up to four single elements.
  template <int N, int Vectors>
  __device__ __forceinline__ void scale_and_add(Vector<Real, N * Vectors>& values, Real alpha,
                                                const Run<N, Vectors>& run) const {
    constexpr int kGroup = N > 1 ? N : std::gcd(Vectors, 4);
    const Index next_vector = bytes_to(run.step);
    const char* from = data + bytes_to(run.first);
    update_in_groups<N * Vectors, kGroup>(values.values, [&](const Vector<Real, kGroup>& group, int first) {
      const int count = N > 1 ? (first / N < run.count ? run.width : 0) : run.count - first;
      return scaled_and_added(group, alpha, from + first / N * next_vector, N > 1 ? col_bytes : next_vector, count,
                              wide);
    });
  }

  // Like `activated`, a real call.
  template <int Count>
  static __device__ __noinline__ Vector<Real, Count> scaled_and_added(Vector<Real, Count> values, Real alpha,
                                                                      const char* from, Index step, int count,
                                                                      bool wide) {
    const auto bias = load<Count>(from, step, count, wide);
#pragma unroll
    for (int i = 0; i < Count; ++i) values[i] = Epilogue<Real>{alpha}.scale(values[i], bias[i]);
    return values;
  }
};

}  // namespace gemmsteps
