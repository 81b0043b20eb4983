// Streams, events and graphs. Work is done as it is enqueued; a graph is the list of what was captured, in order.
#include <chrono>
#include <utility>
#include <vector>

#include "host/emulator/runtime/runtime.hpp"

struct CUuserObject_st {
  std::vector<std::shared_ptr<void>> references;  // the program's own
};
struct CUgraph_st {
  std::vector<std::function<cudaError_t()>> work;
  std::vector<std::shared_ptr<void>> objects;
};
struct CUgraphExec_st : CUgraph_st {};

namespace gemmsteps::emulator {

struct Capture {
  std::unique_ptr<CUgraph_st> graph;
  unsigned long long id;
  bool is_strict;
};

}  // namespace gemmsteps::emulator

// A capture belongs to the stream that began it. Streams that joined it, through an event, only point to it.
struct CUstream_st {
  std::shared_ptr<gemmsteps::emulator::Capture> owned;
  std::weak_ptr<gemmsteps::emulator::Capture> capture;
};
struct CUevent_st {
  std::weak_ptr<gemmsteps::emulator::Capture> capture;
  std::chrono::steady_clock::time_point recorded;
};

namespace gemmsteps::emulator {
namespace {

thread_local cudaStreamCaptureMode capture_mode = cudaStreamCaptureModeGlobal;
thread_local int strict_captures = 0;

bool is_legacy(cudaStream_t stream) { return stream == nullptr || stream == cudaStreamLegacy; }  // NOLINT(*-int-to-ptr)

CUstream_st& state_of(cudaStream_t stream) {
  thread_local CUstream_st legacy, per_thread;
  if (is_legacy(stream)) return legacy;
  return stream == cudaStreamPerThread ? per_thread : *stream;  // NOLINT(performance-no-int-to-ptr)
}

// A fault that nobody has asked about shows at the next wait, as it would on a GPU.
cudaError_t wait(bool forbidden) {
  if (forbidden) return failed(cudaErrorStreamCaptureUnsupported);
  return cudaPeekAtLastError() == cudaErrorLaunchFailure ? cudaErrorLaunchFailure : cudaSuccess;
}

template <class T>
cudaError_t create(T** handle, T value = {}) {
  *handle = new T(std::move(value));
  return cudaSuccess;
}

template <class T>
cudaError_t destroy(T* handle) {
  if (handle == nullptr) return failed(cudaErrorInvalidValue);
  delete handle;
  return cudaSuccess;
}

cudaError_t capture_info(cudaStream_t stream, cudaStreamCaptureStatus* status, unsigned long long* id,
                         cudaGraph_t* graph) {
  const auto lock = lock_card();
  const std::shared_ptr<Capture> capture = state_of(stream).capture.lock();
  *status = capture != nullptr ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
  if (capture != nullptr && id != nullptr) *id = capture->id;
  if (capture != nullptr && graph != nullptr) *graph = capture->graph.get();
  return cudaSuccess;
}

}  // namespace

cudaError_t enqueue(cudaStream_t stream, std::function<cudaError_t()> work) {
  const auto lock = lock_card();
  if (const std::shared_ptr<Capture> capture = state_of(stream).capture.lock()) {
    capture->graph->work.push_back(std::move(work));
    return cudaSuccess;
  }
  const Unguarded unguarded;
  return work();
}

bool is_capturing(cudaStream_t stream) {
  const auto lock = lock_card();
  return !state_of(stream).capture.expired();
}

bool capture_forbids_blocking() { return strict_captures > 0 && capture_mode != cudaStreamCaptureModeRelaxed; }

}  // namespace gemmsteps::emulator

using namespace gemmsteps::emulator;

cudaError_t cudaDeviceSynchronize() { return wait(capture_forbids_blocking()); }

cudaError_t cudaStreamCreate(cudaStream_t* stream) { return create(stream); }
cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) { return create(stream); }
cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned /*flags*/, int /*priority*/) {
  return create(stream);
}
cudaError_t cudaStreamDestroy(cudaStream_t stream) { return destroy(stream); }
cudaError_t cudaStreamSynchronize(cudaStream_t stream) { return wait(is_capturing(stream)); }
cudaError_t cudaStreamQuery(cudaStream_t stream) { return cudaStreamSynchronize(stream); }

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  for (int* priority : {least, greatest}) {
    if (priority != nullptr) *priority = 0;
  }
  return cudaSuccess;
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void* data) {
  return enqueue(stream, [=] {
    function(data);
    return cudaSuccess;
  });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  const auto lock = lock_card();
  if (event == nullptr) return failed(cudaErrorInvalidResourceHandle);
  if (!event->capture.expired()) state_of(stream).capture = event->capture;
  return cudaSuccess;
}

