// The `cublas` baseline: cublasGemmEx, and cuBLASLt's heuristics as further kernels of the same step.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <utility>

#include "host/baselines/baselines.hpp"
#include "host/baselines/cublas_lt.hpp"
#include "host/baselines/cublas_terms.hpp"
#include "host/baselines/elementwise.hpp"
#include "host/baselines/steps.hpp"
#include "host/launcher/device.hpp"
#include "host/verify/cublas_handle.hpp"
#include "kernels/passes/passes.hpp"

namespace gemmsteps {
namespace {

// One thread's use of cuBLAS on one card. Each stream keeps a workspace of its own: taking it from the launcher's
// pool would put an allocation inside the baseline's time.
class Library {
 public:
  Library() : handle_(create()), heuristics_(reinterpret_cast<cublasLtHandle_t>(handle_.get())) {}

  static Library& on(const Device& device) {
    thread_local std::map<int, Library> libraries;
    return libraries[device.ordinal];
  }

  Heuristics& heuristics() { return heuristics_; }

  void* workspace_for(cudaStream_t stream) {
    auto& workspace = workspaces_[stream];
    if (workspace == nullptr) {
      const RelaxedCaptureMode relaxed;
      void* memory = nullptr;
      check_cuda(cudaMalloc(&memory, kCublasWorkspaceBytes), "allocating cuBLAS's workspace");
      workspace.reset(memory);
    }
    return workspace.get();
  }

  cublasHandle_t handle_for(cudaStream_t stream) {
    if (stream_ != stream) {
      check_cublas(cublasSetStream(handle_.get(), stream), "cublasSetStream");
      check_cublas(cublasSetWorkspace(handle_.get(), workspace_for(stream), kCublasWorkspaceBytes),
                   "cublasSetWorkspace");
      stream_ = stream;
    }
    return handle_.get();
  }

 private:
  struct Release {
    void operator()(cublasHandle_t handle) const { static_cast<void>(cublasDestroy(handle)); }
    void operator()(void* memory) const { static_cast<void>(cudaFree(memory)); }
  };
  using Handle = std::unique_ptr<cublasContext, Release>;

  static Handle create() {
    const RelaxedCaptureMode relaxed;
    Handle handle(create_cublas_handle());
    check_cublas(cublasSetMathMode(handle.get(), CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION),
                 "cublasSetMathMode");
    return handle;
  }

