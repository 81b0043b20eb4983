// The cells of a shape table, as people, spreadsheets and other GEMM tools spell them.
// The parse functions throw std::invalid_argument.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "gemmsteps/problem.hpp"
#include "host/shapes/bias_axis.hpp"
#include "kernels/core/formats.hpp"

namespace gemmsteps {

// In lower case: "Trans A" gives "transa".
std::string letters_and_digits(std::string_view text);

Index parse_cell_size(std::string_view text);
double parse_factor(std::string_view text);
bool parse_transpose(std::string_view text);

// A plain yes means a linear layer's bias.
std::optional<BiasAxis> bias_named(std::string_view text);
BiasAxis parse_bias(std::string_view text);

std::optional<Activation> activation_named(std::string_view text);
Activation parse_activation(std::string_view text);

std::optional<Scaling> scaling_named(std::string_view text);
Scaling parse_scaling(std::string_view text);

// "row", "col", "column-major" and the like.
std::optional<Layout> order_named(std::string_view text);

// "bf16", "half" or "f32_r"; with a layout, CUTLASS's "f16:column" or IREE's "f16t".
struct Element {
  std::optional<Precision> precision;  // none for CUTLASS's "void", an operand that is not there
  std::optional<Layout> layout;
  Type type = Type::f32;  // tells i32 from i8, and e5m2 from e4m3
};
Element parse_element(std::string_view text);

// True also of the types that parse_element refuses, such as uint8.
bool looks_like_element(std::string_view text);

}  // namespace gemmsteps
