// From an array's shape and strides to the library's view of it.
#pragma once

#include "host/python/array.hpp"

namespace gemmsteps::python {

// What an array stands for: a batch of matrices, of which a vector lacks the axis of the rows or of the columns.
struct Form {
  Sizes batch;
  std::optional<Index> rows, cols;

  [[nodiscard]] std::size_t matrix_axes() const {
    return std::size_t{rows.has_value()} + std::size_t{cols.has_value()};
  }

  [[nodiscard]] std::vector<Index> shape() const {
    std::vector<Index> sizes;
    sizes.reserve(batch.size() + 2);
    sizes.assign(batch.begin(), batch.end());
    if (rows) sizes.push_back(*rows);
    if (cols) sizes.push_back(*cols);
    return sizes;
  }
};

Index product_of(Sizes sizes);
Sizes batch_axes(Sizes shape, std::size_t matrix_axes);
std::optional<std::vector<Index>> broadcast(Sizes first, Sizes second);
bool broadcasts_to(Sizes shape, Sizes target);

// Nothing if the strides are more than a layout, a leading dimension and one batch stride can describe.
std::optional<View> view_of(const Array& array, const Form& form);

// The shape of a copy that has such a view. It holds one matrix if the whole batch shares the array.
std::vector<Index> shape_of_copy(const Array& array, const Form& form);

// Replaces the array with a contiguous copy if it must.
ConstView input_view(Array& array, const Form& form, const Framework& framework);

}  // namespace gemmsteps::python
