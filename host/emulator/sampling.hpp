// A few blocks of each launch in place of all of them, as traces from which the launch's time can be estimated.
// Fresh memory then holds zeros, tensor cores compute nothing, races go unseen, and the results mean nothing.
#pragma once

#include <vector_types.h>

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "host/emulator/fault.hpp"

namespace gemmsteps::emulator {

constexpr int kLineBytes = 128;  // of the L1 cache

// The L2 fetches sectors from DRAM in aligned pairs. These are masks of a line's sectors.
constexpr std::uint32_t with_partners(std::uint32_t sectors) {
  return sectors | (sectors & 0b0101) << 1 | (sectors & 0b1010) >> 1;
}

// Makes the emulated card answer as a real one would. It must come before the first CUDA call.
void impersonate(const char* name, int arch, int multiprocessors, int l2_bytes);

enum class Role : std::uint8_t {
  compute,
  branch,
  load,
  store,
  atomic,
  mma,
  // These three kinds of work end some time after their instruction, and are waited for in groups.
  cp_async,
  wgmma,
  tma_store,
  commit,
  wait_group,
  tma_load,
  arrive,
  arrive_after_copies,
  wait,
  arrive_and_wait,
};

struct SampledInstruction {
  std::string_view opcode;  // empty if the instruction only helps a neighbour
  Role role{};
  Role group_kind{};                            // of a commit or a wait_group
  int pending_groups = 0;                       // that a wait_group leaves
  bool a_in_registers = false;                  // of a wgmma
  std::vector<std::uint32_t> results, sources;  // numbers of registers
  SourceLine source;
};

// The sectors that one request wants of one line of global memory.
struct LineUse {
  std::uint32_t line;  // numbered in the order of the block's first use
  std::uint32_t sectors;
};

// What one execution of an instruction did beyond its registers.
struct Effect {
  std::uint32_t signal = 0;  // one phase of one barrier, counted from 1
  std::uint32_t first_line = 0, lines = 0;
  std::uint32_t tma_bytes = 0;
  std::uint16_t tma_copies = 0;     // one for each lane
  std::uint16_t shifted_bytes = 0;  // of sectors that a cp.async puts across two of shared memory
  std::uint16_t requests = 0, shared_passes = 0, global_passes = 0;
};

struct Event {
  std::uint32_t pc, effect;
};

// How much of an allocation a block reads or writes.
struct Footprint {
  double allocated = 0, read = 0, written = 0;
};

struct BlockTrace {
  struct Warp {
    std::vector<Event> events;
    double instructions = 0;  // more than its events if it ran on beyond the budget
    bool is_cut = false;
  };
  std::vector<Warp> warps;
  std::vector<Effect> effects{1};  // the first is that of all events without one
  std::vector<LineUse> line_uses;
  std::uint32_t lines = 0;
  std::vector<int> arrivals{0};                   // for each signal, how many events it waits for
  std::map<std::uint64_t, Footprint> footprints;  // of the events, by the allocation's address

  [[nodiscard]] double events() const;
  [[nodiscard]] double instructions() const;
};

struct LaunchSample {
  std::string kernel, symbol;
  std::string ptx;  // of this kernel alone
  dim3 grid, block;
  int cluster = 1;
  int shared_bytes = 0;         // per block, static and dynamic
  int pinned_registers = 0;     // per thread, if setmaxnreg and the launch bounds leave ptxas no choice
  std::uint32_t registers = 0;  // the numbers in `code` are below this
  std::vector<SampledInstruction> code;
  std::vector<BlockTrace> blocks;  // the grid's first, and more if they are short
};

// Samples all launches while it exists.
class Sampling {
 public:
  // A block's trace has about `budget` instructions at most.
  explicit Sampling(std::size_t most_events);
  ~Sampling();
  Sampling(const Sampling&) = delete;
  Sampling& operator=(const Sampling&) = delete;

  static Sampling* current();

  const std::size_t budget;
  std::vector<LaunchSample> launches;
};

}  // namespace gemmsteps::emulator
