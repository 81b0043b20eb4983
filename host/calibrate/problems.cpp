// The problems of a sweep: those of `--random`, and the kinds that programs pose most often.
#include <array>

#include "host/calibrate/sweep.hpp"
#include "host/shapes/draw.hpp"
#include "host/shapes/shape.hpp"
#include "kernels/core/formats.hpp"

namespace gemmsteps {
namespace {

constexpr Index kLargest = 16'384;

// Sizes are drawn as powers of kLargest.
Index between(Draw& draw, double least, double most, Index multiple = 1) {
  return draw.multiple(multiple, std::log(least) / std::log(kLargest), std::log(most) / std::log(kLargest));
}

Index tokens(Draw& draw, double least, double most) {
  const Index count = between(draw, least, most);
  return draw.coin() ? count : Index{1} << std::lround(std::log2(count));
}

Index width(Draw& draw) { return between(draw, 512, 20'000, Index{64} << draw.below(3)); }

Layout any_layout(Draw& draw) { return draw.coin() ? Layout::row_major : Layout::col_major; }

Shape layer(Draw& draw, double fewest_tokens, double most_tokens) {
  return {tokens(draw, fewest_tokens, most_tokens), width(draw), width(draw), Layout::row_major, Layout::col_major};
}

Shape narrow_layer(Draw& draw) {
  return {between(draw, 2048, 32'768, 32), between(draw, 384, 1600, 64), between(draw, 128, 5000, 64),
          Layout::row_major, any_layout(draw)};
}

Shape weight_gradient(Draw& draw) {
  return {between(draw, 128, 4096, 64), between(draw, 384, 4096, 64), between(draw, 2048, 24'000, 32),
          Layout::col_major, Layout::row_major};
}

Shape attention(Draw& draw) {
  const Index head = between(draw, 32, 160, 16), heads = between(draw, 4, 256);
  if (draw.coin()) return {.m = tokens(draw, 32, 2048), .n = tokens(draw, 32, 2048), .k = head, .batch = heads};
  return {.m = tokens(draw, 1, 2048), .n = head, .k = tokens(draw, 32, 4096), .batch = heads};
}

struct CommonKind {
  std::size_t weight;
  bool in_any_layout;
  Shape (*draw)(Draw&);
};

constexpr std::array<CommonKind, 11> kCommonKinds{{
    {4, false, [](Draw& d) { return layer(d, 1, 256); }},
    {5, false, [](Draw& d) { return layer(d, 128, 8192); }},
    {4, true,
     [](Draw& d) { return Shape{tokens(d, 2, 16'384), between(d, 256, 8192, 32), between(d, 256, 8192, 32)}; }},
    {6, true,
     [](Draw& d) { return Shape{between(d, 256, 8192, 8), between(d, 256, 8192, 8), between(d, 256, 8192, 8)}; }},
    {2, false, weight_gradient},
    {2, false, narrow_layer},
    {3, true, attention},
    {1, true, [](Draw& d) { return Shape{between(d, 8, 512, 8), between(d, 8, 512, 8), between(d, 8, 1024, 8)}; }},
    {1, true, [](Draw& d) { return Shape{tokens(d, 1, 256), between(d, 16, 1500, 16), between(d, 8192, 6e5, 32)}; }},
    {1, true, [](Draw& d) { return Shape{between(d, 8192, 2e6, 8), tokens(d, 4, 128), tokens(d, 4, 128)}; }},
    {1, true,
     [](Draw& d) {
       return Shape{.m = tokens(d, 4, 64), .n = tokens(d, 4, 64), .k = tokens(d, 4, 64), .batch = between(d, 256, 1e5)};
     }},
}};

Shape common_shape(Draw& draw) {
  std::vector<CommonKind> kinds;
  for (const CommonKind& kind : kCommonKinds) kinds.insert(kinds.end(), kind.weight, kind);
  const CommonKind& kind = kinds[draw.below(kinds.size())];
  Shape shape = kind.draw(draw);
  if (kind.in_any_layout) {
    shape.a = any_layout(draw);
    shape.b = any_layout(draw);
  }
  return shape;
}

Precision any_precision(Draw& draw) {
  using enum Precision;
  constexpr std::array kByUse{bf16, bf16, bf16, bf16, bf16, f16, f16, f32, f32, f32, f32, f32_fast, tf32, f64};
  return kByUse.at(draw.below(kByUse.size()));
}

void add_bias_and_activation(Draw& draw, Case& test) {
  using enum Activation;
  constexpr std::array kByUse{none, none, relu, gelu, gelu_tanh, gelu_tanh, silu, swiglu, swiglu};
  test.activation = kByUse.at(draw.below(kByUse.size()));
  if (test.activation == swiglu) test.n += test.n % 2;
  if (test.activation != swiglu || draw.coin()) test.bias.axis = BiasAxis::per_column;
}

}  // namespace

std::vector<Case> sweep_problems(Index count, std::uint64_t seed) {
  Draw draw(~seed, kLargest);
  std::vector<Case> problems;
  for (Shape shape : random_shapes(count, seed, kLargest)) {
    if (draw.below(3) > 0) shape = common_shape(draw);
    Case test{.precision = any_precision(draw), .m = shape.m, .n = shape.n, .k = shape.k, .batch = shape.batch};
    test.a.layout = shape.a;
    test.b.layout = shape.b;
    if (draw.below(16) == 0) test.c.layout = test.d.layout = Layout::col_major;
    test.beta = draw.below(12) == 0 ? 1 : 0;
    test.float_output = draw.below(16) == 0 && size_of(storage_of(test.precision)) == 2;
    if (draw.below(6) == 0) add_bias_and_activation(draw, test);
    problems.push_back(test);
  }
  return problems;
}

}  // namespace gemmsteps
