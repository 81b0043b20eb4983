// Host twin.
#pragma once

#include "emulator/async.hpp"
#include "kernels/ptx/arch.cuh"
#include "kernels/ptx/shared_memory.cuh"

namespace gemmsteps::ptx {

using Barrier = std::uint64_t;

inline void init_barrier(Barrier& barrier, int arrivals) { emulator::mbarrier_init(&barrier, arrivals); }
inline void publish_barriers() {}
inline void arrive(Barrier& barrier) { emulator::mbarrier_arrive(&barrier); }
inline void arrive_expecting(Barrier& barrier, int bytes) { emulator::mbarrier_arrive(&barrier, bytes); }
inline void arrive_if(bool wanted, Barrier& barrier) {
  if (wanted) arrive(barrier);
}

inline void arrive_in_block_if(bool wanted, Barrier& barrier, int rank) {
  if (wanted) emulator::mbarrier_arrive(emulator::in_block(&barrier, rank));
}
inline void wait(Barrier& barrier, int parity) { emulator::mbarrier_wait(&barrier, parity); }

template <int Id>
void sync_threads(int threads) {
  emulator::named_barrier(Id, threads, true);
}

inline void sync_warpgroup(int warpgroup) { emulator::named_barrier(2 + warpgroup, 128, true); }

}  // namespace gemmsteps::ptx
