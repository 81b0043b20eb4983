// Products that are thin, shallow or many, at any alignment. A block copies raw tiles of A and B as they lie, picks the
// operands of mma.sync out of them, and lays the results out as they will lie in D.
// Floats go through the FP64 tensor cores, which are as fast as FP32 arithmetic and read shared memory far less.
#include "kernels/ptx/dependent_launch.cuh"
#include "kernels/ptx/shared_memory.cuh"
#include "kernels/tuned/families.hpp"
#include "kernels/tuned/family.cuh"
#include "kernels/tuned/thin_mma/raw_tile.cuh"
#include "kernels/tuned/thin_mma/warp_patch.cuh"

namespace gemmsteps {
namespace {

constexpr unsigned kEarlyBlocks = 1024;  // about as many as a large card holds

// What a thread may take: room for its accumulators, or for the addresses of its rows and columns, and for the rest.
template <class Patch>
constexpr int kRegisters = std::max({Patch::kTile.m * Patch::kTile.n / kWarpSize * (Patch::kNarrow ? 1 : 2) + 60,
                                     (Patch::kTile.m + Patch::kTile.n) / 8 * 10, 80});

// An operand whose layout is known only at run time.
template <class T>
struct Source {
  const T* data;
  Index next_matrix, next_tile, next_range, next_stage;
  Extent extent;
  Index reach;  // from a block's first element to past its last, at most

  // `view` is outer x K.
  static Source of(const ConstView& view, Index batch, int matrices, int outer, Index range, int stage) {
    const Index reach =
        (matrices - 1) * view.batch_stride + (outer - 1) * row_stride(view) + (range - 1) * col_stride(view) + 1;
    return {static_cast<const T*>(view.data),
            view.batch_stride,
            outer * row_stride(view),
            range * col_stride(view),
            stage * col_stride(view),
            Extent::of(view, batch),
            reach};
  }

  __device__ __forceinline__ bool is_near_end(const T* corner) const {
    return !extent.holds(corner - kVectorWidth<T>, reach + 2 * kVectorWidth<T>);
  }

