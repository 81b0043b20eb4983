// The deferred store route, which overlaps the next tile. A warp holds its finished results in registers while the
// tensor cores start again, and sends off a chunk at a time when it has nothing else to do.
#pragma once

#include <cstdint>

#include "kernels/epilogue/held_strip.cuh"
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
  static constexpr bool kCanDefer = sizeof(typename Output<T>::Element) == 2;

  TensorMap map, c_map;
  Output<T> d;
  Route route;

  static DeferredOutput to(const Problem& problem, int tile_cols, const Context& context) {
    const Output<T> d = Output<T>::from(problem);
    const Route route = deferred_route(problem, tile_cols);
    if (route == Route::at_once || route == Route::by_lanes) return {{}, {}, d, route};
    const auto map_of = [&](const ConstView& view) {
      return Chunk::map(Matrix<half, Layout::row_major>::from(view), d.batch, context);
    };
    return {map_of(route == Route::by_tma ? problem.d : transposed(problem.d)),
            d.epilogue.reads_c() ? map_of(problem.c) : TensorMap{}, d, route};
  }

  __device__ __forceinline__ bool defers() const { return kCanDefer && route != Route::at_once; }

  __device__ __forceinline__ void prefetch() const {
    if (route == Route::by_tma || route == Route::by_tma_transposed) ptx::prefetch_map(map.map);
  }
};

// For a warp's strip of 16 x N.
template <class T, int N, bool Paced = false>
class DeferredStrip {
  using Route = DeferredRoute;
  using Out = typename Output<T>::Element;
  using Held = HeldStrip<T, N, Paced>;
  using TwoChunks = std::uint32_t[2 * kChunkCols / 16][4];  // a lane's share, as ldmatrix gives it
  static constexpr int kWidth = kVectorWidth<half>;

 public:
  static constexpr int kStagesNeeded = Held::kChunks + 1;  // for make_progress to store all

  // The barriers are this warp's own.
  __device__ __forceinline__ DeferredStrip(const DeferredOutput<T>& output, DeferredStaging<T>* staging,
                                           ptx::Barrier (&c_has_landed)[2], int warp)
      : output_(output), staging_(staging[warp]), c_has_landed_(c_has_landed), warp_(warp) {
    if (!reads_c()) return;
    if (ptx::elect_one()) {
      for (ptx::Barrier& barrier : c_has_landed) ptx::init_barrier(barrier, 1);
      ptx::publish_barriers();
    }
    __syncwarp();
  }

  // While the strip at `next` is multiplied: stores a chunk of the one before or, after those, asks for its C.
  __device__ __forceinline__ void make_progress(ptx::BoxOrigin next) {
    if (stored_ > chunks_) return;
    if (stored_ < chunks_) return store_chunk();
    if (reads_c()) start_on_c(next);
    ++stored_;
  }

  // The strip before must have left. `parity` is that of the number of strips taken before.
  template <class Bias>
  __device__ __forceinline__ void take(ptx::BoxOrigin corner, const float (&accumulators)[N / 2], const Bias& bias,
                                       int parity) {
    const Output<T>& d = output_.d;
    if (stored_ == chunks_ && reads_c()) start_on_c(corner);
    TwoChunks c;
    held_.finish(d, accumulators, bias, warp_ * kStripRows + ptx::lane() / 4, corner.col,
                 [&](Vector<float, 8> square, int col) { return with_c(square, c, corner, col, parity); });
    const int halving = can_gate(N) && d.epilogue.gates() ? 1 : 0;
    const int top = corner.row - (output_.route == Route::by_tma_transposed ? warp_ % 4 * kStripRows : 0);
    corner_ = {corner.col >> halving, corner.row, corner.matrix};
    chunks_ = top < d.rows ? ceil_div(count_below(d.cols, corner.col, N) >> halving, kChunkCols) : 0;
    stored_ = 0;
  }

  __device__ __forceinline__ void store_all() {
#pragma unroll 1
    while (stored_ < chunks_) store_chunk();
  }

  // After the last store_all. A block must not exit while TMA still reads its shared memory.
  __device__ __forceinline__ void finish() { ptx::wait_for_stores<0>(); }

 private:
  __device__ __forceinline__ bool reads_c() const { return can_finish(N) && output_.d.epilogue.reads_c(); }

