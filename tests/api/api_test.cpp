// The public interface. The steps and the launcher behind it have tests of their own.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <iostream>

#include "host/api/include/gemmsteps/gemm.hpp"
#include "host/api/steps.hpp"
#include "host/verify/trial.hpp"

namespace gemmsteps {
namespace {

using Code = Status::Code;
using Floats = std::vector<float>;

template <class T>
class OnDevice {
 public:
  explicit OnDevice(const Floats& values) : buffer_(std::ssize(values) * Index{sizeof(T)}), size_(values.size()) {
    std::vector<T> converted;
    for (const float value : values) converted.push_back(static_cast<T>(value));
    copy_bytes(data(), converted.data(), std::ssize(buffer_.bytes()));
  }
  [[nodiscard]] T* data() const { return buffer_.data<T>(); }
  [[nodiscard]] Floats values() const {
    std::vector<T> copy(size_);
    copy_bytes(copy.data(), data(), std::ssize(buffer_.bytes()));
    Floats converted;
    for (const T value : copy) converted.push_back(static_cast<float>(value));
    return converted;
  }

 private:
  DeviceBuffer buffer_;
  std::size_t size_;
};

void expect_ok(const Status& status) { EXPECT_TRUE(status.ok() && status.message.empty()) << status.message; }

void expect_refusal(const Status& status, Code code, std::string_view words) {
  EXPECT_EQ(status.code, code) << status.message;
  EXPECT_NE(status.message.find(words), std::string::npos) << status.message;
}

void expect_right(const Trial& trial) {
  const Verdict verdict = trial.inspect();
  EXPECT_TRUE(verdict.passed()) << describe(verdict);
}

template <class T>
class Views : public testing::Test {};
using Elements = testing::Types<double, float, __half, __nv_bfloat16>;
TYPED_TEST_SUITE(Views, Elements);

TYPED_TEST(Views, DescribeTheirMemory) {
  const OnDevice<TypeParam> a({1, 2, 3, 4, 5, 6}), b({1, 0, 2, 99, 0, 1, -1, 99}), c({1, 1, 1, 2});
  const TypeParam* read_only = a.data();
  expect_ok(gemm(2, row_major(read_only, 2, 3), col_major(b.data(), 3, 2, 4), 10, col_major(c.data(), 2, 2)));
  EXPECT_EQ(c.values(), (Floats{24, 42, 8, 18}));
}

TEST(Gemm, TakesRawBitsAndBatches) {
  const OnDevice<__nv_bfloat16> a({1, 2, 3, 4}), b({256, 1});
  const OnDevice<float> d({0, 0});
  const void* bits = a.data();
  expect_ok(gemm({.a = row_major(Type::bf16, bits, 1, 2, 2, 2),
                  .b = column(b.data(), 2),
                  .d = row_major(d.data(), 1, 1, 1, 1),
                  .batch = 2}));
  EXPECT_EQ(d.values(), (Floats{258, 772}));
}

TEST(Gemm, AddsABiasAndActivates) {
  const OnDevice<__half> a({1, 2, 3, 4}), b({1, -1, 1, -1}), d({7, 7, 7, 7});
  const OnDevice<float> bias({10, 99, 5});
  Problem layer{.a = row_major(a.data(), 2, 2),
                .b = row_major(b.data(), 2, 2),
                .d = row_major(d.data(), 2, 2),
                .bias = row_vector(bias.data(), 3),
                .activation = Activation::relu};
  expect_refusal(gemm(layer), Code::invalid_argument, "bias is 1x3; it must be 1x2");
  EXPECT_EQ(d.values(), (Floats{7, 7, 7, 7}));
  layer.bias = row_vector(bias.data(), 2, 2);
  expect_ok(gemm(layer));
  EXPECT_EQ(d.values(), (Floats{13, 2, 17, 0}));
  layer.bias = column(bias.data(), 2, 2);
  expect_ok(gemm(layer));
  EXPECT_EQ(d.values(), (Floats{13, 7, 12, 0}));

  // silu(20) and silu(24) round to 20 and 24.
  const OnDevice<float> gate_and_value({17, 1});
  layer.bias = row_vector(gate_and_value.data(), 2);
  layer.activation = Activation::swiglu;
  layer.d = column(d.data(), 2);
  expect_ok(gemm(layer));
  EXPECT_EQ(d.values(), (Floats{20 * -2, 24 * -6, 12, 0}));
}

TEST(Gemv, TakesStridedVectors) {
  const OnDevice<float> a({1, 2, 3, 4, 5, 6}), x({1, 99, 2, 99, 3}), y({1, 7, 7, 2});
  expect_ok(gemv(1, row_major(a.data(), 2, 3), column(x.data(), 3, 2), 1, column(y.data(), 2, 3)));
  EXPECT_EQ(y.values(), (Floats{15, 7, 7, 34}));
  expect_refusal(gemv(1, row_major(a.data(), 2, 2), row_major(x.data(), 2, 2), 0, row_major(y.data(), 2, 2)),
                 Code::invalid_argument, "x has 2 columns");
}

TEST(Steps, AreListedAndRunByName) {
  const std::vector<StepInfo> infos = steps();
  ASSERT_EQ(infos.size(), all_steps().size());
  EXPECT_EQ(infos.front().name, "naive");
  for (const StepInfo& info : infos) {
    SCOPED_TRACE(info.name);
    EXPECT_EQ(info.reason.empty(), info.available == info.precisions);
    for (const Precision precision : info.precisions) {
      Trial trial({.precision = precision, .m = 19, .n = info.op == "gemv" ? 1 : 13, .k = 9});
      const bool available = std::ranges::count(info.available, precision) > 0;
      EXPECT_EQ(can_serve(outline(trial.test()), info.name).ok(), available) << to_string(precision);
      trial.reset_output();
      EXPECT_EQ(gemm(trial.problem(), {.step = info.name}).code, available ? Code::ok : Code::unsupported);
      if (available) expect_right(trial);
    }
  }
}

TEST(CanServe, SaysWhyNot) {
  const Problem problem = outline({.precision = Precision::f64, .m = 4, .n = 4, .k = 4});
  expect_ok(can_serve(problem));
  expect_refusal(can_serve(problem, "wmma_naive"), Code::unsupported, "has no f64");
  expect_refusal(can_serve(problem, "gemv_warp"), Code::unsupported, "n = 1");
  expect_refusal(can_serve(problem, "fastest"), Code::invalid_argument, "no step 'fastest'; the steps are naive");
}

TEST(Gemm, RefusesWithAStatusAndInSilence) {
  const OnDevice<float> a({1, 2, 3, 4}), d({7, 7, 7, 7});
  const Floats on_host(4);
  const View good = row_major(a.data(), 2, 2), out = row_major(d.data(), 2, 2);
  testing::internal::CaptureStdout();
  testing::internal::CaptureStderr();
  const std::vector<std::pair<Status, std::string_view>> refusals{
      {gemm(1, row_major(on_host.data(), 2, 2), good, 0, out), "A is in host memory"},
      {gemm(1, good, row_major(a.data(), 1, 2), 0, out), "B is 1x2"},
      {gemm(1, row_major(a.data(), 2, 2, 0), good, 0, out), "A.ld is 0"},
      {gemm(1, good, out, 0, out), "D shares elements with B"},
      {gemm({.a = good, .b = good, .d = out, .precision = static_cast<Precision>(99)}), "precision"},
      {gemm(1, good, good, 0, out, {.workspace_bytes = 1}), "workspace is a null pointer"}};
  EXPECT_EQ(testing::internal::GetCapturedStdout() + testing::internal::GetCapturedStderr(), "");
  for (const auto& [status, words] : refusals) expect_refusal(status, Code::invalid_argument, words);
  EXPECT_EQ(d.values(), Floats(4, 7));
}

TEST(Workspace, MayBeTheCallers) {
  Trial trial({.precision = Precision::f16, .m = 33, .n = 17, .k = 65});  // which this step must pad
  std::size_t bytes = 0;
  expect_ok(workspace_bytes(trial.problem(), bytes, "wmma_naive"));
  ASSERT_GT(bytes, 0U);
  const DeviceBuffer buffer(static_cast<Index>(bytes));
  trial.reset_output();
  Options options{.step = "wmma_naive", .workspace = buffer.data(), .workspace_bytes = bytes / 4};
  expect_refusal(gemm(trial.problem(), options), Code::invalid_argument, "workspace is too small");
  options.workspace_bytes = bytes;
  expect_ok(gemm(trial.problem(), options));
  expect_right(trial);
}

// A capture holds only what is enqueued on its own stream.
TEST(Gemm, RunsOnTheGivenStream) {
  const OnDevice<float> a({3}), d({0});
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  ASSERT_EQ(cudaStreamCreate(&stream), cudaSuccess);
  ASSERT_EQ(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), cudaSuccess);
  expect_ok(gemm(1, column(a.data(), 1), column(a.data(), 1), 0, column(d.data(), 1), {.stream = stream}));
  ASSERT_EQ(cudaStreamEndCapture(stream, &graph), cudaSuccess);
  EXPECT_EQ(d.values(), Floats{0});
  ASSERT_EQ(cudaGraphInstantiate(&executable, graph, 0), cudaSuccess);
  ASSERT_EQ(cudaGraphLaunch(executable, stream), cudaSuccess);
  EXPECT_EQ(d.values(), Floats{9});
}

}  // namespace
}  // namespace gemmsteps

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  if (int count = 0; cudaGetDeviceCount(&count) != cudaSuccess) {
    std::cout << "Skipped: " << gemmsteps::steps().front().reason << '\n';
    return 77;
  }
  return RUN_ALL_TESTS();
}
