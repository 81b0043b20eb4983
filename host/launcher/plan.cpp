#include "host/launcher/plan.hpp"

#include <algorithm>

#include "host/launcher/adapt.hpp"
#include "host/launcher/device.hpp"
#include "host/launcher/launcher.hpp"
#include "host/launcher/validate.hpp"
#include "kernels/core/arithmetic.hpp"
#include "kernels/passes/passes.hpp"

namespace gemmsteps {
namespace {

// Strides that are never used must not make a view look misaligned, nor a contiguous vector look strided.
template <class Void>
void settle_unused_strides(BasicView<Void>& view, Index batch) {
  if (batch == 1) view.batch_stride = 0;
  if (stored_cols(view) == 1 && view.ld == 1) view.layout = other(view.layout);
  if (stored_rows(view) == 1) view.ld = round_up(stored_cols(view), kVectorBytes);
}

bool can_run(const Kernel& kernel, const Device& device) {
  return kernel.traits.units == Units::cpu || meets(device, kernel.traits.needs);
}

const Kernel* default_kernel(const Step& step, const Problem& problem, const Device& device) {
  const auto found =
      std::ranges::find_if(step.kernels, [&](const Kernel& k) { return k.serves(problem) && can_run(k, device); });
  return found == step.kernels.end() ? nullptr : &*found;
}

// Matrix-vector kernels want the vector on the right, plain files the fewest copies, and all others store rows of D.
bool wants_swap(const Step& step, const Kernel& kernel, const Problem& problem) {
  if (step.op == Op::gemv) return problem.n() != 1;
  if (has_block_scales(problem)) return false;  // A's blocks and B's differ in shape
  if (kernel.plain)
    return copied_elements(*kernel.plain, transposed(problem)) < copied_elements(*kernel.plain, problem);
  return problem.d.layout == Layout::col_major && problem.m() > 1 && problem.n() > 1;
}

Plan usual_plan(const Step& step, const Kernel& kernel, const Problem& posed) {
  const Problem problem = Plan{&kernel}.leaves_gate_to_a_pass(posed) ? bare_product(posed) : posed;
  const bool swapped = !is_gated(problem) && wants_swap(step, kernel, problem);
  return {.kernel = &kernel,
          .swapped = swapped,
          .copies = kernel.plain && copied_elements(*kernel.plain, swapped ? transposed(problem) : problem) > 0};
}

std::string describe(const Tile& tile) {
  return std::to_string(tile.m) + "x" + std::to_string(tile.n) + (tile.k > 1 ? "x" + std::to_string(tile.k) : "");
}

}  // namespace

Problem normalized(Problem problem) {
  if (!reads_c(problem)) {
    problem.beta = 0;
    problem.c = problem.d;
  }
  if (!reads_a_and_b(problem)) {
    problem.a.cols = problem.b.rows = 0;
    problem.alpha = 0;  // an infinite one must not turn the empty sum into NaN
    problem.a_scales = problem.b_scales = std::nullopt;
  }
  settle_unused_strides(problem.a, problem.batch);
  settle_unused_strides(problem.b, problem.batch);
  settle_unused_strides(problem.c, problem.batch);
  settle_unused_strides(problem.d, problem.batch);
  for (auto* view : {&problem.bias, &problem.a_scales, &problem.b_scales}) {
    if (*view) settle_unused_strides(**view, problem.batch);
  }
  return problem;
}

Problem bare_product(const Problem& problem) {
  Problem product = partial_form(problem, {});
  product.a_scales = problem.a_scales;
  product.b_scales = problem.b_scales;
  if (product.d.type == Type::i32) product.c.type = product.d.type = Type::f32;
  return normalized(product);
}

FoldedBatch as_seen_by(const Step& step, const Problem& problem) { return {normalized(problem), step.folds_batches}; }

std::vector<Precision> precisions_of(const Step& step) {
  std::vector<Precision> precisions;
  for (const Kernel& kernel : step.kernels) {
    if (std::ranges::count(precisions, kernel.precision) == 0) precisions.push_back(kernel.precision);
  }
  return precisions;
}

std::optional<std::string> why_unavailable(const Step& step, Precision precision, const Device& device) {
  const Kernel* least_demanding = nullptr;
  for (const Kernel& kernel : step.kernels) {
    if (kernel.precision != precision) continue;
    if (can_run(kernel, device)) return std::nullopt;
    if (least_demanding == nullptr || kernel.traits.needs.arch <= least_demanding->traits.needs.arch) {
      least_demanding = &kernel;
    }
  }
  if (least_demanding != nullptr) return shortfall(device, least_demanding->traits.needs);
  std::string served;
  for (const Precision each : precisions_of(step)) served.append(served.empty() ? "" : ", ").append(name_of(each));
  return "has no " + std::string(name_of(precision)) + "; it serves " + served;
}

std::optional<std::string> why_unserved(const Step& step, const Problem& problem, const Device& device) {
  const Kernel* kernel = default_kernel(step, problem, device);
  if (kernel == nullptr) {
    return why_unavailable(step, precision_of(problem), device)
        .value_or("has no kernel for " + std::string(name_of(problem.a.type)) + " times " +
                  std::string(name_of(problem.b.type)) + (has_block_scales(problem) ? " with scales in blocks" : "") +
                  " on this GPU");
  }
  if (step.op == Op::gemv && problem.m() > 1 && problem.n() > 1) {
    return "multiplies a matrix by a vector, so it needs n = 1 or m = 1";
  }
  if (kernel->plain) return why_unserved(*kernel->plain, is_gated(problem) ? bare_product(problem) : problem);
  if (step.candidates == nullptr && kernel->traits.needs.wgmma && problem.k() > kLongestTmaK) {
    return "needs k of at most 2^30; `auto` has no such limit";
  }
  return std::nullopt;
}

Plan choose_plan(const Step& step, const Problem& problem, const Device& device) {
  if (const auto reason = why_unserved(step, problem, device)) {
    throw Error(Failure::unsupported, "step " + step.name + ": " + *reason);
  }
  const Plan usual = usual_plan(step, *default_kernel(step, problem, device), problem);
  const bool can_choose = step.choose != nullptr && !is_empty(problem) && problem.k() > 0;
  return can_choose ? step.choose(step, problem, device, usual) : usual;
}

Plan default_plan(const Step& step, const Problem& problem) {
  validate_description(problem);
  return choose_plan(step, as_seen_by(step, problem).product(), current_device());
}

std::vector<Plan> candidate_plans(const Step& step, const Problem& problem) {
  const Plan usual = default_plan(step, problem);
  if (is_empty(problem) || !reads_a_and_b(problem)) return {usual};
  if (step.candidates != nullptr) return step.candidates(step, as_seen_by(step, problem).product(), current_device());
  std::vector<Plan> plans;
  for (const Kernel& kernel : step.kernels) {
    if (!kernel.serves(problem) || !can_run(kernel, current_device())) continue;
    Plan& plan = plans.emplace_back(usual_plan(step, kernel, as_seen_by(step, problem).product()));
    if (!kernel.plain) plan.k_splits = usual.k_splits;
  }
  return plans;
}

std::string describe(const Plan& plan) {
  const Tiles& tiles = plan.kernel->traits.tiles;
  std::string text = plan.kernel->label;
  const auto add = [&](const std::string& part) { text += (text.empty() ? "" : " ") + part; };
  if (tiles.block.m > 0 && tiles.block.n > 0) add(describe(tiles.block));
  if (tiles.warp.m > 0) add("warp=" + describe(tiles.warp));
  if (plan.kernel->traits.units == Units::cuda_cores && tiles.thread.m > 0) add("thread=" + describe(tiles.thread));
  if (tiles.stages > 1) add("stages=" + std::to_string(tiles.stages));
  const std::string across = tiles.cluster_across > 1 ? "x" + std::to_string(tiles.cluster_across) : "";
  if (tiles.cluster_blocks() > 1) add("cluster=" + std::to_string(tiles.cluster) + across);
  if (plan.k_splits > 1) add("split_k=" + std::to_string(plan.k_splits));
  if (plan.cluster_splits > 1) add("cluster_k=" + std::to_string(plan.cluster_splits));
  if (plan.swapped) add("swapped");
  if (plan.copies) add("on copies");
  return text;
}

}  // namespace gemmsteps
