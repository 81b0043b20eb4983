// The kernel that follows a library's product where the library has no epilogue for the problem.
#pragma once

#include "kernels/core/context.hpp"
#include "kernels/core/views.hpp"

namespace gemmsteps {

// D = activation(product + bias). `product` is m x n, with D's type and layout, and may be D itself.
void finish_elementwise(const ConstView& product, const Problem& problem, Context& context);

}  // namespace gemmsteps
