// What every family includes. It turns a family's typed launch function into the Kernel values that `auto` prices.
//
// A configuration is a struct with the kernel's Traits and a launch function for any pair of layouts:
//
//   template <class T> struct Config {
//     static constexpr Traits kTraits{...};
//     template <Layout LA, Layout LB> static void run(Context&, Matrix<T, LA> a, Matrix<T, LB> b, Output<T> d);
//   };
//
// In place of d it may take the Problem.
#pragma once

#include <vector>

#include "kernels/core/launch.cuh"
#include "kernels/core/matrix.cuh"
#include "kernels/core/step.hpp"
#include "kernels/epilogue/numbers.cuh"
#include "kernels/schedule/batch.cuh"
#include "kernels/tiles/tiling.cuh"

namespace gemmsteps {

// Compiles and calls Config::run for one pair of layouts, unless its needs rule the pair out.
template <class T, class Config, Layout LA, Layout LB>
void run_if_laid_out(const Problem& problem, Context& context) {
  constexpr Needs kNeeds = Config::kTraits.needs;
  if constexpr (kNeeds.a_layout.value_or(LA) == LA && kNeeds.b_layout.value_or(LB) == LB) {
    if (problem.a.layout != LA || problem.b.layout != LB) return;
    const auto a = Matrix<typename FormatOf<T>::A, LA>::from(problem.a);
    const auto b = Matrix<typename FormatOf<T>::B, LB>::from(problem.b);
    if constexpr (requires { Config::run(context, a, b, problem); }) {
      Config::run(context, a, b, problem);
    } else {
      Config::run(context, a, b, Output<T>::from(problem));
    }
  }
}

template <class T, class Config>
void run_typed(const Problem& problem, Context& context) {
  run_if_laid_out<T, Config, Layout::row_major, Layout::row_major>(problem, context);
  run_if_laid_out<T, Config, Layout::row_major, Layout::col_major>(problem, context);
  run_if_laid_out<T, Config, Layout::col_major, Layout::row_major>(problem, context);
  run_if_laid_out<T, Config, Layout::col_major, Layout::col_major>(problem, context);
}

template <class T, class Config>
Kernel kernel_of(const char* label = "", Precision precision = kPrecisionOf<T>) {
  Kernel kernel{.precision = precision, .traits = Config::kTraits, .run = run_typed<T, Config>, .label = label};
  if constexpr (requires { Config::gates; }) kernel.gates = Config::gates;
  if constexpr (requires { Config::takes; }) kernel.takes = Config::takes;
  return kernel;
}

// For the 8-bit type In, from a configuration that takes Numbers. Which of those runs depends on the type of D.
template <class In, template <class> class Config>
Kernel scaled_kernel_of() {
  Kernel kernel = kernel_of<In, Config<Scaled<In, bfloat16>>>();
  kernel.run = [](const Problem& problem, Context& context) {
    with_numbers<In>(problem, [&]<class Numbers>() { run_typed<In, Config<Numbers>>(problem, context); });
  };
  return kernel;
}

// One kernel for each of the types Ts, from a configuration that takes only the type...
template <template <class> class Config, class... Ts>
std::vector<Kernel> kernels_for() {
  return {kernel_of<Ts, Config<Ts>>()...};
}

// ...or the type and a tile shape.
template <template <class, class> class Config, class Tiling, class... Ts>
std::vector<Kernel> tiled_kernels() {
  return {kernel_of<Ts, Config<Ts, Tiling>>(kIsUnaligned<Tiling> ? "unaligned" : "")...};
}

// Joins lists of kernels, the defaults first.
template <class... Lists>
std::vector<Kernel> join(std::vector<Kernel> first, const Lists&... rest) {
  (first.insert(first.end(), rest.begin(), rest.end()), ...);
  return first;
}

}  // namespace gemmsteps
