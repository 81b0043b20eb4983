// One call of the library, with the framework's memory and Python's exceptions.
#pragma once

#include "host/python/array.hpp"

namespace gemmsteps::python {

// The call is right, but this step, GPU or build cannot serve it. Python sees a RuntimeError.
struct Unsupported : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Makes a GPU the current one while it lives.
class OnDevice {
 public:
  explicit OnDevice(int device);
  ~OnDevice();
  OnDevice(const OnDevice&) = delete;
  OnDevice& operator=(const OnDevice&) = delete;

 private:
  int device_, before_ = 0;
};

// Returns the workspace. It comes from the framework, which already holds the free memory.
std::shared_ptr<void> enqueue(const Problem& problem, Options options, const Array& a, const Framework& framework);

}  // namespace gemmsteps::python
