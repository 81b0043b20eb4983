// Host twin.
#pragma once

#include <cuda.h>

#include "kernels/ptx/mbarrier.cuh"

namespace gemmsteps::ptx {

struct BoxOrigin {
  int position, line, matrix;
};

inline void prefetch_map(const CUtensorMap& /*map*/) {}

inline void prefetch_box(const CUtensorMap& /*map*/, BoxOrigin /*origin*/) {}

inline void multicast_box(void* to, const CUtensorMap& map, BoxOrigin origin, Barrier& barrier, std::uint16_t ranks) {
  const int coordinates[] = {origin.position, origin.line, origin.matrix};
  emulator::load_box(to, map, coordinates, 3, &barrier, ranks);
}

inline void load_box(void* to, const CUtensorMap& map, BoxOrigin origin, Barrier& barrier) {
  multicast_box(to, map, origin, barrier, 1U << emulator::cluster_rank());
}

inline void leave_undefined(void* begin, int bytes) {
  for (int i = 0; i < bytes / 16; ++i) static_cast<uint4*>(begin)[i] = {~0U, ~0U, ~0U, ~0U};
  emulator::fence_async_proxy();
}

inline void store_box(const CUtensorMap& map, BoxOrigin origin, const void* from) {
  const int coordinates[] = {origin.position, origin.line, origin.matrix};
  emulator::store_box(map, coordinates, 3, from);
}

template <int Pending>
void wait_for_stores() {
  emulator::wait_for_stores(Pending);
}

inline void fence_async_proxy() { emulator::fence_async_proxy(); }

}  // namespace gemmsteps::ptx
