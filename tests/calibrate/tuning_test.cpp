// The file that `tune --save` and `calibrate` write.
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <thread>

#include "host/calibrate/save.hpp"
#include "host/launcher/launcher.hpp"
#include "tests/calibrate/cards.hpp"

namespace gemmsteps::test {
namespace {

class TuningFile : public testing::Test {
 protected:
  TuningFile() {
    std::string name = testing::TempDir() + "tuning-XXXXXX";
    folder = mkdtemp(name.data());
    setenv("GEMMSTEPS_TUNING", (folder / "new").c_str(), 1);
    tuning.costs->card.memory = 1.5;
  }
  ~TuningFile() override { std::filesystem::remove_all(folder); }

  [[nodiscard]] Tuning read_back(const std::string& text) const {
    std::ofstream(folder / "file") << text;
    return read_tuning(folder / "file", device);
  }

  std::filesystem::path folder;
  Device device = device_of(card_named("rtx4090"));
  Tuning tuning{.costs = built_in_costs(), .plans = {{"one problem", "a plan"}, {"another", "its plan"}}};
};

TEST_F(TuningFile, IsReadBackWhole) {
  const Tuning read = read_back(text_of(tuning, device));
  EXPECT_EQ(read.plans, tuning.plans);
  EXPECT_EQ(text_of(read.costs.value()), text_of(tuning.costs.value()));
  EXPECT_FALSE(read_back(text_of({.plans = tuning.plans}, device)).costs);
  EXPECT_TRUE(read_tuning(folder / "none", device).plans.empty());
}

TEST_F(TuningFile, IsRefusedIfCutShortOrChangedAnywhere) {
  const std::string text = text_of(tuning, device);
  for (std::size_t i = 0; i < text.size(); ++i) {
    std::string changed = text;
    changed[i] ^= 1;
    ASSERT_THROW(static_cast<void>(read_back(changed)), std::invalid_argument) << i;
    ASSERT_THROW(static_cast<void>(read_back(text.substr(0, i))), std::invalid_argument) << i;
  }
  EXPECT_THROW(read_tuning(folder, device), std::invalid_argument);
}

TEST_F(TuningFile, IsRefusedIfItIsForAnotherCardOrBuild) {
  std::array others{device, device, device};
  others[0].name += " Ti";
  others[1].multiprocessors /= 2;
  others[2].code_arch = 75;
  for (const Device& other : others) {
    EXPECT_NE(tuning_path(other), tuning_path(device));
    EXPECT_THROW(static_cast<void>(read_back(text_of(tuning, other))), std::invalid_argument);
  }
}

TEST_F(TuningFile, IsRefusedIfItsCostsBeatPhysics) {
  tuning.costs->card.memory = 0.9;
  EXPECT_THROW(static_cast<void>(read_back(text_of(tuning, device))), std::invalid_argument);
}

TEST_F(TuningFile, LosesNothingToWritersAndIsAlwaysWholeToReaders) {
  constexpr int kWriters = 4, kSaves = 5;
  {
    std::vector<std::jthread> writers;
    for (int writer = 0; writer < kWriters; ++writer) {
      writers.emplace_back([&, writer] {
        for (int i = 0; i < kSaves; ++i) {
          const std::string key = std::to_string(writer * kSaves + i);
          const std::string path = save_tuning(device, [&](Tuning& saved) { saved.plans[key] = "plan"; });
          EXPECT_TRUE(read_tuning(path, device).plans.contains(key));
        }
      });
    }
  }
  EXPECT_EQ(read_tuning(tuning_path(device), device).plans.size(), kWriters * kSaves);
}

TEST_F(TuningFile, IsNotOverwrittenIfItCannotBeRead) {
  prepare_to_save(device);
  std::ofstream(tuning_path(device)) << "notes";
  EXPECT_THROW(save_tuning(device, [](Tuning&) {}), std::invalid_argument);
  EXPECT_EQ(std::filesystem::file_size(tuning_path(device)), 5);
}

TEST_F(TuningFile, CanBeTurnedOff) {
  setenv("GEMMSTEPS_TUNING", "", 1);
  EXPECT_EQ(tuning_path(device), "");
  EXPECT_THROW(prepare_to_save(device), std::invalid_argument);
}

TEST_F(TuningFile, GivesOnlyAPlanThatServesTheProblem) {
  const Case test{.m = 100, .n = 200, .k = 300};
  const Problem problem = normalized(outline(test));
  const std::vector<PricedPlan> priced = plans_on(card_named("rtx4090"), test);
  tuning.plans[tuning_key(problem)] = "gemv_split";
  EXPECT_EQ(pick_from(priced, problem, tuning), priced.front().plan);
}

// No other test here may use the present card, because a process reads its file once.
TEST_F(TuningFile, DecidesWhatAutoRunsForTheLifeOfAProcess) {
  try {
    device = current_device();
  } catch (const Error& error) {
    GTEST_SKIP() << error.what();
  }
  const Step& step = *find_step("auto");
  const Problem saved = normalized(outline({.m = 100, .n = 200, .k = 300}));
  const Problem padded = normalized(outline({.m = 100, .n = 200, .k = 300, .a = {.padding = 4}}));
  const CardModel untuned{.peaks = peaks_of(card_named("h100"))};
  const Plan slow = priced_plans(step, saved, device, untuned).back().plan;
  const Family usual = priced_plans(step, padded, device, untuned).front().plan.kernel->traits.family;
  tuning.plans[tuning_key(saved)] = describe(slow);
  tuning.costs->kernels.at(index_of(usual)).launch = 1e5;
  std::filesystem::path path = save_tuning(device, [&](Tuning& file) { file = tuning; });

  EXPECT_NE(default_plan(step, padded).kernel->traits.family, usual);
  EXPECT_NE(default_plan(step, padded), slow);
  std::filesystem::remove(path);
  EXPECT_EQ(default_plan(step, saved), slow);
  EXPECT_EQ(std::ranges::count(candidate_plans(step, saved), slow), 1);
}

}  // namespace
}  // namespace gemmsteps::test
