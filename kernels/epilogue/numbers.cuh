// What a kernel multiplies, what it writes, and how its sums become the accumulators that the epilogue takes.
// A kernel that serves both plain and scaled operands takes one of these two as its parameter `Numbers`.
#pragma once

#include "kernels/epilogue/output.cuh"
#include "kernels/epilogue/scales.cuh"

namespace gemmsteps {

// The sums are the accumulators. For int8 they are exact, and so is D.
template <class T>
struct Unscaled {
  using In = T;
  using Out = T;
  static constexpr bool kHasScales = false, kPromotes = false;

  static Unscaled of(const Problem& /*problem*/) { return {}; }

  template <int Rows, int Cols, int Threads>
  __device__ __forceinline__ void prefetch(const StripOrigin& /*tile*/, Index /*blocks*/) const {}

  template <int Sums, class Use>
  __device__ __forceinline__ void finish_strip(const StripOrigin& /*origin*/, const Accumulator<T> (&sums)[Sums],
                                               const Use& use) const {
    use(sums);
  }

  template <int N, int Vectors>
  __device__ __forceinline__ void store_rows(const Output<T>& d, bool /*is_transposed*/, Index /*matrix*/,
                                             Coordinate first, int step, int count,
                                             const Vector<Accumulator<T>, N> (&sums)[Vectors]) const {
    d.store_rows(first, step, count, sums);
  }
};

struct NothingLeft {
  __device__ void operator()() const {}
};

// Operands of 8 bits, and a D of the 16-bit type `Result` or of floats. e4m3 stands for either FP8 type.
template <class Input, class Result>
struct Scaled {
  using In = Input;
  using Out = Result;
  static constexpr bool kHasScales = true;
  static constexpr bool kPromotes = ptx::kIsFp8<In>;  // each block of K is summed apart, and added to a total

  Scales of_blocks, of_sums;
  bool a_is_e5m2, b_is_e5m2;

  static Scaled of(const Problem& problem) {
    return {has_block_scales(problem) ? Scales::of(problem) : Scales{},
            has_epilogue_scales(problem) ? Scales::of(problem) : Scales{}, problem.a.type == Type::e5m2,
            problem.b.type == Type::e5m2};
  }

  // Calls function<A, B>() with the FP8 types. Only what it does is compiled four times, and not the whole kernel.
  template <class Function>
  __device__ __forceinline__ void with_types(const Function& function) const {
    const auto with_a = [&]<class A>() {
      b_is_e5m2 ? function.template operator()<A, e5m2>() : function.template operator()<A, e4m3>();
    };
    a_is_e5m2 ? with_a.template operator()<e5m2>() : with_a.template operator()<e4m3>();
  }

  // For `Threads` neighbouring threads: the scales of a tile's sums, and those of its first `blocks` of K.
  template <int Rows, int Cols, int Threads>
  __device__ __forceinline__ void prefetch(const StripOrigin& tile, Index blocks) const {
    of_sums.a.template prefetch<Rows, Threads>(tile.matrix, tile.row, 0, 1);
    of_sums.b.template prefetch<Cols, Threads>(tile.matrix, tile.col, 0, 1);
    if (!kPromotes || blocks == 0) return;
    const int count = count_below(blocks, 0, kPrefetchedBlocks);
    of_blocks.a.template prefetch<Rows, Threads>(tile.matrix, tile.row, tile.block, count);
    of_blocks.b.template prefetch<Cols, Threads>(tile.matrix, tile.col, tile.block, count);
  }

  // For a whole warp: use(the accumulators of a strip), whose sums are complete once make_sums() returns.
  // Its scales are on their way meanwhile.
  template <int Sums, class Use, class MakeSums = NothingLeft>
  __device__ __forceinline__ void finish_strip(StripOrigin origin, const Accumulator<In> (&sums)[Sums], const Use& use,
                                               const MakeSums& make_sums = {}) const {
    origin.block = 0;
    StripScales<2 * Sums, /*ByColumn=*/true> scales(of_sums, origin);
    const auto block = scales.next();
    make_sums();
    constexpr int kAtOnce = Sums < 16 ? Sums : 16;  // more, behind one branch, would need registers twice over
    float accumulators[Sums];
#pragma unroll
    for (int first = 0; first < Sums; first += kAtOnce) {
      scales.template for_each<kAtOnce>(block, first,
                                        [&](int i, float scale) { accumulators[i] = scaled(sums[i], scale); });
    }
    use(accumulators);
  }

  // Output::store_rows for sums. `d` may be the transpose of D.
  template <int N, int Vectors>
  __device__ __forceinline__ void store_rows(const Output<Out>& d, bool is_transposed, Index matrix, Coordinate first,
                                             int step, int count,
                                             const Vector<Accumulator<In>, N> (&sums)[Vectors]) const {
    const auto [down, across] = of_sums.transposed_if(is_transposed);
    Vector<float, N> of_cols, accumulators[Vectors];
#pragma unroll
    for (int j = 0; j < N; ++j) of_cols[j] = across.load(across.address(matrix, first.col + j));
#pragma unroll
    for (int i = 0; i < Vectors; ++i) {
      const float of_row = down.load(down.address(matrix, first.row + i * step));
#pragma unroll
      for (int j = 0; j < N; ++j) accumulators[i][j] = scaled(sums[i][j], of_row * of_cols[j]);
    }
    d.store_rows(first, step, count, accumulators);
  }

 private:
  static constexpr int kPrefetchedBlocks = 128;

  // Never fused with what follows, so that every store route gives the same bits.
  static __device__ __forceinline__ float scaled(Accumulator<In> sum, float scale) {
    return __fmul_rn(static_cast<float>(sum), scale);
  }
};

// Calls function<Numbers>() for a problem whose operands hold the 8-bit type In.
template <class In, class Function>
void with_numbers(const Problem& problem, const Function& function) {
  if constexpr (std::is_same_v<In, int8>) {
    if (problem.d.type == Type::i32) return function.template operator()<Unscaled<int8>>();
  }
  if (problem.d.type == Type::f16) return function.template operator()<Scaled<In, half>>();
  function.template operator()<Scaled<In, bfloat16>>();
}

}  // namespace gemmsteps
