// Enough bytes in flight to keep memory busy, whatever the shape. Every thread has up to eight 16-byte loads under way,
// and K is split over as many lanes, warps and blocks as it takes to fill the chip. Partial sums meet by shuffles, then
// in shared memory, then in the launcher's split-K pass. Intensity in FP32: 1/2 FLOP per byte.
#include <bit>

#include "kernels/ptx/async_copy.cuh"
#include "kernels/ptx/dependent_launch.cuh"
#include "kernels/tuned/families.hpp"
#include "kernels/tuned/family.cuh"

namespace gemmsteps {
namespace {

constexpr int kInFlight = 8;
constexpr int kRowsAlongK = 2;  // for each thread, where K is contiguous

// With K across the stored rows, a block must be large to have both long runs of each stored row and many stored rows
// under way.
template <Layout LA>
constexpr int kMostThreads = LA == Layout::row_major ? 256 : 1024;

// A thread reads a patch of kRows x kDepth at a time, in vectors of Width along the contiguous index.
template <int Width, Layout LA>
struct Patch {
  static constexpr bool kAlongK = LA == Layout::row_major;
  static constexpr int kRows = kAlongK ? kRowsAlongK : Width, kDepth = kAlongK ? Width : 1;
  static constexpr int kVectors = kRows * kDepth / Width,
                       kAtOnce = (kRows == 8 ? 6 : kInFlight) / kVectors;  // 8 sums leave less room
};

// threadIdx.x runs along the contiguous index of the matrix, and threadIdx.y along the other.
template <class T, int Width, Layout LA>
__global__ void __launch_bounds__(kMostThreads<LA>, blocks_that_fit(kMostThreads<LA>, 80))
    gemv_split(Matrix<T, LA> a, Matrix<T, Layout::col_major> x, Output<T> y, KSplit split) {
  using P = Patch<Width, LA>;
  __shared__ Accumulator<T> warp_partials[kMostThreads<LA>][P::kRows];
  select_part(blockIdx.z, split, a, x, y);
  const int down = P::kAlongK ? threadIdx.y : threadIdx.x, threads_down = P::kAlongK ? blockDim.y : blockDim.x;
  const int deep = P::kAlongK ? threadIdx.x : threadIdx.y, threads_deep = P::kAlongK ? blockDim.x : blockDim.y;
  const Index block_row = Index{blockIdx.x} * threads_down * P::kRows, row = block_row + down * P::kRows;
  const int rows = count_below(a.rows, row, P::kRows), k_step = threads_deep * P::kDepth;
  const T* a_from = a.address(row, deep * P::kDepth);
  const T* x_from = x.address(deep * P::kDepth, 0);
  const Index a_step = k_step * a.col_stride(), next_row = rows > 1 ? a.ld : 0;
  Index k_left = rows > 0 ? a.cols - deep * P::kDepth : 0;
  // The kernel before may still be writing the matrix, but it writes to L2 as well.
#pragma unroll
  for (int i = 0; i < kInFlight; ++i) {
    if (i / P::kVectors * k_step < k_left)
      ptx::prefetch_to_l2(a_from + i / P::kVectors * a_step + i % P::kVectors * next_row);
  }
  ptx::wait_for_earlier_kernels();
  if (y.bias.exists() && deep == 0 && rows > 0) ptx::prefetch_to_l1(y.bias.data + y.bias.bytes_to({row, 0}));
  // Large blocks that came early and waited long would crowd onto the SMs that are free now.
  if (P::kAlongK || a.cols <= P::kAtOnce * k_step) ptx::let_next_kernel_start();

  Accumulator<T> accumulators[P::kRows] = {};
  for (; k_left > 0; k_left -= P::kAtOnce * k_step) {
    const int inside = count_below(k_left, 0, P::kAtOnce * k_step);
    GuardedVector<T, Width> a_vectors[P::kAtOnce][P::kVectors];
    GuardedVector<T, P::kDepth> x_vectors[P::kAtOnce];
#pragma unroll
    for (int i = 0; i < P::kAtOnce; ++i, a_from += a_step, x_from += k_step) {
#pragma unroll
      for (int r = 0; r < P::kVectors; ++r) a_vectors[i][r].load_if(i * k_step < inside, a_from + r * next_row);
      x_vectors[i].load_if(i * k_step < inside, x_from);
    }
#pragma unroll
    for (int i = 0; i < P::kAtOnce; ++i) {
#pragma unroll
      for (int e = 0; e < P::kRows * P::kDepth; ++e) {
        accumulators[e / P::kDepth] += a_vectors[i][e / Width].widened(e % Width) * x_vectors[i].widened(e % P::kDepth);
      }
    }
  }
  ptx::let_next_kernel_start();

  // The lanes that share rows are neighbours if K is the contiguous index, and blockDim.x apart if not.
  const int nearest = P::kAlongK ? 1 : threads_down;
  const int reducers = threads_deep * nearest < kWarpSize ? threads_deep : kWarpSize / nearest;
  for (int distance = nearest; distance < nearest * reducers; distance *= 2) {
#pragma unroll
    for (int r = 0; r < P::kRows; ++r) accumulators[r] += __shfl_xor_sync(kAllLanes, accumulators[r], distance);
  }
  if (deep % reducers == 0) {
#pragma unroll
    for (int r = 0; r < P::kRows; ++r) warp_partials[deep / reducers * threads_down + down][r] = accumulators[r];
  }
  __syncthreads();
#pragma unroll 1
  for (int r = threadIdx.y * blockDim.x + threadIdx.x; r < threads_down * P::kRows; r += blockDim.x * blockDim.y) {
    Accumulator<T> sum = 0;
#pragma unroll 4
    for (int part = 0; part < threads_deep / reducers; ++part) {
      sum += warp_partials[part * threads_down + r / P::kRows][r % P::kRows];
    }
    y.store(block_row + r, 0, sum);
  }
}

// Start with as few threads along K as keep the loads coalesced, and add more while the chip has room.
GemvShape shape_along_k(Index patches_down, Index patches_deep, Index matrices, int width, const Device& device) {
  constexpr int kThreads = kMostThreads<Layout::row_major>;
  int deep = std::bit_ceil<unsigned>(std::min<Index>(patches_deep, kWarpSize));
  const auto blocks = [&] { return ceil_div(patches_down, kThreads / deep) * matrices; };
  while (deep < kThreads && deep * 4 < patches_deep && blocks() < 16 * device.multiprocessors) deep *= 2;
  return {kThreads / deep, deep, blocks(), deep * width * kInFlight / kRowsAlongK};
}

// Start with a warp along each stored row, and shorten the runs only to reach more of the chip.
GemvShape shape_across_k(Index patches_down, Index depth, Index matrices, int vector_bytes, const Device& device) {
  int down = std::bit_ceil<unsigned>(std::min<Index>(patches_down, kWarpSize));
  const auto blocks = [&] { return ceil_div(patches_down, down) * matrices; };
  while (down * vector_bytes > 128 && 4 * blocks() < 3 * device.multiprocessors) down /= 2;
  while (down * vector_bytes > 32 && 4 * blocks() < device.multiprocessors) down /= 2;
  int threads = kMostThreads<Layout::col_major>;
  if (threads / down * 16 > depth && 2 * blocks() > device.multiprocessors) threads /= 2;
  while (threads > 128 && (blocks() * threads > 1024 * device.multiprocessors || threads / down * 4 > depth))
    threads /= 2;
  return {down, threads / down, blocks(), threads / down * kInFlight};
}

template <class T, class Width>
struct GemvSplit {
  static constexpr int kWidth = Width::value ? kVectorWidth<T> : 1;
  static constexpr Traits kTraits{
      .tiles = {.block = {0, 0, 128}},  // the rows per block depend on the problem
      .needs = {.alignment = kWidth * sizeof(T), .whole_vectors = Width::value, .b_layout = Layout::col_major},
      .splits_k = true,
      .family = Family::gemv_split};

