#include "host/api/steps.hpp"

#include <algorithm>
#include <stdexcept>

#include "host/api/include/gemmsteps/gemm.hpp"
#include "host/auto/auto.hpp"
#include "host/launcher/adapt.hpp"
#include "host/launcher/launcher.hpp"
#include "kernels/tuned/families.hpp"
#include "step_files.hpp"  // written by the build: declares ladder::NAME::step_file for each file

namespace gemmsteps {
namespace {

// A tuned family of a step's design. It serves, under its own label, the precisions that would bury the step's idea.
struct Tuned {
  const char* name = nullptr;
  std::vector<Kernel> (*kernels)() = nullptr;
  std::optional<Precision> only{};
};

constexpr Tuned kPipelined{"pipelined", pipelined_kernels}, kMmaSync{"mma_sync", mma_sync_kernels};
constexpr Tuned kMmaSyncTf32{"mma_sync", mma_sync_kernels, Precision::tf32};
constexpr Tuned kWgmma{"wgmma_persistent", wgmma_persistent_kernels}, kGemv{"gemv_split", gemv_split_kernels};

// What one tensor-core instruction computes. A wgmma is as wide as the block's tile.
constexpr Tile kWmmaShape{16, 16, 16}, kMmaShape{16, 8, 16}, kTf32Shape{16, 8, 8}, kWgmmaShape{64, 0, 16};
constexpr Tile kInt8Shape{16, 8, 32}, kFp8Shape{64, 128, 32};

// What a step's file does not say about itself.
struct Rung {
  ladder::StepFile (*file)();
  const char* idea;
  Tuned tuned{};
  Tile instruction{};                                // none on CUDA cores
  ladder::StepFile (*with_small_tiles)() = nullptr;  // if the file has GEMM_SMALL_TILES
  bool detour = false;
  int products = 1;  // see Traits
};

// clang-format off
constexpr Rung kGemmLadder[] = {
    {ladder::naive::step_file, "One thread per element"},
    {ladder::coalesced::step_file, "A warp runs along a row"},
    {.file = ladder::per_row::step_file, .idea = "One thread per row", .detour = true},
    {.file = ladder::per_column::step_file, .idea = "One thread per column", .detour = true},
    {ladder::shared_tile::step_file, "Tiles of A and B in shared memory"},
    {ladder::thread_tile_1d::step_file, "A column of accumulators per thread"},
    {ladder::thread_tile_2d::step_file, "A square of accumulators per thread"},
    {ladder::vectorized::step_file, "16-byte loads and stores", kPipelined},
    {ladder::warp_tile::step_file, "A compact tile per warp", kPipelined},
    {ladder::double_buffered::step_file, "Load the next tiles while multiplying", kPipelined},
    {ladder::pipelined::step_file, "Copy several tiles ahead, asynchronously", kPipelined},
    {ladder::wmma_naive::step_file, "Tensor cores: one fragment per warp", kMmaSyncTf32, kWmmaShape},
    {ladder::wmma_tiled::step_file, "Block and warp tiles of fragments", kMmaSyncTf32, kWmmaShape},
    {ladder::wmma_pipelined::step_file, "Copy ahead while the tensor cores work", kMmaSyncTf32, kWmmaShape, ladder::wmma_pipelined_small::step_file},
    {ladder::mma_ldmatrix::step_file, "ldmatrix and mma.sync", kMmaSync, kMmaShape, ladder::mma_ldmatrix_small::step_file},
    {ladder::mma_sync::step_file, "Swizzled tiles in place of padding", kMmaSync, kMmaShape, ladder::mma_sync_small::step_file},
    {ladder::wgmma_tma::step_file, "TMA loads and warpgroup MMA", kWgmma, kWgmmaShape},
    {ladder::wgmma_specialized::step_file, "A producer and two consumers around a ring", kWgmma, kWgmmaShape},
    {ladder::wgmma_persistent::step_file, "One block per SM works through many tiles", kWgmma, kWgmmaShape},
    {ladder::wgmma_multicast::step_file, "Pairs of blocks share their loads of B", kWgmma, kWgmmaShape},
    {ladder::wgmma_overlapped::step_file, "TMA stores overlap the next tile", kWgmma, kWgmmaShape},
    {.file = ladder::split_tf32x3::step_file, .idea = "Nearly FP32 as three TF32 products", .instruction = kTf32Shape, .products = 6},
};

// They follow the split steps, which have no such files.
constexpr Rung kLaterRungs[] = {
    {.file = ladder::wmma_fused::step_file, .idea = "A bias and an activation in the epilogue", .instruction = kWmmaShape, .detour = true},
    {ladder::mma_int8::step_file, "Four bytes to a register, and exact sums", {}, kInt8Shape, ladder::mma_int8_small::step_file},
    {ladder::wgmma_fp8::step_file, "Short FP8 sums, promoted to FP32", {}, kFp8Shape},
};

constexpr Rung kGemvLadder[] = {
    {ladder::gemv_thread::step_file, "One thread per output"},
    {ladder::gemv_warp::step_file, "A warp per output, added up by shuffles", kGemv},
    {ladder::gemv_split::step_file, "Vector loads, and each row split over a block", kGemv},
};
// clang-format on

static_assert(std::size(kGemmLadder) + std::size(kLaterRungs) + std::size(kGemvLadder) == ladder::kStepFiles,
              "each file in kernels/gemm and kernels/gemv needs a line above");

Traits traits_of(const Rung& rung, const ladder::StepFile& file, Op op) {
  Traits traits{.tiles = {.block = {file.block_m, op == Op::gemv ? 1 : file.block_n, file.block_k},
                          .stages = file.stages,
                          .cluster = file.cluster_size},
                .needs = {.shared_bytes = file.shared_bytes},
                .units = rung.instruction.m > 0 ? Units::tensor_cores : Units::cuda_cores,
                .products = rung.products,
                .flat_grid = op == Op::gemv};
  Tiles& tiles = traits.tiles;
  if (file.warp_m > 0) tiles.warp = {file.warp_m, file.warp_n, 1};
  if (file.block_m > 0 && file.block_n > 0) tiles.thread = {file.thread_m, file.thread_n, 1};
  if (rung.instruction.m > 0) tiles.thread = rung.instruction;
  if (rung.instruction.m > 0 && rung.instruction.n == 0) {
    tiles.thread.n = file.block_n;
    tiles.warp = {tiles.thread.m, file.block_n, 1};
  }
  return traits;
}

PlainFile plain_file(const plain::Contract& contract) {
  return {contract, [contract](const Problem& problem, cudaStream_t stream) {
            const cudaError_t callers_own = cudaPeekAtLastError();
            try {
              signature_of(contract, problem.a.type, problem.d.type)->call(arguments_for(contract, problem, stream));
            } catch (const std::runtime_error& error) {
              throw Error(Failure::gpu_fault, error.what());
            }
            const cudaError_t error = cudaPeekAtLastError();
            if (error != callers_own) check_cuda(error, "launching a kernel");
          }};
}

// A step gets the first kernel of each precision that it lacks, and smaller ones for smaller cards.
// The step that shares the family's name gets them all, for `tune` to compare.
// So does a GEMV step, which picks by layout.
void add_tuned(Step& step, const Tuned& tuned) {
  constexpr int kOnEveryCard = 64 * 1024;  // bytes of shared memory
  const bool takes_all = step.name == tuned.name || step.op == Op::gemv;
  for (Kernel kernel : tuned.kernels()) {
    if (tuned.only && kernel.precision != tuned.only) continue;
    const Needs& needs = kernel.traits.needs;
    const auto makes_it_needless = [&](const Kernel& known) {
      return known.precision == kernel.precision &&
             (needs.wgmma || known.traits.needs.shared_bytes <= std::max(needs.shared_bytes, kOnEveryCard));
    };
    if (!takes_all && std::ranges::any_of(step.kernels, makes_it_needless)) continue;
    kernel.label = "tuned " + std::string(tuned.name) + (kernel.label.empty() ? "" : " " + kernel.label);
    step.kernels.push_back(kernel);
  }
}

// Copying a GEMV's matrix would triple its traffic, so one that the file cannot read in place goes to the tuned family.
Plan without_copying_the_matrix(const Step& step, const Problem& given, const Device& device, Plan plan) {
  const Problem problem = plan.swapped ? transposed(given) : given;
  const double matrix = static_cast<double>(problem.m()) * static_cast<double>(problem.k());
  if (copied_elements(*plan.kernel->plain, problem) < matrix) return plan;
  const auto reads_it = [&](const Kernel& kernel) {
    return !kernel.plain && kernel.precision == plan.kernel->precision && kernel.traits.needs.met_by_a(problem.a);
  };
  return {&*std::ranges::find_if(step.kernels, reads_it), plan.swapped, gemv_splits(problem.a, problem.batch, device)};
}

Step step_of(const Rung& rung, Op op) {
  const ladder::StepFile file = rung.file();
  Step step{.name = file.name,
            .idea = rung.idea,
            .kernels = kernels_of(plain_file(file.contract), traits_of(rung, file, op), ""),
            .op = op,
            .detour = rung.detour};
  if (rung.with_small_tiles != nullptr) {
    const ladder::StepFile small = rung.with_small_tiles();
    std::ranges::copy(kernels_of(plain_file(small.contract), traits_of(rung, small, op), ""),
                      std::back_inserter(step.kernels));
  }
  const Kernel first = step.kernels.front();
  for (const Precision narrow : {Precision::f16, Precision::bf16}) {
    if (first.precision != Precision::f32 || std::ranges::count(step.kernels, narrow, &Kernel::precision) > 0) continue;
    step.kernels.push_back(
        {.precision = narrow, .traits = first.traits, .label = "widened to f32", .plain = first.plain});
  }
  for (Kernel& kernel : step.kernels) {
    const bool needs_ampere = kernel.precision == Precision::bf16 && kernel.traits.units == Units::tensor_cores;
    if (needs_ampere) kernel.traits.needs.arch = std::max(kernel.traits.needs.arch, 80);
  }
  if (rung.tuned.kernels != nullptr) add_tuned(step, rung.tuned);
  if (rung.tuned.kernels != nullptr && op == Op::gemv) step.choose = without_copying_the_matrix;
  return step;
}

std::vector<Step> make_steps() {
  std::vector<Step> steps;
  for (const Rung& rung : kGemmLadder) steps.push_back(step_of(rung, Op::gemm));
  steps.push_back({.name = "split_bf16x6",
                   .idea = "FP32 as six bf16 tensor-core products",
                   .kernels = split_bf16x6_kernels(),
                   .choose = with_cheapest_kernel});
  steps.push_back({.name = "split_fp16x3",
                   .idea = "Nearly FP32 as three scaled fp16 products",
                   .kernels = split_fp16x3_kernels(),
                   .choose = with_cheapest_kernel});
  for (const Rung& rung : kLaterRungs) steps.push_back(step_of(rung, Op::gemm));
  steps.push_back(auto_step());
  for (const Rung& rung : kGemvLadder) steps.push_back(step_of(rung, Op::gemv));
  return steps;
}

}  // namespace

std::span<const Step> all_steps() {
  static const std::vector<Step> steps = make_steps();
  return steps;
}

const Step* find_step(std::string_view name) {
  const auto steps = all_steps();
  const auto found = std::ranges::find(steps, name, &Step::name);
  return found == steps.end() ? nullptr : &*found;
}

const Step& StepName::named(std::string_view name) {
  if (const Step* step = find_step(name)) return *step;
  std::string known;
  for (const Step& step : all_steps()) known += (known.empty() ? "" : ", ") + step.name;
  throw Error(Failure::invalid_argument, "there is no step '" + std::string(name) + "'; the steps are " + known);
}

}  // namespace gemmsteps
