// The two CPU baselines. They differ only in how they form the sums.
#include <vector>

#include "host/baselines/steps.hpp"
#include "host/verify/activations.hpp"
#include "host/verify/eigen_product.hpp"
#include "host/verify/elements.hpp"
#include "kernels/core/views.hpp"

namespace gemmsteps {
namespace {

template <class T>
void triple_loop(const Problem& problem) {
  const Index a_step = col_stride(problem.a), b_step = row_stride(problem.b);
  for (Index matrix = 0; matrix < problem.batch; ++matrix) {
    for (Index row = 0; row < problem.m(); ++row) {
      for (Index col = 0; col < problem.n(); ++col) {
        const T* a = static_cast<const T*>(problem.a.data) + offset_of(problem.a, {matrix, row, 0});
        const T* b = static_cast<const T*>(problem.b.data) + offset_of(problem.b, {matrix, 0, col});
        T sum = 0;
        for (Index k = 0; k < problem.k(); ++k) sum += a[k * a_step] * b[k * b_step];
        static_cast<T*>(problem.d.data)[offset_of(problem.d, {matrix, row, col})] = sum;
      }
    }
  }
}

void eigen(const Problem& problem) { eigen_add_product(problem, true); }

// Calls function(position, i) for the elements of a batch, row by row.
template <class Function>
void for_each_element(const ConstView& view, Index batch, const Function& function) {
  std::size_t i = 0;
  for (Index matrix = 0; matrix < batch; ++matrix) {
    for (Index row = 0; row < view.rows; ++row) {
      for (Index col = 0; col < view.cols; ++col) function(Position{matrix, row, col}, i++);
    }
  }
}

// A batch of zeros shaped like `view`, in the type of its sums.
template <class T>
View dense_like(const ConstView& view, Index batch, std::vector<T>& memory) {
  memory.resize(static_cast<std::size_t>(view.rows * view.cols * batch));
  return {memory.data(), accumulator_of(view.type), view.rows, view.cols, Layout::row_major,
          view.cols,     view.rows * view.cols};
}

// CPUs compute on floats, so 16-bit operands are converted first.
template <class T>
ConstView widened(const ConstView& view, Index batch, std::vector<T>& memory) {
  if (view.type == accumulator_of(view.type)) return view;
  const View copy = dense_like(view, batch, memory);
  for_each_element(view, batch,
                   [&](Position at, std::size_t i) { memory[i] = static_cast<T>(read_element(view, at)); });
  return copy;
}

template <class T, void (*Multiply)(const Problem&)>
void run_on_cpu(const Problem& problem, Context& /*context*/) {
  std::vector<T> a, b, sums;
  const View sums_view =
      dense_like({.type = problem.d.type, .rows = problem.m(), .cols = problem.n()}, problem.batch, sums);
  if (problem.k() > 0) {
    Multiply({.a = widened(problem.a, problem.batch, a),
              .b = widened(problem.b, problem.batch, b),
              .d = sums_view,
              .batch = problem.batch});
  }
  const auto alpha = static_cast<T>(problem.k() > 0 ? problem.alpha : 0), beta = static_cast<T>(problem.beta);
  const auto before_activation = [&](Position at) {
    T x = alpha * sums[static_cast<std::size_t>(offset_of(sums_view, at))];
    if (problem.bias) x += static_cast<T>(read_bias(*problem.bias, at));
    return beta != 0 ? x + beta * static_cast<T>(read_element(problem.c, at)) : x;
  };
  for_each_element(problem.d, problem.batch, [&](Position at, std::size_t /*i*/) {
    const T value = is_gated(problem) ? before_activation({at.matrix, at.row, at.col + problem.d.cols}) : 1;
    write_element(problem.d, at, reference_activation(problem.activation, before_activation(at)) * value);
  });
}

template <void (*Floats)(const Problem&), void (*Doubles)(const Problem&)>
std::vector<Kernel> cpu_kernels() {
  std::vector<Kernel> kernels;
  for (const Precision precision : {Precision::f32, Precision::f64, Precision::f16, Precision::bf16}) {
    kernels.push_back({.precision = precision,
                       .traits = {.units = Units::cpu},
                       .run = precision == Precision::f64 ? run_on_cpu<double, Doubles> : run_on_cpu<float, Floats>});
  }
  return kernels;
}

}  // namespace

Step cpu_loop_step() {
  return {.name = "cpu_loop",
          .idea = "The plain triple loop, on one CPU core",
          .kernels = cpu_kernels<triple_loop<float>, triple_loop<double>>(),
          .op = Op::baseline};
}

Step cpu_eigen_step() {
  return {.name = "cpu_eigen",
          .idea = "Eigen with OpenMP, on all CPU cores",
          .kernels = cpu_kernels<eigen, eigen>(),
          .op = Op::baseline};
}

}  // namespace gemmsteps
