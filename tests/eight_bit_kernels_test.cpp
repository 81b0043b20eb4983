// Every kernel and plan that `auto` has for int8 and fp8, and the passes around them.
#include <array>
#include <cmath>
#include <random>
#include <set>
#include <tuple>

#include "host/auto/candidates.hpp"
#include "host/launcher/device.hpp"
#include "host/launcher/plan.hpp"
#include "kernels/tuned/families.hpp"
#include "tests/harness/expect.hpp"

namespace gemmsteps::test {
namespace {

bool is_fp8(const Subject& subject) { return subject.precision == Precision::fp8; }

// The finest that the precision has.
Scaling finest(const Subject& subject) { return is_fp8(subject) ? Scaling::block : Scaling::row; }

Case scaled(Case test, Scaling scaling, std::optional<Type> output = {}) {
  test.quantization = {.scaling = scaling, .output = output};
  return test;
}

// The emulator has time for only one plan in so many. Which ones they are goes round with the turn.
Plans some_of_every_kernel(std::size_t one_in, std::size_t turn) {
  return [=](const Step& step, const Problem& problem) {
    std::vector<Plan> plans = every_kernel(step, problem);
    const std::size_t every = kEmulated ? std::min(one_in, plans.size()) : 1;
    std::size_t place = turn;
    std::erase_if(plans, [&](const Plan&) { return place++ % every != 0; });
    return plans;
  };
}

// Each tile shape, with all of K in one block, and in pairs that share B if it comes in those.
Plans each_tile_shape(std::optional<Family> family = {}) {
  return [=](const Step& step, const Problem& problem) {
    const auto shape_of = [](const Plan& plan) {
      const Traits& traits = plan.kernel->traits;
      return std::tuple{traits.family, traits.tiles.block.m, traits.tiles.block.n};
    };
    std::vector<Plan> plans;
    for (const Kernel& kernel : step.kernels) {
      if (!kernel.serves(problem) || !meets(current_device(), kernel.traits.needs)) continue;
      const Plan plan{&kernel};
      const bool is_wanted = kernel.traits.family == family.value_or(kernel.traits.family);
      if (is_wanted && std::ranges::count(plans, shape_of(plan), shape_of) == 0) plans.push_back(plan);
    }
    return plans;
  };
}

Case drawn_case(const Subject& subject, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  const auto one_of = [&](auto... choices) { return std::array{choices...}.at(random() % sizeof...(choices)); };
  Case test =
      seed % 3 == 0 ? random_case_with_epilogue(seed, kEmulated ? 150 : 700) : random_case(seed, kEmulated ? 150 : 700);
  if (test.a.ld == 0 && test.b.ld == 0) test.k += 128 * one_of(0, 2, 4);  // deep enough to be split
  test.quantization = {.scaling = one_of(Scaling::none, Scaling::tensor, Scaling::row, finest(subject)),
                       .a_scales = {.layout = one_of(Layout::row_major, Layout::col_major), .padding = one_of(0, 3)},
                       .b_scales = {.layout = one_of(Layout::row_major, Layout::col_major), .offset = one_of(0, 1)},
                       .a_in_e5m2 = one_of(false, true),
                       .b_in_e5m2 = one_of(false, true),
                       .output = one_of(Type::f32, Type::f16, Type::bf16)};
  if (is_fp8(subject) || seed % 3 != 1) return test;
  test.quantization = {.output = Type::i32};
  test.alpha = 1;
  test.beta = one_of(0, 1);
  return test;
}

EIGHT_BIT_TEST(EveryKernelOfBytes, subject.is_auto()) {
  for (std::uint64_t seed = 1; seed <= 24; ++seed) {
    expect_right(subject, {drawn_case(subject, seed)},
                 {.plans = some_of_every_kernel(9, seed), .worth_the_time = true});
  }
}

// Few rows are swapped to be the columns, each with scales of its own. Ranges of K start at their own blocks.
EIGHT_BIT_TEST(EveryKernelOfBytesWithFewRows, subject.is_auto()) {
  const Case few = laid_out({.m = 13, .n = kEmulated ? 144 : 1040, .k = kEmulated ? 784 : 4112}, "nt");
  Cases cases{scaled(few, finest(subject)), scaled(few, Scaling::none), scaled(few, Scaling::row, Type::f16)};
  cases.back().inputs = Inputs::normal;
  for (std::size_t i = 0; i < cases.size(); ++i)
    expect_right(subject, {cases[i]}, {.plans = some_of_every_kernel(6, i), .worth_the_time = true});
}

// What a persistent block still holds of one tile leaves while it multiplies the next, or at once if K is short.
EIGHT_BIT_TEST(SeveralTilesOfBytesForEachSm, subject.is_auto()) {
  if (!current_device().has_wgmma) GTEST_SKIP() << "this card has no persistent kernels";
  const Case tall = laid_out({.m = 128 * Index{current_device().multiprocessors} + 9, .n = 208, .k = 144}, "nt");
  Case deep = tall, residual = tall, gated = tall;
  deep.k = 656;
  residual.beta = 0.5;
  gated.n = 128;
  expect_right(subject,
               {scaled(deep, Scaling::none), scaled(tall, finest(subject), Type::f32),
                scaled(residual, Scaling::tensor, Type::f16), scaled(laid_out(tall, "ntt"), finest(subject)),
                scaled(with_epilogue(tall, BiasAxis::per_column, Activation::gelu), Scaling::row),
                scaled(with_epilogue(gated, BiasAxis::per_column, Activation::swiglu), finest(subject))},
               {.plans = each_tile_shape(Family::wgmma_persistent), .worth_the_time = true});
}

// Left in the tensor cores, a sum of this many terms of one sign would come out several percent too small.
EIGHT_BIT_TEST(EveryKernelPromotesItsSums, subject.is_step() && is_fp8(subject)) {
  const Case test = laid_out({.m = 8, .n = 8, .k = kEmulated ? 4096 : 32768, .inputs = Inputs::positive}, "nt");
  expect_right(subject, {scaled(test, Scaling::none, Type::f32)}, {.plans = each_tile_shape(), .worth_the_time = true});
}

// The sums pass 2^24, where a float would drop their last bits, whichever way their parts meet.
EIGHT_BIT_TEST(EveryKernelKeepsLargeSumsExact, subject.is_auto() && !is_fp8(subject)) {
  const Case test = laid_out({.m = 3, .n = 5, .k = 2049}, "nt");
  expect_right(subject, {test},
               {.plans = some_of_every_kernel(3, 0),
                .edit = with_elements(all(127), all(-127)),
                .first_element = -127.0 * 127 * 2049,
                .worth_the_time = true});
}

// Copies start at every byte of a vector, end at every byte of a word, and span several transposed tiles.
EIGHT_BIT_TEST(BytesAreRepacked, subject.is_auto() && !is_fp8(subject)) {
  Cases cases;
  for (Index i = 0; i < 16; ++i) {
    const Case test{.m = i % 4 == 0 ? 131 : 7 + i,
                    .n = i % 4 == 1 ? 140 : 20 - i,
                    .k = 121 + i,
                    .batch = 1 + i % 2,
                    .a = {.offset = i},
                    .b = {.padding = i % 3, .offset = 15 - i},
                    .bare_inputs = true,
                    .inputs = Inputs::normal};
    cases.push_back(laid_out(test, i % 2 == 0 ? "tn" : "nn"));
  }
  expect_right(subject, cases, {.worth_the_time = true});
}

// Nothing is run, so nothing is allocated.
EIGHT_BIT_TEST(AutoPricesAnyProblemOfBytes, subject.is_auto()) {
  std::mt19937_64 random(1);
  const auto size = [&](int bits) { return static_cast<Index>(random() % (Index{1} << random() % bits)) + 1; };
  for (int draw = 0; draw < 100; ++draw) {
    const Case test{.precision = subject.precision, .m = size(20), .n = size(20), .k = size(17), .batch = size(8)};
    const Problem problem = normalized(outline(scaled(test, draw % 2 == 0 ? Scaling::none : finest(subject))));
    const std::vector<PricedPlan> priced = priced_plans(subject.step, problem, current_device());
    ASSERT_FALSE(priced.empty()) << describe(test);
    for (const auto& [plan, microseconds] : priced)
      ASSERT_TRUE(std::isfinite(microseconds) && microseconds > 0) << describe(test) << ' ' << describe(plan);
  }
}

// Twins that differ only in a type or in their scales. A plan that suits one may not even serve the other.
EIGHT_BIT_TEST(AutoTellsTypesAndScalesApart, subject.is_auto()) {
  const Device& device = current_device();
  std::set<std::string> keys;
  std::size_t problems = 0;
  for (const Index m : {16, 2048}) {
    for (const Scaling scaling : std::set{Scaling::none, Scaling::tensor, Scaling::row, finest(subject)}) {
      for (const Type output : {Type::f32, Type::f16, Type::bf16}) {
        const Case test = laid_out({.precision = subject.precision, .m = m, .n = 4096, .k = 4096}, "ntt");
        const Problem problem = normalized(outline(scaled(test, scaling, output)));
        EXPECT_EQ(choose_plan(subject.step, problem, device), priced_plans(subject.step, problem, device).at(0).plan);
        keys.insert(tuning_key(problem));
        ++problems;
      }
    }
  }
  EXPECT_EQ(keys.size(), problems);
}

}  // namespace
}  // namespace gemmsteps::test
