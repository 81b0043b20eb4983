// Copies matrices between any two layouts, alignments and number types, an element at a time.
#include "kernels/core/element.cuh"
#include "kernels/core/launch.cuh"
#include "kernels/passes/passes.hpp"
#include "kernels/ptx/arch.cuh"

namespace gemmsteps {
namespace {

constexpr int kThreads = 256;
constexpr int kSide = 64;  // of a block's tile
constexpr int kRowsPerPass = kThreads / kSide, kPasses = kSide / kRowsPerPass;

// A batch of matrices, with the contiguous index as the column.
template <class T>
struct Rows {
  T* data;
  Index rows, cols, ld, batch_stride;

  template <class Void>
  static Rows of(const BasicView<Void>& view) {
    return {static_cast<T*>(view.data), stored_rows(view), stored_cols(view), view.ld, view.batch_stride};
  }

  // How many of a thread's rows, counted from `row`, are inside.
  __device__ int rows_from(Index row, Index col) const { return col < cols ? count_below(rows, row, kSide) : 0; }
};

template <class From, class To>
__global__ void __launch_bounds__(kThreads, ptx::kArch == 75 || sizeof(To) == 8 ? 4 : 6)
    convert_elements(Rows<const From> from, Rows<To> to, bool transposes, unsigned tiles_across, unsigned tiles_down) {
  __shared__ From tile[kSide][kSide + (sizeof(From) < 4 ? 4 / sizeof(From) : 1)];
  const Index across = blockIdx.x % tiles_across, down = blockIdx.x / tiles_across % tiles_down;
  const Index matrix = blockIdx.x / tiles_across / tiles_down;
  const int x = threadIdx.x % kSide, y = threadIdx.x / kSide;

  const Index from_row = (transposes ? across : down) * kSide + y, from_col = (transposes ? down : across) * kSide + x;
  const int from_rows = from.rows_from(from_row, from_col);
  const From* source = from.data + matrix * from.batch_stride + from_row * from.ld + from_col;
  From values[kPasses];
#pragma unroll
  for (int i = 0; i < kPasses; ++i, source += kRowsPerPass * from.ld) {
    values[i] = i * kRowsPerPass < from_rows ? *source : From{};
  }
  if (transposes) {
#pragma unroll
    for (int i = 0; i < kPasses; ++i) tile[y + i * kRowsPerPass][x] = values[i];
    __syncthreads();
#pragma unroll
    for (int i = 0; i < kPasses; ++i) values[i] = tile[x][y + i * kRowsPerPass];
  }

  const Index to_row = down * kSide + y, to_col = across * kSide + x;
  const int to_rows = to.rows_from(to_row, to_col);
  To* target = to.data + matrix * to.batch_stride + to_row * to.ld + to_col;
#pragma unroll
  for (int i = 0; i < kPasses; ++i, target += kRowsPerPass * to.ld) {
    if (i * kRowsPerPass < to_rows) *target = To(values[i]);
  }
}

template <class From, class To>
void launch_convert(const Copy& copy, Context& context) {
  const Index across = ceil_div(stored_cols(copy.to), kSide), down = ceil_div(stored_rows(copy.to), kSide);
  launch<convert_elements<From, To>>(context, {.grid = grid_of(across * down * copy.batch), .block = kThreads},
                                     Rows<const From>::of(copy.from), Rows<To>::of(copy.to),
                                     copy.from.layout != copy.to.layout, static_cast<unsigned>(across),
                                     static_cast<unsigned>(down));
}

}  // namespace

void convert(const Copy& copy, Context& context) {
  // Integers and 8-bit floats are only ever moved, which any type of their size can do.
  if (copy.from.type == copy.to.type && is_8_bit(copy.to.type)) return launch_convert<int8, int8>(copy, context);
  if (copy.from.type == copy.to.type && copy.to.type == Type::i32) return launch_convert<float, float>(copy, context);
  with_element_type(copy.from.type, [&]<class From>() {
    with_element_type(copy.to.type, [&]<class To>() {
      if constexpr (std::is_same_v<From, To> || sizeof(From) + sizeof(To) == sizeof(float) + sizeof(half)) {
        launch_convert<From, To>(copy, context);
      } else {
        throw std::logic_error("no pass converts between these types");
      }
    });
  });
}

}  // namespace gemmsteps
