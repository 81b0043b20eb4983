// Splits B into 16-bit planes, once, so that the many blocks that multiply by it need not.
#include <bit>

#include "kernels/common/kernel.cuh"
#include "kernels/common/split_float.cuh"
#include "kernels/ptx/async_copy.cuh"
#include "kernels/ptx/dependent_launch.cuh"
#include "kernels/special/split_operands.hpp"

namespace gemmsteps {
namespace {

constexpr int kThreads = 256, kWidth = 4, kInFlight = 4;

struct Job {
  const float* from;
  std::uint16_t* to;
  Index lines, length, from_ld, from_batch_stride, to_ld;
  bool aligned, lines_are_columns;
  LineScales scales;
  unsigned tiles_across, tiles_down;
};

// threadIdx.x runs along a line.
template <class Scheme>
__global__ void __launch_bounds__(kThreads, 4) split_into_planes(Job job) {
  ptx::let_next_kernel_start();
  const unsigned across = blockIdx.x % job.tiles_across, down = blockIdx.x / job.tiles_across % job.tiles_down;
  const Index matrix = blockIdx.x / job.tiles_across / job.tiles_down;
  const Index position = (Index{across} * blockDim.x + threadIdx.x) * kWidth;
  const Index first_line = (Index{down} * blockDim.y + threadIdx.y) * kInFlight;
  const int inside = count_below(job.length, position, kWidth);
  const int lines = inside == 0 ? 0 : count_below(job.lines, first_line, kInFlight);
  const float* from = job.from + matrix * job.from_batch_stride + first_line * job.from_ld + position;
  std::uint16_t* to = job.to + (matrix * Scheme::kPieces * job.lines + first_line) * job.to_ld + position;
  if (lines > 0) ptx::prefetch_to_l2(from + threadIdx.x % lines * job.from_ld);
  ptx::wait_for_earlier_kernels();

  // One scale for each of this thread's lines, or for each of its positions.
  static_assert(kInFlight == kWidth);
  int shifts[kWidth] = {};
  if constexpr (std::is_same_v<Scheme, Fp16x3>) {
    const LineScale* scales =
        job.scales.lines + matrix * job.scales.batch_stride + (job.lines_are_columns ? first_line : position);
#pragma unroll
    for (int i = 0; i < kWidth; ++i) {
      if (i < (job.lines_are_columns ? lines : inside)) shifts[i] = scales[i].shift;
    }
  }
  Pack<float, kWidth> values[kInFlight] = {};
  if (job.aligned && inside == kWidth) {
#pragma unroll
    for (int i = 0; i < kInFlight; ++i) {
      if (i < lines) values[i] = load_pack<kWidth>(from + i * job.from_ld);
    }
  } else {
#pragma unroll
    for (int i = 0; i < kInFlight * kWidth; ++i) {
      if (i / kWidth < lines && i % kWidth < inside)
        values[i / kWidth][i % kWidth] = from[i / kWidth * job.from_ld + i % kWidth];
    }
  }
#pragma unroll
  for (int i = 0; i < kInFlight * kWidth; ++i) {
    const int shift = job.lines_are_columns ? shifts[i / kWidth] : shifts[i % kWidth];
    values[i / kWidth][i % kWidth] *= std::is_same_v<Scheme, Bf16x6> ? Bf16x6::kScale : power_of_two(shift);
  }
#pragma unroll
  for (int i = 0; i < kInFlight; ++i) {
    const auto low = split_pair<Scheme>(values[i][0], values[i][1]),
               high = split_pair<Scheme>(values[i][2], values[i][3]);
#pragma unroll
    for (int p = 0; p < Scheme::kPieces; ++p) {
      auto* plane = reinterpret_cast<std::uint32_t*>(to + (p * job.lines + i) * job.to_ld);
      if (i < lines) store_global_pack(plane, Pack<std::uint32_t, 2>{low[p], high[p]});
    }
  }
}

template <class Scheme>
ConstView planes_of(const ConstView& a, const ConstView& b, Index batch, const LineScales& scales, Context& context) {
  const Index matrices = b.batch_stride == 0 ? 1 : batch, length = line_length(b), lines = line_count(b);
  // Lines that start on cache lines are faster, if the padding fits in the workspace: half as much again as A and B,
  // of which a copy of A may take its share.
  const Index padded = round_up(length, kCacheLineBytes / 2),
              a_elements = a.rows * a.cols * (a.batch_stride == 0 ? 1 : batch);
  const bool has_room = Scheme::kPieces * padded * lines * matrices <= 3 * length * lines * matrices + a_elements;
  View planes{nullptr,  storage_of(kPrecisionOf<typename Scheme::Piece>),      b.rows, b.cols,
              b.layout, has_room ? padded : round_up(length, kVectorBytes / 2)};
  planes.batch_stride = planes.ld * lines;
  planes.data = context.workspace.take(matrices * Scheme::kPieces * planes.batch_stride * 2);

  const unsigned lanes = std::bit_ceil<unsigned>(std::min<Index>(ceil_div(length, kWidth), 64));
  const dim3 block{lanes, kThreads / lanes};
  const Job job{.from = static_cast<const float*>(b.data),
                .to = static_cast<std::uint16_t*>(planes.data),
                .lines = lines,
                .length = length,
                .from_ld = b.ld,
                .from_batch_stride = b.batch_stride,
                .to_ld = planes.ld,
                .aligned = is_aligned(b, kVectorBytes),
                .lines_are_columns = b.layout == Layout::col_major,
                .scales = scales,
                .tiles_across = static_cast<unsigned>(ceil_div(length, block.x * kWidth)),
                .tiles_down = static_cast<unsigned>(ceil_div(lines, block.y * kInFlight))};
  const dim3 grid = grid_of(matrices * job.tiles_across * job.tiles_down);
  launch<split_into_planes<Scheme>>(context, {.grid = grid, .block = block, .starts_early = true}, job);
  return planes;
}

}  // namespace

ConstView bf16_planes(const ConstView& a, const ConstView& b, Index batch, Context& context) {
  return planes_of<Bf16x6>(a, b, batch, {}, context);
}

ConstView fp16_planes(const ConstView& a, const ConstView& b, Index batch, const LineScales& cols, Context& context) {
  return planes_of<Fp16x3>(a, b, batch, cols, context);
}

}  // namespace gemmsteps