  __device__ __forceinline__ const T* corner(unsigned matrix, unsigned tile, unsigned range) const {
    return data + matrix * next_matrix + tile * next_tile + range * next_range;
  }
};

template <class T>
struct Job {
  Source<T> a, b;
  Output<T> d;
  Index depth, last_depth;  // of the ranges of K
  ThinShape shape;
  Divisor along, bands, ranges;  // tiles along a stored row of D, tiles the other way, and ranges of K
  Divisor patches_across, patches_down;
};

template <class T, class Out, class Patch>
__global__ void __launch_bounds__(kThinThreads, blocks_that_fit(kThinThreads, kRegisters<Patch>))
    thin_mma(const __grid_constant__ Job<T> job) {
  const ThinShape& shape = job.shape;
  const Tile tile = shape.tile;
  // Neighbouring blocks follow D's stored rows, so that the sectors that they share meet in L2.
  const unsigned band = blockIdx.x / job.along, near = blockIdx.x % job.along, far = band % job.bands;
  const unsigned down = shape.d.by_rows ? far : near, across = shape.d.by_rows ? near : far;
  const unsigned part = band / job.bands * shape.matrices, matrix = part / job.ranges, range = part % job.ranges;
  const int row = down * tile.m, col = across * tile.n;
  const auto inside = [](Index size, int first, int most) {
    return static_cast<int>(size) - first < most ? static_cast<int>(size) - first : most;
  };
  const int rows = inside(job.d.rows, row, tile.m), cols = inside(job.d.cols, col, tile.n),
            matrices = inside(job.d.batch, part, shape.matrices);
  const Index depth = range + 1 < job.ranges.value ? job.depth : job.last_depth;

  char* shared = &ptx::dynamic_shared<char>();
  const auto a_tile = [&](int buffer) { return reinterpret_cast<T*>(shared + buffer * shape.stage_bytes); };
  const auto b_tile = [&](int buffer) {
    return reinterpret_cast<T*>(shared + buffer * shape.stage_bytes + shape.a.bytes);
  };
  auto* d_tile = reinterpret_cast<Out*>(a_tile(1));

  // Stages are a multiple of a vector deep, so they are all equally misaligned.
  const T *a_corner = job.a.corner(matrix, down, range), *b_corner = job.b.corner(matrix, across, range);
  const bool a_near_end = job.a.is_near_end(a_corner), b_near_end = job.b.is_near_end(b_corner);
  RawTileMover a(shape.a, a_corner), b(shape.b, b_corner);
  const RawTileMover d(shape.d, reinterpret_cast<Out*>(job.d.d) + part * job.d.d_strides.batch +
                                    row * job.d.d_strides.row + col * job.d.d_strides.col);
  const auto load = [&](Index k_left, int buffer) {
    a.load(a_tile(buffer), rows, count_below(k_left, 0, tile.k), matrices, job.a.next_stage, job.a.extent, a_near_end);
    b.load(b_tile(buffer), count_below(k_left, 0, tile.k), cols, matrices, job.b.next_stage, job.b.extent, b_near_end);
    ptx::commit_copies();
  };

  if (blockIdx.x < kEarlyBlocks) {
    if (across == 0) a.prefetch(rows, count_below(depth, 0, tile.k), matrices);
    if (down == 0) b.prefetch(count_below(depth, 0, tile.k), cols, matrices);
  }
  ptx::wait_for_earlier_kernels();
  load(depth, 0);
  ptx::let_next_kernel_start();

  // With several stages, there is at most one patch for each warp.
  const int warp = warp_index();
  const int patches = matrices * job.patches_down.value * job.patches_across.value;
#pragma unroll 1
  for (int index = warp; index < patches || index == warp; index += kThinWarps) {
    const unsigned stored_row = index / job.patches_across, own = stored_row / job.patches_down;
    const int top = stored_row % job.patches_down * Patch::kTile.m, left = index % job.patches_across * Patch::kTile.n;
    const bool has_work = index < patches && top < rows && left < cols;
    Patch patch;
    int buffer = 0;
#pragma unroll 1
    for (Index k_left = depth; k_left > 0; k_left -= tile.k, buffer ^= 1) {
      if (index == warp) {
        ptx::wait_for_copies<0>();
        __syncthreads();  // this stage is complete, and nobody still reads the other
        if (k_left > tile.k) load(k_left - tile.k, buffer ^ 1);
      }
      if (!has_work) continue;
      patch.multiply({a_tile(buffer) + a.place(own, top, 0), shape.a.row_step, shape.a.col_step, rows - top},
                     {b_tile(buffer) + b.place(own, 0, left), shape.b.col_step, shape.b.row_step, cols - left},
                     count_below(k_left, 0, tile.k));
    }
    if (depth > tile.k) __syncthreads();
    if (!has_work) continue;
    const Strided<Out> to{d_tile + d.place(own, top, left), shape.d.row_step, shape.d.col_step, rows - top};
    if (job.d.only_scales) {
      patch.put(to, cols - left, {.epilogue = job.d.epilogue, .only_scales = true}, {});
    } else {
      patch.put(to, cols - left, job.d.of_batch(part + own), {row + top, col + left});
    }
  }
  __syncthreads();
  d.store(d_tile, rows, cols, matrices);
}

template <class T, class Patch>
void run(const Problem& problem, Context& context) {
  const ThinShape shape = thin_shape(problem, Patch::kTile, context.split, context.device);
  const KSplit split = context.split;
  const Index batch = problem.batch / split.count;
  const Job<T> job{
      .a = Source<T>::of(problem.a, batch, shape.matrices, shape.tile.m, split.depth, shape.tile.k),
      .b = Source<T>::of(transposed(problem.b), batch, shape.matrices, shape.tile.n, split.depth, shape.tile.k),
      .d = Output<T>::from(problem),
      .depth = split.depth,
      .last_depth = problem.k() - (split.count - 1) * split.depth,
      .shape = shape,
      .along = Divisor::of(shape.d.by_rows ? shape.across : shape.down),
      .bands = Divisor::of(shape.d.by_rows ? shape.down : shape.across),
      .ranges = Divisor::of(split.count),
      .patches_across = Divisor::of(ceil_div(shape.tile.n, Patch::kTile.n)),
      .patches_down = Divisor::of(ceil_div(shape.tile.m, Patch::kTile.m))};
  const Geometry geometry =
      starting_early({.grid = grid_of(shape.blocks), .block = kThinThreads, .shared_bytes = shape.shared_bytes});
  if (job.d.holds_accumulators()) return launch<thin_mma<T, Accumulator<T>, Patch>>(context, geometry, job);
  launch<thin_mma<T, T, Patch>>(context, geometry, job);
}

template <class T, int Down, int Across>
Kernel kernel_with() {
  using Patch = WarpPatch<T, Down, Across>;
  return {.precision = kPrecisionOf<T>,
          .traits = {.tiles = {.block = {0, 0, 32}, .warp = Patch::kTile, .thread = {16, 8, Patch::kDepth}},
                     .needs = {.arch = kTensorArch<T>, .shared_bytes = kThinSharedBytes},
                     .units = Patch::kNarrow ? Units::tensor_cores : Units::fp64_tensor_cores,
                     .flat_grid = true,
                     .splits_k = true,
                     .family = Family::thin_mma,
                     .store = StoreRoute::whole_tile,
                     .threads = kThinThreads,
                     .registers = kRegisters<Patch>},
          .run = run<T, Patch>};
}

template <int Down, int Across>
std::vector<Kernel> in_every_type() {
  return {kernel_with<float, Down, Across>(), kernel_with<double, Down, Across>(), kernel_with<half, Down, Across>(),
          kernel_with<bfloat16, Down, Across>()};
}

}  // namespace

std::vector<Kernel> thin_mma_kernels() {
  return join(in_every_type</*Down=*/1, /*Across=*/1>(), in_every_type</*Down=*/1, /*Across=*/2>(),
              in_every_type</*Down=*/4, /*Across=*/1>(), in_every_type</*Down=*/2, /*Across=*/1>(),
              in_every_type</*Down=*/2, /*Across=*/2>(), in_every_type</*Down=*/2, /*Across=*/3>(),
              in_every_type</*Down=*/2, /*Across=*/4>());
}

}  // namespace gemmsteps
