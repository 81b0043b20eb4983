// The public interface: one Problem at a time, on the current GPU. It needs C++17, and no CUDA headers.
// Nothing here prints, exits or throws. Calls are asynchronous, safe from any thread, and may be captured in a graph.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "gemmsteps/problem.hpp"

struct CUstream_st;  // a cudaStream_t points to this
struct __half;
struct __nv_bfloat16;
struct __nv_fp8_e4m3;
struct __nv_fp8_e5m2;

namespace gemmsteps {

struct [[nodiscard]] Status {
  enum class Code : std::uint8_t {
    ok,
    invalid_argument,  // the call is wrong
    unsupported,       // the call is right, but this step, GPU or build cannot serve it
    out_of_memory,
    gpu_fault,
  };
  Code code = Code::ok;
  std::string message{};  // what is wrong, and what would work

  [[nodiscard]] bool ok() const { return code == Code::ok; }
};

template <class T>
constexpr Type type_of_element() {
  using Element = std::remove_const_t<T>;
  if constexpr (std::is_same_v<Element, double>) {
    return Type::f64;
  } else if constexpr (std::is_same_v<Element, float>) {
    return Type::f32;
  } else if constexpr (std::is_same_v<Element, __half>) {
    return Type::f16;
  } else if constexpr (std::is_same_v<Element, std::int8_t>) {
    return Type::i8;
  } else if constexpr (std::is_same_v<Element, std::int32_t>) {
    return Type::i32;
  } else if constexpr (std::is_same_v<Element, __nv_fp8_e4m3>) {
    return Type::e4m3;
  } else if constexpr (std::is_same_v<Element, __nv_fp8_e5m2>) {
    return Type::e5m2;
  } else {
    static_assert(std::is_same_v<Element, __nv_bfloat16>,
                  "elements are double, float, __half, __nv_bfloat16, int8_t, int32_t, __nv_fp8_e4m3 or __nv_fp8_e5m2; "
                  "for any other pointer, name the Type first");
    return Type::bf16;
  }
}

template <class T>
using ViewOf = std::conditional_t<std::is_const_v<T>, ConstView, View>;

// Views of device memory. Without `ld` the rows, or the columns, follow each other with no gap.
// With the Type first they take any pointer, as in row_major(Type::bf16, bits, m, k).
template <class T>
ViewOf<T> row_major(Type type, T* data, Index rows, Index cols, std::optional<Index> ld = {}, Index batch_stride = 0) {
  return {data, type, rows, cols, Layout::row_major, ld.value_or(cols), batch_stride};
}
template <class T>
ViewOf<T> col_major(Type type, T* data, Index rows, Index cols, std::optional<Index> ld = {}, Index batch_stride = 0) {
  return {data, type, rows, cols, Layout::col_major, ld.value_or(rows), batch_stride};
}
template <class T>
ViewOf<T> row_major(T* data, Index rows, Index cols, std::optional<Index> ld = {}, Index batch_stride = 0) {
  return row_major(type_of_element<T>(), data, rows, cols, ld, batch_stride);
}
template <class T>
ViewOf<T> col_major(T* data, Index rows, Index cols, std::optional<Index> ld = {}, Index batch_stride = 0) {
  return col_major(type_of_element<T>(), data, rows, cols, ld, batch_stride);
}

// A vector, as a matrix of one column.
template <class T>
ViewOf<T> column(T* data, Index size, Index stride = 1) {
  return row_major(data, size, 1, stride);
}

// The same as a matrix of one row, such as a bias for every row of D.
template <class T>
ViewOf<T> row_vector(T* data, Index size, Index stride = 1) {
  return col_major(data, 1, size, stride);
}

struct Step;

// A step's name, given as any kind of string. A program that never gives one links `auto` alone, and none of the
// ladder.
class StepName : public std::string_view {
 public:
  constexpr StepName() : std::string_view("auto") {}
  template <class Text, std::enable_if_t<std::is_convertible_v<const Text&, std::string_view>, int> = 0>
  constexpr StepName(const Text& name) : std::string_view(name), find_(named) {}

 private:
  friend const Step& step_of(StepName name);
  static const Step& named(std::string_view name);

  const Step& (*find_)(std::string_view) = nullptr;
};

struct Options {
  CUstream_st* stream = nullptr;
  StepName step{};
  // Device memory that stays the call's until its work is done. Without it, scratch comes from the library's pool.
  void* workspace = nullptr;
  std::size_t workspace_bytes = 0;
};

// Enqueues the problem. A refused call leaves D untouched.
Status gemm(const Problem& problem, const Options& options = {}) noexcept;

// As in BLAS: C = alpha * A * B + beta * C, and y = alpha * A * x + beta * y for columns x and y.
Status gemm(double alpha, const ConstView& a, const ConstView& b, double beta, const View& c,
            const Options& options = {}) noexcept;
Status gemv(double alpha, const ConstView& a, const ConstView& x, double beta, const View& y,
            const Options& options = {}) noexcept;

// Whether the step serves these sizes, types and strides on the current GPU, and if not, why. Pointers may be null.
Status can_serve(const Problem& problem, StepName step = {}) noexcept;

// How much workspace the problem needs, often none. That depends on how its pointers are aligned; null counts as well
// aligned.
Status workspace_bytes(const Problem& problem, std::size_t& bytes, StepName step = {}) noexcept;

struct StepInfo {
  std::string_view name;
  std::string_view op;    // "gemm", or "gemv" if it needs m = 1 or n = 1
  std::string_view idea;  // one line
  bool detour = false;    // shown for what it teaches, and not expected to beat the step before
  std::vector<Precision> precisions{};
  std::vector<Precision> available{};  // those that the current GPU and this build can run
  std::string reason{};                // why the others are not available
};

// The matrix ladder in order, then `auto`, then the matrix-vector ladder. It needs no GPU, and is empty only if the
// host is out of memory.
std::vector<StepInfo> steps() noexcept;

// "f32", "bf16" and so on.
std::string_view to_string(Precision precision) noexcept;

}  // namespace gemmsteps
