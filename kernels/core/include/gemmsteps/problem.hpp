// The one problem that every step solves: D = activation(alpha * A * B + bias + beta * C). Plain C++, no CUDA headers.
#pragma once

#include <cstdint>
#include <optional>
#include <type_traits>

namespace gemmsteps {

using Index = std::int64_t;

// How elements are stored.
enum class Type : std::uint8_t { f64, f32, f16, bf16, i8, i32, e4m3, e5m2 };

// What the arithmetic promises. f32_fast and tf32 store floats, and are used only when asked for.
enum class Precision : std::uint8_t { f64, f32, f32_fast, tf32, f16, bf16, int8, fp8 };

enum class Layout : std::uint8_t { row_major, col_major };

// `swiglu` takes the left half of the columns as gates and the right half as values, and gives silu(gate) * value.
enum class Activation : std::uint8_t { none, relu, gelu, gelu_tanh, silu, swiglu };

// A matrix, or a strided batch of matrices, in memory that the caller owns. Strides count elements.
template <class Void>
struct BasicView {
  Void* data = nullptr;
  Type type = Type::f32;
  Index rows = 0;
  Index cols = 0;
  Layout layout = Layout::row_major;
  Index ld = 0;            // from one row to the next if row-major, else from one column to the next
  Index batch_stride = 0;  // from one matrix to the next; 0 shares an input across the batch

  // Anything that may be written may be read.
  template <class To = const void, std::enable_if_t<std::is_same_v<To, const void>, int> = 0>
  operator BasicView<To>() const {
    return {data, type, rows, cols, layout, ld, batch_stride};
  }
};
using View = BasicView<void>;
using ConstView = BasicView<const void>;

struct Problem {
  ConstView a{};  // m x k
  ConstView b{};  // k x n, of A's type; e4m3 and e5m2 may be mixed where the step allows it
  ConstView c{};  // m x n, of D's type; either D itself or apart from it; ignored when beta is 0
  View d{};       // m x n, or m x n/2 for swiglu; of A's type, or f32 for 16-bit inputs
  double alpha = 1;
  double beta = 0;
  Index batch = 1;
  std::optional<Precision> precision{};  // by default the full precision of A's type
  // 1 x n, added to every row, or m x 1, added to every column; of A's type, or f32 for 16-bit inputs.
  std::optional<ConstView> bias{};
  Activation activation = Activation::none;
  // With 8-bit inputs D holds f32, f16 or bf16, or for int8 the exact sums as i32, and a bias holds D's type or f32.
  // Scales are floats that multiply the elements of A and B. Their shape says which elements share one: all, those of
  // a row of A or a column of B, or, for fp8 and in both operands at once, those of a block.
  std::optional<ConstView> a_scales{};  // 1 x 1, m x 1, or m x ceil(k/128)
  std::optional<ConstView> b_scales{};  // 1 x 1, 1 x n, or ceil(k/128) x ceil(n/128)

  [[nodiscard]] Index m() const { return a.rows; }
  [[nodiscard]] Index n() const { return b.cols; }
  [[nodiscard]] Index k() const { return a.cols; }
};

}  // namespace gemmsteps
