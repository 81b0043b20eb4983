// The deferred store route, which overlaps the next tile. Rounded to 16 bits, a warp's accumulators take half the
// registers, so they can wait there while the tensor cores start again, and leave a chunk at a time when the warp has
// nothing else to do.
#pragma once

#include <cstdint>

#include "kernels/epilogue/staged_output.cuh"
#include "kernels/ptx/matrix_move.cuh"
#include "kernels/tiles/tma_tile.cuh"

namespace gemmsteps {

using Chunk = TmaTile<half, Layout::row_major, kStripRows, kChunkCols>;  // bf16 moves the same way

// One warp's shared memory.
template <class T>
union DeferredStaging {
  Chunk chunks[2];
  half shifted[kStripRows][kChunkCols + kVectorWidth<half>];
  Staging<T> at_once;
};

template <class T>
struct DeferredOutput {
  using Route = DeferredRoute;

  TensorMap map, c_map;
  Output<T> d;
  Route route;

  static DeferredOutput to(const Output<T>& d, const Context& context) {
    const Route route = deferred_route(d.view(), d.c_view(), d.epilogue.reads_c());
    if (route == Route::at_once || route == Route::by_lanes) return {{}, {}, d, route};
    const auto map_of = [&](const ConstView& view) {
      return Chunk::map(Matrix<half, Layout::row_major>::from(view), d.batch, context);
    };
    return {map_of(route == Route::by_tma ? d.view() : transposed(d.view())),
            d.epilogue.reads_c() ? map_of(d.c_view()) : TensorMap{}, d, route};
  }

  __device__ __forceinline__ bool defers() const {
    return sizeof(typename Output<T>::Element) == 2 && route != Route::at_once;
  }

  __device__ __forceinline__ void prefetch() const {
    if (route == Route::by_tma || route == Route::by_tma_transposed) ptx::prefetch_map(map.map);
  }
};

// For a warp's strip of 16 x N. In a gated tile, the left half are gates and the right half their values.
template <class T, int N>
class DeferredStrip {
  using Route = DeferredRoute;
  using Out = typename Output<T>::Element;
  static constexpr bool kCanDefer = sizeof(Out) == 2;
  static constexpr int kChunks = ceil_div(N, kChunkCols), kWidth = kVectorWidth<half>;

 public:
  static constexpr int kTurns = kChunks + 1;
  static constexpr bool kCanGate = kCanDefer && kChunks * kChunkCols == N && kChunks % 2 == 0;

  // The barriers are this warp's own, and count one arrival.
  __device__ __forceinline__ DeferredStrip(const DeferredOutput<T>& output, DeferredStaging<T>* staging,
                                           ptx::Barrier (&c_has_landed)[2], int warp)
      : output_(output), staging_(staging[warp]), c_has_landed_(c_has_landed), warp_(warp) {}

  // While the strip at `next` is multiplied: stores a chunk of the one before or, after those, asks for its C.
  __device__ __forceinline__ void make_progress(ptx::BoxOrigin next) {
    if (!kCanDefer || stored_ > chunks_) return;
    if (stored_ < chunks_) return store_chunk();
    if (output_.defers() && output_.d.epilogue.reads_c()) start_on_c(next);
    ++stored_;
  }

  // `tile` counts those that were taken before. make_progress must have been called kTurns times since, or `flush` and
  // then make_progress once.
  template <class Bias>
  __device__ __forceinline__ void take(ptx::BoxOrigin corner, const float (&accumulators)[N / 2], const Bias& bias,
                                       unsigned tile) {
    if constexpr (kCanDefer) {
      if (output_.defers()) return defer(corner, accumulators, bias, tile);
    }
    store_strip</*OnlyWide=*/true>(output_.d.of_batch(corner.matrix), corner.row, corner.col, accumulators,
                                   staging_.at_once);
    // This tells the compiler that these registers were free meanwhile.
#pragma unroll
    for (std::uint32_t& pair : pairs_) pair = 0;
    corner_ = {};
    stored_ = chunks_ = buffer_ = 0;
  }

  __device__ __forceinline__ void flush() {
#pragma unroll 1
    while (kCanDefer && stored_ < chunks_) store_chunk();
  }

  // After the last flush. A block must not exit while TMA still reads its shared memory.
  __device__ __forceinline__ void finish() {
    if (kCanDefer) ptx::wait_for_stores<0>();
  }

 private:
  // If N is not a multiple of the chunk, the last one overlaps the one before.
  static __device__ constexpr int first_col(int chunk) {
    return chunk + 1 < kChunks ? chunk * kChunkCols : N - kChunkCols;
  }

