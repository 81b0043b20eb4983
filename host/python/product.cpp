#include "host/python/product.hpp"

#include <algorithm>
#include <tuple>

#include "host/launcher/memory_pool.hpp"
#include "host/launcher/validate.hpp"
#include "host/python/addends.hpp"
#include "host/python/enqueue.hpp"
#include "host/python/graph_memory.hpp"
#include "host/python/scales.hpp"
#include "kernels/core/views.hpp"

namespace gemmsteps::python {
namespace {

void require_same_place(const Array& array, const Array& a) {
  if (array.device() == a.device()) return;
  refuse(array.name() + (" is on device " + std::to_string(array.device())) + ", but a is on device " +
         std::to_string(a.device()));
}

void require_same_type(const Array& array, const Array& model, const char* otherwise = "") {
  if (array.type() == model.type()) return;
  const auto dtype = [](const Array& of) { return nb::str(nb::handle(of.object().attr("dtype"))); };
  nb::raise_type_error("%s has dtype %s, but %s has dtype %s; they must be the same%s", array.name(),
                       dtype(array).c_str(), model.name(), dtype(model).c_str(), otherwise);
}

void validate_inputs(const Array& a, const Array& b) {
  require_same_place(b, a);
  if (a.type() == Type::i32) a.refuse_dtype(kInputDtypes);
  if (!can_multiply(a.type(), b.type())) require_same_type(b, a);
}

std::optional<Array> beside(const Array& a, const char* name, nb::handle object, const Framework& framework) {
  if (object.is_none()) return std::nullopt;
  Array array(name, object, framework);
  require_same_place(array, a);
  return array;
}

// For `c`, `bias` and `out`.
std::optional<Array> result_like(const char* name, nb::handle object, const Array& a, const Framework& framework) {
  std::optional<Array> array = beside(a, name, object, framework);
  if (!array || array->type() == accumulator_of(a.type())) return array;
  if (!is_8_bit(a.type())) {
    require_same_type(*array, a, size_of(a.type()) == 2 ? ", or the first must be float32" : "");
  } else if (array->type() != Type::f32 && size_of(array->type()) != 2) {
    array->refuse_dtype(a.type() == Type::i8 ? "int32, float32, float16 or bfloat16" : "float32, float16 or bfloat16");
  }
  return array;
}

// In the dtype of `out`, out_dtype, `c` or `a`, whichever comes first. But 8 bits hold no result.
Array new_result(const Arguments& arguments, const Array& a, Sizes shape, const Framework& framework) {
  nb::object dtype = nb::borrow(arguments.out_dtype);
  const nb::handle like =
      !arguments.out.is_none() ? arguments.out : (arguments.c.is_none() ? arguments.a : arguments.c);
  if (dtype.is_none() && like.is(arguments.a) && is_8_bit(a.type())) {
    const bool scales_or_adds =
        !arguments.a_scales.is_none() || !arguments.b_scales.is_none() || !arguments.bias.is_none();
    const Problem rest{.a = {.type = a.type()}, .alpha = arguments.alpha, .activation = arguments.activation};
    dtype = nb::str(!scales_or_adds && keeps_integers(rest) ? "int32" : "float32");
  }
  if (dtype.is_none()) return {"out", framework.empty(like, shape), framework};
  return result_like("out", framework.empty_as(like, shape, dtype), a, framework).value();
}

void validate_out(const Array& out, const std::optional<Array>& c, Sizes shape, Activation activation) {
  if (c) require_same_type(*c, out);
  if (!std::ranges::equal(out.shape(), shape)) {
    refuse(out.with_shape() + (activation == Activation::swiglu ? "; swiglu's is " : "; the product's is ") +
           text_of(shape));
  }
  for (std::size_t axis = 1; axis <= shape.size() && product_of(shape) > 0; ++axis) {
    if (shape[shape.size() - axis] > 1 && out.stride_from_end(axis) == 0) {
      refuse("out is a broadcast view, whose elements share memory; give it memory of its own");
    }
  }
}

struct Operand {
  const Array& array;
  Form form;
};

// A batch that one stride cannot describe may be described without one of its axes. Returns such an axis, if a launch
// for each of its elements is cheaper than copying the operands.
std::optional<std::size_t> axis_to_loop_over(const std::array<Operand, 3>& operands) {
  constexpr Index kBytesCopiedInALaunch = 4 << 20;
  const Sizes batch = operands[0].form.batch;
  if (batch.size() < 2) return std::nullopt;
  Index copied = 0;
  for (const auto& [array, form] : operands) {
    if (!view_of(array, form)) copied += product_of(shape_of_copy(array, form)) * size_of(array.type());
  }
  std::optional<std::size_t> shortest;
  for (std::size_t axis = 0; axis < batch.size() && copied > 0; ++axis) {
    if (batch[axis] > (shortest ? batch[*shortest] : copied / kBytesCopiedInALaunch)) continue;
    std::vector<Index> rest(batch.begin(), batch.end());
    rest[axis] = 1;
    const auto has_view = [&](const Operand& of) {
      return view_of(of.array, {rest, of.form.rows, of.form.cols}).has_value();
    };
    if (std::ranges::all_of(operands, has_view)) shortest = axis;
  }
  return shortest;
}

// The operand's matrices at one index of that axis.
View slice_of(const Operand& operand, std::size_t axis, Index index) {
  const auto& [array, form] = operand;
  std::vector<Index> rest(form.batch.begin(), form.batch.end());
  rest[axis] = 1;
  View view = view_of(array, {rest, form.rows, form.cols}).value();
  const Index stride = array.stride_from_end(form.matrix_axes() + rest.size() - axis);
  view.data = static_cast<std::byte*>(view.data) + index * stride * size_of(view.type);
  return view;
}

}  // namespace

Index output_columns(Activation activation, Index columns) {
  if (activation != Activation::swiglu) return columns;
  if (columns % 2 != 0) {
    refuse("b has " + std::to_string(columns) + (columns == 1 ? " column" : " columns") +
           "; swiglu needs an even number, the gates first and then the values");
  }
  return columns / 2;
}

nb::object multiply(const Framework& framework, const Arguments& arguments) {
  release_unused_graph_memory();
  Array a("a", arguments.a, framework);
  Array b("b", arguments.b, framework);
  validate_inputs(a, b);
  std::optional<Array> a_scales = beside(a, "a_scales", arguments.a_scales, framework);
  std::optional<Array> b_scales = beside(a, "b_scales", arguments.b_scales, framework);
  if (!arguments.out_dtype.is_none() && (!is_8_bit(a.type()) || !arguments.out.is_none())) {
    refuse("out_dtype is for int8 and float8 inputs, in place of out");
  }
  Addends addends{.c = result_like("c", arguments.c, a, framework),
                  .bias = result_like("bias", arguments.bias, a, framework)};
  const std::optional<Array>& c = addends.c;
  const std::optional<Array> out = result_like("out", arguments.out, a, framework);
  if (!c && arguments.beta != 0) refuse("beta is not 0, so c is needed; to add to out, pass c=out");

  const Sizes left = a.shape(), right = b.shape();
  const auto mismatch = [&](const char* rule) { refuse(a.with_shape() + " and " + b.with_shape() + "; " + rule); };
  if (left.empty() || right.empty()) mismatch("each needs at least one dimension");
  const Index k = left.back();
  if (right[right.size() > 1 ? right.size() - 2 : 0] != k) mismatch("a must have as many columns as b has rows");
  const auto batch = broadcast(batch_axes(left, 2), batch_axes(right, 2));
  if (!batch) mismatch("their batch dimensions do not broadcast");
  const Form product{.batch = *batch,
                     .rows = left.size() > 1 ? std::optional(left[left.size() - 2]) : std::nullopt,
                     .cols = right.size() > 1 ? std::optional(right.back()) : std::nullopt};
  const Index columns = output_columns(arguments.activation, product.cols.value_or(1));
  const Form a_form{*batch, product.rows, k}, b_form{*batch, k, product.cols};
  const Form result{*batch, product.rows, product.cols ? std::optional(columns) : std::nullopt};
  const std::vector<Index> shape = result.shape();
  addends.validate(product);
  if (out) validate_out(*out, c, shape, arguments.activation);

  const OnDevice on_device(a.device());
  const bool in_place = out && view_of(*out, result);
  const Array d = in_place ? *out : new_result(arguments, a, shape, framework);
  if (c) require_same_type(*c, d);
  CUstream_st* stream = framework.current_stream(a.device());
  const auto launch = [&](const Problem& problem) {
    const std::shared_ptr<void> workspace = enqueue(problem, {.stream = stream, .step = arguments.step}, a, framework);
    if (framework.keeps_captured_memory() || !is_capturing(stream)) return;
    using Used =
        std::tuple<Array, Array, Addends, Array, std::optional<Array>, std::optional<Array>, std::shared_ptr<void>>;
    keep_for_graph(stream, std::make_shared<Used>(a, b, addends, d, a_scales, b_scales, workspace));
  };

  Problem problem{.alpha = arguments.alpha,
                  .beta = arguments.beta,
                  .batch = product_of(*batch),
                  .precision = arguments.precision,
                  .activation = arguments.activation};
  if (a_scales) problem.a_scales = view_of_scales(*a_scales, Side::a, *batch, framework);
  if (b_scales) problem.b_scales = view_of_scales(*b_scales, Side::b, *batch, framework);
  // With `out`, a later launch could be refused after an earlier one had written it.
  const bool may_loop = !out && arguments.beta == 0 && !addends.bias && !a_scales && !b_scales;
  const std::array<Operand, 3> operands{{{a, a_form}, {b, b_form}, {d, result}}};
  if (const auto axis = may_loop ? axis_to_loop_over(operands) : std::nullopt) {
    problem.batch /= (*batch)[*axis];
    for (Index index = 0; index < (*batch)[*axis]; ++index) {
      problem.a = slice_of(operands[0], *axis, index);
      problem.b = slice_of(operands[1], *axis, index);
      problem.c = problem.d = slice_of(operands[2], *axis, index);
      launch(problem);
    }
  } else {
    problem.a = input_view(a, a_form, framework);
    problem.b = input_view(b, b_form, framework);
    problem.c = problem.d = view_of(d, result).value();
    addends.add_to(problem, product, framework);
    launch(problem);
  }

  if (out && !in_place) out->object()[nb::ellipsis()] = d.object();
  return nb::borrow(out ? out->object() : d.object());
}

}  // namespace gemmsteps::python
