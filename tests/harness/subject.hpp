// Tests that every step gets, in each of its precisions, without being named. Each is called Test.STEP_PRECISION.
#pragma once

#include <gtest/gtest.h>

#include "host/api/steps.hpp"
#include "host/launcher/launcher.hpp"
#include "host/launcher/runtime.hpp"

namespace gemmsteps::test {

struct Subject {
  const Step& step;
  Precision precision;

  [[nodiscard]] bool is_step() const { return step.op != Op::baseline; }
  [[nodiscard]] bool is_auto() const { return step.name == "auto"; }
  [[nodiscard]] bool on_cpu() const { return step.kernels.front().traits.units == Units::cpu; }
  [[nodiscard]] bool is_fp32() const { return precision == Precision::f32 || precision == Precision::f32_fast; }

  [[nodiscard]] bool splits_floats() const {
    return is_step() && is_fp32() && any_kernel([](const Traits& traits) { return traits.products > 1; });
  }

  // True for one precision of each step, a 16-bit one if it has any: for huge cases, which test indexing.
  [[nodiscard]] bool in_one_precision() const;

  // Whether `has` holds for the traits of any of its kernels.
  [[nodiscard]] bool any_kernel(bool (*has)(const Traits&)) const;
};

struct StepTest {
  const char* name;
  const char* file;
  int line;
  bool for_8_bits;
  bool (*applies)(const Subject&);
  void (*body)(const Subject&);
};

bool add_step_test(const StepTest& test) noexcept;

// Hands GoogleTest one test for each STEP_TEST and each step or baseline that it applies to.
void register_step_tests();

}  // namespace gemmsteps::test

// Both the condition and the body see `subject`. A subject that this card or build cannot run is skipped.
// The 8-bit precisions, whose operands cannot hold most test data, have tests of their own.
#define STEP_TEST(name, condition) GEMMSTEPS_SUBJECT_TEST(name, false, condition)
#define EIGHT_BIT_TEST(name, condition) GEMMSTEPS_SUBJECT_TEST(name, true, condition)
#define GEMMSTEPS_SUBJECT_TEST(name, for_8_bits, condition)                                     \
  void name(const Subject& subject);                                                            \
  [[maybe_unused]] const bool k##name##Added =                                                  \
      add_step_test({#name, __FILE__, __LINE__, for_8_bits,                                     \
                     []([[maybe_unused]] const Subject& subject) { return condition; }, name}); \
  void name(const Subject& subject)
