// The FP64 result that steps are compared with. It shares no code with them.
#pragma once

#include "host/verify/memory.hpp"

namespace gemmsteps {

// Both on the device, as dense row-major m x n matrices of doubles, one after the other.
struct Reference {
  DeviceBuffer product;    // A B, with their scales
  DeviceBuffer magnitude;  // |A| |B|; not computed for an exact check
};

Reference reference_of(const Problem& problem, bool with_magnitude);

// About how much device memory that takes.
double reference_bytes(const Problem& problem, bool with_magnitude);

// D = A B + beta D, for dense doubles on the device, a row-major D and a beta of 0 or 1. Small problems go to Eigen.
// Large ones go to cuBLAS DGEMM, or to Eigen as well on the emulator.
void multiply_small(const Problem& problem);
void multiply_large(const Problem& problem);

}  // namespace gemmsteps
