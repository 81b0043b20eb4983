// The history of a block's shared memory: for each byte, its last write and two of the reads since.
#pragma once

#include <array>

#include "host/emulator/machine/clock.hpp"

namespace gemmsteps::emulator {

// Keeps the two readers that are least likely to be ordered with each other: from different warps if possible.
inline bool displaces(Stamp reader, Stamp latest, Stamp other, const Time* clock) {
  return latest.agent() != reader.agent() &&
         (latest.agent() / kLanes != reader.agent() / kLanes || other.time <= clock[other.agent()]);
}

// Reads and writes are checked against the history, on behalf of a lane, and then added to it.
class SharedHistory {
 public:
  // One that is not kept lets every access pass.
  void restart(bool is_kept) {
    shifts_.fill(kUnused);
    is_kept_ = is_kept;
  }

  // One request of ordinary loads or stores.
  void read(const Warp& warp, Lanes lanes, const std::uint32_t* offsets, std::uint32_t bytes, std::uint32_t site);
  void write(const Warp& warp, Lanes lanes, const std::uint32_t* offsets, std::uint32_t bytes, std::uint32_t site);

  // For any operation. A wgmma may read what was never written, and then this returns false.
  bool read(const Warp& warp, int lane, std::uint32_t offset, std::uint32_t bytes, Stamp stamp);
  void write(const Warp& warp, int lane, std::uint32_t offset, std::uint32_t bytes, Stamp stamp);

  // The agent's cp.async to these bytes, or its TMA store from them, is complete, as the work of `done`'s agent.
  void land(std::uint32_t offset, std::uint32_t bytes, Agent agent, Stamp done);
  [[nodiscard]] Stamp last_write(std::uint32_t offset);
  // Gives the last write another author.
  void credit(std::uint32_t offset, std::uint32_t bytes, Agent agent);

 private:
  struct Entry {
    Stamp write, read, other_read;
  };
  // The entries of a page are 16 bytes wide, until a narrower access splits them.
  static constexpr std::uint32_t kPageBytes = 256;
  static constexpr std::uint8_t kWidestShift = 4, kUnused = 31;

  template <class Visit>
  void for_each_entry(std::uint32_t offset, std::uint32_t bytes, const Visit& visit);
  void prepare(std::uint32_t page, std::uint32_t alignment);
  Entry* entries_of(std::uint32_t page) { return reinterpret_cast<Entry*>(storage_.data()) + page * (kPageBytes + 1); }

  bool is_kept_ = true;
  std::array<std::uint8_t, kSharedSpaceBytes / kPageBytes> shifts_;
  alignas(Entry) std::array<std::byte, kSharedSpaceBytes / kPageBytes*(kPageBytes + 1) * sizeof(Entry)> storage_;
};

}  // namespace gemmsteps::emulator
