#include "tests/harness/subject.hpp"

#include <algorithm>
#include <string>
#include <vector>

#include "host/baselines/baselines.hpp"
#include "kernels/tuned/families.hpp"

namespace gemmsteps::test {
namespace {

std::vector<StepTest>& step_tests() {
  static std::vector<StepTest> tests;
  return tests;
}

class SubjectTest : public testing::Test {
 public:
  SubjectTest(const StepTest& test, const Subject& subject) : test_(test), subject_(subject) {}

  void TestBody() override {
    if (const auto reason = why_unavailable(subject_.step, subject_.precision, current_device()))
      GTEST_SKIP() << *reason;
    test_.body(subject_);
  }

 private:
  StepTest test_;
  Subject subject_;
};

// The large families of `auto`, as steps, because small problems would reach few of their kernels through `auto`.
std::span<const Step> tuned_families() {
  static const std::vector<Step> steps{{.name = "tuned_pipelined", .kernels = pipelined_kernels()},
                                       {.name = "tuned_mma_sync", .kernels = mma_sync_kernels()},
                                       {.name = "tuned_wgmma_persistent", .kernels = wgmma_persistent_kernels()},
                                       {.name = "tuned_gemv_split", .kernels = gemv_split_kernels(), .op = Op::gemv}};
  return steps;
}

// By precision first, so that neighbouring tests can share their prepared problems.
std::vector<Subject> all_subjects() {
  std::vector<Subject> subjects;
  for (const Precision precision : kPrecisions) {
    for (const std::span<const Step> steps : {all_steps(), tuned_families(), all_baselines()}) {
      for (const Step& step : steps) {
        if (std::ranges::count(precisions_of(step), precision) > 0) subjects.push_back({step, precision});
      }
    }
  }
  return subjects;
}

}  // namespace

bool Subject::in_one_precision() const {
  const std::vector<Precision> served = precisions_of(step);
  return precision == (std::ranges::count(served, Precision::f16) > 0 ? Precision::f16 : served.front());
}

bool Subject::any_kernel(bool (*has)(const Traits&)) const {
  return std::ranges::any_of(step.kernels, [&](const Kernel& k) { return k.precision == precision && has(k.traits); });
}

bool add_step_test(const StepTest& test) noexcept {
  step_tests().push_back(test);
  return true;
}

void register_step_tests() {
  const std::vector<Subject> subjects = all_subjects();
  for (const StepTest& test : step_tests()) {
    for (const Subject& subject : subjects) {
      if (test.for_8_bits != is_8_bit(subject.precision) || !test.applies(subject)) continue;
      const std::string name = subject.step.name + "_" + std::string(name_of(subject.precision));
      testing::RegisterTest(test.name, name.c_str(), nullptr, nullptr, test.file, test.line,
                            [=] { return new SubjectTest(test, subject); });
    }
  }
}

}  // namespace gemmsteps::test
