// The same as family.cuh, for int8 and fp8 and a configuration that takes Numbers.
#pragma once

#include "kernels/epilogue/numbers.cuh"
#include "kernels/tuned/family.cuh"

namespace gemmsteps {

// Which compiled kernel runs depends on the type of D.
template <class In, template <class> class Config>
Kernel scaled_kernel_of() {
  Kernel kernel = kernel_of<In, Config<Scaled<In, bfloat16>>>();
  kernel.run = [](const Problem& problem, Context& context) {
    with_numbers<In>(problem, [&]<class Numbers>() { run_typed<In, Config<Numbers>>(problem, context); });
  };
  return kernel;
}

template <template <class> class Config>
std::vector<Kernel> kernels_for_bytes() {
  return {scaled_kernel_of<int8, Config>(), scaled_kernel_of<e4m3, Config>()};
}

}  // namespace gemmsteps
