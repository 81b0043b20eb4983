// The instructions underneath WMMA, whose register layout is documented. ldmatrix takes one address per 16-byte row,
// so a tile no longer needs a fixed stride: it is swizzled instead of padded, and every stored row starts on a bank
// boundary. Intensity in FP16: 85 FLOP per byte for a 128x256 block tile.
#include <bit>

#include "kernels/epilogue/staged_output.cuh"
#include "kernels/ptx/dependent_launch.cuh"
#include "kernels/ptx/matrix_move.cuh"
#include "kernels/ptx/mma.cuh"
#include "kernels/schedule/tile_order.cuh"
#include "kernels/tuned/families.hpp"
#include "kernels/tuned/family.cuh"
#include "kernels/tuned/mma_sync/pipeline.cuh"

namespace gemmsteps {
namespace {

// A tile of an outer x K operand in the operand's own layout. Within each 128 bytes of a stored row, the eight 16-byte
// chunks are shuffled by the stored row's number, so that one chunk of 8 stored rows, or two chunks of 4, fill all the
// banks.
template <class Operand, int Outer, int Depth>
struct alignas(128) SwizzledTile {
  using Element = typename Operand::Element;
  static constexpr bool kAlongK = Operand::kRowMajor;
  static constexpr int kLength = kAlongK ? Depth : Outer;
  static_assert(kLength * sizeof(Element) % 128 == 0, "a swizzled stored row must be a multiple of 128 bytes");

  Element elements[Outer * Depth];

  static __device__ constexpr int offset(unsigned outer, unsigned k) {
    const unsigned stored_row = kAlongK ? outer : k, position = kAlongK ? k : outer;
    return stored_row * kLength + (position ^ ((stored_row % 4 * 2 + stored_row / 4 % 2) * kVectorWidth<Element>));
  }

  // Base and step share no bits, so they can be swizzled apart.
  __device__ __forceinline__ Element& at(Stepped outer, Stepped k) {
    const int step = offset(outer.step, k.step), shuffled = step % (8 * kVectorWidth<Element>);
    return (elements + (offset(outer.base, k.base) ^ shuffled))[step - shuffled];
  }
};

template <class T, class Tiling, Layout LA, Layout LB>
struct Stage {
  SwizzledTile<Matrix<T, LA>, Tiling::kM, Tiling::kK> a;
  SwizzledTile<Matrix<T, kOtherLayout<LB>>, Tiling::kN, Tiling::kK> b;
};

template <class T>
constexpr int kMmaDepth = 32 / sizeof(Stored<T>);

// Loads 16 x kMmaDepth of a tile as four quarters. A wants the outer halves to alternate, B the halves of K.
template <class T, bool IsA, class Tile>
__device__ __forceinline__ void load_quarters(std::uint32_t (&to)[4], Tile& tile, Stepped outer, int k) {
  const int lane = threadIdx.x % kWarpSize, g = lane / 4, q = lane % 4;
  const auto outer_of = [](int quarter) { return (IsA ? quarter % 2 : quarter / 2) * 8; };
  const auto k_of = [](int quarter) { return (IsA ? quarter / 2 : quarter % 2) * (kMmaDepth<T> / 2); };
  if constexpr (Tile::kAlongK && sizeof(Stored<T>) <= 4) {
    ptx::load_matrices<false>(to,
                              &tile.at({outer.base + outer_of(lane / 8) + lane % 8, outer.step}, {k_of(lane / 8), k}));
  } else if constexpr (sizeof(Stored<T>) == 2) {
    ptx::load_matrices<true>(to,
                             &tile.at({outer.base + outer_of(lane / 8), outer.step}, {k_of(lane / 8) + lane % 8, k}));
  } else if constexpr (sizeof(Stored<T>) == 4) {  // ldmatrix cannot transpose 4-byte elements...
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      to[i] = __float_as_uint(tile.at({outer.base + g, outer.step + outer_of(i)}, {q, k + k_of(i)}));
    }
  } else {  // ...nor move 8-byte ones
    const Vector<double> values{tile.at({outer.base + g, outer.step}, {q, k}),
                                tile.at({outer.base + g, outer.step + 8}, {q, k})};
    memcpy(to, &values, sizeof to);
  }
  if constexpr (std::is_same_v<T, tf32>) {
#pragma unroll
    for (int i = 0; i < 4; ++i) to[i] = ptx::round_to_tf32(__uint_as_float(to[i]));
  }
}

// A warp's accumulators: strips of 16 rows, each a run of 16x8 instruction tiles.
template <class T, class Tiling>
struct MmaTile {
  static constexpr int kDepth = kMmaDepth<T>, kStrips = Tiling::kWarpM / 16, kPairs = Tiling::kWarpN / 16;
  static_assert(kStrips > 0 && kPairs > 0 && std::has_single_bit(unsigned{Tiling::kWarpM * Tiling::kWarpN}),
                "a warp tile's sides must be powers of two, from 16 up");

  struct Operands {
    std::uint32_t a[kStrips][4], b[kPairs][4];
  };

  int row, col;  // within the block tile
  Accumulator<T> accumulators[kStrips][Tiling::kWarpN / 2] = {};

  template <class ATile, class BTile>
  __device__ __forceinline__ Operands load(ATile& a_tile, BTile& b_tile, int k) const {
    Operands operands;
#pragma unroll
    for (int i = 0; i < kStrips; ++i) load_quarters<T, true>(operands.a[i], a_tile, {row, 16 * i}, k);
#pragma unroll
    for (int j = 0; j < kPairs; ++j) load_quarters<T, false>(operands.b[j], b_tile, {col, 16 * j}, k);
    return operands;
  }

