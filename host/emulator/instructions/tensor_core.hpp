// The arithmetic and the register layouts that mma.sync, WMMA and wgmma share.
#pragma once

#include <span>

#include "host/emulator/compile/decoder.hpp"
#include "host/emulator/machine/warp.hpp"

namespace gemmsteps::emulator {

struct Shape {
  int m = 0, n = 0, k = 0;
};
// From a modifier such as m16n8k16.
Shape shape_of(Decoder& d);

// The part of a matrix that one warp holds in its registers. Each register covers a block of 8 lines: lane / 4 is the
// line, and lane % 4 the place along it.
struct Fragment {
  enum Role : std::uint8_t { kA, kB, kAccumulator };

  Role role;
  int rows, cols;
  Type type;

  static Fragment of(Role role, Shape shape, Type type);
  [[nodiscard]] int per_register() const { return std::max(32 / type.bits, 1); }
  [[nodiscard]] int registers() const { return rows * cols / kLanes / per_register(); }
  [[nodiscard]] Type cell() const { return type.bits == 64 ? kB64 : kB32; }

  // Element i of register r of a lane is at first + i * step + lane % 4 * quad + lane / 4 * line.
  struct Walk {
    int first, step, quad, line;

    [[nodiscard]] int at(int lane, int i) const { return first + i * step + lane % 4 * quad + lane / 4 * line; }
  };
  // For a matrix whose rows and columns are so many elements apart.
  [[nodiscard]] Walk walk(int r, int row_stride, int col_stride) const;
};

// One instruction's operands, unpacked, row-major and dense.
struct Product {
  static constexpr Shape kLargest{64, 256, 64};

  Shape shape;
  alignas(64) std::array<double, std::size_t{kLargest.m} * kLargest.k> a;
  alignas(64) std::array<double, std::size_t{kLargest.k} * kLargest.n> b;
  alignas(64) std::array<double, std::size_t{kLargest.m} * kLargest.n> accumulators;

  // The calling thread's, since its instructions never overlap.
  static Product& start(Shape shape);

  // A fragment of A or of the accumulators may start at a later row.
  void take(const Warp& warp, const Fragment& fragment, const Slot* slots, int first_row = 0);
  // accumulators += a * b, as a chain of fused multiply-adds in FP64.
  // The sums of FP8 `operands` are much shorter.
  void multiply(Cluster& cluster, Type operands);
  // An FP32 sum is cut, not rounded. An integer wraps unless it `saturates`.
  void give(const Warp& warp, const Fragment& fragment, const Slot* slots, bool saturates, int first_row = 0) const;
};

// Unpacks `count` words, putting element i of word w at to[w * word_step + i * step].
void unpack(Type type, const std::uint32_t* words, int count, double* to, int word_step, int step);
// Stands for a value that was never set. Its payload survives the arithmetic.
double unset_number();

}  // namespace gemmsteps::emulator
