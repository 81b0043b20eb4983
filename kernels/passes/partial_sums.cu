// The second half of split-K: adds the partial sums in a fixed order, then applies the epilogue.
#include "kernels/core/launch.cuh"
#include "kernels/core/matrix.cuh"
#include "kernels/epilogue/numbers.cuh"
#include "kernels/passes/passes.hpp"
#include "kernels/ptx/dependent_launch.cuh"

namespace gemmsteps {
namespace {

constexpr int kThreads = 256;
constexpr int kWidth = kPartialSumVector;  // neighbours in a row that one thread adds up
constexpr int kInFlight = 8;

// A block takes blockDim.x vectors. Its blockDim.y rows of threads share out the partial sums of each.
template <class Numbers, class T = typename Numbers::In>
__global__ void __launch_bounds__(kThreads, 2)
    add_partials(Matrix<Accumulator<T>, Layout::row_major> partials, int count, Output<typename Numbers::Out> d,
                 Numbers numbers) {
  __shared__ Vector<Accumulator<T>, kWidth> shares[kThreads];
  const Index vectors_per_row = ceil_div(d.cols, kWidth), vectors_per_matrix = d.rows * vectors_per_row;
  const Index index = Index{blockIdx.x} * blockDim.x + threadIdx.x;
  const Index matrix = index / vectors_per_matrix, within = index % vectors_per_matrix;
  const bool across = d.d_strides.col == 1;  // neighbouring threads follow D's layout
  const Index minor = within % (across ? vectors_per_row : d.rows),
              major = within / (across ? vectors_per_row : d.rows);
  const Index row = across ? major : minor, col = (across ? minor : major) * kWidth;
  const int inside = matrix < d.batch ? count_below(d.cols, col, kWidth) : 0;
  ptx::wait_and_let_next_start();

  Vector<Accumulator<T>, kWidth> accumulators{};
  const auto add = [&](const Vector<Accumulator<T>, kWidth>& more) {
#pragma unroll
    for (int i = 0; i < kWidth; ++i) accumulators[i] += more[i];
  };
  const Accumulator<T>* from = partials.address(row, col) + (matrix * count + threadIdx.y) * partials.batch_stride;
  for (int part = inside > 0 ? threadIdx.y : count; part < count; part += kInFlight * blockDim.y) {
    Vector<Accumulator<T>, kWidth> parts[kInFlight] = {};
#pragma unroll
    for (int i = 0; i < kInFlight; ++i, from += blockDim.y * partials.batch_stride) {
      if (part + i * static_cast<int>(blockDim.y) < count)
        parts[i] = load_vector<kWidth>(from);  // padding is never stored
    }
#pragma unroll
    for (const auto& more : parts) add(more);
  }
  if (blockDim.y > 1) {
    shares[threadIdx.y * blockDim.x + threadIdx.x] = accumulators;
    __syncthreads();
    if (threadIdx.y != 0) return;
#pragma unroll 8
    for (unsigned y = 1; y < blockDim.y; ++y) add(shares[y * blockDim.x + threadIdx.x]);
  }
  if (inside == 0) return;
  d.move_to_batch(matrix);
  numbers.template store_rows<kWidth, 1>(d, /*is_transposed=*/false, matrix, {row, col}, 0, 1, {accumulators});
}

template <class Numbers>
void launch_add_partials(const ConstView& partials, int count, const Problem& problem, Context& context) {
  const Index vectors = problem.batch * problem.m() * ceil_div(problem.n(), kWidth);
  // Few outputs with many partial sums each would leave most of the chip idle.
  unsigned reducers = 1;
  while (reducers < 64 && static_cast<int>(reducers) * kInFlight < count &&
         vectors * reducers < Index{context.device.multiprocessors} * 4 * kThreads) {
    reducers *= 2;
  }
  const dim3 block{kThreads / reducers, reducers};
  launch<add_partials<Numbers>>(context,
                                {.grid = grid_of(ceil_div(vectors, block.x)), .block = block, .starts_early = true},
                                Matrix<Accumulator<typename Numbers::In>, Layout::row_major>::from(partials), count,
                                Output<typename Numbers::Out>::from(problem), Numbers::of(problem));
}

}  // namespace

KSplit split_k(Index k, int count, int granule) {
  if (count <= 1) return {.count = 1, .depth = k};
  const Index depth = std::min(round_up(ceil_div(k, count), granule), k);
  return {.count = static_cast<int>(ceil_div(k, depth)), .depth = depth};
}

Problem partial_form(const Problem& problem, KSplit split) {
  Problem partial = problem;
  partial.alpha = 1;
  partial.beta = 0;
  partial.bias.reset();
  if (!has_block_scales(problem)) partial.a_scales = partial.b_scales = std::nullopt;
  partial.activation = Activation::none;
  partial.batch = problem.batch * split.count;
  const Index ld = round_up(problem.n(), kWidth);
  partial.d = {nullptr,         accumulator_of(problem.a.type), problem.m(), problem.n(), Layout::row_major, ld,
               problem.m() * ld};
  partial.c = partial.d;
  return partial;
}

void add_partial_sums(const ConstView& partials, int count, const Problem& problem, Context& context) {
  const auto add = [&]<class Numbers>() { launch_add_partials<Numbers>(partials, count, problem, context); };
  if (precision_of(problem) == Precision::int8) return with_numbers<int8>(problem, add);
  if (precision_of(problem) == Precision::fp8) return with_numbers<e4m3>(problem, add);
  with_element_type(problem.a.type, [&]<class T>() { add.template operator()<Unscaled<T>>(); });
}

}  // namespace gemmsteps
