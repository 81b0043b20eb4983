// Refusals. Each throws `invalid_argument`, naming the argument that is wrong and what would work.
#pragma once

#include "kernels/core/context.hpp"

namespace gemmsteps {

// Sizes, types and strides. Needs no GPU, and looks at no pointer.
void validate_description(const Problem& problem);

// The memory that a described problem reads and writes: on `device`, or on the host if that is null.
void validate_memory(const Problem& problem, const Device* device, cudaStream_t stream);

void validate_device_pointer(const char* name, const void* pointer, const Device& device, cudaStream_t stream);

inline bool is_empty(const Problem& problem) { return problem.m() == 0 || problem.n() == 0 || problem.batch == 0; }

// A and B have one type, but for the two of fp8.
bool can_multiply(Type a, Type b);

// Whether it asks for nothing but integer sums, so that D may hold i32.
bool keeps_integers(const Problem& problem);

// Scalars count as zero in the type that they are applied in.
bool reads_c(const Problem& problem);
bool reads_a_and_b(const Problem& problem);

}  // namespace gemmsteps
