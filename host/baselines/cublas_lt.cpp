#include "host/baselines/cublas_lt.hpp"

#include <algorithm>
#include <cstdint>
#include <span>

#include "host/baselines/cublas_terms.hpp"
#include "host/verify/cublas_handle.hpp"
#include "kernels/core/arithmetic.hpp"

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

// The values of cublasLtMatmulMatrixScale_t, whose last three are new in CUDA 12.9. Older libraries refuse them.
enum class ScaleMode : std::int8_t { none = -1, scalar = 0, outer_vector = 3, vector_128 = 4, block_128x128 = 5 };

// For the scales of A, or those of B transposed. `none` unless they lie as cuBLASLt wants: 16-byte aligned, those of
// 1 x 128 blocks in dense columns, and those of squares in rows that are padded to 16 bytes.
ScaleMode mode_of(const std::optional<ConstView>& scales, Index rows, Scaling scaling) {
  if (scaling == Scaling::none) return ScaleMode::scalar;
  if (!scales || scales->batch_stride != 0 || alignment_of(*scales) < kVectorBytes) return ScaleMode::none;
  if (scaling == Scaling::tensor) return ScaleMode::scalar;
  const auto has_strides = [&](Index down, Index across) {
    return (scales->rows == 1 || row_stride(*scales) == down) && (scales->cols == 1 || col_stride(*scales) == across);
  };
  const bool one_per_row = scales->rows == rows && has_strides(1, rows);
  if (scaling == Scaling::row) return one_per_row ? ScaleMode::outer_vector : ScaleMode::none;
  if (scales->rows == rows) return one_per_row && rows % 4 == 0 ? ScaleMode::vector_128 : ScaleMode::none;
  return has_strides(round_up(scales->cols, 4), 1) ? ScaleMode::block_128x128 : ScaleMode::none;
}

std::array<ScaleMode, 2> scale_modes_of(const Problem& problem) {
  const Scaling scaling = scaling_of(problem);
  return {mode_of(problem.a_scales, problem.m(), scaling), mode_of(transposed(problem).a_scales, problem.n(), scaling)};
}

// Whether to ask at all. Its int8 product has no epilogue, and beside an f32 D its fp8 product wants a bf16 bias.
bool may_take(const Problem& problem) {
  if (problem.a.type == Type::i8) return problem.d.type == Type::i32;
  if (is_8_bit(problem.a.type) && problem.bias && problem.d.type == Type::f32) return false;
  if (problem.batch > 1 && scaling_of(problem) > Scaling::tensor) return false;
  return std::ranges::count(scale_modes_of(problem), ScaleMode::none) == 0;
}

void set_addresses(cublasLtMatmulDescOpaque_t& operation, const Problem& problem) {
  if (problem.a_scales) set(operation, CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, problem.a_scales->data);
  if (problem.b_scales) set(operation, CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, problem.b_scales->data);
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
  if (!epilogue || !may_take(problem)) return {};
  Matmul matmul{.a = layout_of(problem.a, problem.batch),
                .b = layout_of(problem.b, problem.batch),
                .c = layout_of(problem.c, problem.batch),
                .d = layout_of(problem.d, problem.batch)};
  check(cublasLtMatmulDescInit(&matmul.operation, compute_type_of(problem, sums), data_type_of(sums)));
  set(matmul.operation, CUBLASLT_MATMUL_DESC_TRANSA, operation_of(problem.a));
  set(matmul.operation, CUBLASLT_MATMUL_DESC_TRANSB, operation_of(problem.b));
  set(matmul.operation, CUBLASLT_MATMUL_DESC_EPILOGUE, *epilogue);
  set_addresses(matmul.operation, problem);
  if (scaling_of(problem) > Scaling::tensor) {
    const auto set_mode = [&](cublasLtMatmulDescAttributes_t attribute, ScaleMode mode) {
      const auto value = static_cast<std::int32_t>(mode);
      return cublasLtMatmulDescSetAttribute(&matmul.operation, attribute, &value, sizeof value) ==
             CUBLAS_STATUS_SUCCESS;
    };
    const auto [of_a, of_b] = scale_modes_of(problem);
    if (!set_mode(CUBLASLT_MATMUL_DESC_A_SCALE_MODE, of_a) || !set_mode(CUBLASLT_MATMUL_DESC_B_SCALE_MODE, of_b))
      return {};
  }

  cublasLtMatmulPreferenceOpaque_t preference = preference_for(problem);
  std::array<cublasLtMatmulHeuristicResult_t, kHeuristics> results{};
  int found = 0;
  const cublasStatus_t status =
      cublasLtMatmulAlgoGetHeuristic(handle_, &matmul.operation, &matmul.a, &matmul.b, &matmul.c, &matmul.d,
                                     &preference, kHeuristics, results.data(), &found);
  // It calls some of the 8-bit types and scales that it lacks invalid.
  if (status == CUBLAS_STATUS_NOT_SUPPORTED || (status == CUBLAS_STATUS_INVALID_VALUE && is_8_bit(problem.a.type)))
    return matmul;
  check_cublas(status, "asking cuBLASLt for its heuristics");
  for (const cublasLtMatmulHeuristicResult_t& result : std::span(results).first(static_cast<std::size_t>(found))) {
    if (result.state == CUBLAS_STATUS_SUCCESS) matmul.algorithms.push_back(result.algo);
  }
  return matmul;
}

Heuristics::Matmul& Heuristics::matmul_for(const Problem& problem, Type sums) {
  const std::array modes = scale_modes_of(problem);
  Key key{problem.m(),
          problem.n(),
          problem.k(),
          problem.batch,
          static_cast<Index>(precision_of(problem)),
          static_cast<Index>(problem.d.type),
          static_cast<Index>(sums),
          static_cast<Index>(lt_epilogue_of(problem).value_or(cublasLtEpilogue_t{})),
          static_cast<Index>(problem.a.type),
          static_cast<Index>(problem.b.type),
          static_cast<Index>(scaling_of(problem)),
          static_cast<Index>(modes[0]),
          static_cast<Index>(modes[1])};
  std::size_t next = 13;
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
  set_addresses(matmul.operation, problem);
  const Scalar alpha(problem.alpha, sums), beta(problem.beta, sums);
  check_cublas(
      cublasLtMatmul(handle_, &matmul.operation, alpha.address(), problem.a.data, &matmul.a, problem.b.data, &matmul.b,
                     beta.address(), problem.c.data, &matmul.c, problem.d.data, &matmul.d,
                     &matmul.algorithms[static_cast<std::size_t>(index)], workspace, kCublasWorkspaceBytes, stream),
      "cublasLtMatmul");
}

}  // namespace gemmsteps
