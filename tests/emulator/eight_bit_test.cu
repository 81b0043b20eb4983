// Tensor cores on bytes. The fragments are filled by the formulas of the PTX ISA's sections "Matrix Fragments for
// mma.m16n8k32" and "for mma.m8n8k16", and not by any code that the kernels or the emulator use.
#include <cuda_fp8.h>

#include <cmath>

#include "kernels/ptx/mma.cuh"
#include "kernels/ptx/tma.cuh"
#include "kernels/ptx/wgmma.cuh"
#include "tests/emulator/harness.hpp"

namespace gemmsteps::emulator {
namespace {

using e4m3 = __nv_fp8_e4m3;
using e5m2 = __nv_fp8_e5m2;

enum class Instruction { mma, turing_mma, wgmma };
constexpr int kRows = 64, kCols = 16, kDepth = 32;

// d += a * b, `times` over. A is row-major and B column-major. A warp takes 16 rows.
template <Instruction Kind, class A, class B, class Sum>
__global__ void multiply_bytes(Sum* d, const A* a, const B* b, int times) {
  const int group = threadIdx.x % 32 >> 2, in_group = threadIdx.x % 4, top = threadIdx.x / 32 * 16;
  const auto sum_at = [&](int i) {
    return &d[(top + group + (i % 4 < 2 ? 0 : 8)) * kCols + i / 4 * 8 + in_group * 2 + (i & 1)];
  };
  const auto bits = [](auto element) -> std::uint32_t { return reinterpret_cast<std::uint8_t&>(element); };
  Sum sums[8];
  for (int i = 0; i < 8; ++i) sums[i] = *sum_at(i);

  if constexpr (Kind == Instruction::wgmma) {  // unswizzled blocks of 8 rows by 16 bytes
    auto& tiles = ptx::dynamic_shared<std::uint8_t[(kRows + kCols) / 8][2][8][16]>();
    for (int i = threadIdx.x; i < (kRows + kCols) * kDepth; i += blockDim.x) {
      const int row = i / kDepth, k = i % kDepth;
      tiles[row / 8][k / 16][row % 8][k % 16] = row < kRows ? bits(a[i]) : bits(b[i - kRows * kDepth]);
    }
    ptx::fence_async_proxy();
    __syncthreads();
    const auto descriptor = [](const void* start) { return ptx::shared_address(start) / 16 | 8 << 16 | 16ULL << 32; };
    ptx::wgmma_fence();
    for (int i = 0; i < times; ++i) {
      if constexpr (std::is_integral_v<Sum>) {
        ptx::wgmma_int8(sums, descriptor(tiles[0]), descriptor(tiles[kRows / 8]), true);
      } else {
        ptx::wgmma_fp8<A, B>(sums, descriptor(tiles[0]), descriptor(tiles[kRows / 8]), true);
      }
    }
    ptx::wgmma_commit();
    ptx::wgmma_wait<0>();
    ptx::pin_registers(sums);
  } else {
    std::uint32_t left[4] = {}, right[2][2] = {};
    for (int i = 0; i < 16; ++i) {
      const int row = group + (i % 8 < 4 ? 0 : 8), k = in_group * 4 + (i & 3) + (i < 8 ? 0 : 16);
      left[i / 4] |= bits(a[(top + row) * kDepth + k]) << i % 4 * 8;
      const int col = i / 8 * 8 + group, b_k = in_group * 4 + (i & 3) + (i % 8 < 4 ? 0 : 16);
      right[i / 8][i / 4 % 2] |= bits(b[col * kDepth + b_k]) << i % 4 * 8;
    }
    for (int turn = 0; turn < times; ++turn) {
#pragma unroll
      for (int j = 0; j < 2; ++j) {
        auto& four = reinterpret_cast<Sum(&)[4]>(sums[4 * j]);
        if constexpr (Kind == Instruction::turing_mma) {
#pragma unroll
          for (int i = 0; i < 4; ++i) {
            asm("mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%0,%1}, {%2}, {%3}, {%0,%1};"
                : "+r"(four[i % 2 * 2]), "+r"(four[i % 2 * 2 + 1])
                : "r"(left[i]), "r"(right[j][i / 2]));
          }
        } else if constexpr (std::is_integral_v<Sum>) {
          ptx::mma_int8(four, left, right[j]);
        } else {
          ptx::mma_fp8<A, B>(four, left, right[j]);
        }
      }
    }
  }
  for (int i = 0; i < 8; ++i) *sum_at(i) = sums[i];
}

template <Instruction Kind, class A, class B, class Sum = float>
struct Operands {
  Buffer<A> a{kRows * kDepth};
  Buffer<B> b{kCols * kDepth};
  Buffer<Sum> d{kRows * kCols};

