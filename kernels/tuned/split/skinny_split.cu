// split_bf16x6 for few rows or few tiles, in one kernel: K is split over a cluster, and the warps that the producer
// can spare split B into planes on its way through shared memory, so there is no pre-pass.
#include "kernels/hopper/cluster_k.cuh"
#include "kernels/split/safe_path.cuh"
#include "kernels/split/slice_scale.cuh"
#include "kernels/tuned/families.hpp"
#include "kernels/tuned/family.cuh"

namespace gemmsteps {
namespace {

constexpr int kSplitterWarps = 3, kSplitterThreads = kSplitterWarps * kWarpSize, kSplitterBarrier = 2;

template <class Tiling>
constexpr int kThreads = (Tiling::kWarpgroups + 1) * kWarpgroupSize;

template <class Tiling, Layout LA, Layout LB>
struct Stage {
  WgmmaStage<float, Tiling, LA, LB>::BTile b;
  SplitStage<Bf16x6, Tiling, LA, LB> split;

  __device__ __forceinline__ void load(const TensorMaps& maps, TileOrigin origin, ptx::Barrier& full) {
    ptx::arrive_expecting(full, sizeof split.a + sizeof b);
    split.a.load(maps.a, origin.row, origin.k, origin.matrix, full);
    b.load(maps.b, origin.col, origin.k, origin.matrix, full);
  }

  // Each splitter thread takes eight neighbours at a time: visit(their values, where their pieces go in a plane).
  template <class Visit>
  __device__ __forceinline__ void for_each_run(const Visit& visit) {
    constexpr int kRunsPerRow = decltype(b)::kLength / 8;
#pragma unroll 2
    for (int run = threadIdx.x % kWarpgroupSize; run < decltype(b)::kStoredRows * kRunsPerRow;
         run += kSplitterThreads) {
      const auto at = [&](auto& tile, int step) {
        const Stepped stored_row{run / kRunsPerRow, 0}, position{run % kRunsPerRow * 8, step};
        return LB == Layout::col_major ? &tile.at(stored_row, position) : &tile.at(position, stored_row);
      };
      const Vector<float> values[2] = {load_vector<4>(at(b, 0)), load_vector<4>(at(b, 4))};
      visit(values, [&](int p) { return reinterpret_cast<std::uint32_t*>(at(split.b[p], 0)); });
    }
  }

  // split_two(x, y) gives the pieces of two neighbours.
  template <class SplitTwo>
  __device__ __forceinline__ void split_b(const SplitTwo& split_two) {
    for_each_run([&](const auto& values, const auto& plane) {
      Vector<std::uint32_t> planes[Bf16x6::kPieces];
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const auto pieces = split_two(values[i / 2][i % 2 * 2], values[i / 2][i % 2 * 2 + 1]);
#pragma unroll
        for (int p = 0; p < Bf16x6::kPieces; ++p) planes[p][i] = pieces[p];
      }
#pragma unroll
      for (int p = 0; p < Bf16x6::kPieces; ++p) store_vector(plane(p), planes[p]);
    });
  }
};

// What the splitter warps agree on for one stage.
struct StageScale {
  Magnitudes magnitudes[kSplitterWarps];
  SliceScale scale;
};

// For all the splitter warps. It expects floats like those of the stage before, and returns whether any were large.
template <class Stage>
__device__ __forceinline__ bool split_stage(Stage& stage, StageScale& shared, bool expects_large) {
  const int thread = threadIdx.x % kWarpgroupSize;
  if (!expects_large) {
    LargestPiece largest;
    stage.split_b([&](float x, float y) {
      const auto pieces = split_pair<Bf16x6>(x * SliceScale::kOrdinary, y * SliceScale::kOrdinary);
      largest.add(pieces[0]);
      return pieces;
    });
    if (thread == 0) shared.scale = {};
    if (__builtin_expect(ptx::any_of_threads<kSplitterBarrier>(largest.is_too_large(), kSplitterThreads), 0) == 0)
      return false;
  }
  Magnitudes magnitudes;
  bool has_infinity = false;
  stage.for_each_run([&](const auto& values, const auto& /*plane*/) {
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      magnitudes.add(values[i / 4][i % 4]);
      has_infinity |= isinf(values[i / 4][i % 4]);
    }
  });
  magnitudes.add_over_lanes<kWarpSize>();
  if (thread % kWarpSize == 0) shared.magnitudes[thread / kWarpSize] = magnitudes;
  has_infinity = ptx::any_of_threads<kSplitterBarrier>(has_infinity, kSplitterThreads);
#pragma unroll
  for (const Magnitudes& other : shared.magnitudes) magnitudes.add(other);
  const SliceScale scale = SliceScale::of(magnitudes);
  if (thread == 0) shared.scale = scale;
  if (has_infinity || scale.loses_bits()) {
    stage.split_b([&](float x, float y) { return split_any_pair(x, y, scale); });
  } else {
    stage.split_b([&](float x, float y) { return split_pair<Bf16x6>(x * scale.factor(), y * scale.factor()); });
  }
  return scale.bits != 0 || has_infinity;
}

