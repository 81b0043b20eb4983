// Half the products of split_bf16x6, for two bits less: two fp16 pieces per float, and three products.
// FP16's range is narrow, so every row of A and column of B is scaled to the top of it. Elements far below the largest
// of their line still lose bits, so each sum is checked, and goes down the safe path if those bits could matter.
// Intensity: 43 FP32 FLOP per byte of L2 traffic, or 128 in fp16 products, for two 128x128 block tiles.
#include "kernels/common/kernel.cuh"
#include "kernels/common/safe_path.cuh"
#include "kernels/common/schedule.cuh"
#include "kernels/special/split_operands.hpp"

namespace gemmsteps {
namespace {

// Scaled elements are below 2^15, and a tiny one is off by 2^-25 at most, so a product is off by 2^-9 at most. Where
// the products' magnitudes add up to this much, that is less than FP32 would lose in adding the product to the sum.
constexpr float kTrustedMagnitude = 0x1p16F;
constexpr int kProbeDepth = 32;

// Lines past the edge count as all zeros.
__device__ __forceinline__ LineScale scale_of(const LineScales& scales, int matrix, Index first, int line) {
  const auto* lines = reinterpret_cast<const std::uint32_t*>(scales.lines + matrix * scales.batch_stride + first);
  auto bits = bit_cast<std::uint32_t>(LineScale{0, LineScale::kAllZeros});
  if (line < count_below(scales.count, first, 256)) bits = lines[line];
  return bit_cast<LineScale>(bits);
}

// In two steps, since the whole power of two may not fit in a float.
__device__ __forceinline__ float times_power_of_two(float x, int exponent) {
  return x * power_of_two(exponent >> 1) * power_of_two(exponent - (exponent >> 1));
}

// Undoes the scales, and repairs the sums that cannot be trusted.
template <int Sums, Layout LA, Layout LB>
__device__ __forceinline__ void finish(float (&total)[Sums], const ExactStrip<LA, LB, Sums>& strip,
                                       const OperandScales& scales, int matrix) {
  const int lane = ptx::lane();
  const auto row_scale = [&](int i) { return scale_of(scales.rows, matrix, strip.row, sum_row(i, lane)); };
  const auto col_scale = [&](int i) { return scale_of(scales.cols, matrix, strip.col, sum_col(i, lane)); };
  SumSet doubted = not_finite(total), small = 0;
  const LineScale rows[2] = {row_scale(0), row_scale(2)};
  LineScale cols[Sums / 2];
#pragma unroll
  for (int j = 0; j < Sums / 2; ++j) cols[j] = col_scale(j / 2 * 4 + j % 2);
#pragma unroll
  for (int i = 0; i < Sums; ++i) {
    const LineScale row = rows[i / 2 % 2], col = cols[i / 4 * 2 + i % 2];
    if (row.risk + col.risk > 0 && fabsf(total[i]) < kTrustedMagnitude) small |= SumSet{1} << i;
    total[i] = times_power_of_two(total[i], -row.shift - col.shift);
  }

  // A sum is mostly small because its terms cancel, which does no harm. The first few magnitudes tell.
  using Strip = ExactStrip<LA, LB, Sums>;
#pragma unroll 1
  for (int group = 0; group < Strip::kGroups; ++group) {
    if (!strip.touches(small, group)) continue;
    double magnitudes[Strip::kGroup / 4][4] = {};
    strip.template multiply<true>(magnitudes, group, strip.first + count_below(strip.end, strip.first, kProbeDepth));
#pragma unroll
    for (int j = 0; j < Strip::kGroup; ++j) {
      const int i = group * Strip::kGroup + j;
      const double scaled =
          magnitudes[j / 4][j % 4] * power_of_two(row_scale(j).shift) * power_of_two(col_scale(i).shift);
      if (scaled < kTrustedMagnitude) doubted |= small & SumSet{1} << i;
    }
  }
  strip.repair(total, doubted);
}

template <class Tiling, Layout LA, Layout LB>
struct Shared {
  Ring<SplitStage<Fp16x3, Tiling, LA, LB>, Tiling::kStages> ring;
  Staging<float> staging[Tiling::kWarps];
};

template <class Tiling, Layout LA, Layout LB>
__global__ void __launch_bounds__(kSpecializedThreads, 1)
    split_fp16x3(const __grid_constant__ TensorMaps maps, Matrix<float, LA> a, Matrix<float, LB> b, Output<float> d,
                 Schedule tiles, OperandScales scales) {
  const Schedule schedule = tiles.one_across();
  auto& shared = ptx::dynamic_shared<Shared<Tiling, LA, LB>>();

  const auto load = [&](auto& stage, TileOrigin origin, ptx::Barrier& full) {
    stage.load(maps, origin, b.batch_stride == 0 ? 0 : origin.matrix, full, schedule.sharers().b);
  };
  run_persistent<Tiling>(maps, schedule, shared.ring, load, [&] {
    const int warp = warp_index();
    RingCursor<Tiling::kStages> cursor;
    schedule.for_each([&](const Work& work) {
      const Index row = Index{work.origin.row} + warp * kStripRows;
      const Pack<float, 2> row_scales{
          power_of_two(scale_of(scales.rows, work.origin.matrix, row, split_lane_row()).shift),
          power_of_two(scale_of(scales.rows, work.origin.matrix, row, split_lane_row() + 8).shift)};
      float total[Tiling::kN / 2] = {};
      add_slices<Fp16x3>(total, shared.ring, cursor, work.stages, schedule.cluster, row_scales,
                         [&](const auto& at) -> auto& { return shared.ring.acquire(at); });
      const auto strip = exact_strip<Tiling::kN / 2>(a, b, work, warp);
      finish(total, strip, scales, work.origin.matrix);
      store_strip(d.of_batch(work.part), strip.row, strip.col, total, shared.staging[warp], split_lane_row());
    });
  });
}

template <class Tiling, int Cluster>
struct SplitFp16x3 {
  static constexpr int kSharedBytes = sizeof(Shared<Tiling, Layout::row_major, Layout::col_major>);
  static constexpr Traits kTraits = split_traits<Fp16x3, Tiling>(kSharedBytes, Cluster, true);

