// Streams, graphs and threads: the same bits every time, whatever else is running.
#include <array>
#include <cmath>
#include <cstdlib>
#include <thread>

#include "tests/harness/expect.hpp"

namespace gemmsteps::test {
namespace {

// The runs go to eight streams at once, which disturbs their timing and keeps the test short.
void expect_same_bits(const Subject& subject, Case test, Index runs) {
  test.inputs = Inputs::normal;
  Trial& trial = shared_trial(suited_to(subject, test));
  const Verdict verdict = trial.check(subject.step);
  ASSERT_TRUE(verdict.passed()) << describe(verdict);

  Problem problem = trial.problem();
  const Index bytes = extent_bytes(problem.d, 1);
  const DeviceBuffer results((runs + 1) * bytes);
  check_cuda(cudaMemsetAsync(results.data(), 0xff, results.bytes().size(), nullptr), "poisoning the results");
  copy_bytes(results.data(), problem.d.data, bytes);
  std::array<Stream, 8> streams;
  for (Stream& stream : streams) stream = side_stream();
  for (Index i = 1; i <= runs; ++i) {
    problem.d.data = results.data() + i * bytes;
    run(subject.step, problem, {.stream = streams.at(i % streams.size()).get()});
  }
  check_cuda(cudaDeviceSynchronize(), "running on side streams");
  // The results are all equal exactly if moving them up by one changes nothing.
  const auto size = static_cast<std::size_t>(runs * bytes);
  EXPECT_EQ(fingerprint(results.bytes().first(size)), fingerprint(results.bytes().last(size))) << "the runs differ";
}

bool shares_data(const Subject& subject) {
  return subject.is_step() && (subject.step.op == Op::gemv ||
                               subject.any_kernel([](const Traits& traits) { return traits.tiles.block.k > 1; }));
}

STEP_TEST(SameBits, subject.is_step()) { expect_same_bits(subject, {.m = 40, .n = 48, .k = 72}, 2); }

EIGHT_BIT_TEST(SameBitsFromBytes, subject.is_step()) {
  const Quantization scales{.scaling = subject.precision == Precision::fp8 ? Scaling::block : Scaling::row};
  expect_same_bits(subject, {.m = 40, .n = 144, .k = kEmulated ? 272 : 4096, .quantization = scales},
                   kEmulated ? 2 : 200);
}

STEP_TEST(SameBitsInAThousandRuns, shares_data(subject)) {
  if (kEmulated) GTEST_SKIP() << kTooLarge;
  expect_same_bits(subject, {.m = 256, .n = 256, .k = 4096}, 1000);
}

// Tiles add up k in the same order wherever they lie. The emulated card's few blocks each take several tiles too.
STEP_TEST(EqualRowsGiveEqualBits, subject.is_auto() || subject.step.name == "tuned_wgmma_persistent") {
  const Case test = kEmulated ? Case{.m = 1200, .n = 40, .k = 136} : Case{.m = 998, .n = 5120, .k = 1280};
  Case normal = suited_to(subject, laid_out(test, "nt"));
  normal.inputs = Inputs::normal;
  Case wide = normal;
  wide.float_output = size_of(storage_of(subject.precision)) == 2;  // which rounds no difference away
  for (const Case& each : {wide, with_epilogue(wide, BiasAxis::per_column, Activation::gelu),
                           with_epilogue(normal, BiasAxis::per_column, Activation::swiglu)}) {
    const Operands operands(each);
    const Problem problem = operands.problem();
    with_elements([](Position at, double /*present*/) { return std::sin(static_cast<double>(at.col)); }, {})(problem);
    run(subject.step, problem);
    const auto row = static_cast<std::size_t>(test.n * size_of(problem.d.type));
    const std::span rows(static_cast<const std::byte*>(problem.d.data), row * test.m);
    EXPECT_EQ(fingerprint(rows.first(rows.size() - row)), fingerprint(rows.subspan(row))) << describe(each);
  }
}

class Graph {
 public:
  Graph(const Step& step, const Problem& problem)
      : Graph([&](cudaStream_t stream) { run(step, problem, {.stream = stream}); }) {}

  explicit Graph(const std::function<void(cudaStream_t)>& enqueue) {
    cudaGraph_t graph = nullptr;
    check_cuda(cudaStreamBeginCapture(stream_.get(), cudaStreamCaptureModeGlobal), "starting a capture");
    try {
      enqueue(stream_.get());
    } catch (const Error& error) {
      ADD_FAILURE() << "inside a capture: " << error.what();  // which must be ended all the same
    }
    check_cuda(cudaStreamEndCapture(stream_.get(), &graph), "ending the capture");
    check_cuda(cudaGraphInstantiate(&executable_, graph, 0), "instantiating the graph");
    check_cuda(cudaGraphDestroy(graph), "destroying the graph");
  }
  ~Graph() { static_cast<void>(cudaGraphExecDestroy(executable_)); }
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  void replay() const {
    check_cuda(cudaGraphLaunch(executable_, stream_.get()), "launching the graph");
    check_cuda(cudaStreamSynchronize(stream_.get()), "replaying the graph");
  }

