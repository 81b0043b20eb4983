// The plain files of the ladder, and what the launcher does to serve any problem with one.
#include <climits>
#include <numeric>

#include "host/launcher/adapt.hpp"
#include "tests/harness/expect.hpp"

namespace gemmsteps::ladder::gemv_thread {
cudaError_t matrix_times_vector(float* output, const float* matrix, const float* vector, int size);
}

namespace gemmsteps::test {
namespace {

bool is_plain(const Subject& subject) {
  return std::ranges::any_of(subject.step.kernels, [&](const Kernel& kernel) {
    return kernel.precision == subject.precision && kernel.plain && kernel.label.empty();
  });
}

// Their last elements end where memory does, and the result may be in either type.
STEP_TEST(WholeTilesNeedNoCopy, is_plain(subject)) {
  for (const bool float_output : {false, true}) {
    const Case test =
        suited_to(subject, {.m = 256, .n = 256, .k = 128, .float_output = float_output, .bare_inputs = true});
    EXPECT_EQ(workspace_bytes(subject.step, outline(test)), 0U);
    EXPECT_FALSE(default_plan(subject.step, outline(test)).copies);
    expect_right(subject, {test}, {.worth_the_time = true});
  }
}

// The ring, its barriers and the boxes of the stores are carried from one tile to the next.
STEP_TEST(SeveralTilesForEachSm,
          is_plain(subject) && subject.in_one_precision() && subject.step.kernels[0].traits.needs.wgmma) {
  const Index rows = 128 * Index{current_device().multiprocessors} + 9;
  expect_right(subject, {{.m = rows, .n = 520, .k = 136}}, {.worth_the_time = true});
}

// A pass would need workspace for the product.
STEP_TEST(FusedStepNeedsNoPass, subject.step.name == "wmma_fused") {
  const Case whole = suited_to(subject, {.m = 128, .n = 256, .k = 64, .batch = 2, .bare_inputs = true});
  const auto scratch = [&](const Case& test) {
    expect_right(subject, {test});
    return workspace_bytes(subject.step, shared_trial(test).problem());
  };
  Case layer = with_epilogue(whole, BiasAxis::per_column, Activation::gelu);
  EXPECT_EQ(scratch(layer), 0U);
  EXPECT_EQ(scratch(with_epilogue(whole, BiasAxis::per_column, Activation::none)), 0U);
  EXPECT_EQ(scratch(with_epilogue(whole, BiasAxis::none, Activation::gelu)), 0U);
  EXPECT_EQ(scratch(with_epilogue(laid_out(whole, "ttt"), BiasAxis::per_row, Activation::gelu)), 0U);

  const std::size_t product = sizeof(float) * whole.m * whole.n * whole.batch;
  EXPECT_GE(scratch(with_epilogue(whole, BiasAxis::per_column, Activation::relu)), product);
  layer.bias.batched = true;
  layer.bias.stride = 3;
  EXPECT_LT(scratch(layer), product / 16) << "only the bias is copied";
  layer.n = 250;
  expect_right(subject, {layer});
  layer.bias.as_floats = true;
  EXPECT_GE(scratch(layer), product);
}

TEST(Ladder, LabelsSayWhatRan) {
  const auto label = [](const char* step, const Case& test) {
    return describe(default_plan(*find_step(step), outline(test)));
  };
  EXPECT_EQ(label("warp_tile", {.m = 128, .n = 128, .k = 32}), "128x128x32 warp=32x64 thread=8x8");
  EXPECT_TRUE(label("warp_tile", {.m = 127, .n = 128, .k = 32}).ends_with("on copies"));
  EXPECT_TRUE(label("warp_tile", {.precision = Precision::f64, .m = 8, .n = 8, .k = 8}).starts_with("tuned pipelined"));
  EXPECT_TRUE(label("naive", {.precision = Precision::f16, .m = 8, .n = 8, .k = 8}).starts_with("widened to f32"));
  for (const char* step : {"gemv_warp", "gemv_split"}) {
    EXPECT_TRUE(label(step, laid_out({.m = 64, .n = 1, .k = 64}, "tn")).starts_with("tuned gemv_split")) << step;
  }
}

TEST(Ladder, ColumnMajorMatricesAreSwappedAndNotCopied) {
  EXPECT_EQ(workspace_bytes(*find_step("shared_tile"), outline(laid_out({.m = 33, .n = 35, .k = 37}, "ttt"))), 0U);
}

TEST(Ladder, EveryCardRunsThePlainFiles) {
  for (const Step& step : all_steps()) {
    const Kernel& first = step.kernels.front();
    if (!first.plain || first.traits.needs.wgmma) continue;
    const auto fits_a_t4 = [](const Kernel& kernel) {
      return kernel.plain && kernel.traits.needs.shared_bytes <= 64 * 1024;
    };
    EXPECT_TRUE(std::ranges::any_of(step.kernels, fits_a_t4)) << step.name;
  }
}

TEST(Ladder, SlicesKeepEveryIndexWithinAnInt) {
  const PlainFile& file = *find_step("warp_tile")->kernels.front().plain;
  for (const auto& [m, n, k] :
       {std::array<Index, 3>{65536, 65536, 32}, {3, Index{1} << 33, 5}, {100'000, 7, 100'000}}) {
    const SliceLimits limits = limits_of(file, outline({.m = m, .n = n, .k = k}));
    EXPECT_LE(std::max({limits.rows * k, k * limits.cols, limits.rows * limits.cols}), INT_MAX) << m << " " << n;
    EXPECT_EQ(limits.rows % 128 + limits.cols % 128, 0);
  }
}

// Padded to whole tiles, these operands have more elements than one call may get.
STEP_TEST(VeryLongK, subject.step.name == "warp_tile" || subject.step.name == "mma_sync") {
  expect_right(subject, {{.m = 2, .n = 3, .k = (Index{1} << 21) + 5, .batch = 2, .beta = 1, .inputs = Inputs::signs}});
}

TEST(TextbookGemv, MultipliesMatricesInHostMemory) {
  using ladder::gemv_thread::matrix_times_vector;
  for (const std::size_t size : {1, 63, 64, 65, 200}) {
    std::vector<float> matrix(size * size), vector(size), output(size + 1, -1), expected(size + 1, -1);
    for (std::size_t i = 0; i < matrix.size(); ++i) matrix[i] = static_cast<float>(i * 7 % 11) - 5;
    std::iota(vector.begin(), vector.end(), 1.0F);
    for (std::size_t row = 0; row < size; ++row) {
      expected[row] = std::inner_product(vector.begin(), vector.end(), &matrix[row * size], 0.0F);
    }
    ASSERT_EQ(matrix_times_vector(output.data(), matrix.data(), vector.data(), static_cast<int>(size)), cudaSuccess);
    EXPECT_EQ(output, expected);
  }
  float one = 1;
  EXPECT_EQ(matrix_times_vector(nullptr, nullptr, nullptr, 0), cudaSuccess);
  EXPECT_EQ(matrix_times_vector(&one, &one, &one, -1), cudaErrorInvalidValue);
  EXPECT_EQ(matrix_times_vector(&one, nullptr, &one, 1), cudaErrorInvalidValue);
}

}  // namespace
}  // namespace gemmsteps::test
