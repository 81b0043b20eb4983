// What traced kernels did, counted as a GPU's profiler counts it: per request, which is one instruction of one warp.
//
//   emulator::Recording recording;
//   run(step, problem);
//   for (const emulator::LaunchReport& launch : recording.launches()) ...
#pragma once

#include <cuda_runtime.h>

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "host/emulator/fault.hpp"

namespace gemmsteps::emulator {

constexpr int kBanks = 32;
constexpr int kBankBytes = 4;

enum class AccessKind : std::uint8_t { global_load, global_store, shared_load, shared_store };

constexpr bool is_shared(AccessKind kind) { return kind >= AccessKind::shared_load; }
const char* name_of(AccessKind kind);

// One request.
struct WarpAccess {
  AccessKind kind{};
  int width = 0;       // bytes per lane
  unsigned lanes = 0;  // bit i: lane i takes part
  // Pointers for global memory; for shared memory, offsets in the block's.
  std::array<std::uintptr_t, 32> addresses{};
  uint3 block{};
  int warp = 0;  // lane i is thread 32 * warp + i of the block, counted along x first
};

struct Traffic {
  std::int64_t requests = 0;
  std::int64_t bytes = 0;         // that the lanes asked for, added up
  std::int64_t transactions = 0;  // global memory: sectors; shared memory: passes through the banks
  // Transactions beyond the fewest that could serve the same requests. In shared memory, these are bank conflicts.
  std::int64_t excess = 0;

  Traffic& operator+=(const Traffic& other);
  [[nodiscard]] double per_request() const;
};

Traffic traffic_of(const WarpAccess& access);
// For shared memory: the largest set of lanes that are served together, but want different words of one bank.
unsigned worst_conflict(const WarpAccess& access);

struct Counters {
  Traffic global_loads, global_stores, shared_loads, shared_stores;
  std::int64_t tma_bytes = 0;  // to and from global memory; TMA makes no requests
  std::int64_t tensor_core_flops = 0;
  // These count once per thread.
  std::int64_t barriers = 0, shuffles = 0, atomics = 0, async_copies = 0;

  Counters& operator+=(const Counters& other);
  Traffic& of(AccessKind kind);
  // All sectors that were requested, whether or not a cache would have held them, and TMA's bytes.
  [[nodiscard]] std::int64_t global_bytes() const;
  [[nodiscard]] std::int64_t bank_conflicts() const { return shared_loads.excess + shared_stores.excess; }
};

// One kind of access on one line. A line with two loads from global memory has one report for both.
struct LineReport {
  SourceLine source;  // in the kernel's own file
  SourceLine inner;   // in the function, called from there, that makes the access; else the same
  AccessKind kind{};
  Traffic traffic;
  WarpAccess sample;  // the first of the requests with the most excess
};

struct LaunchReport {
  std::string kernel;  // its name, without scope and template arguments
  SourceLine source;
  dim3 grid, block;
  int cluster = 1;
  int shared_bytes = 0;  // per block: dynamic, and the static variables that were used
  Counters counters;
  std::vector<LineReport> lines;  // in source order
};

// Counts the traced kernels that the calling thread launches while it exists.
class Recording {
 public:
  using Observer = std::function<void(const WarpAccess&)>;

  // The observer, if any, is shown every request. It runs in the middle of a kernel, and must not throw or call CUDA.
  explicit Recording(Observer observer = {});
  ~Recording();
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;

  [[nodiscard]] const std::vector<LaunchReport>& launches() const { return launches_; }
  [[nodiscard]] Counters total() const;

 private:
  friend class Recorder;
  Observer observer_;
  std::vector<LaunchReport> launches_;
  Recording* outer_;
};

}  // namespace gemmsteps::emulator
