#include "host/cli/own_files.hpp"

#include <algorithm>
#include <climits>
#include <numeric>

#include "host/measure/gpu.hpp"

namespace gemmsteps {
namespace {

using Sizes = std::array<Index, 3>;

constexpr Index kUsualTile = 128;
constexpr Index kUsualDepth = 64;
constexpr Index kDeepTiles = 17;  // wrap a ring of eight stages twice

Sizes multiples_of(OwnSteps files) {
  Sizes all{1, 1, 1};
  for (const course::UserStep* own : files) {
    const Sizes one = own->file.multiples();
    for (std::size_t axis = 0; axis < all.size(); ++axis)
      all[axis] = std::min(std::lcm(all[axis], one[axis]), Index{INT_MAX});
  }
  return all;
}

// Grows the sizes, by whole multiples, until they differ and the one at `largest` is the largest.
Shape ordered(Sizes sizes, const Sizes& multiples, std::size_t largest) {
  const std::size_t second = (largest + 1) % 3, third = (largest + 2) % 3;
  if (sizes[second] == sizes[third]) sizes[second] += multiples[second];
  sizes[largest] = round_up(std::max({sizes[largest], sizes[second] + 1, sizes[third] + 1}), multiples[largest]);
  return {sizes[0], sizes[1], sizes[2]};
}

}  // namespace

void declare_compiler_options(Flags& flags, course::CompilerOptions& options) {
  flags.each("-I,--include", "FOLDER", options.include_folders, "Where your file's headers are");
  flags.each("-D,--define", "NAME[=VALUE]", options.definitions, "A macro for your file");
  flags.each("--nvcc-flag", "FLAG", options.flags, "For compiling your file, as in --nvcc-flag=--use_fast_math");
}

Shape fitted_to(OwnSteps files, Shape shape) {
  const auto [of_m, of_n, of_k] = multiples_of(files);
  shape.m = round_up(shape.m, of_m);
  shape.n = round_up(shape.n, of_n);
  shape.k = round_up(shape.k, of_k);
  return shape;
}

std::vector<Shape> probing_shapes(OwnSteps files) {
  const Sizes multiples = multiples_of(files);
  const Sizes tile{round_up(kUsualTile, multiples[0]), round_up(kUsualTile, multiples[1]),
                   round_up(kUsualDepth, multiples[2])};
  // Whole tiles, and a rest of which a file with large multiples gets nothing.
  const auto sizes = [&](const Sizes& tiles, const Sizes& rest) {
    Sizes all{};
    for (std::size_t axis = 0; axis < all.size(); ++axis) {
      const Index step = multiples[axis], left_over = step >= tile[axis] ? 0 : round_up(rest[axis], step);
      all[axis] = std::max(tiles[axis] * tile[axis] + left_over, step);
    }
    return all;
  };
  std::vector<Shape> shapes{ordered(sizes({3, 2, 2}, {}), multiples, 0),
                            ordered(sizes({1, 2, 1}, {3, 37, 11}), multiples, 1),
                            ordered(sizes({1, 0, kDeepTiles}, {13, 67, 5}), multiples, 2)};
  if (kEmulated) {
    Shape& deep = shapes.back();
    while (2.0 * deep.m * deep.n * deep.k > kMostEmulatedFlops && deep.k > 2 * tile[2]) deep.k -= tile[2];
  } else {
    shapes.push_back(ordered(sizes({17, 12, 15}, {}), multiples, 0));  // more blocks than run at once
  }
  return shapes;
}

std::vector<Shape> variations_of(const Shape& shape, const course::UserFile& file, bool vary_scalars) {
  const plain::Signature& signature = file.signature();
  std::vector<Shape> shapes;
  if (signature.scales && vary_scalars) {
    Details& details = shapes.emplace_back(shape).details;
    details.alpha = -2;
    details.beta = 0.5;
  }
  if (signature.fuses && shape.details.bias == BiasAxis::none && shape.details.activation == Activation::none) {
    Details& details = shapes.emplace_back(shape).details;
    details.bias = BiasAxis::per_column;
    details.activation = activation_of(file.contract());
  }
  if (signature.takes_block_scales && shape.details.scaling != Scaling::block) {
    Shape& scaled = shapes.emplace_back(shape);
    scaled.details.scaling = Scaling::block;
    scaled.k =
        std::max(scaled.k, round_up(Index{kScaleBlock} * 2 + 1, file.multiples()[2]));  // more than one block deep
  }
  if (signature.strided) {
    // Each its own padding, which keeps every alignment that the sizes have, up to 16 elements.
    const Problem dense = outline(case_of(file.storage().applied_to({}), shape, Precision::f32));
    auto& strides = shapes.emplace_back(shape).details.strides;
    strides[kA].ld = dense.a.ld + 16;
    strides[kB].ld = dense.b.ld + 32;
    strides[kC].ld = strides[kD].ld = dense.d.ld + 48;
  }
  return shapes;
}

void review(const Step& step, const Case& test, Result& result) {
  const course::UserStep* own = course::as_user_step(step);
  if (own != nullptr && result.outcome == Outcome::failed) {
    const course::Finding cause = course::cause_of_failure(*own, test);
    result.diagnosis = cause.diagnosis;
    result.cause = cause.message;
  }
  result.warnings = course::take_warnings();
}

void review_on_emulator(const Step& step, const Case& test, Result& result) {
  const course::UserStep* own = course::as_user_step(step);
  if (own == nullptr || result.outcome != Outcome::failed) return;
  const course::Finding cause = course::cause_on_emulator(*own, test);
  if (!cause.diagnosis.empty()) {
    result.diagnosis = cause.diagnosis;
    result.cause = cause.message;
  } else if (!cause.message.empty()) {
    result.cause += (result.cause.empty() ? "" : "\n") + cause.message;
  }
}

}  // namespace gemmsteps
