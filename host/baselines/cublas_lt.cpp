#include "host/baselines/cublas_lt.hpp"

#include <algorithm>
#include <cstdint>
#include <span>

#include "host/baselines/cublas_terms.hpp"
#include "host/verify/cublas_handle.hpp"

namespace gemmsteps {
namespace {

constexpr std::size_t kMostKnown = 4096;

void check(cublasStatus_t status) { check_cublas(status, "describing a problem to cuBLASLt"); }

// Of the first element of every matrix, up to the 256 bytes that cuBLASLt assumes unless told.
std::uint32_t alignment_of(const ConstView& view) {
  const std::uintptr_t bits = reinterpret_cast<std::uintptr_t>(view.data) |
                              static_cast<std::uintptr_t>(view.batch_stride * size_of(view.type)) | 256U;
  return static_cast<std::uint32_t>(bits & (~bits + 1));
}

cublasLtMatrixLayoutOpaque_t layout_of(const ConstView& view, Index batch) {
  cublasLtMatrixLayoutOpaque_t layout{};
  check(cublasLtMatrixLayoutInit(&layout, data_type_of(view.type), stored_cols(view), stored_rows(view), view.ld));
  if (batch == 1) return layout;
  const auto count = static_cast<std::int32_t>(batch);
  check(cublasLtMatrixLayoutSetAttribute(&layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &count, sizeof count));
  check(cublasLtMatrixLayoutSetAttribute(&layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, &view.batch_stride,
                                         sizeof view.batch_stride));
  return layout;
}

cublasLtMatmulPreferenceOpaque_t preference_for(const Problem& problem) {
  cublasLtMatmulPreferenceOpaque_t preference{};
  check(cublasLtMatmulPreferenceInit(&preference));
  const auto set = [&](cublasLtMatmulPreferenceAttributes_t attribute, auto value) {
    check(cublasLtMatmulPreferenceSetAttribute(&preference, attribute, &value, sizeof value));
  };
  set(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, std::uint64_t{kCublasWorkspaceBytes});
  set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, alignment_of(problem.a));
  set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, alignment_of(problem.b));
  set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, alignment_of(problem.c));
  set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES,
      std::min(alignment_of(problem.d), alignment_of(problem.bias.value_or(problem.d))));
  // The other schemes keep partial sums in the output type, which loses nothing unless that has 16 bits.
  if (size_of(problem.d.type) == 2) {
    set(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, std::uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
  }
  return preference;
}

template <class T>
void set(cublasLtMatmulDescOpaque_t& operation, cublasLtMatmulDescAttributes_t attribute, const T& value) {
  check(cublasLtMatmulDescSetAttribute(&operation, attribute, static_cast<const void*>(&value), sizeof value));
}

void set_bias(cublasLtMatmulDescOpaque_t& operation, const Problem& problem) {
  if (!problem.bias) return;
  set(operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, problem.bias->data);
  if (problem.batch > 1) set(operation, CUBLASLT_MATMUL_DESC_BIAS_BATCH_STRIDE, problem.bias->batch_stride);
}

}  // namespace

std::optional<cublasLtEpilogue_t> lt_epilogue_of(const Problem& problem) {
  const auto& bias = problem.bias;
  if (bias) {
    const bool is_dense_column = bias->rows == problem.m() && bias->cols == 1 && row_stride(*bias) == 1;
    if (!is_dense_column || bias->type != problem.d.type) return std::nullopt;
  }
  switch (problem.activation) {
    case Activation::none:
      return bias ? CUBLASLT_EPILOGUE_BIAS : CUBLASLT_EPILOGUE_DEFAULT;
    case Activation::relu:
      return bias ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_RELU;
    case Activation::gelu:
    case Activation::gelu_tanh:
      return bias ? CUBLASLT_EPILOGUE_GELU_BIAS : CUBLASLT_EPILOGUE_GELU;
    default:
      return std::nullopt;
  }
}

Heuristics::Matmul Heuristics::ask(const Problem& problem, Type sums) const {
  const std::optional<cublasLtEpilogue_t> epilogue = lt_epilogue_of(problem);
  if (!epilogue) return {};
  Matmul matmul{.a = layout_of(problem.a, problem.batch),
                .b = layout_of(problem.b, problem.batch),
                .c = layout_of(problem.c, problem.batch),
                .d = layout_of(problem.d, problem.batch)};
  check(cublasLtMatmulDescInit(&matmul.operation, compute_type_of(problem, sums), data_type_of(sums)));
  set(matmul.operation, CUBLASLT_MATMUL_DESC_TRANSA, operation_of(problem.a));
  set(matmul.operation, CUBLASLT_MATMUL_DESC_TRANSB, operation_of(problem.b));
  set(matmul.operation, CUBLASLT_MATMUL_DESC_EPILOGUE, *epilogue);
  set_bias(matmul.operation, problem);

  cublasLtMatmulPreferenceOpaque_t preference = preference_for(problem);
  std::array<cublasLtMatmulHeuristicResult_t, kHeuristics> results{};
  int found = 0;
  const cublasStatus_t status =
      cublasLtMatmulAlgoGetHeuristic(handle_, &matmul.operation, &matmul.a, &matmul.b, &matmul.c, &matmul.d,
                                     &preference, kHeuristics, results.data(), &found);
  if (status == CUBLAS_STATUS_NOT_SUPPORTED) return matmul;
  check_cublas(status, "asking cuBLASLt for its heuristics");
  for (const cublasLtMatmulHeuristicResult_t& result : std::span(results).first(static_cast<std::size_t>(found))) {
    if (result.state == CUBLAS_STATUS_SUCCESS) matmul.algorithms.push_back(result.algo);
  }
  return matmul;
}

Heuristics::Matmul& Heuristics::matmul_for(const Problem& problem, Type sums) {
  Key key{problem.m(),
          problem.n(),
          problem.k(),
          problem.batch,
          static_cast<Index>(precision_of(problem)),
          static_cast<Index>(problem.d.type),
          static_cast<Index>(sums),
          static_cast<Index>(lt_epilogue_of(problem).value_or(cublasLtEpilogue_t{}))};
  std::size_t next = 8;
  for (const ConstView& view :
       {problem.a, problem.b, problem.c, ConstView(problem.d), problem.bias.value_or(ConstView{})}) {
    for (const Index part : {view.ld, view.batch_stride, static_cast<Index>(view.layout), Index{alignment_of(view)}}) {
      key.at(next++) = part;
    }
  }
  if (const auto found = known_.find(key); found != known_.end()) return found->second;
  if (known_.size() == kMostKnown) known_.clear();
  return known_.emplace(key, ask(problem, sums)).first->second;
}

void Heuristics::run(int index, const Problem& problem, Type sums, void* workspace, cudaStream_t stream) {
  Matmul& matmul = matmul_for(problem, sums);
  if (index >= std::ssize(matmul.algorithms)) {
    throw Error(Failure::unsupported, "cuBLASLt has no heuristic " + std::to_string(index) + " for this problem");
  }
  set_bias(matmul.operation, problem);
  const Scalar alpha(problem.alpha, sums), beta(problem.beta, sums);
  check_cublas(
      cublasLtMatmul(handle_, &matmul.operation, alpha.address(), problem.a.data, &matmul.a, problem.b.data, &matmul.b,
                     beta.address(), problem.c.data, &matmul.c, problem.d.data, &matmul.d,
                     &matmul.algorithms[static_cast<std::size_t>(index)], workspace, kCublasWorkspaceBytes, stream),
      "cublasLtMatmul");
}

}  // namespace gemmsteps
