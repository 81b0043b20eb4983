#include "host/shapes/cells.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <map>
#include <span>
#include <stdexcept>

#include "host/shapes/delimited.hpp"
#include "host/shapes/shape.hpp"

namespace gemmsteps {
namespace {

// 1e6 and 1.280e+02 are exact. 1.05E+06 is how a spreadsheet rounds 1048576.
std::optional<Index> exact_scientific(std::string_view text) {
  double value = 0;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, value, std::chars_format::scientific).ptr != end) return std::nullopt;
  const bool is_size = value >= 1 && value <= kLargestSize && value == std::floor(value);
  const auto digits_shown = static_cast<double>(text.find_first_of("eE") - 1);
  if (!is_size || (text.find('.') != std::string_view::npos && digits_shown <= std::log10(value))) return std::nullopt;
  return static_cast<Index>(value);
}

// Without what libraries put around a type's name: torch.float16, CUDA_R_16F, c_f32_r.
std::string bare_type(std::string_view text) {
  std::string name = lower_case(text);
  for (const std::string_view prefix : {"torch.", "np.", "cuda_r_", "hip_r_", "cublas_compute_", "c_"}) {
    if (name.starts_with(prefix)) name.erase(0, prefix.size());
  }
  if (name.ends_with("_r")) name.resize(name.size() - 2);
  return letters_and_digits(name);
}

std::optional<Element> element_named(std::string_view text) {
  using enum Precision;
  static const std::map<std::string, std::optional<Precision>> kNames{
      {"f64", f64},   {"fp64", f64},    {"float64", f64},      {"double", f64}, {"64f", f64},    {"f32", f32},
      {"fp32", f32},  {"float32", f32}, {"float", f32},        {"32f", f32},    {"single", f32}, {"f32fast", f32_fast},
      {"tf32", tf32}, {"xf32", tf32},   {"32ffasttf32", tf32}, {"f16", f16},    {"fp16", f16},   {"float16", f16},
      {"half", f16},  {"16f", f16},     {"bfloat16", bf16},    {"bf16", bf16},  {"16bf", bf16},  {"void", {}}};
  static const std::map<std::string, Type> kQuantizedNames{
      {"int8", Type::i8},           {"i8", Type::i8},     {"s8", Type::i8},      {"8i", Type::i8},
      {"int32", Type::i32},         {"i32", Type::i32},   {"s32", Type::i32},    {"32i", Type::i32},
      {"fp8", Type::e4m3},          {"e4m3", Type::e4m3}, {"fe4m3", Type::e4m3}, {"8fe4m3", Type::e4m3},
      {"float8e4m3fn", Type::e4m3}, {"e5m2", Type::e5m2}, {"fe5m2", Type::e5m2}, {"8fe5m2", Type::e5m2},
      {"float8e5m2", Type::e5m2}};
  const std::size_t colon = text.find(':');
  std::string name = bare_type(text.substr(0, colon));
  std::optional<Layout> layout;
  if (colon != std::string_view::npos) {
    layout = order_named(text.substr(colon + 1));
    if (!layout) return std::nullopt;
  } else if (!kNames.contains(name) && !kQuantizedNames.contains(name) &&
             (name.ends_with('t') || name.ends_with('n'))) {
    layout = name.ends_with('t') ? Layout::row_major : Layout::col_major;  // BLAS's letters
    name.pop_back();
  }
  if (const auto found = kQuantizedNames.find(name); found != kQuantizedNames.end()) {
    return Element{facts_of(found->second).full, layout, found->second};
  }
  const auto found = kNames.find(name);
  if (found == kNames.end()) return std::nullopt;
  return Element{found->second, layout, storage_of(found->second.value_or(f32))};
}

// The position of `text` among the names, however it is capitalised or joined.
std::optional<std::size_t> position_among(std::span<const std::string_view> names, std::string_view text) {
  const auto found = std::ranges::find(names, letters_and_digits(text), letters_and_digits);
  return found == names.end() ? std::nullopt : std::optional<std::size_t>(found - names.begin());
}

}  // namespace

std::string letters_and_digits(std::string_view text) {
  std::string kept = lower_case(text);
  std::erase_if(kept, [](unsigned char letter) { return std::isalnum(letter) == 0; });
  return kept;
}

// Spreadsheets write 128 as 128.0. But 1.000 and 1,024 mean different things in different countries.
Index parse_cell_size(std::string_view text) {
  if (const std::optional<Index> size = exact_scientific(text)) return *size;
  const std::size_t mark = text.find_first_of(".,");
  if (mark == std::string_view::npos) return parse_size(text);
  if (text.substr(mark + 1) == "0" || text.substr(mark + 1) == "00") return parse_size(text.substr(0, mark));
  throw std::invalid_argument(fmt::format("'{}' is not a plain whole number; write it with digits only", text));
}

