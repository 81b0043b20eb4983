// Runs a launch. Clusters run on all cores at once for as long as their order cannot matter. As soon as it might, the
// launch is undone and run again one cluster after another, so results and faults are the same on every run.
#pragma once

#include "host/emulator/machine/cluster.hpp"
#include "host/emulator/machine/global_memory.hpp"
#include "host/emulator/machine/tally.hpp"

namespace gemmsteps::emulator {

struct Launch {
  const Kernel* kernel = nullptr;
  dim3 grid{}, block{}, cluster{};
  std::size_t shared_bytes = 0;       // dynamic
  std::size_t resident_clusters = 1;  // that the card holds at once
  std::uint64_t grid_barrier = 0;     // of a cooperative launch
  std::vector<std::byte> parameters;
  // Instructions that one cluster's loops may run before they are taken for endless.
  std::uint64_t most_work = 1 << 30;
  // Runs only the first and the last cluster, and only up to `most_work`, and then undoes their writes.
  bool is_rehearsal = false;
  // Otherwise no history of memory is kept: nothing races, shared memory starts as zeros, and nothing can be undone.
  bool checks_order = true;

  [[nodiscard]] dim3 clusters() const { return {grid.x / cluster.x, grid.y / cluster.y, grid.z / cluster.z}; }
  [[nodiscard]] uint3 block_index(std::uint64_t cluster_number, unsigned rank) const {
    const uint3 at = unflatten(cluster_number, clusters()), within = unflatten(rank, cluster);
    return {at.x * cluster.x + within.x, at.y * cluster.y + within.y, at.z * cluster.z + within.z};
  }
};

// Thrown to give up on one cluster of a rehearsal.
struct Abandon {};

struct Outcome {
  std::optional<Fault> fault;
  std::vector<Warning> warnings;
  std::string output;
};

class Grid {
 public:
  // The caller holds the card's lock.
  explicit Grid(const Launch& what);
  ~Grid();
  Outcome run();

  [[nodiscard]] bool is_serial() const { return is_serial_; }
  [[nodiscard]] bool is_stopping() const { return is_stopping_.load(std::memory_order_relaxed); }
  Tracer* tracer_for(Cluster& cluster);

  const Launch& launch;

 private:
  struct Worker;
  void run_share(Worker& worker);
  void run_clusters(Worker& worker);
  void rehearse(Worker& worker);

  Recording* const recording_;
  const Recording::Observer* const observer_;
  std::unique_ptr<Tracer> tracer_;
  bool is_serial_;
  std::atomic<bool> is_stopping_ = false;
  std::atomic<std::uint64_t> next_cluster_ = 0;

 public:
  GlobalMemory memory;
};

}  // namespace gemmsteps::emulator
