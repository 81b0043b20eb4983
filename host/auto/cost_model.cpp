// A plan costs its main kernel, and the passes that run before and after it.
#include "host/auto/cost_model.hpp"

#include <algorithm>

#include "host/auto/estimate.hpp"
#include "host/auto/rates.hpp"
#include "kernels/passes/passes.hpp"

namespace gemmsteps {
namespace {

double bytes_of(const ConstView& view, Index batch) {
  return as_double(view.rows * view.cols * size_of(view.type)) * as_double(view.batch_stride == 0 ? 1 : batch);
}

// A pass takes stored rows in runs, so short ones leave its threads idle.
double pass_bytes(const ConstView& view, Index batch, double for_each_row) {
  return bytes_of(view, batch) * (1 + for_each_row / as_double(stored_cols(view) * size_of(view.type)));
}

// Replaces the operands that the launcher would.
double repack_microseconds(Problem& problem, const Needs& needs, double memory_rate) {
  double bytes = 0;
  const auto repack = [&](ConstView& operand, std::optional<Layout> layout) {
    const ConstView copy = repacked_form(operand, needs, layout);
    const double short_row = copy.layout == operand.layout ? kPasses.short_row : kPasses.short_transposed_row;
    bytes += pass_bytes(operand, problem.batch, short_row) + pass_bytes(copy, problem.batch, short_row);
    operand = copy;
  };
  if (!needs.met_by_a(problem.a)) repack(problem.a, needs.a_layout);
  if (!needs.met_by_b(problem.b)) repack(problem.b, needs.b_layout);
  return bytes == 0 ? 0 : kPasses.repack_start + bytes / memory_rate;
}

double planes_microseconds(Family family, const Problem& problem, double memory_rate) {
  const double b = pass_bytes(problem.b, problem.batch, kPasses.short_row);
  if (family == Family::split_bf16x6) return b * kPasses.bf16_planes / memory_rate;
  if (family != Family::split_fp16x3) return 0;
  return (pass_bytes(problem.a, problem.batch, kPasses.short_row) + 3 * b) * kPasses.fp16_planes / memory_rate;
}

// Replaces D by the partial sums.
double adding_microseconds(Problem& problem, KSplit split, double memory_rate) {
  if (split.count == 1) return 0;
  const double written = bytes_of(problem.d, problem.batch) * (is_aligned(problem.d, 8) ? 1 : kPasses.ragged_sums);
  const double each = problem.d.layout == Layout::col_major ? kPasses.transposed_partial_sums : kPasses.partial_sums;
  problem = partial_form(problem, split);
  return kPasses.adding_start + kPasses.adding_round * std::log2(split.count) +
         (bytes_of(problem.d, problem.batch) * each + written) / memory_rate;
}

double kernel_microseconds(const Estimate& estimate) {
  if (estimate.traits.needs.wgmma) return wgmma_microseconds(estimate);
  switch (estimate.family) {
    case Family::mma_sync:
    case Family::pipelined:
      return pipelined_microseconds(estimate);
    case Family::gemv_split:
      return gemv_microseconds(estimate);
    case Family::thin_mma:
      return thin_microseconds(estimate);
    default:
      return patch_microseconds(estimate);
  }
}

}  // namespace

double gate_microseconds(const Problem& problem, const Peaks& peaks) {
  const double bytes = bytes_of(partial_form(problem, {}).d, problem.batch) + bytes_of(problem.d, problem.batch);
  return kPasses.adding_start + bytes / (peaks.bytes_per_second / 1e6);
}

double predict_microseconds(const Plan& plan, const Problem& problem, const Device& device, const Peaks& peaks) {
  const Traits& traits = plan.kernel->traits;
  const double memory_rate = peaks.bytes_per_second / 1e6;
  const KSplit split = split_k(problem.k(), plan.k_splits, std::max(traits.tiles.block.k, 1));
  Problem seen = problem;
  const double repacking = repack_microseconds(seen, traits.needs, memory_rate);
  const double adding = adding_microseconds(seen, split, memory_rate);
  return repacking + planes_microseconds(traits.family, problem, memory_rate) + adding +
         kernel_microseconds({.family = traits.family,
                              .traits = traits,
                              .device = device,
                              .problem = seen,
                              .split = split,
                              .cluster_splits = plan.cluster_splits,
                              .arch = peaks.arch,
                              .m = as_double(problem.m()),
                              .n = as_double(problem.n()),
                              .depth = as_double(split.depth),
                              .parts = as_double(seen.batch),
                              .size = as_double(size_of(problem.a.type)),
                              .input_bytes = bytes_of(problem.a, problem.batch) + bytes_of(problem.b, problem.batch),
                              .output_bytes = bytes_of(seen.d, seen.batch) * (seen.beta == 0 ? 1 : 2),
                              .memory_rate = memory_rate,
                              .math_rate = peaks.of(*plan.kernel) / 1e6});
}

}  // namespace gemmsteps
