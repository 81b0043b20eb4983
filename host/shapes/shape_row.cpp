// One row of a shape table: all that it says is used, or refused.
#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "host/shapes/cells.hpp"
#include "host/shapes/columns.hpp"
#include "kernels/core/views.hpp"

namespace gemmsteps {
namespace {

class Cells {
 public:
  Cells(const Row& row, const Columns& columns) : row_(row), columns_(columns) {}

  [[nodiscard]] std::string text(const std::string& column) const {
    const auto place = columns_.places.find(column);
    return place != columns_.places.end() && place->second < row_.cells.size() ? row_.cells[place->second] : "";
  }

  template <class Parse>
  auto needed(const std::string& column, const Parse& parse) const try {
    return parse(text(column));
  } catch (const std::invalid_argument& error) {
    refuse(column, error.what());
  }

  // Nothing where the column is missing or the cell is blank.
  template <class Parse>
  auto read(const std::string& column, const Parse& parse) const {
    return text(column).empty() ? std::nullopt : std::optional(needed(column, parse));
  }

  [[noreturn]] void refuse(const std::string& column, const std::string& reason) const {
    throw std::invalid_argument(
        fmt::format("line {}, column {}: {}", row_.line, columns_.headings[columns_.places.at(column)], reason));
  }

 private:
  const Row& row_;
  const Columns& columns_;
};

void refuse_other_operations(const Cells& cells) {
  const auto allow = [&](const char* column, std::initializer_list<std::string_view> plain) {
    const std::string word = letters_and_digits(cells.text(column));
    if (word.empty() || std::ranges::count(plain, word) > 0) return;
    cells.refuse(column,
                 fmt::format("'{}' asks for something other than D = alpha A B + beta C; remove the row, or the "
                             "column to run the plain product",
                             cells.text(column)));
  };
  allow("op_kind", {"gemm", "gemv", "matmul", "batchmatmul", "splitkmatmul"});
  for (const char* column : {"grouped_gemm", "activation_type", "bias_vector"}) {
    allow(column, {"0", "00", "false", "no", "none"});
  }
}

// The type on which all these columns agree.
std::optional<Precision> type_in(const Cells& cells, std::initializer_list<const char*> columns) {
  std::optional<Precision> agreed;
  for (const char* column : columns) {
    const std::optional<Precision> type = cells.read(column, parse_element).value_or(Element{}).precision;
    if (!type) continue;
    if (agreed && storage_of(*agreed) != storage_of(*type)) {
      cells.refuse(column, fmt::format("{} beside {}; A and B have one type, and so have C and D", name_of(*type),
                                       name_of(*agreed)));
    }
    if (!agreed || *agreed == Precision::f32) agreed = type;
  }
  return agreed;
}

// The type that the first of these columns names.
std::optional<Type> stored_in(const Cells& cells, std::initializer_list<const char*> columns) {
  for (const char* column : columns) {
    const Element element = cells.read(column, parse_element).value_or(Element{});
    if (element.precision) return element.type;
  }
  return std::nullopt;
}

void read_8_bit_types(const Cells& cells, Precision precision, Details& details) {
  const Type usual = storage_of(precision), sums = accumulator_of(usual);
  for (const char* column : {"dtype", "precision", "type", "a", "b"}) {
    if (stored_in(cells, {column}) == Type::i32) cells.refuse(column, "i32 is a type for results only");
  }
  if (const Type compute = stored_in(cells, {"compute_type"}).value_or(sums); compute != sums) {
    cells.refuse("compute_type",
                 fmt::format("these inputs are accumulated in {}, not in {}; remove the column to accept that",
                             name_of(sums), name_of(compute)));
  }
  const Type output = stored_in(cells, {"d", "c"}).value_or(sums);
  if (output != sums && output != Type::f32 && size_of(output) != 2) {
    cells.refuse(cells.text("d").empty() ? "c" : "d",
                 fmt::format("{} inputs cannot give a {} result", name_of(precision), name_of(output)));
  }
  details.output = stored_in(cells, {"d", "c"});
  const Type both = stored_in(cells, {"dtype", "type", "precision", "a", "b"}).value_or(usual);
  const std::array types{stored_in(cells, {"a"}).value_or(both), stored_in(cells, {"b"}).value_or(both)};
  if (types != std::array{usual, usual}) details.fp8_types = types;
}

void read_types(const Cells& cells, Details& details) {
  const std::optional<Precision> output = type_in(cells, {"c", "d"}), compute = type_in(cells, {"compute_type"});
  std::optional<Precision>& input = details.precision = type_in(cells, {"dtype", "precision", "type", "a", "b"});
  if (!input && output != Precision::f32) input = output;
  if (!input && compute == Precision::f64) input = compute;
  if (compute == Precision::tf32 && input.value_or(Precision::f32) == Precision::f32) input = compute;
  details.scaling = cells.read("scales", parse_scaling);
  if (input && is_8_bit(*input)) return read_8_bit_types(cells, *input, details);
  if (input && details.scaling.value_or(Scaling::none) != Scaling::none)
    cells.refuse("scales", "only int8 and fp8 take scales");

  const Type stored = storage_of(input.value_or(Precision::f16));  // with no type, --precision may still name this
  const Precision accumulator = stored == Type::f64 ? Precision::f64 : Precision::f32;
  if (compute && compute != accumulator && (compute != input || size_of(stored) == 2)) {
    cells.refuse("compute_type",
                 fmt::format("these inputs are accumulated in {}, not in {}; remove the column to accept that",
                             name_of(accumulator), name_of(*compute)));
  }
  details.float_output = size_of(stored) == 2 && output == Precision::f32;
  if (output && storage_of(*output) != stored && !details.float_output) {
    cells.refuse(cells.text("d").empty() ? "c" : "d",
                 fmt::format("{} inputs cannot give a {} result", name_of(stored), name_of(*output)));
  }
}

Layout parse_order(std::string_view text) {
  if (const std::optional<Layout> order = order_named(text)) return *order;
  throw std::invalid_argument(fmt::format("'{}' is neither row nor col", text));
}

void read_layouts(const Cells& cells, Layout usual, Shape& shape) {
  const Layout order = cells.read("order", parse_order).value_or(usual);
  const auto letters = cells.read("layout", [](const std::string& text) { return with_layout({}, lower_case(text)); });
  const auto own_layout = [&](const char* column) {
    return cells.read(column, parse_element).value_or(Element{}).layout;
  };
  const auto input_layout = [&](const char* column, Layout Shape::* member) {
    const std::optional<bool> transposed =
        letters ? (*letters).*member == Layout::col_major : cells.read(std::string("trans_") + column, parse_transpose);
    const Layout layout = transposed.value_or(false) ? other(order) : order;
    if (transposed && own_layout(column).value_or(layout) != layout) {
      cells.refuse(column, "its layout is not the one that the row's transposes give; keep one of them");
    }
    return own_layout(column).value_or(layout);
  };
  shape.a = input_layout("a", &Shape::a);
  shape.b = input_layout("b", &Shape::b);
  shape.details.d = own_layout("d").value_or(own_layout("c").value_or(order));
  shape.details.c = own_layout("c").value_or(shape.details.d);
}

// Keeps only what differs from matrices that lie one after the other, without padding.
Strides read_strides(const Cells& cells, char operand, char stand_in, const View& matrix, Index batch) {
  const auto column = [&](const std::string& start) {
    return start + (cells.text(start + operand).empty() ? stand_in : operand);
  };
  const Index length = stored_cols(matrix), ld = cells.read(column("ld"), parse_cell_size).value_or(length);
  if (ld < length) {
    const bool by_rows = matrix.layout == Layout::row_major;
    cells.refuse(column("ld"), fmt::format("{} is less than the {} elements of a {}; if that is the wrong layout, say "
                                           "`row` or `col` in a column `order`",
                                           ld, length, by_rows ? "row" : "column"));
  }
  Strides strides{.ld = ld == length ? 0 : ld, .batch = cells.read(column("stride_"), parse_cell_size)};
  const double packed = static_cast<double>(ld) * static_cast<double>(stored_rows(matrix));
  if (batch == 1 || static_cast<double>(strides.batch.value_or(0)) == packed) strides.batch.reset();
  return strides;
}

}  // namespace

Shape shape_in(const Row& row, const Columns& columns) {
  const Cells cells(row, columns);
  refuse_other_operations(cells);
  Shape shape{.m = cells.needed("m", parse_cell_size),
              .n = cells.needed("n", parse_cell_size),
              .k = cells.needed("k", parse_cell_size),
              .batch = cells.read("batch", parse_cell_size).value_or(1),
              .name = cells.text("name")};
  Details& details = shape.details;
  details.alpha = cells.read("alpha", parse_factor).value_or(1);
  details.beta = cells.read("beta", parse_factor).value_or(0);
  details.bias = cells.read("bias", parse_bias).value_or(BiasAxis::none);
  details.activation = cells.read("activation", parse_activation).value_or(Activation::none);
  read_types(cells, details);
  read_layouts(cells, columns.order, shape);

  // Classic BLAS has no D, so either of C and D stands in for the other.
  const bool is_gated = details.activation == Activation::swiglu, alike = details.c == details.d && !is_gated;
  const auto strides = [&](char operand, char stand_in, Index rows, Index cols, Layout layout) {
    return read_strides(cells, operand, stand_in, {.rows = rows, .cols = cols, .layout = layout}, shape.batch);
  };
  details.strides = {strides('a', 'a', shape.m, shape.k, shape.a), strides('b', 'b', shape.k, shape.n, shape.b),
                     strides('c', alike ? 'd' : 'c', shape.m, shape.n, details.c),
                     strides('d', alike ? 'c' : 'd', shape.m, is_gated ? shape.n / 2 : shape.n, details.d)};
  return shape;
}

}  // namespace gemmsteps
