// The scales of an 8-bit operand.
#pragma once

#include "host/python/form.hpp"

namespace gemmsteps::python {

enum class Side : std::uint8_t { a, b };

// A vector counts as A's column or B's row of scales. An array that has to be copied is replaced with its copy.
// Whether the matrices have a shape that fits is left to the library.
ConstView view_of_scales(Array& scales, Side side, Sizes batch, const Framework& framework);

}  // namespace gemmsteps::python
