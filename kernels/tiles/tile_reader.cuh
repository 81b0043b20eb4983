// Shares out among a block's threads the reading of one operand, tile after tile along K.
//
// Both operands are seen as outer x K, B by being transposed. Whatever the layout, neighbouring threads read
// neighbouring addresses, `Width` elements each, with `Lanes` threads side by side. A piece that starts past an edge
// reads as zeros; one that starts inside is read whole, which is what Needs::whole_vectors is for.
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/core/matrix.cuh"
#include "kernels/ptx/async_copy.cuh"

namespace gemmsteps {

template <class Operand, int Outer, int Depth, int Threads, int Width, int Lanes>
class TileReader {
  using Element = typename Operand::Element;
  static constexpr bool kAlongK = Operand::kRowMajor;
  static constexpr int kStoredRows = kAlongK ? Outer : Depth, kLength = kAlongK ? Depth : Outer;
  static constexpr int kLanes = std::min(std::max(Lanes, Threads / kStoredRows), kLength / Width);
  static constexpr int kRowsPerPass = Threads / kLanes, kPassesAlong = kLength / (kLanes * Width);
  static_assert(kLength % (kLanes * Width) == 0 && Threads % kLanes == 0 &&
                    (kStoredRows % kRowsPerPass == 0 || kStoredRows < kRowsPerPass),
                "the block's threads must cover a tile of each operand evenly");
  static constexpr int kPassesAcross = ceil_div(kStoredRows, kRowsPerPass), kPieces = kPassesAcross * kPassesAlong;

 public:
  __device__ __forceinline__ TileReader(const Operand& operand, Index first)
      : from_(operand.address(first, 0) + stored_row() * operand.ld + position()),
        ld_(operand.ld),
        k_left_(operand.cols - k(0)),
        outer_left_(count_below(operand.rows, first, Outer) - outer(0)) {}

  // Starts asynchronous copies into tile.at(outer, k): share `part` of `parts`, in order. The last share moves on.
  template <class Tile>
  __device__ __forceinline__ void copy_async(Tile& tile, int part = 0, int parts = 1) {
#pragma unroll
    for (int i = 0; i < kPieces; ++i) {
      if (i * parts / kPieces != part) continue;
      if (has_work()) ptx::copy_async<Width>(&tile.at(outer(i), k(i)), from_ + position_step(i), inside(i));
      step_past(i);
    }
  }

 private:
  static __device__ int stored_row() { return threadIdx.x % Threads / kLanes; }
  static __device__ int position() { return threadIdx.x % kLanes * Width; }
  static __device__ constexpr int row_step(int piece) { return piece / kPassesAlong * kRowsPerPass; }
  static __device__ constexpr int position_step(int piece) { return piece % kPassesAlong * kLanes * Width; }

  static __device__ bool has_work() { return kStoredRows >= kRowsPerPass || stored_row() < kStoredRows; }
  static __device__ Stepped stored_row(int piece) { return {stored_row(), row_step(piece)}; }
  static __device__ Stepped position(int piece) { return {position(), position_step(piece)}; }
  static __device__ Stepped outer(int piece) { return kAlongK ? stored_row(piece) : position(piece); }
  static __device__ Stepped k(int piece) { return kAlongK ? position(piece) : stored_row(piece); }

  __device__ __forceinline__ bool inside(int piece) const {
    const bool outer_inside = outer(piece).step < outer_left_;
    const bool k_inside = k(piece).step < k_left_;
    return outer_inside && k_inside;
  }

  // One running pointer serves all the pieces, which leaves the registers to the accumulators.
  __device__ __forceinline__ void step_past(int piece) {
    if (piece == kPieces - 1) {
      from_ += (kAlongK ? Depth : Depth * ld_) - row_step(piece) * ld_;
      k_left_ -= Depth;
    } else if (piece % kPassesAlong == kPassesAlong - 1) {
      from_ += kRowsPerPass * ld_;
      if constexpr (kPieces >= 8 && Width > 1) asm("" : "+l"(from_));  // or the compiler makes a pointer for each
    }
  }

  const Element* from_;
  Index ld_, k_left_;
  int outer_left_;
};

// How a tile is read. A word is the least that cp.async moves: an element, or a pair of 16-bit ones.
// "Transposed" is for a K-contiguous operand that shared memory holds with one row per k: a warp then
// takes 32 bytes from each of several stored rows, which is whole sectors to global memory and distinct banks to
// shared.
enum class Access : std::uint8_t { words, vectors, transposed_elements, unaligned_transposed };

template <class Tiling, int Outer, Access How, class Operand>
__device__ __forceinline__ auto read_operand(const Operand& operand, Index first) {
  constexpr int kVector = kVectorWidth<typename Operand::Element>;
  constexpr bool kTransposed = Operand::kRowMajor && How >= Access::transposed_elements;
  constexpr bool kInVectors = How == Access::vectors || (How == Access::transposed_elements && !kTransposed);
  constexpr int kWidth = kInVectors ? kVector : (How == Access::words ? ceil_div(kVector, 4) : 1);
  constexpr int kLanes = (kTransposed ? 2 : 8) * kVector / kWidth;
  return TileReader<Operand, Outer, Tiling::kK, Tiling::kThreads, kWidth, kLanes>(operand, first);
}

template <class Tiling, Access How, class A>
__device__ __forceinline__ auto read_a(const A& a, Index first_row) {
  return read_operand<Tiling, Tiling::kM, How>(a, first_row);
}

template <class Tiling, Access How, class B>
__device__ __forceinline__ auto read_b(const B& b, Index first_col) {
  return read_operand<Tiling, Tiling::kN, How>(b.transposed(), first_col);
}

}  // namespace gemmsteps
