// How far an element may be from the reference. The terms are derived in docs/checking.md.
#pragma once

#include "host/verify/case.hpp"

namespace gemmsteps {

struct Tolerance {
  // Up to x = alpha A B + bias + beta C.
  double of_magnitude = 0;  // times |alpha| |A| |B| + |bias| + |beta| |C|: rounding of inputs, sums and scalars
  double of_terms = 0;      // times |alpha A B| + |bias| + |beta C|: rounding to the output type too early
  double underflow = 0;

  double slope = 1;          // the activation's steepest
  double of_activation = 0;  // times |x|: computing it

  // If `exact`, the element must be what rounding once can make of a value within those terms. Else these are added.
  bool exact = false;
  double of_result = 0;  // times the result: its rounding to the output type
  double result_underflow = 0;
};

Tolerance tolerance_of(const Case& test);

}  // namespace gemmsteps