  template <class Bias>
  __device__ __forceinline__ void defer(ptx::BoxOrigin corner, const float (&accumulators)[N / 2], const Bias& bias,
                                        unsigned tile) {
    constexpr int kGroup = std::gcd(N / 2, 16);
    const Output<T>& d = output_.d;
    const auto of_rows = bias.of_rows(d, warp_ * kStripRows + ptx::lane() / 4);
    // Called with constants where it can be, so that the common cases have no branches.
    const auto round = [&](bool by_col, bool reads_c, bool activates, bool gates) {
#pragma unroll
      for (int first = 0; first < N / 2; first += kGroup) {
        Vector<float, kGroup> results{};
        if (!gates || first < N / 4) {
          results = bias.template scaled<kGroup>(d, by_col, of_rows, accumulators, first);
          if (reads_c) add_c(results, corner, 2 * first, tile);
          if (activates) activate<kGroup, kGroup>(results.values, d.epilogue.activation);
        }
        if (gates && first < N / 4) {
          const auto values = bias.template scaled<kGroup>(d, by_col, of_rows, accumulators, N / 4 + first);
#pragma unroll
          for (int i = 0; i < kGroup; ++i) results[i] *= values[i];
        }
#pragma unroll
        for (int i = 0; i < kGroup; i += 2) pairs_[(first + i) / 2] = narrow_pair<Out>(results[i], results[i + 1]);
      }
    };
    int cols = count_below(d.cols, corner.col, N);
    if (!d.epilogue.reads_c() && !d.epilogue.activates()) {
      d.bias.differs_by_col() ? round(true, false, false, false) : round(false, false, false, false);
    } else if (kCanGate && d.epilogue.gates()) {
      round(d.bias.differs_by_col(), false, true, true);
      corner.col /= 2;
      cols /= 2;
    } else {
      round(d.bias.differs_by_col(), d.epilogue.reads_c(), d.epilogue.activates(), false);
    }
    corner_ = corner;
    stored_ = 0;
    const int top = corner.row - (output_.route == Route::by_tma_transposed ? warp_ % 4 * kStripRows : 0);
    chunks_ = top < d.rows ? ceil_div(cols, kChunkCols) : 0;
  }

  // C comes through the memory that D leaves by, which holds two chunks. The later ones wait in L2.
  __device__ __forceinline__ void start_on_c(ptx::BoxOrigin corner) {
    __syncwarp();
    if (ptx::lane() != 0) return;
    ptx::wait_for_stores<0>();
#pragma unroll
    for (int chunk = 0; chunk < kChunks; ++chunk) {
      chunk < 2 ? load_c(corner, chunk) : ptx::prefetch_box(output_.c_map.map, c_origin(corner, chunk));
    }
  }

  __device__ __forceinline__ ptx::BoxOrigin c_origin(ptx::BoxOrigin corner, int chunk) const {
    return {corner.col + first_col(chunk), corner.row, corner.matrix * output_.c_map.batched};
  }

  __device__ __forceinline__ void load_c(ptx::BoxOrigin corner, int chunk) {
    ptx::arrive_expecting(c_has_landed_[chunk % 2], sizeof(Chunk));
    ptx::load_box(&staging_.chunks[chunk % 2], output_.c_map.map, c_origin(corner, chunk), c_has_landed_[chunk % 2]);
  }

  // For the strip's columns from `col` on, which must come in order.
  template <int Count>
  __device__ __forceinline__ void add_c(Vector<float, Count>& results, ptx::BoxOrigin corner, int col, unsigned tile) {
    const int lane = ptx::lane(), chunk = col / kChunkCols, buffer = chunk % 2;
    const int uses = (kChunks + 1 - buffer) / 2;  // of this buffer, by each tile
    if (col % kChunkCols == 0) ptx::wait(c_has_landed_[buffer], (tile * uses + chunk / 2) % 2);
    std::uint32_t pairs[Count / 8][4];
#pragma unroll
    for (int i = 0; i < Count / 8; ++i) {
      const Stepped position{lane / 16 * 8, col + 16 * i - first_col(chunk)};
      ptx::load_matrices<false>(pairs[i], &staging_.chunks[buffer].at({lane % 16, 0}, position));
    }
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      results[i] = output_.d.epilogue.add_c(results[i], widen_pair<Out>(pairs[i / 8][i / 2 % 4])[i % 2]);
    }
    if ((col + 2 * Count) % kChunkCols == 0 && chunk + 2 < kChunks) {
      __syncwarp();
      if (lane == 0) load_c(corner, chunk + 2);
    }
  }

  __device__ __forceinline__ void store_chunk() {
    const int col = corner_.col + first_col(stored_);
    if (output_.route == Route::by_tma) {
      store_by_tma(ptx::lane(), col);
    } else if (output_.route == Route::by_tma_transposed) {
      store_transposed(ptx::lane(), col);
    } else {
      store_by_lanes(ptx::lane(), col);
    }
    ++stored_;
  }

  // Calls put(col, pairs) for each 16 columns of the next chunk. Registers cannot be indexed at run time, so all of
  // them are offered.
  template <class Put>
  __device__ __forceinline__ void stage(const Put& put) const {
    __syncwarp();
#pragma unroll
    for (int step = 0; step < kChunks * 4; ++step) {
      const int col = step % 4 * 16, i = (first_col(step / 4) + col) / 4;
      const std::uint32_t pairs[4] = {pairs_[i], pairs_[i + 1], pairs_[i + 2], pairs_[i + 3]};
      if (step / 4 == stored_) put(col, pairs);
    }
  }

