#include "host/launcher/fold.hpp"

#include <algorithm>
#include <optional>

#include "host/launcher/plan.hpp"
#include "host/launcher/validate.hpp"
#include "kernels/passes/passes.hpp"

namespace gemmsteps {
namespace {

// The matrices of a batch side by side, if that is one matrix where they lie.
template <class Void>
std::optional<BasicView<Void>> side_by_side(BasicView<Void> view, Index batch) {
  const Index down = row_stride(view), across = view.cols == 1 ? view.batch_stride : col_stride(view);
  if (view.batch_stride != view.cols * across) return std::nullopt;
  const Index cols = view.cols * batch;
  if (down == 1 && across >= view.rows)
    return BasicView<Void>{view.data, view.type, view.rows, cols, Layout::col_major, across};
  if (across == 1 && down >= cols)
    return BasicView<Void>{view.data, view.type, view.rows, cols, Layout::row_major, down};
  return std::nullopt;
}

// One row of scales for the whole batch of B, if they lie like one.
std::optional<ConstView> b_scales_side_by_side(const Problem& problem) {
  ConstView scales = problem.b_scales.value();
  if (scales.cols == 1 && scales.batch_stride == 0) return scales;
  if (scales.cols != problem.n()) return std::nullopt;
  scales.ld = col_stride(scales);
  scales.layout = Layout::col_major;
  return side_by_side(scales, problem.batch);
}

// Copying B and D costs two launches and their bytes, so A must be large and the others thin.
bool copies_pay(const Problem& problem) {
  constexpr Index kWidest = 64, kThinness = 16;
  constexpr double kLeastSavedBytes = 16e6;
  const double saved = static_cast<double>(problem.batch - 1) * static_cast<double>(problem.m()) *
                       static_cast<double>(problem.k() * size_of(problem.a.type));
  return problem.n() <= std::min(kWidest, std::min(problem.m(), problem.k()) / kThinness) && saved >= kLeastSavedBytes;
}

}  // namespace

FoldedBatch::FoldedBatch(const Problem& problem, bool wanted) : product_(problem) {
  if (!wanted || problem.batch == 1 || is_empty(problem) || problem.k() == 0 || has_block_scales(problem)) return;
  transposed_ = problem.b.batch_stride == 0;
  batch_ = transposed_ ? transposed(problem) : problem;
  if (batch_.a.batch_stride != 0) return;

  const auto b = side_by_side(batch_.b, batch_.batch), c = side_by_side(batch_.c, batch_.batch);
  const auto d = side_by_side(batch_.d, batch_.batch);
  const bool bias_fits = !batch_.bias || (batch_.bias->cols == 1 && batch_.bias->batch_stride == 0);
  const auto b_scales = batch_.b_scales ? b_scales_side_by_side(batch_) : std::nullopt;
  const bool scales_fit = (!batch_.a_scales || batch_.a_scales->batch_stride == 0) && (!batch_.b_scales || b_scales);
  const bool finishes_in_place = c && d && bias_fits && scales_fit, is_in_place = b && finishes_in_place;
  if (is_gated(problem) ? !(is_in_place && transposed_) : !(is_in_place || copies_pay(batch_))) return;
  // The pass that finishes D reads whole vectors of accumulators, so each matrix may need some columns of zeros.
  scatters_d_ = !finishes_in_place;
  const Index width = scatters_d_ ? round_up(batch_.n(), kPartialSumVector) : batch_.n();
  gathers_b_ = !b || width != batch_.n();

  Problem wide = batch_;
  wide.batch = 1;
  wide.b_scales = scatters_d_ ? std::nullopt : b_scales;
  wide.b.cols = wide.d.cols = width * batch_.batch;
  wide.b = gathers_b_ ? ConstView(repacked_form(wide.b, {}, Layout::col_major)) : *b;
  if (scatters_d_) {
    wide = partial_form(wide, {});
  } else {
    wide.c = *c;
    wide.d = *d;
  }
  product_ = normalized(transposed_ ? transposed(wide) : wide);
}

void FoldedBatch::run(Context& context, const std::function<void(const Problem&)>& multiply) const {
  if (!gathers_b_ && !scatters_d_) return multiply(product_);
  Problem wide = transposed_ ? transposed(product_) : product_;
  const Index width = wide.n() / batch_.batch;
  if (gathers_b_) {
    void* copy = take_scratch(wide.b, 1, context.workspace);
    wide.b.data = copy;
    const View matrices{copy, wide.b.type, wide.k(), width, Layout::col_major, wide.b.ld, width * wide.b.ld};
    repack(std::array{Copy{.from = batch_.b, .to = matrices, .batch = batch_.batch}}, context);
  }
  if (scatters_d_) wide.c.data = wide.d.data = take_scratch(wide.d, 1, context.workspace);
  multiply(transposed_ ? transposed(wide) : wide);
  wide.d.batch_stride = width;
  if (scatters_d_) add_partial_sums(wide.d, 1, batch_, context);
}

}  // namespace gemmsteps
