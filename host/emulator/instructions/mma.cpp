// mma.sync, and ldmatrix and stmatrix, which move its operands.
#include <cmath>

#include "host/emulator/instructions/tensor_core.hpp"
#include "host/emulator/machine/memory.hpp"

namespace gemmsteps::emulator {
namespace {

struct Move {
  std::uint32_t* registers;
  void* row;
};

// Calls move(element in a register, element in shared memory) for every 16-bit element of the four blocks.
template <class Visit>
void move_matrices(const char* instruction, Move mine, bool transposed, Operation operation, const Visit& move) {
  if (!gather_warp(instruction, &mine)) return;
  const std::span<Thread> lanes = machine.current->warp->threads;
  shared_range(mine.row, kVectorBytes, kVectorBytes, "row of a matrix");
  for (Thread& lane : lanes) check_access(lane, operands_of<Move>(lane).row, kVectorBytes, operation);
  for (int lane = 0; lane < kWarpSize; ++lane) {
    auto* elements = reinterpret_cast<std::uint16_t*>(operands_of<Move>(lanes[lane]).registers);
    for (int i = 0; i < 8; ++i) {
      const int g = lane / 4, q = lane % 4 * 2 + i % 2;
      auto* row = static_cast<std::uint16_t*>(operands_of<Move>(lanes[i / 2 * 8 + (transposed ? q : g)]).row);
      move(elements[i], row[transposed ? g : q]);
    }
  }
  release_warp();
}

}  // namespace

void load_matrices(std::uint32_t* registers, const void* row, bool transposed) {
  const Entry entry;
  move_matrices("ldmatrix", {registers, pointer_to(address_of(row))}, transposed, Operation::load,
                [](std::uint16_t& held, std::uint16_t stored) { held = stored; });
}

void store_matrices(void* row, const std::uint32_t* registers, bool transposed) {
  const Entry entry;
  require_hopper("stmatrix");
  std::array<std::uint32_t, 4> copy{};
  std::memcpy(copy.data(), registers, sizeof copy);
  move_matrices("stmatrix", {copy.data(), row}, transposed, Operation::store,
                [](std::uint16_t held, std::uint16_t& stored) { stored = held; });
}

void mma(Format input, float* d, const std::uint32_t* a, const std::uint32_t* b) {
  const Entry entry;
  struct Operands {
    float* d;
    const std::uint32_t *a, *b;
  } mine{d, a, b};
  if (!gather_warp("mma.sync", &mine)) return;
  if (input != Format::f16) require_arch(80, "mma.sync on this type");
  Product& product = start_product(16, 8, input);
  const int packed = 4 / bytes_of(input);
  for (const Thread& lane : entry.thread.warp->threads) {
    const auto& theirs = operands_of<Operands>(lane);
    product.take_a(input, 0, lane.lane, theirs.a);
    product.take_sums(0, lane.lane, theirs.d);
    for (int r = 0; r < 2; ++r) {
      for (int i = 0; i < packed; ++i) {
        product.b[((lane.lane % 4 + r * 4) * packed + i) * 8 + lane.lane / 4] = element_at(input, theirs.b + r, i);
      }
    }
  }
  product.multiply();
  for (const Thread& lane : entry.thread.warp->threads) product.give_sums(0, lane.lane, operands_of<Operands>(lane).d);
  release_lanes();
}

// The FP64 tensor cores round like a chain of fused multiply-adds.
void mma_f64(double* d, double a_upper, double a_lower, double b) {
  const Entry entry;
  struct Operands {
    double* d;
    std::array<double, 2> a;
    double b;
  } mine{d, {a_upper, a_lower}, b};
  if (!gather_warp("mma.sync on FP64", &mine)) return;
  require_arch(80, "mma.sync on FP64");
  const auto of = [&](int lane) -> const Operands& { return operands_of<Operands>(entry.thread.warp->threads[lane]); };
  for (int lane = 0; lane < kWarpSize; ++lane) {
    for (int i = 0; i < 4; ++i) {
      const int col = lane % 4 * 2 + i % 2;
      double& sum = of(lane).d[i];
      for (int k = 0; k < 4; ++k) sum = std::fma(of(lane / 4 * 4 + k).a[i / 2], of(col * 4 + k).b, sum);
    }
  }
  machine.counters.tensor_core_flops += std::int64_t{2} * 16 * 8 * 4;
  release_lanes();
}

}  // namespace gemmsteps::emulator
