// Split-K inside one kernel, for problems with too few tiles to fill the chip. The blocks of a cluster take one tile
// and a range of K each, and then add up their accumulators through each other's shared memory, in a fixed order.
#pragma once

#include "kernels/hopper/promotion.cuh"

namespace gemmsteps {

// Blocks of up to half the shared memory run two to an SM.
template <class Shared>
constexpr int kBlocksBySharedMemory = sizeof(Shared) <= 113 * 1024 ? 2 : 1;

template <class T, class Tiling>
using TileBias = StagedBias<T, Tiling::kM, Tiling::kN>;

template <class T>
struct ClusterK {
  Schedule schedule;
  int size;
  Divisor by_size;
  bool is_transposed;  // D is column-major, and `d` is its transpose
  Output<T> d;

  static ClusterK over(const Output<T>& d, Index k, const Traits& traits, const Context& context) {
    const bool is_transposed = d.d_strides.col != 1;
    return {Schedule::over(d, k, traits, context.split), context.cluster_splits, Divisor::of(context.cluster_splits),
            is_transposed, is_transposed ? d.transposed() : d};
  }

  // Back to back, two of these kernels share an SM, and keep each other's blocks evenly spread.
  [[nodiscard]] Geometry geometry(int threads, int shared_bytes, const Context& context) const {
    const int blocks = size * schedule.cluster;  // a cluster either splits K or shares its tiles
    return {schedule.count * size, static_cast<unsigned>(threads), shared_bytes, blocks, true, context.has_passes};
  }

  __device__ __forceinline__ bool stores_from_registers(const Work& work, int tile_cols) const {
    return size == 1 && !is_transposed && is_plain(d, work.origin.col, tile_cols);
  }

  // For the consumers, while they wait for the first stage.
  template <int M, int N>
  __device__ __forceinline__ void fetch_bias(const Work& work, StagedBias<T, M, N>& bias) const {
    if (!d.bias.exists()) return;
    if (stores_from_registers(work, N)) {
      if (warp_index() == 0) bias.fill(d.of_batch(work.part), {work.origin.row, work.origin.col});
      return ptx::sync_threads<1>(M / kStripRows * kWarpSize);
    }
    const Coordinate corner =
        is_transposed ? Coordinate{work.origin.col, work.origin.row} : Coordinate{work.origin.row, work.origin.col};
    const Index first = (d.bias.differs_by_row() ? corner.row : corner.col) + threadIdx.x * 8;
    const bool inside = threadIdx.x < kWarpSize && first < (d.bias.differs_by_row() ? d.rows : d.cols);
    if (inside) ptx::prefetch_to_l1(d.of_batch(work.part).bias.data + d.bias.bytes_to({first, first}));
  }

  // It may be no stages deep.
  __device__ __forceinline__ Work work() const {
    if (size == 1) return schedule.work(blockIdx.x);
    Work work = schedule.work(blockIdx.x / by_size);
    const unsigned rank = blockIdx.x % by_size, first = work.stages * rank / by_size;
    work.origin.k += first * work.depth;
    work.stages = work.stages * (rank + 1) / by_size - first;
    return work;
  }
};

// A block's accumulators, in the layout of D. It takes the place of the stages once they are finished with.
template <class Tiling, class Sum = float>
struct alignas(32) AccumulatorTile {
  static constexpr int kM = Tiling::kM, kN = Tiling::kN, kThreads = Tiling::kWarps * kWarpSize, kPad = 4;
  Sum values[(kM + kPad) * (kN + kPad)];