  __device__ __forceinline__ void accumulate(const Operands& operands) {
#pragma unroll
    for (int j = 0; j < 2 * kPairs; ++j) {
      const std::uint32_t b[2] = {operands.b[j / 2][j % 2 * 2], operands.b[j / 2][j % 2 * 2 + 1]};
#pragma unroll
      for (int step = 0; step < kStrips; ++step) {
        const int i = j % 2 == 0 ? step : kStrips - 1 - step;
        ptx::mma<T>(reinterpret_cast<Accumulator<T>(&)[4]>(accumulators[i][4 * j]), operands.a[i], b);
      }
    }
  }
};

template <class T, class Tiling, Layout LA, Layout LB>
using Shared = StagesThenStaging<T, Tiling, Stage<T, Tiling, LA, LB>>;

template <class T, class Tiling, Layout LA, Layout LB>
__global__ void __launch_bounds__(Tiling::kThreads, blocks_that_fit(Tiling::kThreads, kRegisterBudget<T, Tiling>))
    mma_sync(Matrix<T, LA> a, Matrix<T, LB> b, Output<T> d, KSplit split) {
  auto& shared = ptx::dynamic_shared<Shared<T, Tiling, LA, LB>>();
  ptx::wait_and_let_next_start();
  select_range(blockIdx.z, split, a, b);
  const Coordinate corner = banded_corner<Tiling>();

  const int warp = threadIdx.x / kWarpSize;
  MmaTile<T, Tiling> tile{.row = Tiling::warp_row(warp), .col = Tiling::warp_col(warp)};
  run_pipeline<Tiling, kIsUnaligned<Tiling> ? Access::words : Access::vectors>(a, b, corner, shared.stages, tile);
  d.move_to_batch(blockIdx.z);  // any sooner, its pointers would take registers all through the main loop
#pragma unroll
  for (int i = 0; i < tile.kStrips; ++i) {
    store_strip(d, corner.row + tile.row + 16 * i, corner.col + tile.col, tile.accumulators[i], shared.staging[warp]);
  }
}

template <class T, class Tiling>
struct MmaSync {
  static constexpr int kSharedBytes = sizeof(Shared<T, Tiling, Layout::row_major, Layout::row_major>);
  static constexpr Traits kTraits{.tiles = Tiling::tiles({16, 8, kMmaDepth<T>}),
                                  .needs = {.arch = kTensorArch<T>,
                                            .shared_bytes = kSharedBytes,
                                            .alignment = kIsUnaligned<Tiling> ? 4 : kVectorBytes,
                                            .whole_vectors = true},
                                  .units = Units::tensor_cores,
                                  .splits_k = true,
                                  .family = Family::mma_sync,
                                  .store = StoreRoute::staged,
                                  .threads = Tiling::kThreads,
                                  .registers = kRegisterBudget<T, Tiling>};

  template <Layout LA, Layout LB>
  static void run(Context& context, Matrix<T, LA> a, Matrix<T, LB> b, Output<T> d) {
    launch<mma_sync<T, Tiling, LA, LB>>(context, starting_early(block_per_tile<Tiling>(d, kSharedBytes)), a, b, d,
                                        context.split);
  }
};

}  // namespace

std::vector<Kernel> mma_sync_kernels() {
  return join(
      tiled_kernels<MmaSync, WarpTiling<128, 256, 64, /*WarpM=*/64, /*WarpN=*/64, /*Stages=*/3>, half, bfloat16>(),
      tiled_kernels<MmaSync, WarpTiling<128, 128, 64, /*WarpM=*/64, /*WarpN=*/64, /*Stages=*/3>, half, bfloat16>(),
      tiled_kernels<MmaSync, WarpTiling<64, 64, 64, /*WarpM=*/32, /*WarpN=*/32, /*Stages=*/4>, half, bfloat16>(),
      tiled_kernels<MmaSync, WarpTiling<128, 128, 32, /*WarpM=*/64, /*WarpN=*/64, /*Stages=*/3>, tf32>(),
      tiled_kernels<MmaSync, WarpTiling<128, 128, 16, /*WarpM=*/64, /*WarpN=*/32, /*Stages=*/3>, double>(),
      tiled_kernels<MmaSync, WarpTiling<128, 64, 16, /*WarpM=*/64, /*WarpN=*/32, /*Stages=*/4>, double>(),
      tiled_kernels<MmaSync, WarpTiling<64, 64, 16, /*WarpM=*/32, /*WarpN=*/32, /*Stages=*/4>, double>(),
      tiled_kernels<MmaSync, WarpTiling<64, 32, 16, /*WarpM=*/32, /*WarpN=*/16, /*Stages=*/5>, double>(),
      tiled_kernels<MmaSync, WarpTiling<32, 32, 32, /*WarpM=*/16, /*WarpN=*/16, /*Stages=*/4>, double>(),
      tiled_kernels<MmaSync, WarpTiling<64, 16, 16, /*WarpM=*/16, /*WarpN=*/16, /*Stages=*/6>, double>(),
      tiled_kernels<MmaSync, Unaligned<WarpTiling<64, 64, 64, /*WarpM=*/32, /*WarpN=*/32, /*Stages=*/3>>, half,
                    bfloat16>(),
      tiled_kernels<MmaSync, Unaligned<WarpTiling<64, 64, 32, /*WarpM=*/32, /*WarpN=*/32, /*Stages=*/3>>, tf32>(),
      tiled_kernels<MmaSync, Unaligned<WarpTiling<64, 64, 16, /*WarpM=*/32, /*WarpN=*/32, /*Stages=*/4>>, double>(),
      tiled_kernels<MmaSync, Unaligned<WarpTiling<64, 32, 16, /*WarpM=*/16, /*WarpN=*/32, /*Stages=*/5>>, double>());
}

}  // namespace gemmsteps
