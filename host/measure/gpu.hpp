// The measurements that need a real GPU. They mean nothing if kEmulated.
#pragma once

#include <cuda_runtime.h>

#include <functional>
#include <memory>
#include <string>

#include "host/launcher/peaks.hpp"
#include "host/launcher/runtime.hpp"
#include "host/measure/sampling.hpp"

namespace gemmsteps {

const Peaks& current_peaks();
std::string driver_version();
std::string runtime_version();

Index memory_bytes();

// In bytes per second. A copy within the device counts both its reads and its writes.
struct Bandwidths {
  struct Link {
    double up = 0, down = 0;
  };
  double within = 0;
  Link pinned, pageable;
};
Bandwidths measure_bandwidths();

// Cycles from a load to the next one that needs its result.
struct Latencies {
  double shared = 0, l1 = 0, l2 = 0, dram = 0;
};
Latencies measure_latencies();

struct Replay {
  int calls = 1;       // in one sample
  bool evict = false;  // empty the L2 before each sample, outside its time
  // Nothing runs between the calls, which can then overlap. Otherwise a tiny kernel does, whose time is taken off.
  bool back_to_back = false;
  // One more call, numbered `calls`, comes just before each sample. A short replay would otherwise time fetching code.
  bool warms_up = false;
};

// Captures `enqueue` for each call into one graph, and times its replays with events.
std::unique_ptr<Side> graph_side(const Replay& replay, const std::function<void(int call, cudaStream_t)>& enqueue);

// Keeps one thread busy for so many cycles of the GPU's present clock.
void spin(long long cycles, cudaStream_t stream);

// Stands for whatever a program runs between two products: one warp updates one word each.
void run_separator(cudaStream_t stream);

// Reads twice the L2's size. Unlike a memset, that leaves no dirty lines for the next kernel to write back.
void evict_l2(cudaStream_t stream);

}  // namespace gemmsteps