cudaError_t cudaEventCreate(cudaEvent_t* event) { return create(event); }
cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) { return create(event); }
cudaError_t cudaEventDestroy(cudaEvent_t event) { return destroy(event); }
cudaError_t cudaEventQuery(cudaEvent_t event) { return cudaEventSynchronize(event); }

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return event == nullptr ? failed(cudaErrorInvalidResourceHandle) : wait(!event->capture.expired());
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  const auto lock = lock_card();
  if (event == nullptr) return failed(cudaErrorInvalidResourceHandle);
  *event = {state_of(stream).capture, std::chrono::steady_clock::now()};
  return cudaSuccess;
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned /*flags*/) {
  return cudaEventRecord(event, stream);
}

// Code that knows nothing of the emulator would stop at an error, so it gets the time that emulating took.
cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  if (!is_running_users_code()) return failed(cudaErrorNotSupported);
  if (start == nullptr || end == nullptr) return failed(cudaErrorInvalidResourceHandle);
  note_warning({"warning: times are those of the emulator, and say nothing about a GPU"});
  *milliseconds = std::chrono::duration<float, std::milli>(end->recorded - start->recorded).count();
  return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  static unsigned long long captures = 0;
  const auto lock = lock_card();
  if (is_legacy(stream)) return failed(cudaErrorStreamCaptureUnsupported);
  if (is_capturing(stream)) return failed(cudaErrorIllegalState);
  CUstream_st& state = state_of(stream);
  state.capture = state.owned = std::make_shared<Capture>(
      Capture{std::make_unique<CUgraph_st>(), ++captures, mode != cudaStreamCaptureModeRelaxed});
  if (state.owned->is_strict) ++strict_captures;
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  const auto lock = lock_card();
  const std::shared_ptr<Capture> capture = std::exchange(state_of(stream).owned, nullptr);
  if (capture == nullptr) return failed(cudaErrorIllegalState);
  if (capture->is_strict) --strict_captures;
  *graph = capture->graph.release();
  return cudaSuccess;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  return capture_info(stream, status, nullptr, nullptr);
}

// A graph here has no nodes to depend on.
cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* status, unsigned long long* id,
                                     cudaGraph_t* graph, const cudaGraphNode_t** /*dependencies*/,
#if CUDART_VERSION >= 13000
                                     const cudaGraphEdgeData** /*edges*/,
#endif
                                     size_t* count) {
  if (count != nullptr) *count = 0;
  return capture_info(stream, status, id, graph);
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  std::swap(*mode, capture_mode);
  return cudaSuccess;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph, unsigned long long /*flags*/) {
  return graph == nullptr ? failed(cudaErrorInvalidValue) : create(executable, {*graph});
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph, unsigned long long flags) {
  return cudaGraphInstantiate(executable, graph, flags);
}

cudaError_t cudaGraphUpload(cudaGraphExec_t /*executable*/, cudaStream_t /*stream*/) { return cudaSuccess; }

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  if (executable == nullptr) return failed(cudaErrorInvalidValue);
  for (const auto& work : executable->work) {
    if (const cudaError_t result = enqueue(stream, work); result != cudaSuccess) return result;
  }
  return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) { return destroy(graph); }
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) { return destroy(executable); }

cudaError_t cudaUserObjectCreate(cudaUserObject_t* object, void* data, cudaHostFn_t destructor, unsigned references,
                                 unsigned /*flags*/) {
  if (references == 0) return failed(cudaErrorInvalidValue);
  return create(object, {std::vector(references, std::shared_ptr<void>(data, destructor))});
}

cudaError_t cudaUserObjectRelease(cudaUserObject_t object, unsigned count) {
  const auto lock = lock_card();
  if (object == nullptr || count > object->references.size()) return failed(cudaErrorInvalidValue);
  object->references.resize(object->references.size() - count);
  return object->references.empty() ? destroy(object) : cudaSuccess;
}

cudaError_t cudaGraphRetainUserObject(cudaGraph_t graph, cudaUserObject_t object, unsigned count, unsigned flags) {
  const auto lock = lock_card();
  if (graph == nullptr || object == nullptr) return failed(cudaErrorInvalidValue);
  graph->objects.push_back(object->references.front());
  return (flags & cudaGraphUserObjectMove) != 0 ? cudaUserObjectRelease(object, count) : cudaSuccess;
}
