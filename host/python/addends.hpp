// What is added to a product. A `c` that repeats along its rows or columns is a bias, and is never copied out whole.
#pragma once

#include "host/python/form.hpp"

namespace gemmsteps::python {

struct Addends {
  std::optional<Array> c, bias;

  void validate(const Form& product) const;

  // Sets the problem's c and bias, and may clear its beta; the rest must be set. An array that has to be copied is
  // replaced here with its copy.
  void add_to(Problem& problem, const Form& product, const Framework& framework);
};

}  // namespace gemmsteps::python
