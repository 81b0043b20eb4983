// Host twin.
#pragma once

#include <cuda_runtime.h>

namespace gemmsteps::ptx {

inline int lane() {
  return static_cast<int>((threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) % 32);
}

inline bool elect_one() { return lane() == 0; }

}  // namespace gemmsteps::ptx
