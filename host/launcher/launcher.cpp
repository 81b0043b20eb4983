#include "host/launcher/launcher.hpp"

#include <algorithm>

#include "host/launcher/adapt.hpp"
#include "host/launcher/device.hpp"
#include "host/launcher/plan.hpp"
#include "host/launcher/validate.hpp"
#include "host/launcher/workspace.hpp"
#include "kernels/core/arithmetic.hpp"
#include "kernels/passes/passes.hpp"

namespace gemmsteps {
namespace {

constexpr Index kGridLimit = 65535;  // blocks along y or z

// Returns whether that took a kernel.
bool meet_needs(Problem& problem, const Needs& needs, Context& context) {
  std::array<Copy, 2> copies;
  std::size_t count = 0;
  const auto replace = [&](ConstView& operand, std::optional<Layout> layout) {
    View copy = repacked_form(operand, needs, layout);
    const Index batch = copy.batch_stride == 0 ? 1 : problem.batch;
    copy.data = take_scratch(copy, batch, context.workspace);
    copies.at(count++) = {.from = operand, .to = copy, .batch = batch};
    operand = copy;
  };
  if (!needs.met_by_a(problem.a)) replace(problem.a, needs.a_layout);
  if (!needs.met_by_b(problem.b)) replace(problem.b, needs.b_layout);
  if (count > 0) repack(std::span(copies).first(count), context);
  return count > 0;
}

void run_slice(const Plan& plan, Problem problem, Context& context) {
  if (plan.kernel->plain) return run_plain(*plan.kernel->plain, problem, context);
  const Traits& traits = plan.kernel->traits;
  const bool repacked = meet_needs(problem, traits.needs, context);
  context.cluster_splits = plan.cluster_splits;
  context.split = split_k(problem.k(), plan.k_splits, std::max(traits.tiles.block.k, 1));
  context.has_passes = repacked || context.split.count > 1;
  if (context.split.count == 1) return plan.kernel->run(problem, context);
  Problem partial = partial_form(problem, context.split);
  partial.c.data = partial.d.data = take_scratch(partial.d, partial.batch, context.workspace);
  plan.kernel->run(partial, context);
  add_partial_sums(partial.d, context.split.count, problem, context);
}

// The most that one launch can take.
SliceLimits limits_of(const Plan& plan, const Problem& problem) {
  const Traits& traits = plan.kernel->traits;
  const auto limit = [&](Index tile) { return traits.flat_grid || tile == 0 ? kFlatGridLimit : kGridLimit * tile; };
  SliceLimits limits{limit(traits.tiles.block.m), limit(traits.tiles.block.n), limit(1) / plan.k_splits};
  if (plan.kernel->plain) {
    const SliceLimits own = limits_of(*plan.kernel->plain, problem);
    limits = {std::min(own.rows, limits.rows), std::min(own.cols, limits.cols), own.matrices};
  }
  if (!has_block_scales(problem)) return limits;
  const auto in_whole_blocks = [](Index most, Index size) {
    return most >= size ? most : std::max<Index>(most / kScaleBlock, 1) * kScaleBlock;
  };
  return {in_whole_blocks(limits.rows, problem.m()), in_whole_blocks(limits.cols, problem.n()), limits.matrices};
}

template <class Function>
void for_each_slice(const Problem& problem, const SliceLimits& limits, const Function& function) {
  for (Index first = 0; first < problem.batch; first += limits.matrices) {
    for (Index row = 0; row < problem.m(); row += limits.rows) {
      for (Index col = 0; col < problem.n(); col += limits.cols) {
        const Index rows = std::min(limits.rows, problem.m() - row);
        const Index cols = std::min(limits.cols, problem.n() - col);
        Problem slice = block_of(problem, first, row, col, rows, cols);
        slice.batch = std::min(limits.matrices, problem.batch - first);
        function(slice);
      }
    }
  }
}

// Cuts a problem that is too large for one grid into slices that fit.
void run_sliced(const Plan& plan, const Problem& problem, Context& context) {
  const SliceLimits limits = limits_of(plan, problem);
  if (problem.m() <= limits.rows && problem.n() <= limits.cols && problem.batch <= limits.matrices) {
    return run_slice(plan, problem, context);
  }
  // A dry run takes all the workspace, so that a lack of it shows before any of D is written.
  ReusedWorkspace reused(context.workspace);
  for (const bool measuring : {true, context.measuring}) {
    Context slice_context{context.device, context.stream, reused, measuring, {}};
    for_each_slice(problem, limits, [&](const Problem& slice) {
      reused.start_slice();
      run_slice(plan, slice, slice_context);
    });
  }
}

void run_in_one(const Plan& plan, const Problem& problem, Context& context) {
  if (problem.k() == 0) return add_partial_sums({}, 0, problem, context);  // the sum of no terms
  run_sliced(plan, plan.swapped ? transposed(problem) : problem, context);
}

void run_plan(const Plan& plan, const Problem& problem, Context& context) {
  if (is_empty(problem)) return;
  if (plan.kernel->traits.units == Units::cpu) {
    if (!context.measuring) plan.kernel->run(problem, context);
  } else if (plan.leaves_gate_to_a_pass(problem) || (is_gated(problem) && problem.k() == 0)) {
    Problem product = bare_product(problem);
    product.c.data = product.d.data = take_scratch(product.d, product.batch, context.workspace);
    run_in_one(plan, product, context);
    apply_gate(product.d, problem, context);
  } else {
    run_in_one(plan, problem, context);
  }
}

void execute(const Plan& plan, const FoldedBatch& folded, Context context) {
  folded.run(context, [&](const Problem& product) { run_plan(plan, product, context); });
}

}  // namespace

void run(const Step& step, const Problem& problem, const Call& call) {
  validate_description(problem);
  const Device& device = current_device();
  const RelaxedCaptureMode relaxed;
  const FoldedBatch folded = as_seen_by(step, problem);
  const Plan plan = call.plan ? *call.plan : choose_plan(step, folded.product(), device);
  if (is_empty(problem)) return;
  validate_memory(problem, plan.kernel->traits.units == Units::cpu ? nullptr : &device, call.stream);

  if (call.workspace.empty()) {
    PoolWorkspace workspace(device.ordinal, call.stream);
    execute(plan, folded, {device, call.stream, workspace, false, {}});
  } else {
    validate_device_pointer("workspace", call.workspace.data(), device, call.stream);
    CallerWorkspace workspace(call.workspace);
    execute(plan, folded, {device, call.stream, workspace, false, {}});
  }
}

std::size_t workspace_bytes(const Step& step, const Problem& problem, const std::optional<Plan>& plan) {
  validate_description(problem);
  CountingWorkspace workspace;
  execute(plan ? *plan : default_plan(step, problem), as_seen_by(step, problem),
          {current_device(), nullptr, workspace, true, {}});
  return workspace.bytes();
}

}  // namespace gemmsteps
