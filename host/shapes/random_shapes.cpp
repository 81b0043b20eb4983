#include <fmt/core.h>

#include <array>

#include "host/shapes/draw.hpp"
#include "host/shapes/shape.hpp"

namespace gemmsteps {
namespace {

struct Kind {
  const char* name;
  Shape (*draw)(Draw&);
};

// With the default largest size, the exponents 0.3, 0.5, 0.7 and 0.9 stand for 18, 128, 891 and 6208.
// The long side of a tall problem and the length of a batch go past it, to about a million and 40,000.
constexpr std::array<Kind, 10> kKinds{{
    {"any", [](Draw& d) { return Shape{d.size(0, 1), d.size(0, 1), d.size(0, 1)}; }},
    {"aligned", [](Draw& d) { return Shape{d.multiple(8, 0.4, 1), d.multiple(8, 0.4, 1), d.multiple(8, 0.4, 1)}; }},
    {"large", [](Draw& d) { return Shape{d.size(0.7, 0.92), d.size(0.7, 0.92), d.size(0.7, 0.92)}; }},
    {"few_rows", [](Draw& d) { return Shape{d.size(0, 0.45), d.multiple(8, 0.6, 1), d.multiple(8, 0.6, 1)}; }},
    {"few_columns", [](Draw& d) { return Shape{d.size(0.6, 1), d.size(0, 0.45), d.size(0.6, 1)}; }},
    {"vector",
     [](Draw& d) {
       const Index length = d.size(0.5, 1);
       return d.coin() ? Shape{length, 1, d.size(0.5, 1)} : Shape{1, length, d.size(0.5, 1)};
     }},
    {"tall",
     [](Draw& d) {
       const Index length = d.size(1, 1.43);
       const Index width = d.size(0, 0.4);
       return d.coin() ? Shape{length, width, d.size(0, 0.4)} : Shape{width, length, d.size(0, 0.4)};
     }},
    {"deep", [](Draw& d) { return Shape{d.size(0, 0.45), d.size(0, 0.45), d.size(0.9, 1.43)}; }},
    {"small_batched",
     [](Draw& d) {
       return Shape{.m = d.size(0, 0.36), .n = d.size(0, 0.36), .k = d.size(0, 0.36), .batch = d.size(0.5, 1.1)};
     }},
    {"batched",
     [](Draw& d) {
       return Shape{.m = d.size(0.3, 0.7), .n = d.size(0.3, 0.7), .k = d.size(0.3, 0.7), .batch = d.size(0.1, 0.5)};
     }},
}};

}  // namespace

std::vector<Shape> random_shapes(Index count, std::uint64_t seed, Index largest) {
  Draw draw(seed, largest);
  std::vector<Shape> shapes;
  for (Index i = 0; i < count; ++i) {
    const Kind& kind = kKinds.at(static_cast<std::size_t>(i) % kKinds.size());
    Shape shape = kind.draw(draw);
    shape.a = draw.coin() ? Layout::row_major : Layout::col_major;
    shape.b = draw.coin() ? Layout::row_major : Layout::col_major;
    shape.name = fmt::format("{}_{}", kind.name, i + 1);
    shapes.push_back(shape);
  }
  return shapes;
}

}  // namespace gemmsteps
