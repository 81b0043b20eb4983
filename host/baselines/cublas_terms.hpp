// A problem in the terms that cuBLAS and cuBLASLt share.
#pragma once

#include <cublas_v2.h>
#include <cuda_fp16.h>

#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/core/views.hpp"

namespace gemmsteps {

inline constexpr std::size_t kCublasWorkspaceBytes = std::size_t{32} << 20;

// cuBLAS writes column-major matrices only.
inline Problem with_col_major_output(const Problem& problem) {
  return problem.d.layout == Layout::col_major ? problem : transposed(problem);
}

inline cublasOperation_t operation_of(const ConstView& view) {
  return view.layout == Layout::col_major ? CUBLAS_OP_N : CUBLAS_OP_T;
}

inline cudaDataType_t data_type_of(Type type) {
  return std::array{CUDA_R_64F, CUDA_R_32F, CUDA_R_16F,     CUDA_R_16BF,
                    CUDA_R_8I,  CUDA_R_32I, CUDA_R_8F_E4M3, CUDA_R_8F_E5M2}
      .at(static_cast<std::size_t>(type));
}

// f32 and f32_fast are both true FP32.
inline cublasComputeType_t compute_type_of(const Problem& problem, Type sums) {
  if (sums == Type::f16) return CUBLAS_COMPUTE_16F;
  if (sums == Type::i32) return CUBLAS_COMPUTE_32I;
  if (precision_of(problem) == Precision::tf32) return CUBLAS_COMPUTE_32F_FAST_TF32;
  return problem.a.type == Type::f64 ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F;
}

// alpha or beta, which cuBLAS takes by address in the type of the sums.
class Scalar {
 public:
  Scalar(double value, Type sums)
      : f64_(value), f32_(static_cast<float>(value)), f16_(f32_), i32_(value == 0 ? 0 : 1), sums_(sums) {}
  [[nodiscard]] const void* address() const {
    if (sums_ == Type::f64) return &f64_;
    if (sums_ == Type::i32) return &i32_;
    return sums_ == Type::f16 ? static_cast<const void*>(&f16_) : &f32_;
  }

 private:
  double f64_;
  float f32_;
  __half f16_;
  std::int32_t i32_;  // integer sums take no other factors than 0 and 1
  Type sums_;
};

}  // namespace gemmsteps
