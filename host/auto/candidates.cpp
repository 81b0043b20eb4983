#include "host/auto/candidates.hpp"

#include <algorithm>
#include <iterator>

#include "host/auto/cost_model.hpp"
#include "host/launcher/device.hpp"
#include "host/launcher/launcher.hpp"
#include "host/launcher/plan.hpp"
#include "kernels/epilogue/deferred_route.hpp"
#include "kernels/passes/passes.hpp"
#include "kernels/tuned/families.hpp"
#include "kernels/tuned/thin_mma/raw_tile.hpp"

namespace gemmsteps {

namespace {

// Beyond this, reading a little of each stored row at a time wastes memory's bandwidth.
constexpr Index kLongestPatchK = 128;

bool fits_one_grid(const Problem& problem) {
  return 2 * ceil_div(problem.m(), 4) * ceil_div(problem.n(), 4) * problem.batch < Index{1} << 31;
}

bool fits_cluster(int blocks, const Device& device) { return blocks <= kLargestCluster && device.room_for(blocks) > 0; }

bool serves(const Kernel& kernel, const Problem& problem, const Peaks& peaks) {
  const Traits& traits = kernel.traits;
  const bool has_tensor_cores = peaks.tensor_core_rate != TensorCoreRate::none;
  // A card without them runs their instructions slowly, which for bytes is the only way.
  if (traits.units != Units::cuda_cores && !has_tensor_cores && !is_8_bit(kernel.precision)) return false;
  if (traits.needs.wgmma && problem.k() > kLongestTmaK) return false;
  if (problem.k() < traits.needs.shortest_k) return false;
  switch (traits.family) {
    case Family::mma_sync:  // aligned operands are worth copying in words only if one turn of the ring holds all of K
      return traits.needs.alignment == kVectorBytes || !is_whole_vectors(problem.a) || !is_whole_vectors(problem.b) ||
             problem.k() <= traits.tiles.stages * traits.tiles.block.k;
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
      if (size > std::min(most, 4 * room / blocks) || !fits_cluster(tiles.cluster_blocks() * size, device)) continue;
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

}  // namespace

std::vector<Kernel> auto_kernels() {
  std::vector<Kernel> all;
  for (const FamilyFacts& family : kFamilies) {
    std::vector<Kernel> kernels = family.kernels();
    if (family.kernels_of_8_bits != nullptr) std::ranges::copy(family.kernels_of_8_bits(), std::back_inserter(kernels));
    for (Kernel& kernel : kernels) {
      kernel.label = std::string(family.name) + (kernel.label.empty() ? "" : " ") + kernel.label;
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
  return priced_plans(step, problem, device, card_model(device));
}

std::vector<PricedPlan> priced_plans(const Step& step, const Problem& problem, const Device& device,
                                     const CardModel& model) {
  const Peaks& peaks = model.peaks;
  std::vector<PricedPlan> priced;
  std::vector<Plan> plans;
  PlanWork launches;
  const Problem product = is_gated(problem) ? bare_product(problem) : problem;
  for (const bool swapped : {false, true}) {
    const Problem oriented = swapped ? transposed(product) : product;
    for (const Kernel& kernel : step.kernels) {
      if (!kernel.serves(oriented) || !meets(device, kernel.traits.needs)) continue;
      if (!fits_cluster(kernel.traits.tiles.cluster_blocks(), device) || !serves(kernel, oriented, peaks)) continue;
      plans.clear();
      add_splits({&kernel, swapped}, oriented, device, plans);
      for (const Plan& plan : plans) {
        count_work(plan, problem, device, peaks, launches);
        priced.push_back({plan, price_of(launches, peaks, model.costs())});
      }
    }
  }
  std::ranges::stable_sort(priced, {}, &PricedPlan::microseconds);
  return priced;
}

Plan pick_from(const std::vector<PricedPlan>& priced, const Problem& problem, const Tuning& tuning) {
  const auto saved = tuning.plans.find(tuning_key(problem));
  if (saved == tuning.plans.end()) return priced.at(0).plan;
  const auto found =
      std::ranges::find(priced, saved->second, [](const PricedPlan& each) { return describe(each.plan); });
  return (found != priced.end() ? *found : priced.at(0)).plan;
}

}  // namespace gemmsteps
