#include "host/python/enqueue.hpp"

#include "kernels/core/error.hpp"

namespace gemmsteps::python {
namespace {

void raise_unless_ok(const Status& status) {
  if (status.ok()) return;
  // The library's D can be wrong only if it is the caller's.
  const std::string message = status.message.starts_with("D ") ? "out" + status.message.substr(1) : status.message;
  if (status.code == Status::Code::invalid_argument) refuse(message);
  if (status.code == Status::Code::unsupported) throw Unsupported(message);
  if (status.code == Status::Code::gpu_fault) throw std::runtime_error(message);
  PyErr_SetString(PyExc_MemoryError, message.c_str());
  throw nb::python_error();
}

}  // namespace

OnDevice::OnDevice(int device) : device_(device) {
  check_cuda(cudaGetDevice(&before_), "finding the current GPU");
  if (device_ != before_) check_cuda(cudaSetDevice(device_), "selecting the arrays' GPU");
}

OnDevice::~OnDevice() {
  if (device_ != before_) static_cast<void>(cudaSetDevice(before_));
}

std::shared_ptr<void> enqueue(const Problem& problem, Options options, const Array& a, const Framework& framework) {
  raise_unless_ok(workspace_bytes(problem, options.workspace_bytes, options.step));
  auto workspace = options.workspace_bytes > 0 ? framework.scratch(a, options.workspace_bytes) : nullptr;
  options.workspace = workspace.get();
  raise_unless_ok([&] {
    const nb::gil_scoped_release other_threads_may_run;  // a launch waits when the stream's queue is full
    return gemm(problem, options);
  }());
  return workspace;
}

}  // namespace gemmsteps::python
