// Host twin.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>

namespace gemmsteps::ptx {

template <class T>
T& dynamic_shared() {
  return *static_cast<T*>(emulator::dynamic_shared_memory());
}

inline std::uint32_t shared_address(const void* pointer) { return emulator::shared_address(pointer); }

template <class T>
T& pinned_dynamic_shared() {
  return dynamic_shared<T>();
}

}  // namespace gemmsteps::ptx
