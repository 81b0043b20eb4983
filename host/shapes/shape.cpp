#include "host/shapes/shape.hpp"

#include <fmt/core.h>

#include <charconv>
#include <stdexcept>

namespace gemmsteps {

Index parse_size(std::string_view text) {
  Index size = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, size);
  if (error != std::errc{} || stop != end || size < 0 || size > kLargestSize) {
    throw std::invalid_argument(fmt::format("'{}' is not a whole number from 0 to 2^40", text));
  }
  return size;
}

Shape parse_shape(std::string_view text) {
  std::vector<Index> sizes;
  try {
    for (std::size_t start = 0, end = 0; end != std::string_view::npos; start = end + 1) {
      end = text.find_first_of("xX", start);
      sizes.push_back(parse_size(text.substr(start, end - start)));
    }
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument(fmt::format("shape '{}': {}; write MxNxK, or N for a cube", text, error.what()));
  }
  if (sizes.size() == 1) return {.m = sizes[0], .n = sizes[0], .k = sizes[0]};
  if (sizes.size() == 3) return {.m = sizes[0], .n = sizes[1], .k = sizes[2]};
  throw std::invalid_argument(fmt::format("shape '{}' has {} sizes; write MxNxK, or N for a cube", text, sizes.size()));
}

Shape with_layout(Shape shape, std::string_view letters) {
  if (letters.size() != 2 || letters.find_first_not_of("nt") != std::string_view::npos) {
    throw std::invalid_argument(fmt::format("unknown layout '{}'; choose from nn, nt, tn, tt", letters));
  }
  for (const std::size_t operand : {0, 1}) {
    const Layout layout = letters[operand] == 't' ? Layout::col_major : Layout::row_major;
    if (std::exchange(operand == 0 ? shape.a : shape.b, layout) != layout) shape.details.strides.at(operand) = {};
  }
  return shape;
}

std::string sizes_of(const Shape& shape) { return fmt::format("{}x{}x{}", shape.m, shape.n, shape.k); }

std::string layout_of(const Shape& shape) {
  return {shape.a == Layout::col_major ? 't' : 'n', shape.b == Layout::col_major ? 't' : 'n'};
}

std::string describe(const Shape& shape) {
  return sizes_of(shape) + " " + layout_of(shape) + (shape.batch == 1 ? "" : fmt::format(" x{}", shape.batch)) +
         details_text(shape, ' ', '=');
}

std::vector<Detail> details_of(const Shape& shape) {
  const Details& details = shape.details;
  std::vector<Detail> found;
  if (details.d == Layout::col_major) found.emplace_back("d", "t");
  if (details.c != details.d) found.emplace_back("c", details.c == Layout::col_major ? "t" : "n");
  if (const auto& types = details.fp8_types)
    found.emplace_back("types", fmt::format("{},{}", name_of(types->front()), name_of(types->back())));
  if (details.scaling) found.emplace_back("scales", std::string(name_of(*details.scaling)));
  if (details.output || details.float_output)
    found.emplace_back("output", std::string(name_of(details.output.value_or(Type::f32))));
  if (details.alpha != 1) found.emplace_back("alpha", details.alpha);
  if (details.beta != 0) found.emplace_back("beta", details.beta);
  if (details.bias != BiasAxis::none) found.emplace_back("bias", std::string(name_of(details.bias)));
  if (details.activation != Activation::none)
    found.emplace_back("activation", std::string(name_of(details.activation)));
  char operand = 'a';
  for (const Strides& strides : details.strides) {
    if (strides.ld != 0) found.emplace_back(fmt::format("ld{}", operand), strides.ld);
    if (strides.batch) found.emplace_back(fmt::format("stride_{}", operand), *strides.batch);
    ++operand;
  }
  return found;
}

std::string details_text(const Shape& shape, char before, char between) {
  std::string text;
  for (const Detail& detail : details_of(shape)) {
    std::visit([&](const auto& value) { text += fmt::format("{}{}{}{}", before, detail.first, between, value); },
               detail.second);
  }
  return text;
}

}  // namespace gemmsteps
