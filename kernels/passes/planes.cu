// Splits B into 16-bit planes, once, so that the many blocks that multiply by it need not.
#include <bit>

#include "kernels/core/launch.cuh"
#include "kernels/passes/split_operands.hpp"
#include "kernels/ptx/async_copy.cuh"
#include "kernels/ptx/dependent_launch.cuh"

namespace gemmsteps {
namespace {

constexpr int kThreads = 256, kWidth = 4, kInFlight = 4, kBlocksPerSm = 4;
constexpr int kMostLanes = kThreads * kInFlight / kScaleSquare;  // so that a block takes whole squares

struct Job {
  const float* from;
  std::uint16_t* to;
  Index stored_row_count, length, from_ld, from_batch_stride, to_ld;
  bool aligned, is_col_major;
  OuterScales outer_scales;
  SquareScales square_scales;
  const unsigned* wanted;  // if not null, and zero, there is nothing to do
  unsigned tiles_across, tiles_down, tiles;
};

using Values = Vector<float, kWidth>[kInFlight];

// For the whole block, whose squares all get the same scale. Returns false if its floats are all ordinary.
__device__ __forceinline__ bool choose_scale(const Values& values, SliceScale& scale) {
  __shared__ unsigned largest[kThreads / kWarpSize], smallest[kThreads / kWarpSize];
  float most = 0;
#pragma unroll
  for (int i = 0; i < kInFlight * kWidth; ++i) most = fmaxf(most, fabsf(values[i / kWidth][i % kWidth]));
  if (__syncthreads_or(most >= SliceScale::kModest) == 0) {
    scale = {SliceScale::kIsModest};
    return false;
  }
  if (__syncthreads_or(most >= SliceScale::kLarge) == 0) return false;

  Magnitudes magnitudes;
#pragma unroll
  for (int i = 0; i < kInFlight * kWidth; ++i) magnitudes.add(values[i / kWidth][i % kWidth]);
  magnitudes.add_over_lanes<kWarpSize>();
  if (const unsigned thread = threadIdx.y * blockDim.x + threadIdx.x; thread % kWarpSize == 0) {
    largest[thread / kWarpSize] = magnitudes.largest;
    smallest[thread / kWarpSize] = magnitudes.smallest;
  }
  __syncthreads();
#pragma unroll
  for (int warp = 0; warp < kThreads / kWarpSize; ++warp) magnitudes.add({largest[warp], smallest[warp]});
  scale = SliceScale::of(magnitudes);
  return true;
}

// threadIdx.x runs along a stored row.
template <class Scheme>
__device__ __forceinline__ void split_tile(const Job& job, unsigned tile) {
  const unsigned across = tile % job.tiles_across, down = tile / job.tiles_across % job.tiles_down;
  const Index matrix = tile / job.tiles_across / job.tiles_down;
  const Index position = (Index{across} * blockDim.x + threadIdx.x) * kWidth;
  const Index first_row = (Index{down} * blockDim.y + threadIdx.y) * kInFlight;
  const int inside = count_below(job.length, position, kWidth);
  const int stored_row_count = inside == 0 ? 0 : count_below(job.stored_row_count, first_row, kInFlight);
  const float* from = job.from + matrix * job.from_batch_stride + first_row * job.from_ld + position;
  std::uint16_t* to = job.to + (matrix * Scheme::kPieces * job.stored_row_count + first_row) * job.to_ld + position;
  const Index k = job.is_col_major ? position : first_row, col = job.is_col_major ? first_row : position;
  if (stored_row_count > 0) ptx::prefetch_to_l2(from + threadIdx.x % stored_row_count * job.from_ld);
  ptx::wait_for_earlier_kernels();

  // One scale for each of this thread's stored rows, or for each of its positions.
  static_assert(kInFlight == kWidth);
  int shifts[kWidth] = {};
  if constexpr (std::is_same_v<Scheme, Fp16x3>) {
    const OuterScale* scales = job.outer_scales.values + matrix * job.outer_scales.batch_stride + col;
#pragma unroll
    for (int i = 0; i < kWidth; ++i) {
      if (i < (job.is_col_major ? stored_row_count : inside)) shifts[i] = scales[i].shift;
    }
  }
  Values values = {};
  if (job.aligned && inside == kWidth) {
#pragma unroll
    for (int i = 0; i < kInFlight; ++i) {
      if (i < stored_row_count) values[i] = load_vector<kWidth>(from + i * job.from_ld);
    }
  } else {
#pragma unroll
    for (int i = 0; i < kInFlight * kWidth; ++i) {
      if (i / kWidth < stored_row_count && i % kWidth < inside)
        values[i / kWidth][i % kWidth] = from[i / kWidth * job.from_ld + i % kWidth];
    }
  }

  // split(stored row, position) gives the pieces of that element and the next.
  const auto store = [&](const auto& split) {
#pragma unroll
    for (int i = 0; i < kInFlight; ++i) {
      const auto low = split(i, 0), high = split(i, 2);
#pragma unroll
      for (int p = 0; p < Scheme::kPieces; ++p) {
        auto* plane = reinterpret_cast<std::uint32_t*>(to + (p * job.stored_row_count + i) * job.to_ld);
        if (i < stored_row_count) store_global_vector(plane, Vector<std::uint32_t, 2>{low[p], high[p]});
      }
    }
  };
  if constexpr (std::is_same_v<Scheme, Bf16x6>) {
    SliceScale scale{};
    const bool has_large = choose_scale(values, scale);
    if (stored_row_count > 0 && k % kScaleSquare == 0 && col % kScaleSquare == 0)
      *job.square_scales.at(matrix, k, col) = scale;
    if (has_large) return store([&](int i, int j) { return split_any_pair(values[i][j], values[i][j + 1], scale); });
  }
  const auto scaled = [&](int i, int j) {
    return values[i][j] * (std::is_same_v<Scheme, Bf16x6> ? SliceScale::kOrdinary
                                                          : power_of_two(job.is_col_major ? shifts[i] : shifts[j]));
  };
  store([&](int i, int j) { return split_pair<Scheme>(scaled(i, j), scaled(i, j + 1)); });
}

template <class Scheme>
__global__ void __launch_bounds__(kThreads, kBlocksPerSm) split_into_planes(Job job) {
  ptx::let_next_kernel_start();
  if (job.wanted != nullptr) {
    ptx::wait_for_earlier_kernels();
    if (*job.wanted == 0) return;
  }
#pragma unroll 1
  for (unsigned tile = blockIdx.x; tile < job.tiles; tile += gridDim.x) split_tile<Scheme>(job, tile);
}

template <class Scheme>
void launch_split(const ConstView& b, Index batch, const Planes& planes, const OuterScales& outer_scales,
                  const unsigned* wanted, Context& context) {
  const Index length = stored_cols(b), stored_row_count = stored_rows(b);
  const unsigned lanes = std::bit_ceil<unsigned>(std::min<Index>(ceil_div(length, kWidth), kMostLanes));
  const dim3 block{lanes, kThreads / lanes};
  const Index across = ceil_div(length, block.x * kWidth), down = ceil_div(stored_row_count, block.y * kInFlight);
  const Index tiles = across * down * (b.batch_stride == 0 ? 1 : batch);
  const Job job{.from = static_cast<const float*>(b.data),
                .to = static_cast<std::uint16_t*>(planes.pieces.data),
                .stored_row_count = stored_row_count,
                .length = length,
                .from_ld = b.ld,
                .from_batch_stride = b.batch_stride,
                .to_ld = planes.pieces.ld,
                .aligned = is_aligned(b, kVectorBytes),
                .is_col_major = b.layout == Layout::col_major,
                .outer_scales = outer_scales,
                .square_scales = planes.scales,
                .wanted = wanted,
                .tiles_across = static_cast<unsigned>(across),
                .tiles_down = static_cast<unsigned>(down),
                .tiles = static_cast<unsigned>(tiles)};
  // A pass that seldom has work ends soonest if all its blocks start at once.
  const Index blocks =
      wanted != nullptr ? std::min<Index>(tiles, kBlocksPerSm * context.device.multiprocessors) : tiles;
  launch<split_into_planes<Scheme>>(context, {.grid = grid_of(blocks), .block = block, .starts_early = true}, job);
}

}  // namespace

Planes take_planes(const ConstView& a, const ConstView& b, Index batch, Workspace& workspace) {
  const Index matrices = b.batch_stride == 0 ? 1 : batch, length = stored_cols(b), stored_row_count = stored_rows(b);
  // Stored rows that start on cache lines are faster, if the padding fits in the workspace: half as much again as A and
  // B, of which a copy of A may take its share.
  const Index padded = round_up(length, kCacheLineBytes / 2),
              a_elements = a.rows * a.cols * (a.batch_stride == 0 ? 1 : batch);
  const bool has_room =
      Bf16x6::kPieces * padded * stored_row_count * matrices <= 3 * length * stored_row_count * matrices + a_elements;
  const Index ld = has_room ? padded : round_up(length, kVectorBytes / 2);
  const Index elements = matrices * Bf16x6::kPieces * ld * stored_row_count;
  const auto down = static_cast<int>(ceil_div(b.rows, kScaleSquare)),
             across = static_cast<int>(ceil_div(b.cols, kScaleSquare));
  static_assert(sizeof(SliceScale) == sizeof(bfloat16));
  const Index scales = matrices * down * across + 1;  // split_bf16x6 reads one ahead
  auto* memory = static_cast<SliceScale*>(workspace.take((elements + scales) * sizeof(SliceScale)));
  return {{memory, Type::bf16, b.rows, b.cols, b.layout, ld, ld * stored_row_count}, {memory + elements, down, across}};
}

void split_into_bf16(const ConstView& b, Index batch, const Planes& planes, const RedoMarks& redo, Context& context) {
  launch_split<Bf16x6>(b, batch, planes, {}, redo.any, context);
}

void split_into_fp16(const ConstView& b, Index batch, const Planes& planes, const OuterScales& cols, Context& context) {
  launch_split<Fp16x3>(b, batch, planes, cols, nullptr, context);
}

}  // namespace gemmsteps
