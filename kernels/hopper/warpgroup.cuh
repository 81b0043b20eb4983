// What the wgmma kernels share: their tile shapes, one stage of operands, and its product.
#pragma once

#include <algorithm>

#include "kernels/core/step.hpp"
#include "kernels/epilogue/staged_output.cuh"
#include "kernels/ptx/wgmma.cuh"
#include "kernels/schedule/schedule.cuh"
#include "kernels/tiles/tiling.cuh"
#include "kernels/tiles/tma_tile.cuh"

namespace gemmsteps {

constexpr int kWarpgroupSize = 128, kWarpgroupRows = 64;

// Two consumer warpgroups and a producer. Each thread starts with 168 registers, which these share out differently.
constexpr int kSpecializedThreads = 3 * kWarpgroupSize, kProducerRegisters = 40, kConsumerRegisters = 232;

// A block tile of M x N, with a warpgroup for every 64 rows. A stage is DepthBytes deep.
template <int M, int N, int Stages, int DepthBytes = 128>
struct WarpgroupTiling {
  static_assert(M % kWarpgroupRows == 0 && M <= 192, "a block tile must be 1 to 3 warpgroups of 64 rows");
  static constexpr int kM = M, kN = N, kStages = Stages;
  static constexpr int kWarpgroups = M / kWarpgroupRows, kWarps = 4 * kWarpgroups;  // that multiply
  static constexpr bool kBoundByL2 = false, kKMajorB = false;

  template <class T>
  static constexpr int kK = DepthBytes / sizeof(Stored<T>);

  template <class T>
  static constexpr Tiles tiles(int cluster = 1, int cluster_across = 1, int stages = Stages) {
    return {{M, N, kK<T>}, {kWarpgroupRows, N, 1}, {kWarpgroupRows, N, 32 / sizeof(Stored<T>)}, stages,
            cluster,       cluster_across};
  }
};

// Marks a tile shape for Traits::bound_by_l2.
template <class Tiling>
struct BoundByL2 : Tiling {
  static constexpr bool kBoundByL2 = true;
};

// Marks a tile shape that takes only a B with K contiguous: any other would come in panels too narrow to be fast.
template <class Tiling>
struct KMajorB : Tiling {
  static constexpr bool kKMajorB = true;
};

// TMA wants 16-byte alignment, and 8-bit and TF32 wgmma want K contiguous in both operands, unless the kernel
// transposes a TF32 A itself.
template <class T>
constexpr Needs wgmma_needs(int shared_bytes, bool transposes_a = false, bool b_along_k = false) {
  constexpr bool kOnlyAlongK = sizeof(Stored<T>) != 2;
  return {.arch = 90,
          .wgmma = true,
          .shared_bytes = shared_bytes,
          .alignment = kVectorBytes,
          .a_layout = kOnlyAlongK && !(transposes_a && ptx::kIsTf32<T>) ? Layout::row_major : kAnyLayout,
          .b_layout = kOnlyAlongK || b_along_k ? Layout::col_major : kAnyLayout};
}

constexpr int kPrefetchedStages = 5;

struct TensorMaps {
  TensorMap a, b;

  __device__ __forceinline__ void prefetch() const {
    ptx::prefetch_map(a.map);
    ptx::prefetch_map(b.map);
  }
};

// The numbers lie together, since each line of parameters that a starting kernel reads is a wait.
struct TrimmedMaps : TensorMaps {
  CUtensorMap a_edge, b_edge;
  Trim a_trim, b_trim;
};

template <class T, class Tiling, Layout LA, Layout LB>
struct WgmmaStage {
  static constexpr int kK = Tiling::template kK<T>;
  using ATile = TmaTile<T, LA, Tiling::kM, kK>;
  using BTile = TmaTile<T, kOtherLayout<LB>, Tiling::kN, kK>;

  static constexpr bool kTransposesA = std::is_same_v<T, tf32> && !ATile::kAlongK;

  ATile a;
  BTile b;

  static TensorMaps maps(const Matrix<T, LA>& a, const Matrix<T, LB>& b, Index batch, const Context& context,
                         const Tiles& tiles = {}) {
    return {ATile::map(a, batch, context, tiles.cluster_across),
            BTile::map(b.transposed(), batch, context, tiles.cluster)};
  }

  __device__ __forceinline__ void load(const TensorMaps& maps, TileOrigin origin, ptx::Barrier& full) {
    ptx::arrive_expecting(full, sizeof a + sizeof b);
    a.load(maps.a, origin.row, origin.k, origin.matrix, full);
    b.load(maps.b, origin.col, origin.k, origin.matrix, full);
  }