  void multiply(int times = 1) const {
    ASSERT_TRUE(is_clean(run(multiply_bytes<Kind, A, B, Sum>, {1, 128, 4096}, d.data(), a.data(), b.data(), times)));
  }

  // Of whole numbers from -span to span - 1, added to `start`.
  void expect_exact(int span, Sum start) const {
    for (int i = 0; i < kRows * kDepth; ++i) a[i] = A(static_cast<float>(i * 37 % 257 % (2 * span) - span));
    for (int i = 0; i < kCols * kDepth; ++i) b[i] = B(static_cast<float>(i * 59 % 263 % (2 * span) - span));
    std::ranges::fill(d, start);
    multiply();
    for (int i = 0; i < kRows * kCols; ++i) {
      double sum = start;
      for (int k = 0; k < kDepth; ++k) sum += float(a[i / kCols * kDepth + k]) * float(b[i % kCols * kDepth + k]);
      ASSERT_EQ(d[i], sum) << i;
    }
  }
};

TEST(EightBits, IntegerSumsAreExact) {
  Operands<Instruction::mma, std::int8_t, std::int8_t, int>().expect_exact(128, (1 << 30) + 1);
  Operands<Instruction::turing_mma, std::int8_t, std::int8_t, int>().expect_exact(128, (1 << 30) + 1);
  Operands<Instruction::wgmma, std::int8_t, std::int8_t, int>().expect_exact(128, (1 << 30) + 1);
}

template <Instruction Kind>
void expect_every_pair_of_types() {
  Operands<Kind, e4m3, e4m3>().expect_exact(7, 3);
  Operands<Kind, e4m3, e5m2>().expect_exact(7, 3);
  Operands<Kind, e5m2, e4m3>().expect_exact(7, 3);
  Operands<Kind, e5m2, e5m2>().expect_exact(7, 3);
}

TEST(EightBits, Fp8TypesMayBeMixed) {
  expect_every_pair_of_types<Instruction::mma>();
  expect_every_pair_of_types<Instruction::wgmma>();
}

TEST(EightBits, Fp8SumsKeepFourteenBits) {
  const Operands<Instruction::wgmma, e4m3, e5m2> ones;
  std::ranges::fill(ones.a, e4m3(1.0F));
  std::ranges::fill(ones.b, e5m2(1.0F));
  ones.a[kDepth] = e4m3(NAN);
  ones.b[3 * kDepth] = reinterpret_cast<const e5m2&>("\x7c"[0]);  // infinity
  ones.d[1] = 0x1p14F;
  ones.d[2] = -0x1p14F;
  ones.multiply(1024);
  EXPECT_EQ(ones.d[0], 0x1p14F) << "from there on, each product is cut to nothing";
  EXPECT_EQ(ones.d[1], 0x1p14F);
  EXPECT_EQ(ones.d[2], -0x1p14F);
  EXPECT_EQ(ones.d[3], INFINITY);
  EXPECT_TRUE(std::isnan(ones.d[kCols]));
}

template <class Fp8>
__global__ void round_trip(float* values) {
  values[threadIdx.x] = float(Fp8(values[threadIdx.x]));
}

template <class Fp8>
void expect_conversions_like_the_hosts() {
  constexpr float kValues[] = {0, -0.3F, 17, 19, 448, 465, -1e6F, 57344, INFINITY, 0x1p-9F, 0x1p-10F, 0x3p-17F};
  const Buffer<float> values(std::size(kValues));
  std::ranges::copy(kValues, values.begin());
  ASSERT_TRUE(is_clean(run(round_trip<Fp8>, {1, std::size(kValues)}, values.data())));
  for (std::size_t i = 0; i < values.size(); ++i) EXPECT_EQ(values[i], float(Fp8(kValues[i]))) << kValues[i];
}

TEST(EightBits, ConversionsRoundToEvenAndSaturate) {
  expect_conversions_like_the_hosts<e4m3>();
  expect_conversions_like_the_hosts<e5m2>();
}

}  // namespace
}  // namespace gemmsteps::emulator