double parse_factor(std::string_view text) {
  std::string number(text.substr(text.starts_with('+') ? 1 : 0));
  // A decimal comma, unless it could be a thousands separator.
  const std::size_t comma = number.find(',');
  if (comma != std::string::npos && (number.size() != comma + 4 || number.starts_with('0'))) number[comma] = '.';
  double value = 0;
  const char* end = number.data() + number.size();
  const auto [stop, error] = std::from_chars(number.data(), end, value);
  if (error != std::errc{} || stop != end || !std::isfinite(value)) {
    throw std::invalid_argument(fmt::format("'{}' is not a plain real number, such as 0.5", text));
  }
  return value;
}

bool parse_transpose(std::string_view text) {
  constexpr std::array kYes{"1",    "1.0", "t", "c",
                            "true", "yes", "y"};  // C conjugates too, which leaves a real as it is
  constexpr std::array kNo{"0", "0.0", "n", "false", "no", "f"};
  const std::string word = lower_case(text);
  if (std::ranges::count(kYes, word) != 0) return true;
  if (std::ranges::count(kNo, word) != 0) return false;
  throw std::invalid_argument(fmt::format("'{}' is not one of 0, 1, N, T, false, true", text));
}

std::optional<Layout> order_named(std::string_view text) {
  const std::string word = letters_and_digits(text);
  if (word == "row" || word == "rowmajor") return Layout::row_major;
  if (word == "col" || word == "column" || word == "colmajor" || word == "columnmajor") return Layout::col_major;
  return std::nullopt;
}

std::optional<BiasAxis> bias_named(std::string_view text) {
  constexpr std::array kYes{"1", "1.0", "true", "yes"}, kNo{"0", "0.0", "false", "no"};
  if (std::ranges::count(kYes, lower_case(text)) > 0) return BiasAxis::per_column;
  if (std::ranges::count(kNo, lower_case(text)) > 0) return BiasAxis::none;
  const std::optional<std::size_t> position = position_among(kBiasAxisNames, text);
  return position ? std::optional(static_cast<BiasAxis>(*position)) : std::nullopt;
}

BiasAxis parse_bias(std::string_view text) {
  if (const std::optional<BiasAxis> axis = bias_named(text)) return *axis;
  throw std::invalid_argument(fmt::format("'{}' is not one of per_column, per_row, none", text));
}

std::optional<Activation> activation_named(std::string_view text) {
  const std::optional<std::size_t> position = position_among(kActivationNames, text);
  return position ? std::optional(static_cast<Activation>(*position)) : std::nullopt;
}

Activation parse_activation(std::string_view text) {
  if (const std::optional<Activation> activation = activation_named(text)) return *activation;
  throw std::invalid_argument(fmt::format("'{}' is not one of relu, gelu, gelu_tanh, silu, swiglu, none", text));
}

std::optional<Scaling> scaling_named(std::string_view text) {
  const std::optional<std::size_t> position = position_among(kScalingNames, text);
  return position ? std::optional(static_cast<Scaling>(*position)) : std::nullopt;
}

Scaling parse_scaling(std::string_view text) {
  if (const std::optional<Scaling> scaling = scaling_named(text)) return *scaling;
  throw std::invalid_argument(fmt::format("'{}' is not one of tensor, row, block, none", text));
}

Element parse_element(std::string_view text) {
  if (const std::optional<Element> element = element_named(text)) return *element;
  throw std::invalid_argument(
      fmt::format("'{}' is not one of f64, f32, f32_fast, tf32, f16, bf16, int8, fp8, e4m3, e5m2; to run these sizes "
                  "in another type, remove the column",
                  text));
}

bool looks_like_element(std::string_view text) {
  constexpr std::array kFamilies{"f",  "fp",   "float", "bf", "i",  "int",     "s",    "u",
                                 "ui", "uint", "e",     "fe", "cf", "complex", "mxfp", "nvfp"};
  constexpr std::array kWidths{"4", "5", "6", "8", "16", "32", "64", "128"};
  const std::string name = bare_type(text);
  const std::size_t digits = std::min(name.find_first_of("0123456789"), name.size());
  const std::string width = name.substr(digits, name.find_first_not_of("0123456789", digits) - digits);
  return element_named(text).has_value() ||
         (std::ranges::count(kFamilies, name.substr(0, digits)) > 0 && std::ranges::count(kWidths, width) > 0);
}

}  // namespace gemmsteps
