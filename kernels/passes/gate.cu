// The epilogue of a gated problem, for the kernels in which no thread holds both the gate and the value of an output.
#include "kernels/core/launch.cuh"
#include "kernels/epilogue/output.cuh"
#include "kernels/passes/passes.hpp"
#include "kernels/ptx/dependent_launch.cuh"

namespace gemmsteps {
namespace {

constexpr int kThreads = 256, kWidth = 4;

// `halves` is the epilogue of the whole product, and `d` only rounds and stores.
template <class T>
__global__ void __launch_bounds__(kThreads, 2)
    gate(Matrix<Accumulator<T>, Layout::row_major> product, Output<T> halves, Output<T> d) {
  const Index vectors_per_row = ceil_div(d.cols, kWidth), index = Index{blockIdx.x} * kThreads + threadIdx.x;
  const Index col = index % vectors_per_row * kWidth, row = index / vectors_per_row % d.rows;
  const Index matrix = index / vectors_per_row / d.rows;
  ptx::wait_and_let_next_start();
  if (matrix >= d.batch) return;
  product.move_to_batch(matrix);
  halves.move_to_batch(matrix);

  const int width = count_below(d.cols, col, kWidth);
  Vector<Accumulator<T>, kWidth> gates{}, values{};
#pragma unroll
  for (int i = 0; i < kWidth; ++i) {
    if (i >= width) continue;
    gates[i] = product.at(row, col + i);
    values[i] = product.at(row, d.cols + col + i);
  }
  const Run<kWidth, 1> left{{row, col}, {}, 1, width, false}, right{{row, d.cols + col}, {}, 1, width, false};
  gates = halves.finished(left, {gates});
  values = halves.before_activation(right, {values});
#pragma unroll
  for (int i = 0; i < kWidth; ++i) values[i] *= gates[i];
  d.of_batch(matrix).round_and_store(Run<kWidth, 1>{left.first, {}, 1, width, d.alignment >= kWidth && width == kWidth},
                                     values);
}

}  // namespace

void apply_gate(const ConstView& product, const Problem& problem, Context& context) {
  Problem rounding{.a = problem.a, .b = problem.b, .c = problem.d, .d = problem.d, .batch = problem.batch};
  rounding.b.cols = problem.d.cols;
  const Index vectors = problem.batch * problem.m() * ceil_div(problem.d.cols, kWidth);
  with_element_type(epilogue_type_of(problem), [&]<class T>() {
    launch<gate<T>>(context, {.grid = grid_of(ceil_div(vectors, kThreads)), .block = kThreads, .starts_early = true},
                    Matrix<Accumulator<T>, Layout::row_major>::from(product), Output<T>::from(problem),
                    Output<T>::from(rounding));
  });
}

}  // namespace gemmsteps
