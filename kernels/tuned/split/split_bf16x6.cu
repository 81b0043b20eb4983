// FP32 on the tensor cores, with no loss. Each float is split into three bf16 pieces, and six of the nine products of
// pieces give more accuracy than an FP32 multiply-add. Six bf16 products still take half the time of one on CUDA cores.
// split/split_float.cuh has the arithmetic, and split/slice_scale.cuh deals with large floats and infinities.
// Intensity: 37 FP32 FLOP per byte of L2 traffic, or 219 in bf16 products, for two 128x128 block tiles.
#include <cuda/std/utility>

#include "kernels/hopper/persistent.cuh"
#include "kernels/passes/split_operands.hpp"
#include "kernels/split/safe_path.cuh"
#include "kernels/tuned/families.hpp"
#include "kernels/tuned/family.cuh"

namespace gemmsteps {
namespace {

template <class Tiling, Layout LA, Layout LB>
struct Shared {
  Ring<SplitStage<Bf16x6, Tiling, LA, LB>, Tiling::kStages> ring;
  Staging<float> staging[Tiling::kWarps];
};

// A vote tells the compiler that the lanes stay together, so that it keeps wgmma's descriptors in uniform registers.
__device__ __forceinline__ bool is_set(std::uint64_t marks) { return __any_sync(__activemask(), marks != 0) != 0; }

// Every tile, unless this kernel only finishes what split_fp16x3 has left.
struct WantedTiles : Schedule {
  RedoMarks redo;

  template <class Function>
  __device__ __forceinline__ void for_each(const Function& function) const {
    Schedule::for_each([&](const Work& work) {
      if (redo.strips == nullptr || is_set(*reinterpret_cast<const std::uint64_t*>(redo.of_tile(work)))) function(work);
    });
  }
};

template <class Tiling, Layout LA, Layout LB>
__global__ void __launch_bounds__(kSpecializedThreads, 1)
    split_bf16x6(const __grid_constant__ TensorMaps maps, Matrix<float, LA> a, Matrix<float, LB> b, Output<float> d,
                 WantedTiles schedule, SquareScales b_scales) {
  auto& shared = ptx::pinned_dynamic_shared<Shared<Tiling, LA, LB>>();
  RingCursor<Tiling::kStages> cursor;
  if (schedule.redo.any != nullptr) {
    ptx::wait_and_let_next_start();
    if (!is_set(*schedule.redo.any)) return;
  }

  const auto load = [&](auto& stage, TileOrigin origin, ptx::Barrier& full) {
    stage.load(maps, origin, b.batch_stride == 0 ? 0 : origin.matrix, full, schedule.multicast().b);
  };
  run_persistent<Tiling>(
      maps, schedule, shared.ring, [&](const Work&) { return load; },
      [&](int warp) {
        ptx::wait_for_earlier_kernels();
        schedule.for_each([&](const Work& work) {
          constexpr int kSquares = Tiling::kN / kScaleSquare;
          const Index col = std::min<Index>(work.origin.col + ptx::lane() % kSquares * kScaleSquare, b.cols - 1);
          const SliceScale* square = b_scales.at(b.batch_stride == 0 ? 0 : work.origin.matrix, work.origin.k, col);
          // One stage ahead, so that no load is waited for. Every instruction here costs 0.3% of a narrow tile's time.
          auto b_scale = [square, next = unsigned{square->bits}, k = work.origin.k](int /*ring_index*/) mutable {
            constexpr int kDepth = Tiling::template kK<float>;
            k += kDepth;
            if (kDepth == kScaleSquare || k % kScaleSquare == 0) ++square;
            return cuda::std::exchange(next, square->bits);
          };
          SliceScaling<kSquares, decltype(b_scale)> scaling(b_scale, /*expects_modest_b=*/true);
          float total[Tiling::kN / 2] = {};
          add_slices<Bf16x6>(total, shared.ring, cursor, work.stages, schedule.cluster, scaling,
                             [&](const auto& at) -> auto& { return shared.ring.acquire(at); });
          if (schedule.redo.strips != nullptr && !is_set(schedule.redo.of_tile(work)[warp])) return;
          const auto strip = exact_strip<Tiling::kN / 2>(a, b, work, warp);
          strip.repair_below(total, scaling.doubt());
          store_strip(d.of_batch(work.part), strip.row, strip.col, total, shared.staging[warp], split_lane_row());
        });
      });
}

template <class Tiling, int Cluster>
struct SplitBf16x6 {
  static constexpr int kSharedBytes = sizeof(Shared<Tiling, Layout::row_major, Layout::col_major>);
  static constexpr Traits kTraits = split_traits<Bf16x6, Tiling>(Family::split_bf16x6, kSharedBytes, Cluster);

  template <Layout LA, Layout LB>
  static void run(Context& context, Matrix<float, LA> a, Matrix<float, LB> b, Output<float> d) {
    run(context, a, b, d, take_planes(a.view(), b.view(), d.batch / context.split.count, context.workspace), {});
  }

  template <Layout LA, Layout LB>
  static void run(Context& context, Matrix<float, LA> a, Matrix<float, LB> b, Output<float> d, const Planes& planes,
                  const RedoMarks& redo) {
    const Index batch = d.batch / context.split.count;
    split_into_bf16(b.view(), batch, planes, redo, context);
    const TensorMaps maps =
        SplitStage<Bf16x6, Tiling, LA, LB>::maps(a, planes.pieces, batch, b.batch_stride != 0, context, Cluster);
    const WantedTiles schedule{Schedule::over(d, a.cols, kTraits, context.split), redo};
    const Geometry geometry = schedule.persistent(context.device, kSpecializedThreads, kSharedBytes);
    launch<split_bf16x6<Tiling, LA, LB>>(context, geometry, maps, a, b, d, schedule, planes.scales);
  }
};

using Wide = WarpgroupTiling<128, 128, /*Stages=*/5>;
using Narrow = WarpgroupTiling<128, 64, /*Stages=*/7>;

template <class Tiling>
std::vector<Kernel> paired_and_alone() {
  return {kernel_of<float, SplitBf16x6<Tiling, /*Cluster=*/2>>(),
          kernel_of<float, SplitBf16x6<Tiling, /*Cluster=*/1>>()};
}

}  // namespace

void redo_marked_strips(const ConstView& a, const ConstView& b, const Output<float>& d, const Planes& planes,
                        const RedoMarks& redo, Context& context) {
  const auto typed = [](const ConstView& view, const auto& use) {
    if (view.layout == Layout::row_major) return use(Matrix<float, Layout::row_major>::from(view));
    use(Matrix<float, Layout::col_major>::from(view));
  };
  typed(a, [&](auto typed_a) {
    typed(b, [&](auto typed_b) {
      if (redo.tile_cols == Wide::kN)
        return SplitBf16x6<Wide, /*Cluster=*/1>::run(context, typed_a, typed_b, d, planes, redo);
      SplitBf16x6<Narrow, /*Cluster=*/1>::run(context, typed_a, typed_b, d, planes, redo);
    });
  });
}

std::vector<Kernel> split_bf16x6_kernels() {
  return join(paired_and_alone<Wide>(), paired_and_alone<WarpgroupTiling<128, 96, /*Stages=*/6>>(),
              paired_and_alone<Narrow>(),
              paired_and_alone<WarpgroupTiling<128, 128, /*Stages=*/10, /*DepthBytes=*/64>>());
}

}  // namespace gemmsteps
