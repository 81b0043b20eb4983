// One read and one write of each element, in 16-byte vectors where the matrices allow.
#include "host/baselines/elementwise.hpp"
#include "host/verify/elements.hpp"
#include "kernels/core/launch.cuh"
#include "kernels/epilogue/activation.cuh"
#include "kernels/ptx/dependent_launch.cuh"

namespace gemmsteps {
namespace {

constexpr int kThreads = 256;

// All matrices are row-major here.
struct Elementwise {
  ConstView product, bias;  // a bias that is not there has no address
  View d;
  Index vectors_per_row, vectors;
  Position to_values;  // from a gate
  Activation activation;
  bool bias_in_vectors;
};

template <class T, int Width>
__device__ Vector<Accumulator<T>, Width> widened(const ConstView& view, Position at) {
  const auto stored = load_vector<Width>(static_cast<const T*>(view.data) + offset_of(view, at));
  Vector<Accumulator<T>, Width> values;
#pragma unroll
  for (int i = 0; i < Width; ++i) values[i] = widen(stored[i]);
  return values;
}

template <class T, int Width>
__device__ Vector<Accumulator<T>, Width> with_bias(const Elementwise& work, Position at) {
  auto values = widened<T, Width>(work.product, at);
  if (work.bias.data == nullptr) return values;
  Vector<Accumulator<T>, Width> bias;
  if (work.bias_in_vectors) {
    bias = widened<T, Width>(work.bias, {at.matrix, 0, at.col});
  } else {
#pragma unroll
    for (int i = 0; i < Width; ++i) {
      const bool repeats = i > 0 && work.bias.cols == 1;
      bias[i] = repeats ? bias[0] : static_cast<Accumulator<T>>(read_bias(work.bias, {at.matrix, at.row, at.col + i}));
    }
  }
#pragma unroll
  for (int i = 0; i < Width; ++i) values[i] += bias[i];
  return values;
}

template <class T, int Width>
__global__ void __launch_bounds__(kThreads) elementwise(const __grid_constant__ Elementwise work) {
  const Index index = Index{blockIdx.x} * kThreads + threadIdx.x, line = index / work.vectors_per_row;
  const Position at{line / work.d.rows, line % work.d.rows, index % work.vectors_per_row * Width};
  ptx::wait_and_let_next_start();
  if (index >= work.vectors) return;

  const bool gates = work.activation == Activation::swiglu;
  Vector<Accumulator<T>, Width> results = with_bias<T, Width>(work, at), values;
  if (gates) values = with_bias<T, Width>(work, {at.matrix, at.row + work.to_values.row, at.col + work.to_values.col});
  if (work.activation != Activation::none) activate<Width, /*AtOnce=*/Width>(results.values, work.activation);
  if (gates) {
#pragma unroll
    for (int i = 0; i < Width; ++i) results[i] *= values[i];
  }
  store_vector(static_cast<T*>(work.d.data) + offset_of(work.d, at), narrow_vector<T>(results));
}

template <class T, int Width>
void launch_widest(Elementwise work, Index batch, Context& context) {
  constexpr Index kBytes = Width * sizeof(T);
  if constexpr (Width > 1) {
    const bool fits = work.d.cols % Width == 0 && is_aligned(work.d, kBytes) && is_aligned(work.product, kBytes);
    if (!fits) return launch_widest<T, Width / 2>(work, batch, context);
  }
  const ConstView& bias = work.bias;
  work.bias_in_vectors = bias.type == work.d.type && bias.cols > 1 && col_stride(bias) == 1 && is_aligned(bias, kBytes);
  work.vectors_per_row = work.d.cols / Width;
  work.vectors = batch * work.d.rows * work.vectors_per_row;
  launch<elementwise<T, Width>>(
      context, {.grid = grid_of(ceil_div(work.vectors, kThreads)), .block = kThreads, .starts_early = true}, work);
}

}  // namespace

void finish_elementwise(const ConstView& product, const Problem& problem, Context& context) {
  const bool by_rows = problem.d.layout == Layout::row_major;
  const Problem stored = by_rows ? problem : transposed(problem);
  const Index half = problem.d.cols;
  const Elementwise work{.product = by_rows ? product : transposed(product),
                         .bias = stored.bias.value_or(ConstView{}),
                         .d = stored.d,
                         .to_values = {0, by_rows ? 0 : half, by_rows ? half : 0},
                         .activation = problem.activation};
  with_element_type(problem.d.type,
                    [&]<class T>() { launch_widest<T, kVectorWidth<T>>(work, problem.batch, context); });
}

}  // namespace gemmsteps
