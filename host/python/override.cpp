#include "host/python/override.hpp"

#include <nanobind/stl/string_view.h>

#include <cmath>
#include <limits>
#include <variant>

#include "host/python/enqueue.hpp"
#include "host/python/product.hpp"

namespace gemmsteps::python {
namespace {

// The parts of the Override tuple.
constexpr int kFramework = 0, kAxes = 1, kInPlace = 2, kActivates = 3, kAllowsTf32 = 4, kCounts = 5, kOriginal = 6;

// The keys of Override.counts.
constexpr const char* kServed = "gemmsteps";
constexpr const char *kDtype = "dtype", *kShape = "shape", *kScalar = "scalar";
constexpr const char *kArguments = "arguments", *kGpu = "gpu", *kMemory = "memory";

// Nothing for a complex number or a bool, or for one whose overflow PyTorch may want to report.
std::optional<double> real_number(nb::handle object) {
  double number = 0;
  const bool is_real = PyFloat_CheckExact(object.ptr()) || PyLong_CheckExact(object.ptr());
  if (!is_real || !nb::try_cast(object, number)) return std::nullopt;
  return std::abs(number) <= std::numeric_limits<float>::max() ? std::optional(number) : std::nullopt;
}

// The call in our terms, or the reason to leave it. `gemm` takes more than the operators do: vectors, batches that
// broadcast, and a wider result. PyTorch must see those, to raise its own errors.
std::variant<Arguments, const char*> translate(const nb::tuple& parts, const Framework& framework,
                                               const nb::args& tensors, const nb::kwargs& options) {
  const bool adds = tensors.size() == 3;
  const nb::handle first = tensors[0], none = Py_None;
  Arguments call{.a = tensors[tensors.size() - 2],
                 .b = tensors[tensors.size() - 1],
                 .c = adds ? first : none,
                 .bias = none,
                 .out = parts[kInPlace].ptr() == Py_True ? first : none,
                 .alpha = 1,
                 .beta = adds ? 1.0 : 0.0,
                 .activation = parts[kActivates].ptr() == Py_True ? Activation::relu : Activation::none,
                 .step = "auto"};
  for (const auto [key, value] : options) {
    const auto name = nb::cast<std::string_view>(key);
    if (name == "out") {
      call.out = value;
    } else if (name == "use_gelu") {
      if (value.ptr() == Py_True) call.activation = Activation::gelu_tanh;  // as PyTorch's on a GPU
    } else if (name != "alpha" && name != "beta") {
      return kArguments;
    } else if (const std::optional<double> number = real_number(value)) {
      (name == "alpha" ? call.alpha : call.beta) = *number;
    } else {
      return kScalar;
    }
  }

  const int axes = nb::cast<int>(parts[kAxes]);
  std::array<DLTensor, 4> views{};
  std::size_t count = 0;
  for (const nb::handle tensor : {call.a, call.b, call.c, call.out}) {
    if (tensor.is_none()) continue;
    DLTensor& view = views.at(count++);
    const nb::object keeper = framework.describe(tensor, view);
    if (type_of(view.dtype).value_or(Type::i8) > Type::bf16 || type_of(view.dtype) != type_of(views[0].dtype))
      return kDtype;
    if (count <= 2 && view.ndim != axes) return kShape;
    if (count == 2 && axes == 3 && view.shape[0] != views[0].shape[0]) return kShape;
  }
  if (type_of(views[0].dtype) == Type::f32 && parts[kAllowsTf32]().ptr() == Py_True) call.precision = Precision::tf32;
  return call;
}

// The result, or the reason why there is none. A refused call has written nothing.
std::variant<nb::object, const char*> attempt(const nb::tuple& parts, const nb::args& tensors,
                                              const nb::kwargs& options) try {
  const auto framework_parts = nb::borrow<nb::tuple>(parts[kFramework]);
  const Framework framework(framework_parts);
  const auto call = translate(parts, framework, tensors, options);
  if (const auto* reason = std::get_if<const char*>(&call)) return *reason;
  return multiply(framework, std::get<Arguments>(call));
} catch (const std::invalid_argument&) {
  return kArguments;
} catch (const nb::builtin_exception&) {
  return kArguments;
} catch (const Unsupported&) {
  return kGpu;
} catch (const nb::python_error& error) {
  if (!error.matches(PyExc_Exception)) throw;  // an interrupt
  const bool out_of_memory = std::string_view(nb::type_name(error.type()).c_str()).ends_with("MemoryError");
  return out_of_memory ? kMemory : kArguments;
}

void count(nb::handle counts, const char* outcome) {
  const nb::str key(outcome);
  counts[key] = counts[key] + nb::int_(1);
}

}  // namespace

nb::object serve(const nb::tuple& parts, const nb::args& tensors, const nb::kwargs& options) {
  auto outcome = attempt(parts, tensors, options);
  auto* result = std::get_if<nb::object>(&outcome);
  count(parts[kCounts], result != nullptr ? kServed : std::get<const char*>(outcome));
  return result != nullptr ? std::move(*result) : parts[kOriginal](*tensors, **options);
}

nb::object empty_on_current_device(const nb::callable& empty_strided, const nb::callable& current_device,
                                   nb::handle like, const nb::tuple& shape) {
  if (!like.attr("get_device")().equal(current_device())) return like.attr("new_empty")(shape);
  std::vector<Index> strides(shape.size(), 1);
  for (std::size_t axis = shape.size(); axis > 1; --axis) {
    strides[axis - 2] = strides[axis - 1] * std::max<Index>(nb::cast<Index>(shape[axis - 1]), 1);
  }
  return empty_strided(shape, tuple_of(strides), like.attr("dtype"));
}

}  // namespace gemmsteps::python
