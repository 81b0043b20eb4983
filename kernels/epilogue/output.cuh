// C and D as a kernel sees them, and the direct store route: from a thread's registers, with the edge guard.
#pragma once

#include <algorithm>
#include <utility>

#include "kernels/core/matrix.cuh"
#include "kernels/core/views.hpp"
#include "kernels/epilogue/bias.cuh"

namespace gemmsteps {

template <class T>
struct Output {
  using Element = typename FormatOf<T>::D;

  struct Strides {
    Index row, col, batch;
  };

  const char* c;
  char* d;
  Strides c_strides, d_strides;
  Index rows, cols, batch;  // of the product; a gated D is half as wide
  Epilogue<Accumulator<T>> epilogue;
  Bias<T> bias;
  bool only_scales;  // the epilogue is alpha alone
  bool wide;         // C and D hold floats although the inputs are 16-bit
  // The widest vector, in elements, that can start each row of both; 0 unless rows are contiguous. The same for
  // columns.
  int alignment, column_alignment;

  static Output from(const Problem& problem) {
    const auto strides = [](const ConstView& v) { return Strides{row_stride(v), col_stride(v), v.batch_stride}; };
    const auto alignment = [&](Layout layout) {
      if (problem.c.layout != layout || problem.d.layout != layout) return 0;
      const Index size = size_of(problem.d.type);
      int elements = 8;
      const auto fits = [&](const ConstView& v) {
        return is_aligned(v, std::min<Index>(elements * size, kVectorBytes));
      };
      while (elements > 1 && !(fits(problem.c) && fits(problem.d))) elements /= 2;
      return elements;
    };
    return {.c = static_cast<const char*>(problem.c.data),
            .d = static_cast<char*>(problem.d.data),
            .c_strides = strides(problem.c),
            .d_strides = strides(problem.d),
            .rows = problem.m(),
            .cols = problem.n(),
            .batch = problem.batch,
            .epilogue = {static_cast<Accumulator<T>>(problem.alpha), static_cast<Accumulator<T>>(problem.beta),
                         problem.activation},
            .bias = Bias<T>::from(problem),
            .only_scales = problem.beta == 0 && !has_bias_or_activation(problem),
            .wide = size_of(problem.d.type) > Index{sizeof(Element)},
            .alignment = alignment(Layout::row_major),
            .column_alignment = alignment(Layout::col_major)};
  }

  Output transposed() const {
    Output is_transposed = *this;
    std::swap(is_transposed.rows, is_transposed.cols);
    std::swap(is_transposed.c_strides.row, is_transposed.c_strides.col);
    std::swap(is_transposed.d_strides.row, is_transposed.d_strides.col);
    std::swap(is_transposed.bias.row_bytes, is_transposed.bias.col_bytes);
    std::swap(is_transposed.alignment, is_transposed.column_alignment);
    return is_transposed;
  }

  __host__ __device__ bool holds_accumulators() const { return sizeof(Element) == sizeof(Accumulator<T>) || wide; }

  __device__ void move_to_batch(Index index) {
    const Index bytes = holds_accumulators() ? sizeof(Accumulator<T>) : sizeof(Element);
    c += index * c_strides.batch * bytes;
    d += index * d_strides.batch * bytes;
    bias.data += index * bias.batch_bytes;
  }

  __device__ Output of_batch(Index index) const {
    Output one = *this;
    one.move_to_batch(index);
    return one;
  }

  // One element. Does nothing past the edge.
  __device__ __forceinline__ void store(Index row, Index col, Accumulator<T> sum) const {
    if (row < rows && col < cols) store_run<1, 1>({row, col}, {}, 1, {{sum}});
  }

  // The first `count` of several vectors that lie `step` rows apart and inside D's rows, at any alignment.
  template <int N, int Vectors>
  __device__ __forceinline__ void store_rows(Coordinate first, int step, int count,
                                             const Vector<Accumulator<T>, N> (&accumulators)[Vectors]) const {
    const int width = count_below(cols, first.col, N);
    store(Run<N, Vectors>{first, {step, 0}, count, width, alignment >= N && width == N}, accumulators);
  }

