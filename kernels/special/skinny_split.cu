// split_bf16x6 for few rows or few tiles, in one kernel: K is split over a cluster, and the warps that the producer
// can spare split B into planes on its way through shared memory, so there is no pre-pass.
#include "kernels/common/kernel.cuh"
#include "kernels/common/safe_path.cuh"
#include "kernels/special/cluster_k.cuh"
#include "kernels/special/kernels.hpp"

namespace gemmsteps {
namespace {

constexpr int kSplitterWarps = 3;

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

  // Each splitter thread takes eight neighbours at a time.
  __device__ __forceinline__ void split_b(int thread) {
    constexpr int kRunsPerLine = decltype(b)::kLength / 8;
#pragma unroll 2
    for (int run = thread; run < decltype(b)::kLines * kRunsPerLine; run += kSplitterWarps * kWarpSize) {
      const auto at = [&](auto& tile, int step) {
        const Stepped line{run / kRunsPerLine, 0}, position{run % kRunsPerLine * 8, step};
        return LB == Layout::col_major ? &tile.at(line, position) : &tile.at(position, line);
      };
      const Pack<float> values[2] = {load_pack<4>(at(b, 0)), load_pack<4>(at(b, 4))};
      Pack<std::uint32_t> planes[Bf16x6::kPieces];
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const auto pieces = split_pair<Bf16x6>(values[i / 2][i % 2 * 2] * Bf16x6::kScale,
                                               values[i / 2][i % 2 * 2 + 1] * Bf16x6::kScale);
#pragma unroll
        for (int p = 0; p < Bf16x6::kPieces; ++p) planes[p][i] = pieces[p];
      }
#pragma unroll
      for (int p = 0; p < Bf16x6::kPieces; ++p)
        store_pack(reinterpret_cast<std::uint32_t*>(at(split.b[p], 0)), planes[p]);
    }
  }
};

template <class Tiling, Layout LA, Layout LB>
struct Shared {
  static_assert(sizeof(SumTile<Tiling>) <= sizeof(Stage<Tiling, LA, LB>[Tiling::kStages]));
  Ring<Stage<Tiling, LA, LB>, Tiling::kStages> ring;
  ptx::Barrier planes_ready[Tiling::kStages];
};

template <class Tiling, Layout LA, Layout LB>
__global__ void __launch_bounds__(kThreads<Tiling>, kBlocksBySharedMemory<Shared<Tiling, LA, LB>>)
    skinny_split(const __grid_constant__ TensorMaps maps, Matrix<float, LA> a, Matrix<float, LB> b,
                 const __grid_constant__ ClusterK<float> cluster) {
  constexpr bool kShiftsRegisters = Tiling::kWarpgroups == 2;
  auto& ring = ptx::dynamic_shared<Shared<Tiling, LA, LB>>().ring;
  auto& planes_ready = ptx::dynamic_shared<Shared<Tiling, LA, LB>>().planes_ready;
  const int warp = warp_index();
  const Work work = cluster.work();
  RingCursor<Tiling::kStages> cursor;
  if (threadIdx.x < Tiling::kStages) ptx::init_barrier(planes_ready[threadIdx.x], kSplitterWarps);
  ring.start(Tiling::kWarps, 1, maps);

  if (warp >= Tiling::kWarps) {
    if constexpr (kShiftsRegisters) ptx::shrink_registers<56>();
    if (warp == Tiling::kWarps + kSplitterWarps) {
      if (!ptx::elect_one()) return;
      ring.fill_once(work.stages,
                     [&](auto& stage, ptx::Barrier& full, int i) { stage.load(maps, work.stage(i), full); });
    } else {
      for (int i = 0; i < work.stages; ++i, cursor.advance()) {
        ring.acquire(cursor).split_b(threadIdx.x % kWarpgroupSize);
        ptx::fence_async_proxy();
        __syncwarp();
        if (threadIdx.x % kWarpSize == 0) ptx::arrive(planes_ready[cursor.index]);
      }
    }
  } else {
    if constexpr (kShiftsRegisters) ptx::grow_registers<224>();
    if (warp == 0 && ptx::elect_one()) WgmmaStage<float, Tiling, LA, LB>::prefetch(maps, work);
    ptx::wait_for_earlier_kernels();
    float total[Tiling::kN / 2] = {};
    add_slices<Bf16x6>(total, ring, cursor, work.stages, 1, {Bf16x6::kScale, Bf16x6::kScale},
                       [&](const auto& at) -> auto& {
                         ptx::wait(planes_ready[at.index], at.parity);
                         return ring.acquire(at).split;
                       });
    finish_bf16x6(total, exact_strip<Tiling::kN / 2>(a, b, work, warp));
    reinterpret_cast<SumTile<Tiling>&>(ring.stages).add_and_store(cluster, work, total, split_lane_row());
  }
}

template <class Tiling>
struct SkinnySplit {
  static constexpr int kSharedBytes = sizeof(Shared<Tiling, Layout::row_major, Layout::col_major>);
  static constexpr Traits kTraits = split_traits<Bf16x6, Tiling>(kSharedBytes, 1, false);

  template <Layout LA, Layout LB>
  static void run(Context& context, Matrix<float, LA> a, Matrix<float, LB> b, Output<float> d) {
    const TensorMaps maps = WgmmaStage<float, Tiling, LA, LB>::maps(a, b, d.batch / context.split.count, context);
    const auto cluster = ClusterK<float>::over(d, a.cols, kTraits.tiles, context);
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
  return configurations<WarpgroupTiling<64, 16, 8>, WarpgroupTiling<64, 32, 6>, WarpgroupTiling<64, 64, 7>,
                        WarpgroupTiling<128, 64, 6>, WarpgroupTiling<128, 128, 4>>();
}

}  // namespace gemmsteps
