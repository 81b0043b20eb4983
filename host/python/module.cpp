// gemmsteps._core. Its types are in gemmsteps/_core.pyi.
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include "host/python/override.hpp"
#include "host/python/product.hpp"
#include "kernels/core/views.hpp"

namespace gemmsteps::python {
namespace {

std::string_view text_from(const char* name, nb::handle object) {
  std::string_view text;
  if (!nb::try_cast(object, text)) nb::raise_type_error("%s is a %s, not a str", name, nb::inst_name(object).c_str());
  return text;
}

// An array would have to be waited for, and would lose its gradient.
double number_from(const char* name, nb::handle object, const Framework& framework) {
  double number = 0;
  if (nb::try_cast(object, number, false) || (!framework.is_array(object) && nb::try_cast(object, number))) {
    return number;
  }
  nb::raise_type_error("%s is a %s, not a number", name, nb::inst_name(object).c_str());
}

// The enumerator at the position of the name.
template <class Enumeration>
Enumeration named(const char* kind, nb::handle object, std::span<const std::string_view> names) {
  const std::string_view name = text_from(kind, object);
  const auto found = std::ranges::find(names, name);
  if (found != names.end()) return static_cast<Enumeration>(found - names.begin());
  std::string known;
  for (const std::string_view each : names) known.append(known.empty() ? "" : ", ").append(each);
  refuse("there is no " + std::string(kind) + " '" + std::string(name) + "'; the " + kind + "s are " + known);
}

std::optional<Precision> precision_from(nb::handle object) {
  if (object.is_none()) return std::nullopt;
  std::array<std::string_view, kFormats.size()> names;
  std::ranges::transform(kFormats, names.begin(), &Format::name);
  return named<Precision>("precision", object, names);
}

Activation activation_from(nb::handle object) {
  return object.is_none() ? Activation::none : named<Activation>("activation", object, kActivationNames);
}

nb::object call_gemm(const nb::tuple& parts, nb::handle a, nb::handle b, nb::handle c, nb::handle bias,
                     nb::handle alpha, nb::handle beta, nb::handle activation, nb::handle out, nb::handle step,
                     nb::handle precision, nb::handle a_scales, nb::handle b_scales, nb::handle out_dtype) {
  const Framework framework(parts);
  return multiply(framework, {.a = a,
                              .b = b,
                              .c = c,
                              .bias = bias,
                              .out = out,
                              .alpha = number_from("alpha", alpha, framework),
                              .beta = number_from("beta", beta, framework),
                              .activation = activation_from(activation),
                              .step = text_from("step", step),
                              .precision = precision_from(precision),
                              .a_scales = a_scales,
                              .b_scales = b_scales,
                              .out_dtype = out_dtype});
}

nb::list names_of(const std::vector<Precision>& precisions) {
  nb::list names;
  for (const Precision precision : precisions) names.append(name_of(precision));
  return names;
}

nb::list list_steps() {
  nb::list entries;
  for (const StepInfo& step : steps()) {
    nb::dict entry;
    entry["name"] = step.name;
    entry["op"] = step.op;
    entry["idea"] = step.idea;
    entry["precisions"] = names_of(step.precisions);
    entry["available"] = !step.available.empty();
    entry["available_precisions"] = names_of(step.available);
    entry["reason"] = step.reason;
    entry["detour"] = step.detour;
    entries.append(entry);
  }
  return entries;
}

}  // namespace
}  // namespace gemmsteps::python

NB_MODULE(_core, module) {
  constexpr auto any = [] { return nanobind::arg().none(); };
  module.def("gemm", gemmsteps::python::call_gemm, nanobind::arg(), any(), any(), any(), any(), any(), any(), any(),
             any(), any(), any(), any(), any(), any());
  module.def("check_activation", [](nanobind::handle activation, gemmsteps::Index columns) {
    gemmsteps::python::output_columns(gemmsteps::python::activation_from(activation), columns);
  });
  module.def("serve", gemmsteps::python::serve);
  module.def("empty_on_current_device", gemmsteps::python::empty_on_current_device);
  module.def("steps", gemmsteps::python::list_steps);
}