  // For all the consumer warps of the cluster; every other thread has exited or will. Each block finishes its share.
  template <class T, class Numbers = Unscaled<T>>
  __device__ __forceinline__ void add_and_store(const ClusterK<T>& cluster, const Work& work,
                                                const TileBias<T, Tiling>& bias, const Sum (&accumulators)[kN / 2],
                                                int lane_row, const Numbers& numbers = {}) {
    const Output<T> d = cluster.d.of_batch(work.part);
    if (cluster.stores_from_registers(work, kN)) {
      const int row = threadIdx.x / kWarpSize * kStripRows + lane_row;
      return numbers.finish_strip(strip_origin(work.origin, row), accumulators, [&](const auto& finished) {
        store_from_registers(d, {work.origin.row, work.origin.col}, bias, finished, row);
      });
    }
    const int length = cluster.is_transposed ? kM : kN, ld = length + kPad;
    const int row_stride = cluster.is_transposed ? 1 : ld, col_stride = cluster.is_transposed ? ld : 1;
    Sum* mine =
        values + (threadIdx.x / kWarpSize * kStripRows + lane_row) * row_stride + threadIdx.x % 4 * 2 * col_stride;
    ptx::sync_threads<1>(kThreads);
#pragma unroll
    for (int i = 0; i < kN / 2; ++i)
      mine[i / 2 % 2 * 8 * row_stride + (i / 4 * 8 + i % 2) * col_stride] = accumulators[i];
    if (cluster.size == 1) {
      ptx::sync_threads<1>(kThreads);
    } else {
      ptx::sync_cluster();
    }

    const Index top = cluster.is_transposed ? work.origin.col : work.origin.row;
    const Index left = cluster.is_transposed ? work.origin.row : work.origin.col;
    const auto per_row = [&](unsigned threads) -> int {
      return cluster.is_transposed ? threads / (kM / 4) : threads / (kN / 4);
    };
    const int rows_at_once = per_row(kThreads);
    const int stored_row_count = count_below(d.rows, top, cluster.is_transposed ? kN : kM),
              share = (stored_row_count + cluster.size - 1) / cluster.by_size;
    const int first = blockIdx.x % cluster.by_size * share,
              end = first + share < stored_row_count ? first + share : stored_row_count;
    const int position = threadIdx.x * 4 - per_row(threadIdx.x) * length;
#pragma unroll 1
    for (int stored_row = per_row(threadIdx.x) < rows_at_once ? first + per_row(threadIdx.x) : end; stored_row < end;
         stored_row += kRun * rows_at_once) {
      int count = 1;
#pragma unroll
      for (int i = 1; i < kRun; ++i) count += stored_row + i * rows_at_once < end;
      Vector<Sum> totals[kRun] = {};
      add_over_cluster(totals, values + stored_row * ld + position, rows_at_once * ld, count, cluster.size);
      numbers.store_rows(d, cluster.is_transposed, work.origin.matrix, {top + stored_row, left + position},
                         rows_at_once, count, totals);
    }
    if (cluster.size > 1) ptx::meet_cluster();  // nobody leaves while its accumulators are still being read
  }

 private:
  static constexpr int kRun = kM * kN >= 4096 ? 4 : 1;

  static __device__ __forceinline__ void add_over_cluster(Vector<Sum> (&totals)[kRun], const Sum* from, int step,
                                                          int count, int size) {
    constexpr int kRanksAtOnce = kLargestCluster / kRun;
    if (size == 1) {
#pragma unroll
      for (int i = 0; i < kRun; ++i) {
        if (i < count) totals[i] = load_vector<4>(from + i * step);
      }
      return;
    }
#pragma unroll 1
    for (int rank = 0; rank < size; rank += kRanksAtOnce) {
      Vector<Sum> parts[kLargestCluster] = {};
#pragma unroll
      for (int i = 0; i < kLargestCluster; ++i) {
        if (rank + i / kRun < size && i % kRun < count)
          parts[i] = bit_cast<Vector<Sum>>(ptx::load_from_block(from + i % kRun * step, rank + i / kRun));
      }
#pragma unroll
      for (int i = 0; i < kLargestCluster * 4; ++i) totals[i / 4 % kRun][i % 4] += parts[i / 4][i % 4];
    }
  }
};

}  // namespace gemmsteps
