// Half the products of split_bf16x6, for two bits less: two fp16 pieces per float, and three products.
// FP16's range is narrow, so every row of A and column of B is scaled to the top of it. Elements far below the largest
// of theirs still lose bits, so each sum is checked. Where those bits could matter, a few sums go down the safe
// path, and a strip with more is left to split_bf16x6.
// Intensity: 43 FP32 FLOP per byte of L2 traffic, or 128 in fp16 products, for two 128x128 block tiles.
#include "kernels/hopper/persistent.cuh"
#include "kernels/passes/split_operands.hpp"
#include "kernels/split/safe_path.cuh"
#include "kernels/tuned/families.hpp"
#include "kernels/tuned/family.cuh"

namespace gemmsteps {
namespace {

// Scaled elements are below 2^15, and a tiny one is off by 2^-25 at most, so a product is off by 2^-9 at most. Where
// the products' magnitudes add up to this much, that is less than FP32 would lose in adding the product to the sum.
constexpr float kTrustedMagnitude = 0x1p16F;
constexpr int kMostRepairs = 8;          // in one strip
constexpr double kLongProduct = 0x1p33;  // multiplications, or about 100 microseconds

// Rows and columns past the edge count as all zeros.
__device__ __forceinline__ OuterScale scale_of(const OuterScales& scales, int matrix, Index first, int outer) {
  const auto* values = reinterpret_cast<const std::uint32_t*>(scales.values + matrix * scales.batch_stride + first);
  auto bits = bit_cast<std::uint32_t>(OuterScale{0, OuterScale::kAllZeros});
  if (outer < count_below(scales.count, first, 256)) bits = values[outer];
  return bit_cast<OuterScale>(bits);
}

// In two steps, since the whole power of two may not fit in a float.
__device__ __forceinline__ float times_power_of_two(float x, int exponent) {
  return x * power_of_two(exponent >> 1) * power_of_two(exponent - (exponent >> 1));
}

// The scaling for add_slices: each of a lane's two rows has one factor all along K.
struct RowScaling {
  static constexpr bool kConfirms = false;
  Vector<float, 2> factors;

  __device__ __forceinline__ bool is_usual() const { return true; }

  template <class Load, int Pairs>
  __device__ __forceinline__ void split(const Load& load, Vector<std::uint32_t, 4> (&pieces)[Pairs],
                                        int /*ring_index*/) const {
    split_scaled<Fp16x3>(load, pieces, factors[0], factors[1]);
  }

  template <class Load, class Pieces>
  __device__ __forceinline__ void confirm(const Load& /*load*/, Pieces& /*pieces*/) const {}  // they always fit

