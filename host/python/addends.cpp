#include "host/python/addends.hpp"

#include <utility>

#include "host/launcher/overlap.hpp"

namespace gemmsteps::python {
namespace {

Form one_row_of(const Form& form) { return {form.batch, form.rows ? std::optional<Index>(1) : form.rows, form.cols}; }

Form one_column_of(const Form& form) {
  return {form.batch, form.rows, form.cols ? std::optional<Index>(1) : form.cols};
}

bool repeats_one_row(const Array& array, const Form& form) {
  return !form.rows || array.stride_from_end(form.matrix_axes()) == 0;
}

bool repeats_one_column(const Array& array, const Form& form) { return !form.cols || array.stride_from_end(1) == 0; }

// Unlike `c`, a bias must have the vector's length: one element where more are due is taken for a mistake.
std::optional<Form> form_of_bias(const Array& bias, const Form& product) {
  const Sizes shape = bias.shape();
  const auto size = [&](std::size_t axis) { return axis <= shape.size() ? shape[shape.size() - axis] : 1; };
  for (const Form& form : {one_row_of(product), one_column_of(product)}) {
    const bool fits = (!form.cols || size(1) == *form.cols) && (!form.rows || size(form.matrix_axes()) == *form.rows);
    if (fits && broadcasts_to(batch_axes(shape, form.matrix_axes()), form.batch)) return form;
  }
  return std::nullopt;
}

// The vector that `c` repeats, if it can share the place of the bias.
std::optional<Form> form_as_bias(const Array& c, const std::optional<Form>& bias, const Form& product) {
  for (const auto& [form, repeats] : {std::pair(one_row_of(product), repeats_one_row(c, product)),
                                      std::pair(one_column_of(product), repeats_one_column(c, product))}) {
    if (repeats && (!bias || (bias->rows == form.rows && bias->cols == form.cols))) return form;
  }
  return std::nullopt;
}

// A copy of the vector alone, in the accumulators' type, so that scaling it and adding to it lose nothing.
nb::object widened_vector(const Array& array, const Form& vector, Sizes shape, const Framework& framework) {
  nb::list index;
  index.append(nb::ellipsis());
  for (std::size_t axis = std::min(vector.matrix_axes(), array.shape().size()); axis > 0; --axis) {
    index.append(nb::slice(shape[shape.size() - axis]));
  }
  return framework.widened(nb::object(array.object()[nb::tuple(index)]), shape);
}

}  // namespace

void Addends::validate(const Form& product) const {
  if (c && !broadcasts_to(c->shape(), product.shape())) {
    refuse(c->with_shape() + ", which does not broadcast to the product's, " + text_of(product.shape()));
  }
  if (!bias || form_of_bias(*bias, product)) return;
  const std::string row = text_of(Form{{}, std::nullopt, product.cols}.shape());
  const std::string column = text_of(one_column_of({{}, product.rows, product.cols}).shape());
  refuse(bias->with_shape() + ", and the product " + text_of(product.shape()) + "; it must have shape " + row +
         ", to be added to every row, or " + column + ", to be added to every column" +
         (product.batch.empty() ? "" : ", after any batch dimensions that broadcast"));
}

void Addends::add_to(Problem& problem, const Form& product, const Framework& framework) {
  const std::optional<Form> bias_form = bias ? form_of_bias(*bias, product) : std::nullopt;
  const bool is_empty = problem.batch == 0 || problem.m() == 0 || problem.n() == 0;
  const std::optional<Form> vector = problem.beta == 0 || is_empty || problem.d.type == Type::i32
                                         ? std::nullopt
                                         : form_as_bias(*c, bias_form, product);

  if (vector && problem.beta == 1 && !bias) {
    const std::optional<View> view = view_of(*c, *vector);
    if (view && !share_elements(problem.d, *view, problem.batch)) {
      problem.bias = *view;
      problem.beta = 0;
      return;
    }
  }
  if (vector && !view_of(*c, product)) {
    std::vector<Index> shape = shape_of_copy(*c, *vector);
    if (bias) shape = broadcast(shape, shape_of_copy(*bias, *vector)).value();
    nb::object sum = widened_vector(*c, *vector, shape, framework);
    if (problem.beta != 1) sum *= nb::float_(problem.beta);
    if (bias) sum += bias->object();
    bias = Array("bias", sum, framework);
    problem.bias = input_view(*bias, *vector, framework);
    problem.beta = 0;
    return;
  }
  if (problem.beta != 0) problem.c = input_view(*c, product, framework);
  if (bias) problem.bias = input_view(*bias, bias_form.value(), framework);
}

}  // namespace gemmsteps::python