  template <Layout LA>
  static void run(Context& context, Matrix<T, LA> a, Matrix<T, Layout::col_major> x, Output<T> y) {
    const GemvShape shape = gemv_shape(a.view(), context.split.depth, y.batch, kWidth, context.device);
    const dim3 block =
        a.kRowMajor ? grid_of(shape.threads_deep, shape.threads_down) : grid_of(shape.threads_down, shape.threads_deep);
    const Geometry geometry{.grid = grid_of(shape.blocks / y.batch, 1, y.batch), .block = block, .starts_early = true};
    launch<gemv_split<T, kWidth, LA>>(context, geometry, a, x, y, context.split);
  }
};

}  // namespace

GemvShape gemv_shape(const ConstView& a, Index depth, Index matrices, int width, const Device& device) {
  if (a.layout == Layout::row_major)
    return shape_along_k(ceil_div(a.rows, kRowsAlongK), ceil_div(depth, width), matrices, width, device);
  return shape_across_k(ceil_div(a.rows, width), depth, matrices, width * size_of(a.type), device);
}

// Splitting K between blocks costs a second kernel, so it is kept for when each thread would have far to go.
int gemv_splits(const ConstView& a, Index batch, const Device& device) {
  const int width = GemvSplit<float, std::true_type>::kTraits.needs.met_by_a(a) ? kVectorBytes / size_of(a.type) : 1;
  const GemvShape shape = gemv_shape(a, a.cols, batch, width, device);
  const Index rounds = a.cols / shape.round_depth;
  const Index wanted = 1024 * device.multiprocessors / (shape.blocks * shape.threads_down * shape.threads_deep);
  if (rounds <= 6 || wanted <= 1) return 1;
  if (a.layout == Layout::row_major) return static_cast<int>(std::min(wanted, rounds / 2));

  // Once K is split, the splits can fill the chip, and the runs stay a warp long.
  constexpr int kThreads = kMostThreads<Layout::col_major>;
  const Index runs = ceil_div(a.rows, width * kWarpSize) * batch;
  const int down = std::bit_ceil<unsigned>(std::min<Index>(ceil_div(a.rows, width), kWarpSize));
  const Index long_rounds = a.cols / (kThreads / down * kInFlight);
  return static_cast<int>(
      std::max<Index>(std::min(1024 / kThreads * device.multiprocessors / runs, long_rounds / 2), 1));
}

std::vector<Kernel> gemv_split_kernels() {
  std::vector<Kernel> by_element = tiled_kernels<GemvSplit, std::false_type, float, double, half, bfloat16>();
  for (Kernel& kernel : by_element) kernel.label = "unaligned";
  return join(tiled_kernels<GemvSplit, std::true_type, float, double, half, bfloat16>(), by_element);
}

}  // namespace gemmsteps