  template <int Accumulators>
  __device__ __forceinline__ void add(float (&total)[Accumulators], const float (&slice)[Accumulators],
                                      bool /*is_usual*/) const {
#pragma unroll
    for (int i = 0; i < Accumulators; ++i) total[i] += slice[i];
  }
};

// A sum is mostly small because its terms cancel, which does no harm. One large term proves that, and the likeliest
// are those at the peaks of its row and its column. Returns the sums that have neither.
template <int Accumulators, Layout LA, Layout LB>
__device__ __forceinline__ AccumulatorSet without_large_term(AccumulatorSet small,
                                                             const ExactStrip<LA, LB, Accumulators>& strip,
                                                             const OperandScales& scales, int matrix) {
  constexpr int kInFlight = ExactStrip<LA, LB, Accumulators>::kGroup;
  const int lane = ptx::lane();
#pragma unroll 1
  for (int first = 0; first < Accumulators; first += kInFlight) {
    if (!strip.touches(small, first / kInFlight)) continue;
    unsigned proved = 0;
#pragma unroll
    for (int i = 0; i < kInFlight; ++i) {
      const Index row = strip.row_inside(accumulator_row(i, lane)),
                  col = strip.col_inside(2 * first + accumulator_col(i, lane));
      const Index row_index = matrix * scales.rows.batch_stride + row,
                  col_index = matrix * scales.cols.batch_stride + col;
      const OuterScale row_scale = scales.rows.values[row_index], col_scale = scales.cols.values[col_index];
      const float b = fabsf(strip.b.at(scales.rows.peaks[row_index], col)) * power_of_two(col_scale.shift);
      const float a = fabsf(strip.a.at(row, scales.cols.peaks[col_index])) * power_of_two(row_scale.shift);
      proved |= unsigned{fmaxf(power_of_two(row_scale.top) * b, a * power_of_two(col_scale.top)) >= kTrustedMagnitude}
                << i;
    }
    small &= ~(AccumulatorSet{proved} << first);
  }
  return small;
}

// Undoes the scales, and repairs the sums that cannot be trusted. Returns false if they are too many.
template <int Accumulators, Layout LA, Layout LB>
__device__ __forceinline__ bool finish(float (&total)[Accumulators], const ExactStrip<LA, LB, Accumulators>& strip,
                                       const OperandScales& scales, int matrix) {
  const int lane = ptx::lane();
  const auto row_scale = [&](int i) { return scale_of(scales.rows, matrix, strip.row, accumulator_row(i, lane)); };
  const OuterScale rows[2] = {row_scale(0), row_scale(2)};
  OuterScale cols[Accumulators / 2];
#pragma unroll
  for (int j = 0; j < Accumulators / 2; ++j)
    cols[j] = scale_of(scales.cols, matrix, strip.col, accumulator_col(j / 2 * 4 + j % 2, lane));
  AccumulatorSet small = 0;
  float poison = 0;  // stays 0 unless an element is Inf or NaN
#pragma unroll
  for (int i = 0; i < Accumulators; ++i) {
    const OuterScale row = rows[i / 2 % 2], col = cols[i / 4 * 2 + i % 2];
    if (row.risk + col.risk > 0 && fabsf(total[i]) < kTrustedMagnitude) small |= AccumulatorSet{1} << i;
    poison = fmaf(total[i], 0, poison);
    total[i] = times_power_of_two(total[i], -row.shift - col.shift);
  }
  if (__any_sync(kAllLanes, poison != 0) != 0) return false;
  if (__any_sync(kAllLanes, small != 0) == 0) return true;
  const AccumulatorSet doubted = without_large_term(small, strip, scales, matrix);
  int count = __popcll(doubted);
#pragma unroll
  for (int distance = 1; distance < kWarpSize; distance *= 2) count += __shfl_xor_sync(kAllLanes, count, distance);
  if (__any_sync(kAllLanes, count > kMostRepairs) != 0) return false;
  strip.repair_each(total, doubted);
  return true;
}

template <class Tiling, Layout LA, Layout LB>
struct Shared {
  Ring<SplitStage<Fp16x3, Tiling, LA, LB>, Tiling::kStages> ring;
  Staging<float> staging[Tiling::kWarps];
};

template <class Tiling, Layout LA, Layout LB>
__global__ void __launch_bounds__(kSpecializedThreads, 1)
    split_fp16x3(const __grid_constant__ TensorMaps maps, Matrix<float, LA> a, Matrix<float, LB> b, Output<float> d,
                 Schedule tiles, OperandScales scales, RedoMarks redo, bool is_long) {
  static_assert(Tiling::kM == RedoMarks::kTileRows && Tiling::kWarps == RedoMarks::kStrips);
  // With both operands spread out, nearly every strip would fail. Looking first costs a microsecond.
  if (is_long) {
    ptx::wait_for_earlier_kernels();
    if (scales.rows.are_mostly_spread() & scales.cols.are_mostly_spread()) return redo.mark_all(d.batch);
  }
  const Schedule schedule = tiles.one_across();
  auto& shared = ptx::pinned_dynamic_shared<Shared<Tiling, LA, LB>>();

  const auto load = [&](auto& stage, TileOrigin origin, ptx::Barrier& full) {
    stage.load(maps, origin, b.batch_stride == 0 ? 0 : origin.matrix, full, schedule.multicast().b);
  };
  run_persistent<Tiling>(
      maps, schedule, shared.ring, [&](const Work&) { return load; },
      [&](int warp) {
        ptx::wait_for_earlier_kernels();
        RingCursor<Tiling::kStages> cursor;
        schedule.for_each([&](const Work& work) {
          const Index row = Index{work.origin.row} + warp * kStripRows;
          RowScaling scaling{
              {power_of_two(scale_of(scales.rows, work.origin.matrix, row, split_lane_row()).shift),
               power_of_two(scale_of(scales.rows, work.origin.matrix, row, split_lane_row() + 8).shift)}};
          float total[Tiling::kN / 2] = {};
          add_slices<Fp16x3>(total, shared.ring, cursor, work.stages, schedule.cluster, scaling,
                             [&](const auto& at) -> auto& { return shared.ring.acquire(at); });
          const auto strip = exact_strip<Tiling::kN / 2>(a, b, work, warp);
          const bool finished = finish(total, strip, scales, work.origin.matrix);
          if (work.origin.row < a.rows) redo.mark(work, warp, !finished);
          if (!finished) return;  // D may be C, which the second attempt needs
          store_strip(d.of_batch(work.part), strip.row, strip.col, total, shared.staging[warp], split_lane_row());
        });
      });
}

RedoMarks take_marks(const Output<float>& d, int tile_cols, Workspace& workspace) {
  const Index down = ceil_div(d.rows, RedoMarks::kTileRows), across = ceil_div(d.cols, tile_cols);
  auto* memory = static_cast<std::uint8_t*>(workspace.take((1 + down * across * d.batch) * RedoMarks::kStrips));
  return {reinterpret_cast<unsigned*>(memory), memory + RedoMarks::kStrips, tile_cols, static_cast<unsigned>(down),
          static_cast<unsigned>(across)};
}

template <class Tiling, int Cluster>
struct SplitFp16x3 {
  static constexpr int kSharedBytes = sizeof(Shared<Tiling, Layout::row_major, Layout::col_major>);
  static_assert(Tiling::kN == 64 || Tiling::kN == 128, "redo_marked_strips has tiles of these widths");
  static constexpr Traits kTraits = split_traits<Fp16x3, Tiling>(Family::split_fp16x3, kSharedBytes, Cluster);

