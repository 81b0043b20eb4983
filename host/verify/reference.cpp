#include "host/verify/reference.hpp"

#include <algorithm>

#include "host/verify/eigen_product.hpp"
#include "host/verify/operands.hpp"
#include "host/verify/passes.hpp"
#include "kernels/core/error.hpp"
#include "kernels/core/views.hpp"

namespace gemmsteps {
namespace {

// Below both, Eigen and the copies take about a millisecond.
constexpr Index kSmallProducts = Index{1} << 23;
constexpr Index kSmallElements = Index{1} << 17;

// An operand, or a range of K of it, and its scales.
struct Factor {
  ConstView view;
  passes::Scales scales;

  Factor(const ConstView& operand, const std::optional<ConstView>& its_scales) : view(operand) {
    if (its_scales)
      scales = {*its_scales, scale_span(its_scales->rows, view.rows), scale_span(its_scales->cols, view.cols)};
  }

  [[nodiscard]] Factor part(Index row, Index col, Index rows, Index cols) const {
    Factor part = *this;
    part.view = block_of(view, 0, row, col, rows, cols);
    part.scales.origin = {0, row, col};
    return part;
  }

  [[nodiscard]] bool is_shared() const { return view.batch_stride == 0 && scales.view.batch_stride == 0; }
};

Index matrices_in(const Factor& factor, Index batch) { return factor.is_shared() ? 1 : batch; }

double doubles_per_k(const Problem& problem) {
  return static_cast<double>(problem.m()) *
             static_cast<double>(matrices_in({problem.a, problem.a_scales}, problem.batch)) +
         static_cast<double>(problem.n()) *
             static_cast<double>(matrices_in({problem.b, problem.b_scales}, problem.batch));
}

// A and B become doubles one range of K at a time, so that the copies stay near 1 GiB.
Index depth_of_range(const Problem& problem) {
  return std::min(problem.k(), std::max<Index>(64, static_cast<Index>(0x1p27 / std::max(doubles_per_k(problem), 1.0))));
}

struct Doubles {
  Doubles(const Factor& from, Index batch, bool absolute)
      : memory(from.view.rows * from.view.cols * matrices_in(from, batch) * size_of(Type::f64)),
        view{memory.data(),
             Type::f64,
             from.view.rows,
             from.view.cols,
             from.view.layout,
             stored_cols(from.view),
             from.is_shared() ? 0 : from.view.rows * from.view.cols} {
    passes::for_each(std::ssize(memory.bytes()) / 8,
                     passes::Widen{from.view, from.scales, memory.data<double>(), absolute});
  }

  DeviceBuffer memory;
  ConstView view;
};

DeviceBuffer product_of(const Problem& problem, bool absolute) {
  const Index m = problem.m(), n = problem.n(), k = problem.k(), batch = problem.batch;
  DeviceBuffer product(m * n * batch * size_of(Type::f64));
  const View d{product.data(), Type::f64, m, n, Layout::row_major, n, m * n};
  const bool small = m * n * k * batch <= kSmallProducts && (m * k + k * n + m * n) * batch <= kSmallElements;
  for (Index first = 0; first < k; first += depth_of_range(problem)) {
    const Index depth = std::min(depth_of_range(problem), k - first);
    const Doubles a(Factor(problem.a, problem.a_scales).part(0, first, m, depth), batch, absolute);
    const Doubles b(Factor(problem.b, problem.b_scales).part(first, 0, depth, n), batch, absolute);
    (small ? multiply_small : multiply_large)(
        {.a = a.view, .b = b.view, .c = d, .d = d, .beta = first == 0 ? 0.0 : 1.0, .batch = batch});
  }
  return product;
}

}  // namespace

Reference reference_of(const Problem& problem, bool with_magnitude) {
  if (problem.alpha == 0 || problem.m() == 0 || problem.n() == 0 || problem.k() == 0 || problem.batch == 0) return {};
  return {product_of(problem, false), with_magnitude ? product_of(problem, true) : DeviceBuffer()};
}

double reference_bytes(const Problem& problem, bool with_magnitude) {
  const double elements =
      static_cast<double>(problem.m()) * static_cast<double>(problem.n()) * static_cast<double>(problem.batch);
  return 8 *
         (elements * (with_magnitude ? 2 : 1) + doubles_per_k(problem) * static_cast<double>(depth_of_range(problem)));
}

void multiply_small(const Problem& problem) {
  const HostCopy copy(problem);
  const View& d = copy.problem().d;
  if (problem.beta == 0) std::fill_n(static_cast<double*>(d.data), d.rows * d.cols * problem.batch, 0.0);
  eigen_add_product(copy.problem(), false);
  copy.upload_output();
}

}  // namespace gemmsteps
