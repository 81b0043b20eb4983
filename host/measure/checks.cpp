#include "host/measure/checks.hpp"

#include "host/baselines/baselines.hpp"
#include "host/measure/gpu.hpp"
#include "kernels/core/arithmetic.hpp"

namespace gemmsteps {
namespace {

bool runs_on_cpu(const Step& step) { return step.kernels.front().traits.units == Units::cpu; }

double elements(const Case& test, Index rows, Index cols) {
  return static_cast<double>(rows) * static_cast<double>(cols) * static_cast<double>(test.batch);
}

Quantization quantization_of(Quantization how, const Shape& shape, Precision precision) {
  const Details& details = shape.details;
  how.scaling = details.scaling.value_or(usual_scaling(precision));
  how.output = details.float_output ? details.output.value_or(Type::f32) : details.output;
  how.a_in_e5m2 = details.fp8_types && details.fp8_types->front() == Type::e5m2;
  how.b_in_e5m2 = details.fp8_types && details.fp8_types->back() == Type::e5m2;
  // As cuBLASLt wants them: one scale for a whole batch, and columns of B's that start on 16 bytes.
  if (how.scaling == Scaling::tensor) how.a_scales.batch_stride = how.b_scales.batch_stride = 0;
  if (how.scaling == Scaling::block && how.b_scales.layout == Layout::col_major) {
    how.b_scales.ld = round_up(ceil_div(shape.k, kScaleBlock), 4);
  }
  return how;
}

}  // namespace

double flops_of(const Case& test) {
  return test.alpha == 0 ? 0 : 2 * elements(test, test.m, test.n) * static_cast<double>(test.k);
}

double bytes_of(const Case& test) {
  const auto bytes = [&](const ConstView& view) {
    return elements(test, view.rows, view.cols) * static_cast<double>(size_of(view.type));
  };
  const Problem problem = outline(test);
  const double sharing_bias = test.bias.batched ? 1 : static_cast<double>(std::max<Index>(test.batch, 1));
  return bytes(problem.a) + bytes(problem.b) + (test.beta == 0 ? 0 : bytes(problem.c)) + bytes(problem.d) +
         (problem.bias ? bytes(*problem.bias) / sharing_bias : 0) + bytes(problem.a_scales.value_or(ConstView{})) +
         bytes(problem.b_scales.value_or(ConstView{}));
}

Case case_of(Case settings, const Shape& shape, Precision precision) {
  settings.precision = precision;
  settings.m = shape.m;
  settings.n = shape.n;
  settings.k = shape.k;
  settings.batch = shape.batch;
  settings.a.layout = shape.a;
  settings.b.layout = shape.b;
  const Details& details = shape.details;
  if (details.alpha != 1) settings.alpha = details.alpha;
  if (details.beta != 0) settings.beta = details.beta;
  if (details.c == Layout::col_major) settings.c.layout = details.c;
  if (details.d == Layout::col_major) settings.d.layout = details.d;
  const std::array placements{&settings.a, &settings.b, &settings.c, &settings.d};
  for (const Operand operand : {kA, kB, kC, kD}) {
    placements.at(operand)->ld = details.strides.at(operand).ld;
    placements.at(operand)->batch_stride = details.strides.at(operand).batch;
  }
  settings.float_output = (settings.float_output || details.float_output) && size_of(storage_of(precision)) <= 2;
  if (is_8_bit(precision)) settings.quantization = quantization_of(settings.quantization, shape, precision);
  settings.bias.axis = details.bias;
  settings.bias.as_floats = settings.bias.as_floats && settings.float_output && !is_8_bit(precision);
  settings.activation = details.activation;
  return settings;
}

void note_error(Result& result, const Error& error) {
  result.note = error.what();
  result.outcome = error.failure() == Failure::gpu_fault     ? Outcome::failed
                   : error.failure() == Failure::unsupported ? Outcome::skipped
                                                             : Outcome::refused;
}

Trial& Checks::trial_of(Inputs inputs) { return trials_.try_emplace(inputs, with_inputs(test_, inputs)).first->second; }

Result Checks::attempt(const Step& step, const std::function<void(Result&)>& work) const {
  Result result{.step = step.name,
                .precision = test_.precision,
                .shape = shape_,
                .flops = flops_of(test_),
                .bytes = bytes_of(test_)};
  try {
    if (const auto reason = why_unserved(step, outline(test_), current_device())) {
      result.note = *reason;
    } else if (kEmulated && !runs_on_cpu(step) && result.flops > kMostEmulatedFlops) {
      throw Error(Failure::out_of_memory, "too large for the emulator, whose limit is the work of 1024x1024x1024");
    } else {
      work(result);
    }
  } catch (const Error& error) {
    note_error(result, error);
  }
  return result;
}

double Checks::verify(const Step& step, const Plan& plan, Result& result, CheckLevel level) {
  result.plan = describe(plan);
  Trial& trial = trial_of(test_.inputs);  // first, because it is the largest, and so the first to be refused
  bool in_f16 = plan.kernel->traits.may_sum_in_f16;
  if (in_f16 && step.op != Op::baseline) {
    in_f16 = level == CheckLevel::bound_only ? result.sums_in_f16
                                             : !trial_of(Inputs::cancelling).check(step, {.plan = plan}).passed();
  }
  trial.allow_sums_in_f16(in_f16);
  double seconds = 0;
  trial.allow(leeway_of(step, plan));
  Verdict verdict;
  if (level != CheckLevel::bound_only) {
    Trial& exact = trial_of(in_f16 ? Inputs::signs : Inputs::integers);
    exact.allow(leeway_of(step, plan));
    verdict = exact.check(step, {.plan = plan});
  }
  const bool was_exact = verdict.passed();
  const bool goes_on = was_exact && level != CheckLevel::exact_only;
  if (goes_on && runs_on_cpu(step)) {
    seconds = wall_seconds([&] { verdict = trial.check(step, {.plan = plan}); });
  } else if (goes_on) {
    trial.reset_output();
    seconds = run_and_wait(step, trial.problem(), plan);
    verdict = trial.inspect(plan.swapped ? Tile{} : plan.kernel->traits.tiles.block);
  }
  result.errors = {verdict.max_error, verdict.rms_error, verdict.share_of_bound};
  result.outcome = verdict.passed() ? Outcome::verified : Outcome::failed;
  result.sums_in_f16 = in_f16 && verdict.passed();
  if (!verdict.passed()) {
    result.note = (was_exact ? "on random inputs, " : "on integer inputs, ") + describe(verdict);
  }
  return seconds;
}

Result Checks::check(const Step& step) {
  return attempt(step, [&](Result& result) { verify(step, default_plan(step, problem()), result); });
}

double run_and_wait(const Step& step, const Problem& problem, const Plan& plan) {
  return wall_seconds([&] {
    run(step, problem, {.plan = plan});
    check_cuda(cudaDeviceSynchronize(), "running the step");
  });
}

}  // namespace gemmsteps