template <class Tiling, Layout LA, Layout LB>
struct Shared {
  static_assert(sizeof(AccumulatorTile<Tiling>) <= sizeof(Stage<Tiling, LA, LB>[Tiling::kStages]));
  Ring<Stage<Tiling, LA, LB>, Tiling::kStages, TileBias<float, Tiling>> ring;
  ptx::Barrier planes_ready[Tiling::kStages];
  StageScale b_scales[Tiling::kStages];
};

template <class Tiling, Layout LA, Layout LB>
__global__ void __launch_bounds__(kThreads<Tiling>, kBlocksBySharedMemory<Shared<Tiling, LA, LB>>)
    skinny_split(const __grid_constant__ TensorMaps maps, Matrix<float, LA> a, Matrix<float, LB> b,
                 const __grid_constant__ ClusterK<float> cluster) {
  constexpr bool kShiftsRegisters = Tiling::kWarpgroups == 2;
  if (threadIdx.x == kWarpSize) maps.prefetch();
  auto& shared = ptx::pinned_dynamic_shared<Shared<Tiling, LA, LB>>();
  auto& ring = shared.ring;
  auto& planes_ready = shared.planes_ready;
  auto& b_scales = shared.b_scales;
  const int warp = warp_index();
  const Work work = cluster.work();
  RingCursor<Tiling::kStages> cursor;
  static_assert(Tiling::kStages * kWarpSize <= kThreads<Tiling>);
  if (warp < Tiling::kStages && ptx::elect_one()) ptx::init_barrier(planes_ready[warp], kSplitterWarps);
  ring.template start<kThreads<Tiling> / kWarpSize>(Tiling::kWarps, 1);

  if (warp >= Tiling::kWarps) {
    if constexpr (kShiftsRegisters) ptx::shrink_registers<72>();
    if (warp == Tiling::kWarps + kSplitterWarps) {
      if (!ptx::elect_one()) return;
      ring.fill_once(cursor, work.stages,
                     [&](auto& stage, ptx::Barrier& full, int i) { stage.load(maps, work.stage(i), full); });
    } else {
      bool was_large = false;
      for (int i = 0; i < work.stages; ++i, cursor.advance()) {
        was_large = split_stage(ring.acquire(cursor), b_scales[cursor.index], was_large);
        ptx::fence_async_proxy();
        __syncwarp();
        if (threadIdx.x % kWarpSize == 0) ptx::arrive(planes_ready[cursor.index]);
      }
    }
  } else {
    if constexpr (kShiftsRegisters) ptx::grow_registers<216>();
    if (warp == 0 && ptx::elect_one()) WgmmaStage<float, Tiling, LA, LB>::prefetch(maps, work);
    ptx::wait_for_earlier_kernels();
    cluster.fetch_bias(work, ring.beside);
    float total[Tiling::kN / 2] = {};
    const auto b_scale = [&](int ring_index) { return b_scales[ring_index].scale.bits; };
    SliceScaling<1, decltype(b_scale)> scaling(b_scale, /*expects_modest_b=*/false);
    add_slices<Bf16x6>(total, ring, cursor, work.stages, 1, scaling, [&](const auto& at) -> auto& {
      ptx::wait(planes_ready[at.index], at.parity);
      return ring.acquire(at).split;
    });
    exact_strip<Tiling::kN / 2>(a, b, work, warp).repair_below(total, scaling.doubt());
    reinterpret_cast<AccumulatorTile<Tiling>&>(ring.stages)
        .add_and_store(cluster, work, ring.beside, total, split_lane_row());
  }
}

constexpr Traits in_one_kernel(Traits traits, int threads) {
  traits.needs.takes_any_b = false;
  traits.splits_k_in_cluster = true;
  traits.store = StoreRoute::whole_tile;
  traits.threads = threads;
  traits.b_planes = 0;
  return traits;
}

template <class Tiling>
struct SkinnySplit {
  static constexpr int kSharedBytes = sizeof(Shared<Tiling, Layout::row_major, Layout::col_major>);
  static constexpr Traits kTraits =
      in_one_kernel(split_traits<Bf16x6, Tiling>(Family::skinny_split, kSharedBytes, 1), kThreads<Tiling>);

  template <Layout LA, Layout LB>
  static void run(Context& context, Matrix<float, LA> a, Matrix<float, LB> b, Output<float> d) {
    const TensorMaps maps = WgmmaStage<float, Tiling, LA, LB>::maps(a, b, d.batch / context.split.count, context);
    const auto cluster = ClusterK<float>::over(d, a.cols, kTraits, context);
    launch<skinny_split<Tiling, LA, LB>>(context, cluster.geometry(kThreads<Tiling>, kSharedBytes, context), maps, a, b,
                                         cluster);
  }
};

template <class... Tilings>
std::vector<Kernel> configurations() {
  return {kernel_of<float, SkinnySplit<Tilings>>()...};
}

}  // namespace

std::vector<Kernel> skinny_split_kernels() {
  return configurations<WarpgroupTiling<64, 16, /*Stages=*/8>, WarpgroupTiling<64, 32, /*Stages=*/6>,
                        WarpgroupTiling<128, 64, /*Stages=*/6>, WarpgroupTiling<128, 128, /*Stages=*/4>>();
}

}  // namespace gemmsteps
