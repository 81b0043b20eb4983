#include "host/python/form.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

namespace gemmsteps::python {

Index product_of(Sizes sizes) { return std::accumulate(sizes.begin(), sizes.end(), Index{1}, std::multiplies{}); }

Sizes batch_axes(Sizes shape, std::size_t matrix_axes) {
  return shape.first(shape.size() - std::min(shape.size(), matrix_axes));
}

std::optional<std::vector<Index>> broadcast(Sizes first, Sizes second) {
  if (first.size() < second.size()) std::swap(first, second);
  std::vector<Index> sizes(first.begin(), first.end());
  auto size = sizes.end() - std::ssize(second);
  for (const Index other : second) {
    if (*size == 1) *size = other;
    if (*size++ != other && other != 1) return std::nullopt;
  }
  return sizes;
}

bool broadcasts_to(Sizes shape, Sizes target) {
  const auto fits = [](Index size, Index wanted) { return size == wanted || size == 1; };
  return shape.size() <= target.size() && std::ranges::equal(shape, target.last(shape.size()), fits);
}

std::optional<View> view_of(const Array& array, const Form& form) {
  const Index rows = form.rows.value_or(1);
  const Index cols = form.cols.value_or(1);
  View view = row_major(array.type(), array.data(), rows, cols);
  if (rows == 0 || cols == 0 || product_of(form.batch) == 0) return view;

  std::size_t axis = 0;
  const Index across = form.cols ? array.stride_from_end(++axis) : 0;
  const Index down = form.rows ? array.stride_from_end(++axis) : 0;
  if ((cols == 1 || across == 1) && (rows == 1 || down >= cols)) {
    view.ld = rows == 1 ? cols : down;
  } else if ((rows == 1 || down == 1) && across >= rows) {
    view = col_major(array.type(), array.data(), rows, cols, across);
  } else {
    return std::nullopt;
  }

  Index matrices = 1;
  for (auto size = form.batch.rbegin(); size != form.batch.rend(); matrices *= *size++) {
    const Index stride = array.stride_from_end(++axis);
    if (*size == 1) continue;
    if (matrices == 1) view.batch_stride = stride;
    if (stride < 0 || stride != view.batch_stride * matrices) return std::nullopt;
  }
  return view;
}

std::vector<Index> shape_of_copy(const Array& array, const Form& form) {
  std::vector<Index> shape = form.shape();
  const bool shared = product_of(batch_axes(array.shape(), form.matrix_axes())) == 1;
  if (shared) std::fill_n(shape.begin(), form.batch.size(), 1);
  return shape;
}

ConstView input_view(Array& array, const Form& form, const Framework& framework) {
  if (const std::optional<View> view = view_of(array, form)) return *view;
  array = Array(array.name(), framework.dense(array.object(), shape_of_copy(array, form)), framework);
  return view_of(array, form).value();
}

}  // namespace gemmsteps::python
