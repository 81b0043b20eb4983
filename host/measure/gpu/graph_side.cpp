#include <algorithm>
#include <map>
#include <tuple>
#include <vector>

#include "host/launcher/launcher.hpp"
#include "host/measure/gpu.hpp"

namespace gemmsteps {
namespace {

constexpr double kEnqueueSeconds = 100e-6, kTimerStep = 32e-9;

using Graph = std::unique_ptr<CUgraph_st, decltype(&cudaGraphDestroy)>;
using Executable = std::unique_ptr<CUgraphExec_st, decltype(&cudaGraphExecDestroy)>;

// The stream and the events live as long as the program.
cudaStream_t timing_stream() {
  static cudaStream_t stream = nullptr;
  if (stream == nullptr) check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating a stream");
  return stream;
}

const std::vector<cudaEvent_t>& at_least_events(std::size_t count) {
  static std::vector<cudaEvent_t> events;
  while (events.size() < count) {
    cudaEvent_t event = nullptr;
    check_cuda(cudaEventCreate(&event), "creating an event");
    events.push_back(event);
  }
  return events;
}

double seconds_between(cudaEvent_t start, cudaEvent_t stop) {
  float milliseconds = 0;
  check_cuda(cudaEventElapsedTime(&milliseconds, start, stop), "reading a time");
  return 1e-3 * milliseconds;
}

double clock_hz() {
  constexpr long long kCycles = 300'000;
  const std::vector<cudaEvent_t>& events = at_least_events(2);
  cudaStream_t stream = timing_stream();
  spin(kCycles / 10, stream);  // keeps the GPU busy while the rest is enqueued
  check_cuda(cudaEventRecord(events[0], stream), "recording an event");
  spin(kCycles, stream);
  check_cuda(cudaEventRecord(events[1], stream), "recording an event");
  check_cuda(cudaStreamSynchronize(stream), "reading the clock");
  return kCycles / seconds_between(events[0], events[1]);
}

// Waits for the highest clock seen so far. If that does not come back, the card has warmed up for good.
void wait_for_full_clock() {
  constexpr double kNearlyFull = 0.985, kPatience = 0.5;
  static double full = 0;
  double now = clock_hz();
  for (double waited = 0; now < kNearlyFull * full && waited < kPatience;)
    waited += wall_seconds([&] { now = clock_hz(); });
  full = now < kNearlyFull * full ? now : std::max(full, now);
}

Executable capture(int calls, const std::function<void(int, cudaStream_t)>& enqueue) {
  cudaStream_t stream = timing_stream();
  cudaGraph_t captured = nullptr;
  check_cuda(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed), "starting a graph capture");
  try {
    for (int call = 0; call < calls; ++call) enqueue(call, stream);
  } catch (...) {
    if (cudaStreamEndCapture(stream, &captured) == cudaSuccess) static_cast<void>(cudaGraphDestroy(captured));
    static_cast<void>(cudaGetLastError());
    throw;
  }
  check_cuda(cudaStreamEndCapture(stream, &captured), "ending a graph capture");
  const Graph graph(captured, cudaGraphDestroy);
  cudaGraphExec_t executable = nullptr;
  check_cuda(cudaGraphInstantiate(&executable, graph.get(), 0), "instantiating a graph");
  Executable owned(executable, cudaGraphExecDestroy);
  check_cuda(cudaGraphUpload(executable, stream), "uploading a graph");
  return owned;
}

class GraphSide final : public Side {
 public:
  // `overhead` is the part of a replay's time that is not the calls'.
  GraphSide(const Replay& replay, const std::function<void(int, cudaStream_t)>& enqueue, double overhead = 0)
      : replay_(replay), enqueue_(enqueue), graph_(capture(replay.calls, enqueue)), overhead_(overhead) {}

  // The whole block is enqueued before the host waits, so the GPU never waits for the host inside a timed sample.
  std::vector<double> sample(int count) override {
    std::vector<double> samples(static_cast<std::size_t>(count));
    const std::vector<cudaEvent_t>& events = at_least_events(2 * samples.size());
    cudaStream_t stream = timing_stream();
    for (std::size_t i = 0; i < samples.size(); ++i) {
      if (replay_.evict) evict_l2(stream);
      if (replay_.warms_up) enqueue_(replay_.calls, stream);
      check_cuda(cudaEventRecord(events[2 * i], stream), "recording an event");
      check_cuda(cudaGraphLaunch(graph_.get(), stream), "replaying a graph");
      check_cuda(cudaEventRecord(events[2 * i + 1], stream), "recording an event");
    }
    check_cuda(cudaStreamSynchronize(stream), "running the timed calls");
    for (std::size_t i = 0; i < samples.size(); ++i) {
      samples[i] = std::max(seconds_between(events[2 * i], events[2 * i + 1]) - overhead_, kTimerStep) / replay_.calls;
    }
    period_ = seconds_between(events[0], events[2 * samples.size() - 1]) / count;
    return samples;
  }

  void cool_down() override { wait_for_full_clock(); }

  // One spinning thread draws little power, keeps the clock up, and gives the host time to enqueue the sample.
  void rest(double seconds) override {
    spin(static_cast<long long>(std::max(seconds, kEnqueueSeconds) * current_peaks().clock_hz), timing_stream());
  }

  [[nodiscard]] double period() const override { return period_; }

 private:
  Replay replay_;
  std::function<void(int, cudaStream_t)> enqueue_;
  Executable graph_;
  double overhead_, period_ = 0;
};

// The time of a replay with only the separators in it.
double separator_seconds(const Replay& replay) {
  static std::map<std::tuple<int, bool, bool>, double> known;
  const std::tuple key{replay.calls, replay.evict, replay.warms_up};
  if (!known.contains(key)) {
    GraphSide separators(replay, [](int /*call*/, cudaStream_t stream) { run_separator(stream); });
    known[key] = alternate(std::array<Side*, 1>{&separators}, 0).front().seconds * replay.calls;
  }
  return known[key];
}

}  // namespace

std::unique_ptr<Side> graph_side(const Replay& replay, const std::function<void(int, cudaStream_t)>& enqueue) {
  // Operands and workspace are made on the default stream, for which the timing stream does not wait.
  check_cuda(cudaStreamSynchronize(nullptr), "preparing the operands");
  if (replay.back_to_back) return std::make_unique<GraphSide>(replay, enqueue);
  const auto after_separator = [enqueue](int call, cudaStream_t stream) {
    run_separator(stream);
    enqueue(call, stream);
  };
  return std::make_unique<GraphSide>(replay, after_separator, separator_seconds(replay));
}

}  // namespace gemmsteps
