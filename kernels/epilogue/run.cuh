// The elements of D that a thread finishes together.
#pragma once

#include "kernels/core/matrix.cuh"

namespace gemmsteps {

// Up to `Vectors` vectors of up to N neighbours in a row.
template <int N, int Vectors>
struct Run {
  Coordinate first, step;
  int count, width;  // how many vectors, and how many elements of each, are inside
  bool is_aligned;   // and whole, so that each vector is one access
};

}  // namespace gemmsteps
