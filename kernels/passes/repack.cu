// Copies operands into the alignment, layout and padding that a step needs, at the speed of memory.
#include <cstdint>

#include "kernels/core/launch.cuh"
#include "kernels/passes/passes.hpp"
#include "kernels/ptx/async_copy.cuh"
#include "kernels/ptx/dependent_launch.cuh"
#include "kernels/tiles/unaligned.cuh"

namespace gemmsteps {
namespace {

constexpr int kThreads = 256;
constexpr int kVectorsPerThread = 4;  // loads in flight
template <class E>
constexpr int kSquare = sizeof(E) == 1 ? 128 : 64;  // side of a transposed tile

// One copy in terms of stored rows, the rows or columns that are contiguous. E is an integer as wide as an element.
template <class E>
struct Job {
  const E* from;
  E* to;
  Extent extent;
  Index from_rows, from_length, from_ld, from_batch_stride;
  Index to_rows, to_length, to_ld, to_batch_stride;
  bool transposes;
  int lane_bits;  // 2^lane_bits threads work along a stored row
  unsigned tiles_across, tiles_down, blocks;
};

template <class E>
__device__ __forceinline__ void copy_tile(const Job<E>& job, Index across, Index down) {
  const int lanes = 1 << job.lane_bits, rows_per_pass = kThreads >> job.lane_bits;
  const Index first = (across * lanes + (threadIdx.x & (lanes - 1))) * kVectorWidth<E>;
  const Index stored_row = down * rows_per_pass * kVectorsPerThread + (threadIdx.x >> job.lane_bits);
  if (first >= job.to_length) return;
  const int count = count_below(job.from_length, first, kVectorWidth<E>);
  const auto passes = [&](Index stored_row_count) {
    return (count_below(stored_row_count, stored_row, rows_per_pass * kVectorsPerThread) + rows_per_pass - 1)
               << job.lane_bits >>
           8;
  };
  static_assert(kThreads == 1 << 8);
  const int from_passes = passes(job.from_rows), to_passes = passes(job.to_rows);
  const E* from = job.from + stored_row * job.from_ld + first;
  const int ahead = threadIdx.x % kVectorsPerThread;
  if (count > 0 && ahead < from_passes) ptx::prefetch_to_l2(from + ahead * rows_per_pass * job.from_ld);
  ptx::wait_and_let_next_start();

  UnalignedVectors<E, kVectorsPerThread> vectors;
  vectors.load(from, rows_per_pass * job.from_ld, from_passes, count, job.extent);
  E* to = job.to + stored_row * job.to_ld + first;
  vectors.for_each([&](int i, const Vector<unsigned>& vector) {
    if (i < to_passes) store_global_vector(reinterpret_cast<unsigned*>(to + i * rows_per_pass * job.to_ld), vector);
  });
}

// Reads along the source's stored rows and writes along the copy's, transposing the tile in shared memory.
template <class E>
__device__ __forceinline__ void transpose_tile(const Job<E>& job, Index across, Index down) {
  __shared__ E tile[kSquare<E>][kSquare<E> + (sizeof(E) == 2 ? 2 : 1)];
  constexpr int kStep = kThreads / kSquare<E>, kPasses = kSquare<E> / kStep;
  const int x = threadIdx.x % kSquare<E>, y = threadIdx.x / kSquare<E>;
  const Index from_row = across * kSquare<E> + y, from_position = down * kSquare<E> + x;
  const int from_rows = from_position < job.from_length ? count_below(job.from_rows, from_row, kSquare<E>) : 0;
  const E* from = job.from + from_row * job.from_ld + from_position;
  E values[kPasses];
  ptx::wait_and_let_next_start();
#pragma unroll
  for (int i = 0; i < kPasses; ++i, from += kStep * job.from_ld) values[i] = i * kStep < from_rows ? *from : E{};
#pragma unroll
  for (int i = 0; i < kPasses; ++i) tile[y + i * kStep][x] = values[i];
  __syncthreads();

  const Index to_row = down * kSquare<E> + y, to_position = across * kSquare<E> + x;
  const int to_rows = to_position < job.to_length ? count_below(job.to_rows, to_row, kSquare<E>) : 0;
  E* to = job.to + to_row * job.to_ld + to_position;
#pragma unroll
  for (int i = 0; i < kPasses; ++i, to += kStep * job.to_ld) {
    const E value = tile[x][y + i * kStep];
    if (i * kStep < to_rows) *to = value;
  }
}

// Bytes are too small to move one by one. A thread loads 16 from each of four stored rows, and transposes them in its
// registers into a word for each of 16 rows of the copy. The swizzle spreads a warp's words over all the banks.
__device__ __forceinline__ void transpose_tile(const Job<std::uint8_t>& job, Index across, Index down) {
  constexpr int kSide = kSquare<std::uint8_t>, kLanes = kSide / kVectorBytes, kStep = kThreads / kLanes;
  __shared__ Vector<unsigned> tile[kSide][kLanes];
  const int x = threadIdx.x % kLanes, y = threadIdx.x / kLanes;

  const Index from_row = across * kSide + 4 * y, from_position = down * kSide + x * kVectorBytes;
  ptx::wait_and_let_next_start();
  UnalignedVectors<std::uint8_t, 4> loaded;
  loaded.load(job.from + from_row * job.from_ld + from_position, job.from_ld, count_below(job.from_rows, from_row, 4),
              count_below(job.from_length, from_position, kVectorBytes), job.extent);
  Vector<unsigned> rows[4] = {};
  loaded.for_each([&](int i, const Vector<unsigned>& vector) {
#pragma unroll
    for (int j = 0; j < 4; ++j) {  // `i` may be known only at run time
      if (i == j) rows[j] = vector;
    }
  });
#pragma unroll
  for (int i = 0; i < kVectorBytes; ++i) {
    const unsigned two_columns = i % 4 < 2 ? 0x5140 : 0x7362;
    const unsigned upper = __byte_perm(rows[0][i / 4], rows[1][i / 4], two_columns),
                   lower = __byte_perm(rows[2][i / 4], rows[3][i / 4], two_columns);
    tile[x * kVectorBytes + i][y / 4 ^ x][y % 4] = __byte_perm(upper, lower, i % 2 == 0 ? 0x5410 : 0x7632);
  }
  __syncthreads();

  const Index to_position = across * kSide + x * kVectorBytes;
  const int to_rows = to_position < job.to_length ? count_below(job.to_rows, down * kSide, kSide) : 0;
#pragma unroll
  for (int row = y; row < y + kSide; row += kStep) {
    std::uint8_t* to = job.to + (down * kSide + row) * job.to_ld + to_position;
    if (row < to_rows) store_global_vector(reinterpret_cast<unsigned*>(to), tile[row][x ^ row / kVectorBytes]);
  }
}

// Both operands share one launch: the first job's blocks, then the second's.
template <class E>
__global__ void __launch_bounds__(kThreads, 4) repack_operands(Job<E> first, Job<E> second) {
  const bool is_first = blockIdx.x < first.blocks;
  Job<E> job = is_first ? first : second;
  const unsigned block = is_first ? blockIdx.x : blockIdx.x - first.blocks;
  const unsigned across = block % job.tiles_across, down = block / job.tiles_across % job.tiles_down;
  const unsigned matrix = block / job.tiles_across / job.tiles_down;
  job.from += matrix * job.from_batch_stride;
  job.to += matrix * job.to_batch_stride;
  if (job.transposes) {
    transpose_tile(job, across, down);
  } else {
    copy_tile(job, across, down);
  }
}

template <class E>
Job<E> job_for(const Copy& copy) {
  const auto& [from, to, batch] = copy;
  const Index vectors = ceil_div(stored_cols(to), kVectorWidth<E>);
  int lane_bits = 0;
  while (lane_bits < 6 && (Index{1} << lane_bits) < vectors) ++lane_bits;
  const bool transposes = from.layout != to.layout;
  const Index across = transposes ? ceil_div(stored_cols(to), kSquare<E>) : ceil_div(vectors, 1 << lane_bits);
  const Index down = ceil_div(stored_rows(to), transposes ? kSquare<E> : (kThreads >> lane_bits) * kVectorsPerThread);
  return {.from = static_cast<const E*>(from.data),
          .to = static_cast<E*>(to.data),
          .extent = Extent::of(from, batch),
          .from_rows = stored_rows(from),
          .from_length = stored_cols(from),
          .from_ld = from.ld,
          .from_batch_stride = from.batch_stride,
          .to_rows = stored_rows(to),
          .to_length = vectors * kVectorWidth<E>,
          .to_ld = to.ld,
          .to_batch_stride = to.batch_stride,
          .transposes = transposes,
          .lane_bits = lane_bits,
          .tiles_across = static_cast<unsigned>(across),
          .tiles_down = static_cast<unsigned>(down),
          .blocks = static_cast<unsigned>(across * down * batch)};
}

template <class E>
void launch_repack(std::span<const Copy> copies, Context& context) {
  const Job<E> first = job_for<E>(copies[0]), second = copies.size() > 1 ? job_for<E>(copies[1]) : Job<E>{};
  launch<repack_operands<E>>(context, {.grid = first.blocks + second.blocks, .block = kThreads, .starts_early = true},
                             first, second);
}

}  // namespace

View repacked_form(const ConstView& operand, const Needs& needs, std::optional<Layout> layout) {
  // TMA is slow on short stored rows, so a thin operand is transposed to have long ones.
  const bool is_thin =
      stored_cols(operand) * size_of(operand.type) < 256 && stored_rows(operand) >= 8 * stored_cols(operand);
  View copy{.type = operand.type,
            .rows = operand.rows,
            .cols = operand.cols,
            .layout = layout.value_or(needs.wgmma && is_thin ? other(operand.layout) : operand.layout)};
  // TMA pays double for a stored row that straddles two cache lines, which is worth more padding than other kernels
  // need.
  const Index size = size_of(copy.type), bytes = stored_cols(copy) * size;
  copy.ld = round_up(bytes, bytes > (needs.wgmma ? 256 : 1024) ? kCacheLineBytes : kVectorBytes) / size;
  copy.batch_stride = operand.batch_stride == 0 ? 0 : copy.ld * stored_rows(copy);
  return copy;
}

void repack(std::span<const Copy> copies, Context& context) {
  const Index size = size_of(copies[0].from.type);
  if (size == 1) return launch_repack<std::uint8_t>(copies, context);
  if (size == 2) return launch_repack<std::uint16_t>(copies, context);
  if (size == 4) return launch_repack<std::uint32_t>(copies, context);
  launch_repack<std::uint64_t>(copies, context);
}

}  // namespace gemmsteps
