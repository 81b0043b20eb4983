// The sizes and layouts of a problem, as users name them: on the command line, in a file, or by a seed.
// Bad input throws std::invalid_argument.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "gemmsteps/problem.hpp"
#include "host/shapes/bias_axis.hpp"
#include "kernels/core/formats.hpp"

namespace gemmsteps {

// Of one operand, in elements, where its lines or matrices do not simply follow each other.
struct Strides {
  Index ld = 0;
  std::optional<Index> batch;

  bool operator==(const Strides&) const = default;
};

// What else a table may say about a problem.
struct Details {
  std::optional<Precision> precision;
  bool float_output = false;
  double alpha = 1, beta = 0;
  BiasAxis bias = BiasAxis::none;
  Activation activation = Activation::none;
  Layout c = Layout::row_major, d = Layout::row_major;
  std::array<Strides, 4> strides;  // of A, B, C and D
  // For 8-bit precisions only.
  std::optional<Scaling> scaling;
  std::optional<Type> output;
  std::optional<std::array<Type, 2>> fp8_types;  // of A and B

  bool operator==(const Details&) const = default;
};

struct Shape {
  Index m = 0, n = 0, k = 0;
  Layout a = Layout::row_major, b = Layout::row_major;
  Index batch = 1;
  std::string name;
  Details details;

  bool operator==(const Shape&) const = default;
};

inline constexpr Index kLargestSize = Index{1} << 40;
inline constexpr Index kMostShapes = 10'000;
inline constexpr Index kLargestShapeFile = Index{4} << 20;

// A whole number from 0 to kLargestSize.
Index parse_size(std::string_view text);

// "MxNxK", or "N" for a cube.
Shape parse_shape(std::string_view text);

// `letters` is nn, nt, tn or tt. An operand whose layout changes loses its strides.
Shape with_layout(Shape shape, std::string_view letters);

std::string sizes_of(const Shape& shape);   // "128x256x64"
std::string layout_of(const Shape& shape);  // "nt"
std::string describe(const Shape& shape);   // "128x256x64 nt", then " x8" for a batch, then details such as " beta=1"

// The details, other than the precision, that are not at their defaults: {"d", "t"}, {"lda", 64}.
using Detail = std::pair<std::string, std::variant<std::string, Index, double>>;
std::vector<Detail> details_of(const Shape& shape);
std::string details_text(const Shape& shape, char before, char between);  // "/d:t/lda:64"

struct ShapeTable {
  std::vector<Shape> shapes;
  std::vector<std::string> notes;  // for the user: what was passed over, and what was assumed
};

// A table with the columns m, n and k. docs/cli.md lists the others.
ShapeTable parse_shape_table(std::string_view text);
ShapeTable read_shape_file(const std::string& path);

// Shapes of every kind in turn, with sizes from 1 to `largest`. A seed gives the same ones everywhere.
std::vector<Shape> random_shapes(Index count, std::uint64_t seed, Index largest = 16'384);

}  // namespace gemmsteps