  static TrimmedMaps trimmed_maps(const Matrix<T, LA>& a, const Matrix<T, LB>& b, Index batch, const Context& context,
                                  const Tiles& tiles = {}) {
    const TensorMaps whole = maps(a, b, batch, context, tiles);
    TrimmedMaps trimmed{whole, whole.a.map, whole.b.map};
    trimmed.a_trim = ATile::trim(a, batch, context, trimmed.a_edge);
    trimmed.b_trim = BTile::trim(b.transposed(), batch, context, trimmed.b_edge);
    return trimmed;
  }

  // Worked out once for a tile: the producer has only a few dozen instructions to spend on each stage.
  struct Sources {
    TileSource a, b;

    __device__ __forceinline__ bool are_simple() const { return ATile::is_simple(a) && BTile::is_simple(b); }
  };
  static __device__ __forceinline__ Sources sources(const TrimmedMaps& maps, TileOrigin origin,
                                                    StageMulticast multicast = {}) {
    return {ATile::source(maps.a.map, maps.a_edge, maps.a_trim, origin.row, origin.matrix, multicast.a),
            BTile::source(maps.b.map, maps.b_edge, maps.b_trim, origin.col, origin.matrix, multicast.b)};
  }

  // Rows and columns past the edge keep whatever was there. Their accumulators are never stored.
  template <bool AreSimple = false>
  __device__ __forceinline__ void load(const Sources& from, int k, ptx::Barrier& full) {
    ptx::arrive_expecting(full, from.a.bytes + from.b.bytes);
    a.template load<AreSimple>(from.a, k, full);
    b.template load<AreSimple>(from.b, k, full);
  }

  // For a thread that waits for the kernel before. That may still be writing the operands, so they cannot be loaded
  // yet; but their first stages can be brought into L2, where those writes land too. The edge tiles see to it.
  static __device__ __forceinline__ void prefetch(const TensorMaps& maps, const Work& work,
                                                  StageMulticast multicast = {}) {
#pragma unroll 1
    for (int i = 0; i < work.stages && i < kPrefetchedStages; ++i) {
      const TileOrigin origin = work.stage(i);
      if (origin.col < Tiling::kN << multicast.a.bits)
        ATile::prefetch(maps.a, origin.row, origin.k, origin.matrix, multicast.a);
      if (origin.row < Tiling::kM << multicast.b.bits)
        BTile::prefetch(maps.b, origin.col, origin.k, origin.matrix, multicast.b);
    }
  }

  // Starts one warpgroup's share of the product, as one group. The `first` stage overwrites the accumulators.
  __device__ __forceinline__ void multiply(Accumulator<T> (&accumulators)[Tiling::kN / 2], int warpgroup,
                                           bool first) const
    requires(!kTransposesA)
  {
    ptx::wgmma_fence();
#pragma unroll
    for (int k = 0; k < kK; k += 32 / sizeof(Stored<T>)) {
      const std::uint64_t left = a.descriptor(warpgroup * kWarpgroupRows, k), right = b.descriptor(0, k);
      if constexpr (std::is_same_v<T, int8>) {
        ptx::wgmma_int8(accumulators, left, right, k > 0 || !first);
      } else {
        ptx::wgmma<T, !ATile::kAlongK, !BTile::kAlongK>(accumulators, left, right, k > 0 || !first);
      }
    }
    ptx::wgmma_commit();
  }

  // TF32 wgmma cannot read a column-major A, which therefore passes through registers. It does so in two groups:
  // one half is loaded while the other is multiplied.
  __device__ __forceinline__ void multiply(float (&accumulators)[Tiling::kN / 2], int warpgroup, bool first)
    requires(kTransposesA)
  {
    const int lane = threadIdx.x % kWarpSize,
              row = warpgroup * kWarpgroupRows + threadIdx.x / kWarpSize % 4 * kStripRows + lane / 4;
    const bool crossed = lane >= 16;  // these lanes take their two k the other way round, from other banks
#pragma unroll
    for (int half = 0; half < kK; half += kK / 2) {
      std::uint32_t pieces[kK / 16][4];
      ptx::wgmma_wait<1>();
#pragma unroll
      for (int i = 0; i < kK / 8; ++i) {
        const auto at = [&](bool far) {
          return __float_as_uint(a.at({row, i % 2 * 8}, {lane % 4 + (far ? 4 : 0), half + i / 2 * 8}));
        };
        const std::uint32_t one = at(crossed), other = at(!crossed);
        pieces[i / 2][i % 2] = crossed ? other : one;
        pieces[i / 2][i % 2 + 2] = crossed ? one : other;
      }
      ptx::wgmma_fence();
#pragma unroll
      for (int i = 0; i < kK / 16; ++i)
        ptx::wgmma<T, false>(accumulators, pieces[i], b.descriptor(0, half + 8 * i), half + i > 0 || !first);
      ptx::wgmma_commit();
    }
  }
};

}  // namespace gemmsteps
