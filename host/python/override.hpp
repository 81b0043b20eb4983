// What PyTorch's dispatcher calls while gemmsteps is enabled. It is compiled, since small products wait for the host.
#pragma once

#include "host/python/array.hpp"

namespace gemmsteps::python {

// A kernel for an operator such as aten::addmm. `parts` is the Override tuple of gemmsteps/_overrides.py.
nb::object serve(const nb::tuple& parts, const nb::args& tensors, const nb::kwargs& options);

// like.new_empty(shape), by `empty_strided` if the tensor is on the device that `current_device` names.
nb::object empty_on_current_device(const nb::callable& empty_strided, const nb::callable& current_device,
                                   nb::handle like, const nb::tuple& shape);

}  // namespace gemmsteps::python
