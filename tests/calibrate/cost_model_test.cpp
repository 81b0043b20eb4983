// What the built-in costs make of cards on which nothing was timed.
#include <gtest/gtest.h>

#include <set>

#include "host/calibrate/sweep.hpp"
#include "host/launcher/launcher.hpp"
#include "host/launcher/validate.hpp"
#include "kernels/epilogue/deferred_route.hpp"
#include "tests/calibrate/cards.hpp"

namespace gemmsteps::test {
namespace {

using enum Precision;

constexpr std::array kUsersCards{"t4", "gtx1660", "a100", "rtx3060", "rtx4090", "rtx5090"};

Family best_design(const NamedCard& card, Precision precision) {
  if (peaks_of(card).tensor_core_rate == TensorCoreRate::none || precision == f32) return Family::pipelined;
  return precision == f16 || card.arch >= 80 ? Family::mma_sync : Family::pipelined;
}

TEST(CostModel, GivesALargeAlignedProblemEachCardsBestDesign) {
  for (const std::string_view key : kUsersCards) {
    for (const Precision precision : {f32, tf32, f16, bf16}) {
      for (const Index size : {4096, 8192}) {
        for (const Layout b : {Layout::row_major, Layout::col_major}) {
          const Case test{.precision = precision, .m = size, .n = size, .k = size, .b = {.layout = b}};
          const Plan plan = plans_on(card_named(key), test).at(0).plan;
          SCOPED_TRACE(std::string(key) + ' ' + describe(test) + ": " + describe(plan));
          const Traits& traits = plan.kernel->traits;
          EXPECT_EQ(traits.family, best_design(card_named(key), precision));
          EXPECT_EQ(traits.needs.alignment, kVectorBytes);
          EXPECT_EQ(plan.k_splits, 1);
          // At 4096 small tiles may fill the last wave better, and Turing has room for no larger ones of `mma_sync`.
          if (size == 4096 || (card_named(key).arch == 75 && traits.family == Family::mma_sync)) continue;
          EXPECT_GE(traits.tiles.block.m * traits.tiles.block.n, 128 * 64);
        }
      }
    }
  }
}

TEST(CostModel, UsesFp64TensorCoresWhereTheyAreFaster) {
  const Case test{.precision = f64, .m = 4096, .n = 4096, .k = 4096};
  for (const std::string_view key : {"a100", "h100"}) {
    EXPECT_EQ(plans_on(card_named(key), test).at(0).plan.kernel->traits.family, Family::mma_sync) << key;
  }
}

TEST(CostModel, KeepsToCudaCoresOnACardWithoutTensorCores) {
  for (const Case& test : sweep_problems(100, 5)) {
    for (const PricedPlan& each : plans_on(card_named("gtx1660"), test)) {
      ASSERT_EQ(each.plan.kernel->traits.units, Units::cuda_cores) << describe(test) << ' ' << describe(each.plan);
    }
  }
}

// Even with the lowest costs that a fit or a file could give.
TEST(CostModel, PricesNothingBelowTheRoofline) {
  Costs lowest{};
  for (const Coefficient& each : coefficients_of(lowest)) *each.value = each.least;
  for (const NamedCard& card : kCards) {
    const CardModel model{.peaks = peaks_of(card), .tuning = {.costs = lowest}};
    for (const Case& test : sweep_problems(100, 6)) {
      const Problem problem = normalized(outline(test));
      const double flops = 2 * as_double(test.m * test.n * test.batch) * as_double(test.k);
      const double bytes = as_double(test.batch * ((test.m + test.n) * test.k * size_of(problem.a.type) +
                                                   test.m * problem.d.cols * size_of(problem.d.type)));
      for (const auto& [plan, microseconds] : priced_plans(*find_step("auto"), problem, device_of(card), model)) {
        const double seconds = std::max(bytes / model.peaks.bytes_per_second, flops / model.peaks.of(*plan.kernel));
        ASSERT_TRUE(std::isfinite(microseconds) && microseconds >= seconds * 0.999999e6)
            << card.key << ' ' << describe(test) << ' ' << describe(plan) << ": " << microseconds;
      }
    }
  }
}

TEST(CostModel, ChargesForThePassThatAppliesAGate) {
  const Case plain{.precision = bf16, .m = 2048, .n = 8192, .k = 2048};
  Case gated = plain;
  gated.activation = Activation::swiglu;
  const std::vector<PricedPlan> bare = plans_on(card_named("h100"), plain), plans = plans_on(card_named("h100"), gated);
  const Problem problem = normalized(outline(gated));
  EXPECT_FALSE(plans.at(0).plan.leaves_gate_to_a_pass(problem));
  const auto with_pass =
      std::ranges::find_if(plans, [&](const PricedPlan& each) { return each.plan.leaves_gate_to_a_pass(problem); });
  EXPECT_GT(with_pass->microseconds, 1.1 * bare.at(0).microseconds);
}

TEST(CostModel, AvoidsTilesThatCannotDeferAnActivation) {
  for (const Index m : {3000, 5000, 9000}) {
    for (const Index n : {2240, 3200, 4480}) {
      const Case test{.precision = bf16,
                      .m = m,
                      .n = n,
                      .k = 1088,
                      .b = {.layout = Layout::col_major},
                      .bias = {.axis = BiasAxis::per_column},
                      .activation = Activation::gelu};
      const Plan plan = plans_on(card_named("h100"), test).at(0).plan;
      EXPECT_TRUE(!plan.swapped && can_finish(plan.kernel->traits.tiles.block.n))
          << describe(test) << ' ' << describe(plan);
    }
  }
}

TEST(Sweep, PosesOnlyValidProblems) {
  for (const Case& test : sweep_problems(20'000, 1))
    ASSERT_NO_THROW(validate_description(outline(test))) << describe(test);
}

// Timings and tuning files name kernels that way.
TEST(CostModel, HasKernelsThatTheirDescriptionsTellApart) {
  std::set<std::pair<Precision, std::string>> seen;
  for (const Kernel& kernel : find_step("auto")->kernels) {
    EXPECT_TRUE(seen.emplace(kernel.precision, describe(Plan{&kernel})).second) << describe(Plan{&kernel});
  }
}

}  // namespace
}  // namespace gemmsteps::test