  __device__ __forceinline__ void store_by_tma(int lane, int col) {
    Chunk& chunk = staging_.chunks[buffer_];
    buffer_ ^= 1;
    if (lane == 0) ptx::wait_for_stores<1>();  // the one before last, which used this chunk
    stage([&](int at, const std::uint32_t(&pairs)[4]) {
      ptx::store_matrices(&chunk.at({lane % 16, 0}, {lane / 16 * 8, at}), pairs);
    });
    ptx::fence_async_proxy();
    __syncwarp();
    if (lane == 0) ptx::store_box(output_.map.map, {col, corner_.row, corner_.matrix}, &chunk);
  }

  // For a column-major D. One warp's strip is only 32 bytes of each column, so the four of a warpgroup trade:
  // each sends off 16 columns of all their 64 rows.
  __device__ __forceinline__ void store_transposed(int lane, int col) {
    const int place = warp_ % 4;
    DeferredStaging<T>* group = &staging_ - place;
    stage([&](int at, const std::uint32_t(&pairs)[4]) {
      Chunk& chunk = group[at / kStripRows].chunks[buffer_];
      ptx::store_matrices<true>(&chunk.at({lane / 16 * 8 + lane % 8, 0}, {place * kStripRows + (lane & 8), 0}), pairs);
    });
    ptx::fence_async_proxy();
    if (lane == 0) ptx::wait_for_stores<0>();  // frees the other chunks for the next turn
    ptx::sync_warpgroup(warp_ / 4);
    const ptx::BoxOrigin origin{corner_.row - place * kStripRows, col + place * kStripRows, corner_.matrix};
    if (lane == 0) ptx::store_box(output_.map.map, origin, &staging_.chunks[buffer_]);
    buffer_ ^= 1;
  }

  // Each row is staged as far from a 16-byte boundary as it is in D, so all but its ends move as aligned vectors.
  // Rows eight apart are equally far.
  __device__ __forceinline__ void store_by_lanes(int lane, int col) const {
    const Output<T>& d = output_.d;
    const Index ld = d.d_strides.row;
    half* corner = reinterpret_cast<half*>(d.d) + corner_.matrix * d.d_strides.batch + corner_.row * ld + col;
    const auto shift_of = [&](int row) -> int {
      return (static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(corner)) / 2 + row * static_cast<unsigned>(ld)) %
             kWidth;
    };
    half* mine = &staging_.shifted[lane / 4][shift_of(lane / 4) + lane % 4 * 2];
    stage([&](int at, const std::uint32_t(&pairs)[4]) {
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        mine[i / 2 % 2 * 8 * (kChunkCols + kWidth) + at + i / 4 * 8 + i % 2] =
            bit_cast<Vector<half, 2>>(pairs[i / 2])[i % 2];
      }
    });
    __syncwarp();

    // Eight lanes take a row.
    const int rows = count_below(d.rows, corner_.row, kStripRows), width = count_below(d.cols, col, kChunkCols);
    const int place = lane % 8;
#pragma unroll
    for (int pass = 0; pass < 2; ++pass) {
      const int row = lane / 8 + 4 * pass, first = shift_of(row), end = first + width,
                tail = end / kWidth * kWidth + place;
      const bool has_vector = place * kWidth >= first && (place + 1) * kWidth <= end;
      const bool has_head = first > 0 && place >= first && place < end, has_tail = tail >= first && tail < end;
      half* to = corner + row * ld - first;
      GuardedVector<half, kWidth> vectors[2];
      GuardedVector<half, 1> heads[2], tails[2];
#pragma unroll
      for (int i = 0; i < 2; ++i) {
        const half* from = staging_.shifted[row + 8 * i];
        vectors[i].load_if(has_vector, from + place * kWidth);
        heads[i].load_if(has_head, from + place);
        tails[i].load_if(has_tail, from + tail);
      }
#pragma unroll
      for (int i = 0; i < 2; ++i, to += 8 * ld) {
        const bool inside = row + 8 * i < rows;
        if (has_vector && inside) store_global_vector(to + place * kWidth, vectors[i].vector());
        if (has_head && inside) store_global_vector(to + place, heads[i].vector());
        if (has_tail && inside) store_global_vector(to + tail, tails[i].vector());
      }
    }
  }

  const DeferredOutput<T>& output_;
  DeferredStaging<T>& staging_;
  ptx::Barrier* c_has_landed_;
  int warp_;
  std::uint32_t pairs_[N / 4] = {};
  ptx::BoxOrigin corner_{};
  int stored_ = 0, chunks_ = 0;  // one more than all of them once C has been asked for
  int buffer_ = 0;
};

}  // namespace gemmsteps
