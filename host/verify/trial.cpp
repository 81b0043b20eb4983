#include "host/verify/trial.hpp"

#include <cmath>

#include "host/verify/passes.hpp"

namespace gemmsteps {
namespace {

bool needs_magnitude(const Case& test) { return !is_exact(test.inputs) && outline(test).d.type != Type::i32; }

const Case& if_it_fits(const Case& test) {
  require_memory(Operands::bytes_of(test) + reference_bytes(outline(test), needs_magnitude(test)));
  return test;
}

}  // namespace

Trial::Trial(const Case& test, const std::function<void(const Problem&)>& edit)
    : test_(if_it_fits(test)), operands_(test), problem_(operands_.problem()) {
  if (edit) edit(problem_);
  if (reads_d(test)) {
    const std::span d = operands_.memory_of(kD);
    initial_d_ = DeviceBuffer(std::ssize(d));
    copy_bytes(initial_d_.data(), d.data(), std::ssize(d));
  }
  reference_ = reference_of(problem_, needs_magnitude(test));
  inputs_ = fingerprint_of_inputs();
}

std::uint64_t Trial::fingerprint_of_inputs() const {
  std::uint64_t sum = 0;
  for (const Operand operand : kInputs) sum += fingerprint(operands_.memory_of(operand));
  return sum;
}

void Trial::reset_output() {
  const std::span d = operands_.memory_of(kD);
  if (reads_d(test_)) return copy_bytes(d.data(), initial_d_.data(), std::ssize(d));
  passes::for_each(std::ssize(d) / 8, passes::Poison{reinterpret_cast<std::uint64_t*>(d.data())});
  check_cuda(cudaStreamSynchronize(nullptr), "poisoning the output");
}

Verdict Trial::check(const Step& step, const Call& call) {
  reset_output();
  const Plan plan = call.plan ? *call.plan : default_plan(step, problem_);
  if (plan.kernel->traits.units == Units::cpu) {
    const HostCopy copy(problem_);
    run(step, copy.problem(), call);
    copy.upload_output();
  } else {
    run(step, problem_, call);
    check_cuda(cudaStreamSynchronize(call.stream), ("running " + step.name).c_str());
  }
  const Tile& block = plan.kernel->traits.tiles.block;
  return inspect(plan.swapped ? Tile{block.n, block.m, block.k} : block);
}

Verdict Trial::inspect(const Tile& block) const {
  const std::span around_d = operands_.memory_of(kD);
  ConstView c = problem_.c;
  if (reads_d(test_)) c.data = initial_d_.data() + (static_cast<std::byte*>(problem_.d.data) - around_d.data());
  const bool as_tanh = test_.leeway.tanh_gelu && test_.activation == Activation::gelu;
  const Expectation expectation{.m = test_.m,
                                .n = test_.n,
                                .c = c,
                                .bias = problem_.bias.value_or(ConstView{}),
                                .alpha = test_.alpha,
                                .beta = test_.beta,
                                .activation = as_tanh ? Activation::gelu_tanh : test_.activation,
                                .product = reference_.product.data<double>(),
                                .magnitude = reference_.magnitude.data<double>(),
                                .tolerance = tolerance_of(test_)};
  const Index elements = problem_.d.rows * problem_.d.cols * test_.batch;
  const passes::Findings found = passes::total_of(elements, passes::Compare{problem_.d, expectation});
  // Whatever lost its poison and is not an element of D is padding or a guard band.
  const Type type = problem_.d.type;
  const passes::Count written =
      passes::total_of(std::ssize(around_d) / size_of(type), passes::CountWritten{around_d.data(), type});

  Verdict verdict{
      .elements = elements,
      .wrong = found.wrong,
      .unwritten = found.unwritten,
      .trampled = static_cast<Index>(written.value) - (elements - found.like_poison),
      .inputs_changed = fingerprint_of_inputs() != inputs_,
      .max_error = found.max_error,
      .rms_error = found.finite > 0 ? std::sqrt(found.squared_errors / static_cast<double>(found.finite)) : 0,
      .share_of_bound = found.share_of_bound};
  if (found.wrong > 0) {
    verdict.first_wrong = found.first;
    verdict.pattern = pattern_of(found.wrong, found.region, problem_, block);
  }
  return verdict;
}

}  // namespace gemmsteps