  // The first `count` of several vectors that lie `step` apart. The caller has found them to be inside and aligned.
  template <int N, int Vectors>
  __device__ __forceinline__ void store_run(Coordinate first, Coordinate step, int count,
                                            const Vector<Accumulator<T>, N> (&accumulators)[Vectors]) const {
    store(Run<N, Vectors>{first, step, count, N, true}, accumulators);
  }

  // The epilogue's first steps.
  template <int N, int Vectors>
  __device__ __forceinline__ auto before_activation(const Run<N, Vectors>& run,
                                                    const Vector<Accumulator<T>, N> (&accumulators)[Vectors]) const {
    Vector<Accumulator<T>, Vectors * N> results;
#pragma unroll
    for (int i = 0; i < Vectors * N; ++i) results[i] = accumulators[i / N][i % N];
    if (bias.exists()) {
      bias.scale_and_add(results, epilogue.alpha, run);
    } else {
#pragma unroll
      for (int i = 0; i < Vectors * N; ++i) results[i] = epilogue.scale(results[i]);
    }
    if (!epilogue.reads_c()) return results;
    with_access(run, [&]<class Out, int Access>() {
      Vector<Out, Access> old[Vectors * N / Access] = {};
      for_each_access<Access>(reinterpret_cast<const Out*>(c), c_strides, run,
                              [&](const Out* from, int i) { old[i] = load_vector<Access>(from); });
#pragma unroll
      for (int i = 0; i < Vectors * N; ++i) results[i] = epilogue.add_c(results[i], widen(old[i / Access][i % Access]));
    });
    return results;
  }

  // All of the epilogue but its rounding.
  template <int N, int Vectors>
  __device__ __forceinline__ auto finished(const Run<N, Vectors>& run,
                                           const Vector<Accumulator<T>, N> (&accumulators)[Vectors]) const {
    Vector<Accumulator<T>, Vectors * N> results;
    if (__builtin_expect(only_scales, 1)) {
#pragma unroll
      for (int i = 0; i < Vectors * N; ++i) results[i] = epilogue.scale(accumulators[i / N][i % N]);
      return results;
    }
    results = before_activation(run, accumulators);
    if (epilogue.activates()) activate<Vectors * N, /*AtOnce=*/4>(results.values, epilogue.activation);
    return results;
  }

  template <int N, int Vectors>
  __device__ __forceinline__ void store(const Run<N, Vectors>& run,
                                        const Vector<Accumulator<T>, N> (&accumulators)[Vectors]) const {
    round_and_store(run, finished(run, accumulators));
  }

  template <int N, int Vectors>
  __device__ __forceinline__ void round_and_store(const Run<N, Vectors>& run,
                                                  const Vector<Accumulator<T>, N * Vectors>& results) const {
    with_access(run, [&]<class Out, int Access>() {
      for_each_access<Access>(reinterpret_cast<Out*>(d), d_strides, run, [&](Out* to, int i) {
        Vector<Accumulator<T>, Access> access;
#pragma unroll
        for (int j = 0; j < Access; ++j) access[j] = results[i * Access + j];
        store_global_vector(to, narrow_vector<Out>(access));
      });
    });
  }

  // Calls function<Out, Access>() with the type of C and D, and how many of them move at a time.
  template <int N, int Vectors, class Function>
  __device__ __forceinline__ void with_access(const Run<N, Vectors>& run, const Function& function) const {
    const auto as = [&]<class Out>(Out) {
      N > 1 && run.is_aligned ? function.template operator()<Out, N>() : function.template operator()<Out, 1>();
    };
    holds_accumulators() ? as(Accumulator<T>{}) : as(Element{});
  }

  template <int Access, int N, int Vectors, class Out, class Function>
  static __device__ __forceinline__ void for_each_access(Out* base, const Strides& strides, const Run<N, Vectors>& run,
                                                         const Function& function) {
    constexpr int kPerVector = N / Access;
    const Index col_stride = Access == 1 ? strides.col : 1;
    base += run.first.row * strides.row + run.first.col * col_stride;
#pragma unroll
    for (int i = 0; i < Vectors; ++i, base += run.step.row * strides.row + run.step.col * col_stride) {
#pragma unroll
      for (int j = 0; j < kPerVector; ++j) {
        if (i < run.count && (Access > 1 || j < run.width)) function(base + j * col_stride, i * kPerVector + j);
      }
    }
  }
};

}  // namespace gemmsteps
