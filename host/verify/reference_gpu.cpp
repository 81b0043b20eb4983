// The reference calls cuBLAS itself, so that a fault in the launcher cannot reach both sides of a comparison.
#include "host/launcher/device.hpp"
#include "host/launcher/launcher.hpp"
#include "host/verify/cublas_handle.hpp"
#include "host/verify/reference.hpp"

namespace gemmsteps {
namespace {

cublasHandle_t make_handle(int /*ordinal*/) { return create_cublas_handle(); }

}  // namespace

// cuBLAS is column-major, and sees a row-major matrix as its transpose: it computes D' = B' A'.
void multiply_large(const Problem& problem) {
  const auto op = [](const ConstView& view) { return view.layout == Layout::row_major ? CUBLAS_OP_N : CUBLAS_OP_T; };
  const auto& [a, b, c, d, alpha, beta, batch, precision, bias, activation, a_scales, b_scales] = problem;
  check_cublas(cublasDgemmStridedBatched_64(per_device<make_handle>(current_device().ordinal), op(b), op(a), d.cols,
                                            d.rows, a.cols, &alpha, static_cast<const double*>(b.data), b.ld,
                                            b.batch_stride, static_cast<const double*>(a.data), a.ld, a.batch_stride,
                                            &beta, static_cast<double*>(d.data), d.ld, d.batch_stride, batch),
               "computing the FP64 reference");
}

}  // namespace gemmsteps
