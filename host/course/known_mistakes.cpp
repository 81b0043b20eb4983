#include "host/course/known_mistakes.hpp"

#include <fmt/core.h>

#include "host/verify/case.hpp"
#include "host/verify/elements.hpp"
#include "kernels/core/views.hpp"

namespace gemmsteps::course {
namespace {

// A way to compute D, which may differ from the problem's.
struct Computation {
  std::array<ConstView, 3> views;  // A, B and D
  double alpha, beta;
  Index first_term, end_term;
};

bool gives_result(const Computation& way, const Problem& problem) {
  const ConstView& d = way.views[kC];
  for (Index row = 0; row < d.rows; ++row) {
    for (Index col = 0; col < d.cols; ++col) {
      double sum = 0;
      for (Index k = way.first_term; k < way.end_term; ++k) {
        sum += read_element(way.views[kA], {0, row, k}) * read_element(way.views[kB], {0, k, col});
      }
      const double old = way.beta == 0 ? 0 : way.beta * read_element(problem.c, {0, row, col});
      if (rounded_to(d.type, way.alpha * sum + old) != read_element(d, {0, row, col})) return false;
    }
  }
  return true;
}

char letter_of(Operand operand) { return static_cast<char>('A' + operand); }

std::optional<Finding> wrong_layout(const Computation& right, const Problem& problem) {
  for (unsigned swapped = 1; swapped < 8; ++swapped) {
    Computation way = right;
    std::string message = "The result is what comes of indexing in the wrong layout.";
    for (const Operand operand : {kA, kB, kC}) {
      if ((swapped >> operand & 1) == 0) continue;
      ConstView& view = way.views[operand];
      message += "\n" + storage_text(letter_of(operand), view);
      view.layout = other(view.layout);
      view.ld = stored_cols(view);
    }
    if (gives_result(way, problem)) return Finding{"wrong_layout", message};
  }
  return {};
}

// One or both inputs are indexed with another size, or without their padding.
std::optional<Finding> wrong_stride(const Computation& right, const Problem& problem) {
  constexpr std::array kNames{"m", "n", "k", "the right one"};
  const auto strides = [&](const ConstView& view) {
    return std::array{problem.m(), problem.n(), problem.k(), view.ld};
  };
  for (std::size_t choice = 0; choice < kNames.size() * kNames.size(); ++choice) {
    Computation way = right;
    std::string message;
    bool fits = true;
    for (const Operand operand : {kA, kB}) {
      const std::size_t which = operand == kA ? choice / kNames.size() : choice % kNames.size();
      ConstView& view = way.views[operand];
      const Index stride = strides(view).at(which);
      if (stride == view.ld || stored_rows(view) == 1) continue;
      message +=
          fmt::format("{}The result is what comes of indexing {} with {} = {} between its {}.\n{}",
                      message.empty() ? "" : "\n", letter_of(operand), kNames.at(which), stride,
                      view.layout == Layout::row_major ? "rows" : "columns", storage_text(letter_of(operand), view));
      fits = fits && stride < view.ld;
      view.ld = stride;
    }
    if (fits && !message.empty() && gives_result(way, problem)) return Finding{"wrong_stride", message};
  }
  return {};
}

std::optional<Finding> ignored_scalars(const Computation& right, const Problem& problem) {
  for (const double alpha : {right.alpha, 1.0}) {
    for (const double beta : {right.beta, 0.0, 1.0, right.alpha * right.beta}) {
      if (!gives_result({right.views, alpha, beta, right.first_term, right.end_term}, problem)) continue;
      return Finding{"ignores_scalars",
                     fmt::format("The result is that of alpha = {} and beta = {}, but they are {} and {}. Store "
                                 "alpha * sum + beta * C.",
                                 alpha, beta, right.alpha, right.beta)};
    }
  }
  return {};
}

Finding wrong_epilogue(const Computation& product, const Problem& problem) {
  if (gives_result(product, problem)) {
    return {"ignores_epilogue",
            "The result is the bare product. Add the bias, and apply the activation if that is asked for."};
  }
  return {"wrong_result",
          fmt::format("If the bare product is right, check the epilogue: element (row, col) is {}(sum{}), computed in "
                      "the accumulator's type and rounded once.",
                      problem.activation == Activation::none ? "" : name_of(problem.activation),
                      problem.bias ? " + bias[col]" : "")};
}

Finding wrong_scales(const Computation& product, const Problem& problem) {
  const char* rule =
      "Term i of element (row, col) is multiplied by the scales at (row, i / 128) of a_scales and at "
      "(i / 128, col / 128) of b_scales, which are both row-major.";
  if (gives_result(product, problem)) return {"ignores_scales", std::string("The result has no scales. ") + rule};
  return {"wrong_result", std::string("If the bare product is right, check the scales. ") + rule};
}

std::optional<Finding> missing_terms(const Computation& right, const Problem& problem) {
  const Index k = right.end_term;
  for (Index split = 1; split < k; ++split) {
    if (gives_result({right.views, right.alpha, right.beta, 0, split}, problem)) {
      return Finding{"missing_terms", fmt::format("Each sum has only the first {} of its {} terms. Check where the "
                                                  "loop over k ends; a last, partial tile counts too.",
                                                  split, k)};
    }
    if (gives_result({right.views, right.alpha, right.beta, split, k}, problem)) {
      return Finding{"missing_terms", fmt::format("Each sum has only the last {} of its {} terms. Start at term 0, set "
                                                  "the sum to zero once, before the loop, and add to it.",
                                                  k - split, k)};
    }
  }
  return {};
}

}  // namespace

std::string storage_text(char name, const ConstView& view) {
  if (row_stride(view) == 1 && view.cols == 1) return fmt::format("{} is a vector of length {}.", name, view.rows);
  if (col_stride(view) == 1 && view.rows == 1) return fmt::format("{} is a vector of length {}.", name, view.cols);
  const bool by_rows = view.layout == Layout::row_major;
  return fmt::format("{0} has {1} rows and {2} columns and is {3}-major: element (row, col) is at {4} * {5} + {6}.",
                     name, view.rows, view.cols, by_rows ? "row" : "column", by_rows ? "row" : "col", view.ld,
                     by_rows ? "col" : "row");
}

std::optional<Finding> known_mistake(const Problem& problem) {
  const Computation right{{problem.a, problem.b, problem.d}, problem.alpha, problem.beta, 0, problem.k()};
  if (has_bias_or_activation(problem)) return wrong_epilogue(right, problem);
  if (has_block_scales(problem)) return wrong_scales(right, problem);
  if (has_epilogue_scales(problem) || gives_result(right, problem)) return {};
  for (const auto recognise : {wrong_layout, wrong_stride, ignored_scalars, missing_terms}) {
    if (auto finding = recognise(right, problem)) return finding;
  }
  return {};
}

}  // namespace gemmsteps::course
