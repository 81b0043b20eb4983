// From arrays of any shape and strides, under the rules of `a @ b`, to one Problem.
#pragma once

#include "host/python/array.hpp"

namespace gemmsteps::python {

struct Arguments {
  nb::handle a, b, c, bias, out;  // the last three may be None
  double alpha, beta;
  Activation activation;
  std::string_view step;
  std::optional<Precision> precision;
  nb::handle a_scales = Py_None, b_scales = Py_None, out_dtype = Py_None;  // for 8-bit inputs
};

// How many columns the activation makes of the product's. Raises ValueError if it cannot take so many.
Index output_columns(Activation activation, Index columns);

// Enqueues the product on the framework's current stream, and returns `out` or a new array.
nb::object multiply(const Framework& framework, const Arguments& arguments);

}  // namespace gemmsteps::python
