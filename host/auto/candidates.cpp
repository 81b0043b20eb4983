#include "host/auto/candidates.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include "host/auto/cost_model.hpp"
#include "host/launcher/device.hpp"
#include "host/launcher/launcher.hpp"
#include "host/launcher/plan.hpp"
#include "kernels/passes/passes.hpp"
#include "kernels/tuned/families.hpp"
#include "kernels/tuned/thin_mma/raw_tile.hpp"

namespace gemmsteps {

namespace {

struct Source {
  std::string_view name;
  std::vector<Kernel> (*kernels)();
};

constexpr std::array<Source, 12> kSources{{
    {"wgmma_persistent", wgmma_persistent_kernels},
    {"skinny_wgmma", skinny_wgmma_kernels},
    {"split_bf16x6", split_bf16x6_kernels},
    {"split_fp16x3", split_fp16x3_kernels},
    {"skinny_split", skinny_split_kernels},
    {"mma_sync", mma_sync_kernels},
    {"pipelined", pipelined_kernels},
    {"gemv_split", gemv_split_kernels},
    {"patch_per_thread", patch_per_thread_kernels},
    {"patch_per_warp", patch_per_warp_kernels},
    {"deep", deep_kernels},
    {"thin_mma", thin_mma_kernels},
}};

// Beyond this, reading a little of each stored row at a time wastes memory's bandwidth.
constexpr Index kLongestPatchK = 128;

bool fits_one_grid(const Problem& problem) {
  return 2 * ceil_div(problem.m(), 4) * ceil_div(problem.n(), 4) * problem.batch < Index{1} << 31;
}

bool straddles(const ConstView& operand) {
  return is_aligned(operand, kVectorBytes) && !is_aligned(operand, kCacheLineBytes);
}

bool serves(const Kernel& kernel, const Problem& problem, const Device& device, const Peaks& peaks) {
  const Traits& traits = kernel.traits;
  const bool has_tensor_cores = peaks.tensor_core_rate != TensorCoreRate::none;
  if (traits.units != Units::cuda_cores && !has_tensor_cores) return false;
  if (traits.needs.wgmma && problem.k() > kLongestTmaK) return false;
  // Clusters of four leave SMs unused, which pays only where misaligned stored rows slow TMA down.
  if (traits.tiles.cluster_across > 1 && !(straddles(problem.a) || straddles(problem.b))) return false;
  if (problem.k() < traits.needs.shortest_k) return false;
  switch (traits.family) {
    case Family::mma_sync:  // on aligned 16-bit operands, wgmma is always faster
      return traits.needs.alignment < kVectorBytes || !device.has_wgmma || size_of(problem.a.type) > 2 ||
             problem.k() > kLongestTmaK;
    case Family::pipelined:
      return size_of(problem.a.type) > 2 || !has_tensor_cores ||
             (device.code_arch < 80 && kernel.precision == Precision::bf16);
    case Family::gemv_split:
      return problem.n() == 1;
    case Family::patch_per_thread:
    case Family::patch_per_warp:
      return problem.k() <= kLongestPatchK && fits_one_grid(problem);
    case Family::thin_mma:
      return fits_one_grid(problem);
    case Family::deep:
      return problem.m() <= traits.tiles.block.m && problem.n() <= traits.tiles.block.n;
    default:
      return true;
  }
}

Index blocks_of(const Traits& traits, const Problem& problem, const Device& device) {
  const Tiles& tiles = traits.tiles;
  if (traits.family == Family::thin_mma) return thin_shape(problem, tiles.warp, {1, problem.k()}, device).blocks;
  return round_up(ceil_div(problem.m(), tiles.block.m), tiles.cluster) *
         round_up(ceil_div(problem.n(), tiles.block.n), tiles.cluster_across) * problem.batch;
}

// Splits of K that fill the chip from half to four times over, and no range less than two stages deep.
void add_splits(Plan plan, const Problem& problem, const Device& device, std::vector<Plan>& plans) {
  const Traits& traits = plan.kernel->traits;
  const Tiles& tiles = traits.tiles;
  if (traits.family == Family::gemv_split) plan.k_splits = gemv_splits(problem.a, problem.batch, device);
  plans.push_back(plan);
  if (traits.family == Family::gemv_split || !traits.splits_k) return;

  const Index blocks = blocks_of(traits, problem, device);
  const Index most = problem.k() / (2 * tiles.block.k);
  const Index room = Index{device.multiprocessors};
  if (traits.splits_k_in_cluster) {
    for (const int size : {2, 3, 4, 6, 7, 8}) {
      if (size > std::min(most, 4 * room / blocks) || device.clusters.at(size) == 0) continue;
      plans.push_back({plan.kernel, plan.swapped, 1, size});
    }
  }
  Index last = 1;
  for (const Index fill : {room / 2, room, 2 * room, 3 * room, 4 * room}) {
    const Index splits = std::min(fill / blocks, most);
    if (splits > last) plans.push_back({plan.kernel, plan.swapped, static_cast<int>(splits)});
    last = std::max(last, splits);
  }
}

// A second kernel costs the host a launch and an allocation, so one kernel is preferred when it is nearly as fast.
double host_microseconds(const Plan& plan, const Problem& problem) {
  constexpr double kPreference = 0.25;
  const Needs& needs = plan.kernel->traits.needs;
  return plan.k_splits == 1 && !needs.takes_any_b && needs.met_by_a(problem.a) && needs.met_by_b(problem.b)
             ? 0
             : kPreference;
}

// A card that does not tell its rates is taken to be an ordinary one.
Peaks peaks_or_guess(int /*ordinal*/) {
  Peaks peaks = read_peaks(current_device());
  if (peaks.cuda_cores(Precision::f32) == 0) {
    peaks.clock_hz = 1.8e9;
    if (peaks.cuda_cores(Precision::f32) == 0) peaks.arch = 89;
  }
  if (peaks.bytes_per_second == 0) peaks.bytes_per_second = 20e9 * peaks.multiprocessors;
  return peaks;
}

}  // namespace

std::vector<Kernel> auto_kernels() {
  std::vector<Kernel> all;
  for (const Source& source : kSources) {
    for (Kernel kernel : source.kernels()) {
      kernel.label = std::string(source.name) + (kernel.label.empty() ? "" : " ") + kernel.label;
      all.push_back(kernel);
      // Full FP32 keeps the promise of f32_fast, and is faster where the scaling pre-pass does not pay.
      if (kernel.precision != Precision::f32) continue;
      kernel.precision = Precision::f32_fast;
      all.push_back(kernel);
      // It keeps that of tf32 too, where TF32 tensor cores cannot help or would need repacking.
      kernel.precision = Precision::tf32;
      if (kernel.traits.family != Family::split_bf16x6) all.push_back(kernel);
    }
  }
  return all;
}

std::vector<PricedPlan> priced_plans(const Step& step, const Problem& problem, const Device& device) {
  return priced_plans(step, problem, device, per_device<peaks_or_guess>(device.ordinal));
}

std::vector<PricedPlan> priced_plans(const Step& step, const Problem& problem, const Device& device,
                                     const Peaks& peaks) {
  std::vector<PricedPlan> priced;
  std::vector<Plan> plans;
  const Problem product = is_gated(problem) ? bare_product(problem) : problem;
  for (const bool swapped : {false, true}) {
    const Problem oriented = swapped ? transposed(product) : product;
    for (const Kernel& kernel : step.kernels) {
      if (kernel.precision != precision_of(problem) || !meets(device, kernel.traits.needs)) continue;
      if (!serves(kernel, oriented, device, peaks)) continue;
      plans.clear();
      add_splits({&kernel, swapped}, oriented, device, plans);
      for (const Plan& plan : plans) {
        const bool has_pass = plan.leaves_gate_to_a_pass(problem);
        const double on_gpu =
            predict_microseconds(plan, is_gated(problem) && !has_pass ? problem : oriented, device, peaks) +
            (has_pass ? gate_microseconds(problem, peaks) : 0);
        priced.push_back({plan, on_gpu + host_microseconds(plan, oriented)});
      }
    }
  }
  std::ranges::stable_sort(priced, {}, &PricedPlan::microseconds);
  return priced;
}

}  // namespace gemmsteps