  template <Layout LA, Layout LB>
  static void run(Context& context, Matrix<float, LA> a, Matrix<float, LB> b, Output<float> d) {
    const Index batch = d.batch / context.split.count;
    const OperandScales scales = find_line_scales(a.view(), b.view(), batch, context);
    const ConstView planes = fp16_planes(a.view(), b.view(), batch, scales.cols, context);
    const TensorMaps maps =
        SplitStage<Fp16x3, Tiling, LA, LB>::maps(a, planes, batch, b.batch_stride != 0, context, Cluster);
    const Schedule schedule = Schedule::over(d, a.cols, kTraits.tiles, context.split);
    const Geometry geometry = schedule.persistent(context.device, kSpecializedThreads, kSharedBytes);
    launch<split_fp16x3<Tiling, LA, LB>>(context, geometry, maps, a, b, d, schedule, scales);
  }
};

template <class Tiling, int Cluster>
Kernel configuration() {
  return kernel_of<float, SplitFp16x3<Tiling, Cluster>>("", Precision::f32_fast);
}

}  // namespace

Step split_fp16x3_step() {
  return {.name = "split_fp16x3",
          .idea = "Nearly FP32 as three scaled fp16 products",
          .kernels = {configuration<WarpgroupTiling<128, 128, 3, 256>, 2>(),
                      configuration<WarpgroupTiling<128, 128, 3, 256>, 1>(),
                      configuration<WarpgroupTiling<128, 64, 4, 256>, 1>(),
                      configuration<WarpgroupTiling<128, 128, 6>, 1>()},
          .choose = with_fewest_waves};
}

}  // namespace gemmsteps
