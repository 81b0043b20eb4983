#include "host/emulator/instructions/tensor_core.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "host/emulator/instructions/float_format.hpp"
#include "host/emulator/machine/cluster.hpp"
#include "host/emulator/machine/tally.hpp"

namespace gemmsteps::emulator {
namespace {

constexpr int kTileRows = 4, kTileCols = 8;

// Calls use(a function from an element's bits to its value).
template <class Use>
[[gnu::always_inline]] inline void with_reader(Type type, const Use& use) {
  if (type == kF16) return use([](std::uint32_t bits) { return f16_value(bits); });
  if (type == kBf16) return use([](std::uint32_t bits) { return bf16_value(bits); });
  if (type.kind == Type::kE4m3) return use([](std::uint32_t bits) { return e4m3_value(bits); });
  if (type.is_float() && type.bits == 32) {
    return use(
        [mask = type == kF32 ? ~0U : ~0x1fffU](std::uint32_t bits) { return std::bit_cast<float>(bits & mask); });
  }
  use([type](std::uint32_t bits) -> double {
    if (type.is_float()) return value_of(bits, type);
    const int spare = 32 - type.bits;
    return type.is_signed() ? double(std::int32_t(bits << spare) >> spare) : double(bits << spare >> spare);
  });
}

std::uint32_t cut_to_f32(double sum) {
  return to_cell(static_cast<float>(std::bit_cast<double>(std::bit_cast<std::uint64_t>(sum) & ~low_bits(52 - 23))));
}

std::uint64_t finish(const Warp& warp, double sum, Type type, bool saturates) {
  if (!type.is_float()) {
    return std::uint32_t(static_cast<std::int64_t>(saturates ? std::clamp<double>(sum, INT32_MIN, INT32_MAX) : sum));
  }
  if (!std::isnan(sum)) return type == kF32 ? cut_to_f32(sum) : bits_of(sum, type);
  const bool is_unset = uses_unset(warp, cut_to_f32(sum), kF32) || uses_unset(warp, to_cell(sum), kF64) ||
                        uses_unset(warp, 0x7c00 | (cut_to_f32(sum) >> 13 & 0x3ff), kF16);
  return is_unset ? kFromUnset & low_bits(type.bits) : bits_of(sum, type);
}

// FP8 tensor cores line up the products and the accumulator by the largest, and truncate each of them, and their sum,
// to 13 bits of fraction. A float holds any such product exactly.
void multiply_fp8(Product& product) {
  constexpr int kFraction = 13, kWidth = 8;
  constexpr std::uint32_t kExponent = 0x7f800000, kLeastUnit = (kFraction + 1) << 23;
  const std::ptrdiff_t m = product.shape.m, n = product.shape.n, k = product.shape.k;
  for (std::ptrdiff_t col = 0; col < n; col += kWidth) {
    float b[Product::kLargest.k][kWidth];
    for (std::ptrdiff_t l = 0; l < k; ++l) std::copy_n(&product.b[l * n + col], kWidth, b[l]);
    for (std::ptrdiff_t row = 0; row < m; ++row) {
      double* const accumulators = &product.accumulators[row * n + col];
      float terms[Product::kLargest.k + 1][kWidth], per_unit[kWidth], units[kWidth] = {};
      std::uint32_t largest[kWidth] = {};
      std::copy_n(accumulators, kWidth, terms[k]);
      for (std::ptrdiff_t l = 0; l < k; ++l) {
        const auto a = static_cast<float>(product.a[row * k + l]);
#pragma omp simd
        for (int j = 0; j < kWidth; ++j) terms[l][j] = a * b[l][j];
      }
      for (std::ptrdiff_t l = 0; l <= k; ++l) {
#pragma omp simd
        for (int j = 0; j < kWidth; ++j) largest[j] = std::max(largest[j], to_cell(terms[l][j]) & kExponent);
      }
      for (int j = 0; j < kWidth; ++j)
        per_unit[j] = (1 << kFraction) / from_cell<float>(std::max(largest[j], kLeastUnit));
      for (std::ptrdiff_t l = 0; l <= k; ++l) {
#pragma omp simd
        for (int j = 0; j < kWidth; ++j) units[j] += std::trunc(terms[l][j] * per_unit[j]);
      }
      for (int j = 0; j < kWidth; ++j) {
        if (largest[j] != kExponent) {
          accumulators[j] = from_cell<float>(to_cell(units[j]) & ~low_bits(23 - kFraction)) / per_unit[j];
          continue;
        }
        for (std::ptrdiff_t l = 0; l < k; ++l) accumulators[j] += terms[l][j];  // an infinity or a NaN
      }
    }
  }
}

}  // namespace

double unset_number() { return std::bit_cast<float>(static_cast<std::uint32_t>(kFromUnset)); }

Shape shape_of(Decoder& d) {
  const std::string name(
      d.modifier([](std::string_view each) { return each.size() > 5 && each[0] == 'm' && each[1] <= '9'; }));
  Shape shape;
  Decoder::require(std::sscanf(name.c_str(), "m%3dn%3dk%3d", &shape.m, &shape.n, &shape.k) == 3 && shape.m > 0 &&
                   shape.n > 0 && shape.k > 0 && shape.m % 8 == 0 && shape.n % 8 == 0 &&
                   shape.m <= Product::kLargest.m && shape.n <= Product::kLargest.n && shape.k <= Product::kLargest.k);
  return shape;
}

Fragment Fragment::of(Role role, Shape shape, Type type) {
  const Fragment fragment{role, role == kB ? shape.k : shape.m, role == kA ? shape.k : shape.n, type};
  Decoder::require(type.count == 1 &&
                   (role == kAccumulator ? type.bits >= 16 : shape.k % (4 * fragment.per_register()) == 0));
  return fragment;
}

Fragment::Walk Fragment::walk(int r, int row_stride, int col_stride) const {
  const int packed = per_register(), row_blocks = rows / 8;
  if (role == kA)
    return {r % row_blocks * 8 * row_stride + r / row_blocks * 4 * packed * col_stride, col_stride, packed * col_stride,
            row_stride};
  if (role == kB) {
    const int k_blocks = rows / (4 * packed);
    return {r % k_blocks * 4 * packed * row_stride + r / k_blocks * 8 * col_stride, row_stride, packed * row_stride,
            col_stride};
  }
  // A lane has two neighbouring accumulators of each block.
  const int element = r * packed, block = element / 2;
  return {block % row_blocks * 8 * row_stride + (block / row_blocks * 8 + element % 2) * col_stride, col_stride,
          2 * col_stride, row_stride};
}

Product& Product::start(Shape shape) {
  thread_local const std::unique_ptr<Product> product = std::make_unique_for_overwrite<Product>();
  product->shape = shape;
  return *product;
}

void unpack(Type type, const std::uint32_t* words, int count, double* to, int word_step, int step) {
  with_reader(type, [&](const auto& read) {
    for (int shift = 0; shift < 32; shift += type.bits, to += step) {
      for (int w = 0; w < count; ++w) to[std::ptrdiff_t{w} * word_step] = read(words[w] >> shift);
    }
  });
}

void Product::take(const Warp& warp, const Fragment& fragment, const Slot* slots, int first_row) {
  double* const matrix = std::array{a.data(), b.data(), accumulators.data()}[fragment.role] + first_row * fragment.cols;
  const Type type = fragment.type;
  for (int r = 0, registers = fragment.registers(); r < registers; ++r) {
    const Fragment::Walk walk = fragment.walk(r, fragment.cols, 1);
    for (int i = 0; i < fragment.per_register(); ++i) {
      alignas(64) PerLane<double> values;
      if (type == kF64) {
        std::memcpy(values.data(), warp.cells<double>(slots[r]), sizeof values);
      } else {
        with_reader(type, [&, cells = warp.cells(slots[r])](const auto& read) {
          for (int lane = 0; lane < kLanes; ++lane) values[lane] = read(cells[lane] >> i * type.bits);
        });
      }
#pragma GCC unroll 32
      for (int lane = 0; lane < kLanes; ++lane) matrix[walk.at(lane, i)] = values[lane];
    }
  }
}

void Product::multiply(Cluster& cluster, Type operands) {
  const std::ptrdiff_t m = shape.m, n = shape.n, k = shape.k;
  cluster.tally.counters.tensor_core_flops += 2 * m * n * k;
  if (operands.is_float() && operands.bits == 8) return multiply_fp8(*this);
  for (std::ptrdiff_t row = 0; row < m; row += kTileRows) {
    for (std::ptrdiff_t col = 0; col < n; col += kTileCols) {
      std::array<std::array<double, kTileCols>, kTileRows> tile;
      for (int i = 0; i < kTileRows; ++i) std::copy_n(&accumulators[(row + i) * n + col], kTileCols, tile[i].begin());
      for (std::ptrdiff_t l = 0; l < k; ++l) {
#pragma GCC unroll 4
        for (int i = 0; i < kTileRows; ++i) {
#pragma omp simd
          for (int j = 0; j < kTileCols; ++j)
            tile[i][j] = std::fma(a[(row + i) * k + l], b[l * n + col + j], tile[i][j]);
        }
      }
      for (int i = 0; i < kTileRows; ++i) std::ranges::copy(tile[i], &accumulators[(row + i) * n + col]);
    }
  }
}

void Product::give(const Warp& warp, const Fragment& fragment, const Slot* slots, bool saturates, int first_row) const {
  const double* const matrix = accumulators.data() + first_row * fragment.cols;
  const Type type = fragment.type;
  for (int r = 0, registers = fragment.registers(); r < registers; ++r) {
    const Fragment::Walk walk = fragment.walk(r, fragment.cols, 1);
    if (type == kF32) {
      alignas(64) PerLane<double> sums;
#pragma GCC unroll 32
      for (int lane = 0; lane < kLanes; ++lane) sums[lane] = matrix[walk.at(lane, 0)];
      std::uint32_t* const cells = warp.cells(slots[r]);
      for (int lane = 0; lane < kLanes; ++lane) cells[lane] = cut_to_f32(sums[lane]);
      const auto is_new_nan = [&](int lane) {
        return ((cells[lane] & 0x7fffffff) > 0x7f800000) & (cells[lane] != static_cast<std::uint32_t>(kFromUnset));
      };
      for_each_lane(lanes_where(is_new_nan),
                    [&](int lane) { cells[lane] = finish(warp, sums[lane], type, saturates); });
      continue;
    }
    for (int lane = 0; lane < kLanes; ++lane) {
      std::uint64_t packed = 0;
      for (int i = 0; i < fragment.per_register(); ++i)
        packed |= finish(warp, matrix[walk.at(lane, i)], type, saturates) << i * type.bits;
      warp.set_bits(slots[r], lane, type.bits == 64, packed);
    }
  }
}

}  // namespace gemmsteps::emulator
