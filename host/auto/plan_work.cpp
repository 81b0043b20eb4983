#include "host/auto/plan_work.hpp"

#include <algorithm>

#include "host/auto/costs.hpp"
#include "host/launcher/plan.hpp"
#include "kernels/passes/passes.hpp"
#include "kernels/tuned/traffic.hpp"

namespace gemmsteps {
namespace {

// Hopper reaches its tensor cores' peak only through wgmma.
constexpr double kMmaSyncShareOnHopper = 0.62;
// An SM with this many FLOP per cycle needs every issue slot for them, so all other instructions cost it some.
constexpr double kFullIssue = 256, kShareAtFullIssue = 0.85;

double matrices_of(const ConstView& view, Index batch) { return as_double(view.batch_stride == 0 ? 1 : batch); }

double bytes_of(const ConstView& view, Index batch) {
  return as_double(view.rows) * as_double(view.cols) * as_double(size_of(view.type)) * matrices_of(view, batch);
}

double output_bytes(const Problem& problem) { return bytes_of(problem.d, problem.batch) * (problem.beta == 0 ? 1 : 2); }

// Of one SM.
double flops_per_cycle(const Kernel& kernel, const Peaks& peaks) {
  const double peak = peaks.of(kernel) / (peaks.clock_hz * peaks.multiprocessors);
  if (kernel.traits.units == Units::cuda_cores) return peak < kFullIssue ? peak : peak * kShareAtFullIssue;
  const bool lags = peaks.arch == 90 && kernel.traits.units == Units::tensor_cores && !kernel.traits.needs.wgmma &&
                    kernel.precision != Precision::f64;
  return lags ? peak * kMmaSyncShareOnHopper : peak;
}

// Follows the launcher, which replaces the problem's matrices by scratch ones as it goes.
class WorkCounter {
 public:
  WorkCounter(const Problem& problem, const Device& device, PlanWork& launches)
      : problem_(problem),
        device_(device),
        launches_(launches),
        a_bytes_(bytes_of(problem.a, problem.batch)),
        b_bytes_(bytes_of(problem.b, problem.batch)),
        d_bytes_(output_bytes(problem)) {}

  void leave_gate_to_a_pass() { finish_from(bare_product(problem_), 1); }

  void swap() {
    problem_ = transposed(problem_);
    std::swap(a_bytes_, b_bytes_);
  }

  void repack(const Needs& needs) {
    if (needs.met_by_a(problem_.a) && needs.met_by_b(problem_.b)) return;
    Workload& pass = add_pass(kCopyPass);
    const auto replace = [&](ConstView& operand, double& from_memory, std::optional<Layout> layout) {
      const ConstView copy = repacked_form(operand, needs, layout);
      if (copy.layout != operand.layout) pass.scattered += (rows_of(operand) + rows_of(copy)) / pass.blocks;
      add_copy(pass, operand, 1, from_memory);
      operand = copy;
    };
    if (!needs.met_by_a(problem_.a)) replace(problem_.a, a_bytes_, needs.a_layout);
    if (!needs.met_by_b(problem_.b)) replace(problem_.b, b_bytes_, needs.b_layout);
  }

  // A pass makes 16-bit planes of B. FP16 planes need a pass before that, which finds the scales of A and B.
  void split_into_planes(const Traits& traits) {
    if (traits.b_planes == 0) return;
    if (traits.family == Family::split_fp16x3) {
      Workload& scales = add_pass(kCopyPass);
      add_copy(scales, problem_.a, 0, a_bytes_);
      add_copy(scales, problem_.b, 0, b_bytes_);
    }
    add_copy(add_pass(kCopyPass), problem_.b, traits.b_planes / 2.0, b_bytes_);
  }

  void multiply(const Plan& plan, const Peaks& peaks) {
    const Traits& traits = plan.kernel->traits;
    const KSplit split = split_k(problem_.k(), plan.k_splits, std::max(traits.tiles.block.k, 1));
    if (split.count > 1) finish_from(partial_form(problem_, split), split.count);
    const std::size_t row = index_of(traits.family);
    Workload work = kFamilies.at(row).workload({traits, device_, problem_, split, plan.cluster_splits});
    work.memory_bytes += a_bytes_ + b_bytes_ + d_bytes_;
    launches_.push_back({row, work, 2 * work.multiplications / flops_per_cycle(*plan.kernel, peaks)});
  }

 private:
  [[nodiscard]] double rows_of(const ConstView& view) const {
    return as_double(stored_rows(view)) * matrices_of(view, problem_.batch);
  }

  // What one kernel leaves for the next stays in L2 the less, the more of that it fills.
  [[nodiscard]] double spilled(double bytes) const {
    return bytes * std::min(2 * bytes / as_double(device_.l2_bytes), 1.0);
  }

  // Its work is shared evenly between the SMs.
  Workload& add_pass(std::size_t row) {
    const double sms = device_.multiprocessors;
    launches_.push_back({row, {.blocks = sms, .room = sms, .warps = kWarpSize}});
    return launches_.back().work;
  }

  // Reads an operand and writes `growth` times as much. `from_memory` is what reading it takes from memory.
  void add_copy(Workload& pass, const ConstView& operand, double growth, double& from_memory) const {
    const double read = bytes_of(operand, problem_.batch), written = growth * read;
    pass.steps += rows_of(operand) / pass.blocks;
    pass.loads += (read + written) / kCacheLineBytes / pass.blocks;
    pass.memory_bytes += from_memory + spilled(written);
    from_memory = spilled(growth == 0 ? read : written);
  }

  void finish_from(const Problem& partial, int count) {
    Workload& pass = add_pass(kSumPass);
    const double sums = bytes_of(partial.d, partial.batch), lines = sums / kCacheLineBytes / pass.blocks;
    pass.steps = std::log2(count);
    pass.loads = lines;
    pass.operands = problem_.d.layout == Layout::col_major ? lines : 0;
    pass.stores = lines / count;
    pass.epilogues = lines / count * epilogue_terms(problem_);
    pass.scattered = is_aligned(problem_.d, kPartialSumVector * size_of(problem_.d.type)) ? 0 : pass.stores;
    pass.memory_bytes = spilled(sums) + d_bytes_;
    d_bytes_ = spilled(sums);
    problem_ = partial;
  }

  Problem problem_;
  const Device& device_;
  PlanWork& launches_;
  double a_bytes_, b_bytes_, d_bytes_;  // that the next kernel moves to or from memory
};

}  // namespace

void count_work(const Plan& plan, const Problem& problem, const Device& device, const Peaks& peaks,
                PlanWork& launches) {
  launches.clear();
  WorkCounter counter(problem, device, launches);
  if (plan.leaves_gate_to_a_pass(problem)) counter.leave_gate_to_a_pass();
  if (plan.swapped) counter.swap();
  counter.repack(plan.kernel->traits.needs);
  counter.split_into_planes(plan.kernel->traits);
  counter.multiply(plan, peaks);
}

}  // namespace gemmsteps