  Handle handle_;
  Heuristics heuristics_;
  std::optional<cudaStream_t> stream_;
  std::map<cudaStream_t, std::unique_ptr<void, Release>> workspaces_;
};

Problem without_bias_and_activation(Problem problem) {
  problem.bias.reset();
  problem.activation = Activation::none;
  return problem;
}

// Copies C to D, for calls that cannot read it where it is.
void bring_c_to_d(const Problem& problem, Context& context) {
  if (problem.c.data == problem.d.data) return;
  Problem copy = without_bias_and_activation(problem.d.layout == Layout::row_major ? problem : transposed(problem));
  copy.beta = 1;
  add_partial_sums({}, 0, copy, context);
}

template <bool F16Sums>
Type sums_of(const Problem& problem) {
  return F16Sums ? Type::f16 : accumulator_of(problem.a.type);
}

template <bool F16Sums>
void run_gemm_ex(const Problem& given, Context& context) {
  if (context.measuring) return;
  bring_c_to_d(given, context);
  const Problem p = with_col_major_output(given);
  cublasHandle_t handle = Library::on(context.device).handle_for(context.stream);
  const Type sums = sums_of<F16Sums>(p);
  const Scalar alpha(p.alpha, sums), beta(p.beta, sums);
  const cudaDataType_t input = data_type_of(p.a.type), output = data_type_of(p.d.type);
  const cublasStatus_t status =
      p.batch == 1
          ? cublasGemmEx_64(handle, operation_of(p.a), operation_of(p.b), p.m(), p.n(), p.k(), alpha.address(),
                            p.a.data, input, p.a.ld, p.b.data, input, p.b.ld, beta.address(), p.d.data, output, p.d.ld,
                            compute_type_of(p, sums), CUBLAS_GEMM_DEFAULT)
          : cublasGemmStridedBatchedEx_64(handle, operation_of(p.a), operation_of(p.b), p.m(), p.n(), p.k(),
                                          alpha.address(), p.a.data, input, p.a.ld, p.a.batch_stride, p.b.data, input,
                                          p.b.ld, p.b.batch_stride, beta.address(), p.d.data, output, p.d.ld,
                                          p.d.batch_stride, p.batch, compute_type_of(p, sums), CUBLAS_GEMM_DEFAULT);
  check_cublas(status, "cublasGemmEx");
}

// cuBLASLt reads a separate C itself, if that has D's layout.
bool lt_reads_c(const Problem& problem) {
  return problem.c.layout == problem.d.layout && problem.c.data != problem.d.data;
}

// cuBLASLt multiplies 8-bit operands only if they are K-major, aligned and of whole vectors. The launcher sees to that.
constexpr Needs kNeedsOf8Bits{
    .alignment = kVectorBytes, .whole_vectors = true, .a_layout = Layout::row_major, .b_layout = Layout::col_major};

Problem for_lt(Problem problem) {
  if (is_8_bit(problem.a.type)) problem.a.cols = problem.b.rows = round_up(problem.k(), kVectorBytes);
  if (!lt_reads_c(problem)) problem.c = problem.d;
  return with_col_major_output(problem);
}

template <bool F16Sums, int Heuristic>
void run_lt(const Problem& problem, Context& context) {
  if (context.measuring) return;
  if (!lt_reads_c(problem)) bring_c_to_d(problem, context);
  Library& library = Library::on(context.device);
  library.heuristics().run(Heuristic, for_lt(problem), sums_of<F16Sums>(problem), library.workspace_for(context.stream),
                           context.stream);
}

// What cuBLAS computes before the elementwise kernel. A gated product is wider than D, and has no address yet.
Problem product_before_elementwise(const Problem& problem) {
  Problem product = without_bias_and_activation(problem);
  if (!is_gated(problem)) return product;
  View& d = product.d = {.type = problem.d.type, .rows = problem.m(), .cols = problem.n(), .layout = problem.d.layout};
  d.ld = round_up(stored_cols(d), kVectorBytes / size_of(d.type));
  d.batch_stride = problem.batch > 1 ? d.ld * stored_rows(d) : 0;
  if (problem.beta == 0) product.c = d;
  return product;
}

template <void (*Multiply)(const Problem&, Context&)>
void then_elementwise(const Problem& problem, Context& context) {
  Problem product = product_before_elementwise(problem);
  if (is_gated(problem)) product.d.data = take_scratch(product.d, product.batch, context.workspace);
  if (problem.beta == 0) product.c = product.d;
  Multiply(product, context);
  finish_elementwise(product.d, problem, context);
}

// For the scales and types that cuBLASLt lacks: it writes 32-bit sums, and a second kernel does all the rest.
template <void (*Multiply)(const Problem&, Context&)>
void then_scaling(const Problem& problem, Context& context) {
  Problem sums = partial_form(problem, {});
  sums.c.data = sums.d.data = take_scratch(sums.d, sums.batch, context.workspace);
  Multiply(sums, context);
  add_partial_sums(sums.d, 1, problem, context);
}

// How a kernel deals with a bias and an activation. Its label ends with one of these.
constexpr std::string_view kProductOnly, kThenElementwise = " + elementwise", kFused = " fused",
                                         kFusedAsTanh = " fused as gelu_tanh", kThenScaling = " + scaling";

bool has_route(const Kernel& kernel, std::string_view route) { return kernel.label.ends_with(route); }

std::string label_of(std::optional<int> heuristic, bool f16_sums, std::string_view route) {
  return fmt::format("{}{}{}", heuristic ? fmt::format("lt{}", *heuristic) : "gemmEx",
                     f16_sums ? " with FP16 sums" : "", route);
}

template <bool F16Sums, int... Heuristic>
void add_kernels(std::vector<Kernel>& kernels, Precision precision, std::integer_sequence<int, Heuristic...> /*all*/) {
  const bool is_sgemm = precision == Precision::f32 || precision == Precision::f32_fast;
  Traits traits{
      .units = is_sgemm ? Units::cuda_cores : Units::tensor_cores, .flat_grid = true, .may_sum_in_f16 = F16Sums};
  if (is_8_bit(precision)) traits.needs = kNeedsOf8Bits;
  if (precision == Precision::fp8) traits.needs.arch = 89;
  const auto add = [&](std::optional<int> heuristic, std::string_view route, decltype(Kernel::run) run) {
    Kernel& kernel = kernels.emplace_back(Kernel{precision, traits, run, label_of(heuristic, F16Sums, route)});
    if (route == kThenElementwise) kernel.gates = [](const Problem& problem) { return problem.n() <= kFlatGridLimit; };
  };
  if (is_8_bit(precision)) {
    (add(Heuristic, kThenScaling, then_scaling<run_lt<F16Sums, Heuristic>>), ...);
  } else {
    add(std::nullopt, kProductOnly, run_gemm_ex<F16Sums>);
    add(std::nullopt, kThenElementwise, then_elementwise<run_gemm_ex<F16Sums>>);
  }
  (add(Heuristic, kThenElementwise, then_elementwise<run_lt<F16Sums, Heuristic>>), ...);
  for (const std::string_view route : {kProductOnly, kFused, kFusedAsTanh}) {
    (add(Heuristic, route, run_lt<F16Sums, Heuristic>), ...);
  }
}

const Kernel* kernel_labelled(const Step& step, const Problem& problem, const std::string& label) {
  return &*std::ranges::find_if(step.kernels, [&](const Kernel& kernel) {
    return kernel.precision == precision_of(problem) && kernel.label == label;
  });
}

template <bool F16Sums>
std::vector<Plan> existing_plans(const Step& step, const Problem& posed, const Device& device) {
  const bool has_8_bits = is_8_bit(posed.a.type);
  const Needs needs = has_8_bits ? kNeedsOf8Bits : Needs{};
  const bool copies_a = !needs.met_by_a(posed.a), copies_b = !needs.met_by_b(posed.b);
  Problem problem = posed;
  if (copies_a) problem.a = repacked_form(posed.a, needs, needs.a_layout);
  if (copies_b) problem.b = repacked_form(posed.b, needs, needs.b_layout);

  std::vector<Plan> plans;
  const auto add = [&](std::optional<int> heuristic, std::string_view route) {
    plans.push_back({.kernel = kernel_labelled(step, problem, label_of(heuristic, F16Sums, route)),
                     .copies = copies_a || copies_b});
  };
  const auto add_heuristics = [&](const Problem& given, std::string_view route) {
    const int count = Library::on(device).heuristics().count(for_lt(given), sums_of<F16Sums>(given));
    for (int heuristic = 0; heuristic < count; ++heuristic) add(heuristic, route);
  };
  const std::string_view route = has_bias_or_activation(problem) ? kThenElementwise : kProductOnly;
  if (!has_8_bits) add(std::nullopt, route);
  add_heuristics(product_before_elementwise(problem), route);
  if (has_bias_or_activation(problem) && lt_epilogue_of(for_lt(problem))) {
    add_heuristics(problem, problem.activation == Activation::gelu ? kFusedAsTanh : kFused);
  }
  if (plans.empty()) add_heuristics(partial_form(problem, {}), kThenScaling);
  return plans;
}

// cublasGemmEx, or for 8 bits cuBLASLt's first heuristic.
Plan first_plan(const Step& step, const Problem& problem, const Device& device, Plan usual) {
  if (is_8_bit(problem.a.type)) {
    const std::vector<Plan> plans = existing_plans<false>(step, problem, device);
    if (plans.empty()) throw Error(Failure::unsupported, "cuBLASLt has no kernel for these sizes, types and scales");
    return plans.front();
  }
  if (!has_bias_or_activation(problem)) return usual;
  usual.kernel = kernel_labelled(step, problem, usual.kernel->label + std::string(kThenElementwise));
  return usual;
}

}  // namespace

std::optional<Step> cublas_step() {
  Step step{.name = "cublas",
            .idea = "NVIDIA's library: the faster of cublasGemmEx and cuBLASLt",
            .op = Op::baseline,
            .choose = first_plan,
            .candidates = existing_plans<false>};
  for (const Precision precision : kPrecisions) {
    add_kernels<false>(step.kernels, precision, std::make_integer_sequence<int, kHeuristics>());
  }
  return step;
}

const Step* cublas_with_f16_sums() {
  static const Step step = [] {
    Step made{.name = "cublas", .op = Op::baseline, .choose = first_plan, .candidates = existing_plans<true>};
    add_kernels<true>(made.kernels, Precision::f16, std::make_integer_sequence<int, kHeuristics>());
    return made;
  }();
  return &step;
}

Leeway leeway_of(const Step& step, const Plan& plan) {
  if (step.op != Op::baseline) return {};
  const Kernel& kernel = *plan.kernel;
  const bool is_fused = has_route(kernel, kFused) || has_route(kernel, kFusedAsTanh);
  return {.rounds_early = is_fused || has_route(kernel, kThenElementwise), .tanh_gelu = is_fused};
}

std::string cublas_version() {
  const std::size_t version = cublasLtGetVersion();
  return fmt::format("{}.{}.{}", version / 10000, version / 100 % 100, version % 100);
}

}  // namespace gemmsteps