  template <Layout LA, Layout LB>
  static void run(Context& context, Matrix<float, LA> a, Matrix<float, LB> b, Output<float> d) {
    const Index batch = d.batch / context.split.count;
    const RedoMarks redo = take_marks(d, Tiling::kN, context.workspace);
    const Planes planes = take_planes(a.view(), b.view(), batch, context.workspace);
    const OperandScales scales = find_outer_scales(a.view(), b.view(), batch, redo, context);
    split_into_fp16(b.view(), batch, planes, scales.cols, context);
    const TensorMaps maps =
        SplitStage<Fp16x3, Tiling, LA, LB>::maps(a, planes.pieces, batch, b.batch_stride != 0, context, Cluster);
    const Schedule schedule = Schedule::over(d, a.cols, kTraits, context.split);
    const Geometry geometry = schedule.persistent(context.device, kSpecializedThreads, kSharedBytes);
    const bool is_long = static_cast<double>(d.rows * d.cols * batch) * static_cast<double>(a.cols) >= kLongProduct;
    launch<split_fp16x3<Tiling, LA, LB>>(context, geometry, maps, a, b, d, schedule, scales, redo, is_long);
    redo_marked_strips(a.view(), b.view(), d, planes, redo, context);
  }
};

template <class Tiling, int Cluster>
Kernel configuration() {
  return kernel_of<float, SplitFp16x3<Tiling, Cluster>>("", Precision::f32_fast);
}

}  // namespace

std::vector<Kernel> split_fp16x3_kernels() {
  return {configuration<WarpgroupTiling<128, 128, /*Stages=*/3, /*DepthBytes=*/256>, /*Cluster=*/2>(),
          configuration<WarpgroupTiling<128, 128, /*Stages=*/3, /*DepthBytes=*/256>, /*Cluster=*/1>(),
          configuration<WarpgroupTiling<128, 64, /*Stages=*/4, /*DepthBytes=*/256>, /*Cluster=*/1>(),
          configuration<WarpgroupTiling<128, 128, /*Stages=*/6>, /*Cluster=*/1>()};
}

}  // namespace gemmsteps
