// FP32 on the tensor cores, with no loss. Each float is split into three bf16 pieces, and six of the nine products of
// pieces give more accuracy than an FP32 multiply-add. Six bf16 products still take half the time of one on CUDA cores.
// common/split_float.cuh has the arithmetic, and common/safe_path.cuh deals with Inf, NaN and overflow.
// Intensity: 37 FP32 FLOP per byte of L2 traffic, or 219 in bf16 products, for two 128x128 block tiles.
#include "kernels/common/kernel.cuh"
#include "kernels/common/safe_path.cuh"
#include "kernels/common/schedule.cuh"
#include "kernels/special/split_operands.hpp"

namespace gemmsteps {
namespace {

template <class Tiling, Layout LA, Layout LB>
struct Shared {
  Ring<SplitStage<Bf16x6, Tiling, LA, LB>, Tiling::kStages> ring;
  Staging<float> staging[Tiling::kWarps];
};

template <class Tiling, Layout LA, Layout LB>
__global__ void __launch_bounds__(kSpecializedThreads, 1)
    split_bf16x6(const __grid_constant__ TensorMaps maps, Matrix<float, LA> a, Matrix<float, LB> b, Output<float> d,
                 Schedule schedule) {
  auto& shared = ptx::dynamic_shared<Shared<Tiling, LA, LB>>();
  const int warp = warp_index();
  RingCursor<Tiling::kStages> cursor;

  const auto load = [&](auto& stage, TileOrigin origin, ptx::Barrier& full) {
    stage.load(maps, origin, b.batch_stride == 0 ? 0 : origin.matrix, full, schedule.sharers().b);
  };
  run_persistent<Tiling>(maps, schedule, shared.ring, load, [&] {
    schedule.for_each([&](const Work& work) {
      float total[Tiling::kN / 2] = {};
      add_slices<Bf16x6>(total, shared.ring, cursor, work.stages, schedule.cluster, {Bf16x6::kScale, Bf16x6::kScale},
                         [&](const auto& at) -> auto& { return shared.ring.acquire(at); });
      const auto strip = exact_strip<Tiling::kN / 2>(a, b, work, warp);
      finish_bf16x6(total, strip);
      store_strip(d.of_batch(work.part), strip.row, strip.col, total, shared.staging[warp], split_lane_row());
    });
  });
}

template <class Tiling, int Cluster>
struct SplitBf16x6 {
  static constexpr int kSharedBytes = sizeof(Shared<Tiling, Layout::row_major, Layout::col_major>);
  static constexpr Traits kTraits = split_traits<Bf16x6, Tiling>(kSharedBytes, Cluster, true);

  template <Layout LA, Layout LB>
  static void run(Context& context, Matrix<float, LA> a, Matrix<float, LB> b, Output<float> d) {
    const Index batch = d.batch / context.split.count;
    const ConstView planes = bf16_planes(a.view(), b.view(), batch, context);
    const TensorMaps maps =
        SplitStage<Bf16x6, Tiling, LA, LB>::maps(a, planes, batch, b.batch_stride != 0, context, Cluster);
    const Schedule schedule = Schedule::over(d, a.cols, kTraits.tiles, context.split);
    const Geometry geometry = schedule.persistent(context.device, kSpecializedThreads, kSharedBytes);
    launch<split_bf16x6<Tiling, LA, LB>>(context, geometry, maps, a, b, d, schedule);
  }
};

template <class Tiling>
std::vector<Kernel> paired_and_alone() {
  return {kernel_of<float, SplitBf16x6<Tiling, 2>>(), kernel_of<float, SplitBf16x6<Tiling, 1>>()};
}

}  // namespace

Step split_bf16x6_step() {
  return {.name = "split_bf16x6",
          .idea = "FP32 as six bf16 tensor-core products",
          .kernels = join(
              paired_and_alone<WarpgroupTiling<128, 128, 5>>(), paired_and_alone<WarpgroupTiling<128, 96, 6>>(),
              paired_and_alone<WarpgroupTiling<128, 64, 7>>(), paired_and_alone<WarpgroupTiling<128, 128, 10, 64>>()),
          .choose = with_fewest_waves};
}

}  // namespace gemmsteps