 private:
  Stream stream_ = side_stream();
  cudaGraphExec_t executable_ = nullptr;
};

// The graph is captured and run on one A, and must then give the product of another. Odd sizes make it repack.
void expect_replays_right(const Subject& subject) {
  const Case test = suited_to(subject, {.m = 45, .n = 37, .k = 83, .beta = 1});
  std::optional<Graph> graph;
  Trial trial(test, [&](const Problem& problem) {
    graph.emplace(subject.step, problem).replay();
    with_elements([](Position /*at*/, double present) { return 1 - present; }, {})(problem);
  });
  for (int replay = 0; replay < 2; ++replay) {
    trial.reset_output();
    graph->replay();
    const Verdict verdict = trial.inspect();
    ASSERT_TRUE(verdict.passed()) << describe(verdict);
  }
}

STEP_TEST(GraphReplay, !subject.on_cpu()) { expect_replays_right(subject); }
EIGHT_BIT_TEST(GraphReplayOfBytes, subject.is_step()) { expect_replays_right(subject); }

// Sizes that are not aligned make these steps take workspace.
STEP_TEST(AnotherThreadCaptures, subject.is_auto() || subject.splits_floats()) {
  Trial captured(suited_to(subject, {.m = 45, .n = 37, .k = 83}));
  Trial beside(suited_to(subject, kEmulated ? captured.test() : Case{.m = 1025, .n = 1027, .k = 1029}));
  captured.reset_output();
  beside.reset_output();
  const Stream other = side_stream();
  const Graph graph([&](cudaStream_t stream) {
    std::jthread([&] { EXPECT_NO_THROW(run(subject.step, beside.problem(), {.stream = other.get()})); }).join();
    run(subject.step, captured.problem(), {.stream = stream});
  });
  graph.replay();
  check_cuda(cudaStreamSynchronize(other.get()), "running beside a capture");
  for (Trial* trial : {&captured, &beside}) EXPECT_TRUE(trial->inspect().passed()) << describe(trial->inspect());
}

STEP_TEST(MemoryThatTheCaptureAllocates, subject.is_auto()) {
  Trial trial(suited_to(subject, {.m = 45, .n = 37, .k = 83}));
  trial.reset_output();
  const Graph graph([&](cudaStream_t stream) {
    Problem problem = trial.problem();
    const auto bytes = static_cast<std::size_t>(extent_bytes(problem.d, 1));
    std::vector<std::byte> on_host(bytes);
    problem.d.data = on_host.data();
    expect_refusal(Failure::invalid_argument, {"D", "host memory"},
                   [&] { run(subject.step, problem, {.stream = stream}); });

    check_cuda(cudaMallocAsync(&problem.d.data, bytes, stream), "allocating inside a capture");
    run(subject.step, problem, {.stream = stream});
    check_cuda(cudaMemcpyAsync(trial.problem().d.data, problem.d.data, bytes, cudaMemcpyDefault, stream), "copying D");
    check_cuda(cudaFreeAsync(problem.d.data, stream), "freeing inside a capture");
  });
  graph.replay();
  EXPECT_TRUE(trial.inspect().passed()) << describe(trial.inspect());
}

// Uses nothing of the checker, which would set the library up before the capture.
bool first_call_is_captured(const Step& step) {
  static const Index kSide = kEmulated ? 33 : 1025, kElements = kSide * kSide, kBytes = kElements * sizeof(float);
  std::array<View, 3> views;
  for (View& view : views) {
    view = {.rows = kSide, .cols = kSide, .ld = kSide};
    check_cuda(cudaMalloc(&view.data, kBytes), "allocating an operand");
  }
  const auto fill = [](const View& view, float value) {
    copy_bytes(view.data, std::vector(kElements, value).data(), kBytes);
  };
  const auto& [a, b, d] = views;
  fill(a, 1);
  fill(b, 1);
  const Graph graph(step, {.a = a, .b = b, .d = d});
  fill(a, 2);
  fill(d, -1);
  graph.replay();
  std::vector<float> result(kElements);
  copy_bytes(result.data(), d.data, kBytes);
  return result == std::vector<float>(kElements, 2 * kSide) && !testing::Test::HasFailure();
}

// A death test runs in a fresh process. Not a STEP_TEST, which asks about the card first.
TEST(GraphDeathTest, FirstEverCallIsInsideACapture) {
  const Step& step = *find_step("auto");
  EXPECT_EXIT(std::_Exit(first_call_is_captured(step) ? 0 : 1), testing::ExitedWithCode(0), "");
}

STEP_TEST(EightThreads, subject.is_auto() || (subject.is_step() && subject.in_one_precision() &&
                                              subject.any_kernel([](const Traits& t) { return t.tiles.stages > 1; }))) {
  const int kThreads = 8, kRounds = kEmulated ? 1 : 20;
  std::vector<Trial> trials;
  trials.reserve(kThreads);
  for (int i = 0; i < kThreads; ++i) trials.emplace_back(suited_to(subject, random_case(i, kEmulated ? 60 : 700)));
  std::vector<std::jthread> threads;
  threads.reserve(kThreads);
  for (Trial& trial : trials) {
    threads.emplace_back([&] {
      try {
        const Stream stream = side_stream();
        for (int round = 0; round < kRounds; ++round) {
          const Verdict verdict = trial.check(subject.step, {.stream = stream.get()});
          ASSERT_TRUE(verdict.passed()) << describe(trial.test()) << ": " << describe(verdict);
        }
      } catch (const Error& error) {
        ADD_FAILURE() << describe(trial.test()) << ": " << error.what();
      }
    });
  }
}

}  // namespace
}  // namespace gemmsteps::test
