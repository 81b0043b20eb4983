// The emulator's instructions for tensor cores. Registers are laid out as the PTX ISA says, except in WMMA
// fragments, whose layout is unspecified.
#pragma once

#include <cstdint>

namespace gemmsteps::emulator {

enum class Format : std::uint8_t { f16, bf16, tf32, f32 };

// cvt.rna: to nearest, ties away from zero.
inline std::uint32_t round_to_tf32(float x) {
  return (__builtin_isnan(x) != 0 ? 0x7fffffffU : __builtin_bit_cast(std::uint32_t, x) + 0x1000U) & ~0x1fffU;
}

// ldmatrix.x4 and stmatrix.x4
void load_matrices(std::uint32_t* registers, const void* row, bool transposed);
void store_matrices(void* row, const std::uint32_t* registers, bool transposed);

// mma.sync: m16n8k16 for 16-bit inputs, m16n8k8 for TF32, m16n8k4 for FP64.
void mma(Format input, float* d, const std::uint32_t* a, const std::uint32_t* b);
void mma_f64(double* d, double a_upper, double a_lower, double b);

struct FragmentShape {
  enum class Role : std::uint8_t { a, b, sums };
  Role role;
  Format format;
  int rows, cols;
};

// Lane i holds the i-th 32nd of a fragment's elements, counted row by row.
void load_fragment(void* elements, FragmentShape shape, const void* memory, unsigned ld, bool row_major);
void store_fragment(const void* elements, FragmentShape shape, void* memory, unsigned ld, bool row_major);
void multiply_fragments(void* d, const void* a, const void* b, const void* c, FragmentShape a_shape,
                        FragmentShape sums_shape);

// One wgmma.mma_async with FP32 sums.
struct Wgmma {
  Format input;
  int n;
  float* d;
  const std::uint32_t* a_registers;  // or null, if `a` describes a tile in shared memory
  std::uint64_t a, b;
  bool a_transposed, b_transposed, accumulates;
};

void wgmma(const Wgmma& operands);
void wgmma_fence();
void wgmma_commit();
void wgmma_wait(int pending);

}  // namespace gemmsteps::emulator