  // C comes through the memory that D leaves by, which holds two chunks. The later ones wait in L2.
  __device__ __forceinline__ void start_on_c(ptx::BoxOrigin corner) {
    __syncwarp();
    if (ptx::lane() != 0) return;
    ptx::wait_for_stores<0>();
#pragma unroll
    for (int chunk = 0; chunk < Held::kChunks; ++chunk) {
      chunk < 2 ? load_c(corner, chunk) : ptx::prefetch_box(output_.c_map.map, c_origin(corner, chunk));
    }
  }

  __device__ __forceinline__ ptx::BoxOrigin c_origin(ptx::BoxOrigin corner, int chunk) const {
    return {corner.col + chunk * kChunkCols, corner.row, corner.matrix * output_.c_map.batched};
  }

  __device__ __forceinline__ void load_c(ptx::BoxOrigin corner, int chunk) {
    ptx::arrive_expecting(c_has_landed_[chunk % 2], sizeof(Chunk));
    ptx::load_box(&staging_.chunks[chunk % 2], output_.c_map.map, c_origin(corner, chunk), c_has_landed_[chunk % 2]);
  }

  // For the strip's 16 columns from `col` on, which must come in order. The first two chunks move to registers at once,
  // so that the others can be on their way.
  __device__ __forceinline__ Vector<float, 8> with_c(Vector<float, 8> square, TwoChunks& c, ptx::BoxOrigin corner,
                                                     int col, int parity) {
    if (col % (2 * kChunkCols) == 0) {
      const int lane = ptx::lane(), first = col / kChunkCols;
#pragma unroll
      for (int buffer = 0; buffer < 2 && first + buffer < Held::kChunks; ++buffer) {
        const int uses = (Held::kChunks + 1 - buffer) / 2;  // by each strip
        ptx::wait(c_has_landed_[buffer], (parity * uses + first / 2) % 2);
#pragma unroll
        for (int i = 0; i < 4; ++i) {
          ptx::load_matrices<false>(c[4 * buffer + i],
                                    &staging_.chunks[buffer].at({lane % 16, 0}, {lane / 16 * 8, 16 * i}));
        }
      }
      __syncwarp();
      if (first + 2 < Held::kChunks && ptx::elect_one()) {
#pragma unroll
        for (int chunk = first + 2; chunk < Held::kChunks; ++chunk) load_c(corner, chunk);
      }
    }
#pragma unroll
    for (int i = 0; i < 8; ++i)
      square[i] = output_.d.epilogue.add_c(square[i], widen_pair<Out>(c[col / 16 % 8][i / 2])[i % 2]);
    return square;
  }

  __device__ __forceinline__ void store_chunk() {
    const int col = corner_.col + Held::first_col(stored_);
    if (output_.route == Route::by_tma) {
      store_by_tma(ptx::lane(), col);
    } else if (output_.route == Route::by_tma_transposed) {
      store_transposed(ptx::lane(), col);
    } else {
      store_by_lanes(ptx::lane(), col);
    }
    ++stored_;
    buffer_ ^= 1;
  }

  __device__ __forceinline__ void store_by_tma(int lane, int col) {
    Chunk& chunk = staging_.chunks[buffer_];
    if (lane == 0) ptx::wait_for_stores<1>();  // the one before last, which used this chunk
    held_.stage(stored_, [&](int at, const std::uint32_t(&pairs)[4]) {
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
    held_.stage(stored_, [&](int at, const std::uint32_t(&pairs)[4]) {
      Chunk& chunk = group[at / kStripRows].chunks[buffer_];
      ptx::store_matrices<true>(&chunk.at({lane / 16 * 8 + lane % 8, 0}, {place * kStripRows + (lane & 8), 0}), pairs);
    });
    ptx::fence_async_proxy();
    if (lane == 0) ptx::wait_for_stores<0>();  // frees the other chunks for the next turn
    ptx::sync_warpgroup(warp_ / 4);
    const ptx::BoxOrigin origin{corner_.row - place * kStripRows, col + place * kStripRows, corner_.matrix};
    if (lane == 0) ptx::store_box(output_.map.map, origin, &staging_.chunks[buffer_]);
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
    held_.stage(stored_, [&](int at, const std::uint32_t(&pairs)[4]) {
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
  Held held_;
  ptx::BoxOrigin corner_{};
  int stored_ = 0, chunks_ = 0;  // one more than all of them once C has been asked for
  int buffer_ = 0;
};

}  // namespace gemmsteps
