// The operands of a case in memory: on the device for checking, in rotating sets for timing, and on the host.
#pragma once

#include <cuda_runtime.h>

#include <array>
#include <cstddef>
#include <memory>

#include "host/verify/case.hpp"
#include "host/verify/memory.hpp"

namespace gemmsteps {

inline constexpr std::array kOperands{kA, kB, kC, kD, kBias, kAScales, kBScales};
inline constexpr std::array kInputs{kA, kB, kC, kBias, kAScales, kBScales};

template <class T>
using PerOperand = std::array<T, kOperands.size()>;

// `count` copies of a case on the device, each with its own values and aligned like the first. Padding, guard bands
// and all that the problem must not read hold NaN, or -1 if they are integers. The values are in place when the
// constructor returns.
class Operands {
 public:
  explicit Operands(const Case& test, Index count = 1);

  [[nodiscard]] Index count() const { return count_; }
  [[nodiscard]] Problem problem(Index copy = 0) const;

  // An operand with its padding and guard bands. C has no memory of its own if it is D, or if beta is 0.
  [[nodiscard]] std::span<std::byte> memory_of(Operand operand) const { return buffers_.at(operand).bytes(); }

  // What one copy takes, guard bands included.
  static double bytes_of(const Case& test);

 private:
  Problem first_;
  Index count_;
  PerOperand<DeviceBuffer> buffers_;
  PerOperand<Index> strides_{};  // bytes from one copy to the next
};

// For timing: normal random operands, in enough copies to fill the L2 twice, but no more than `most`.
Operands rotating_operands(Case test, Index most = 4096);

// A device problem's operands copied to the host, for the CPU baselines and for timing the transfers.
class HostCopy {
 public:
  explicit HostCopy(const Problem& on_device);

  [[nodiscard]] const Problem& problem() const { return host_; }

  // The transfers that surround a product on the GPU: all inputs that are read; then D. Memory is pageable.
  void upload_inputs(cudaStream_t stream = nullptr) const;
  void download_output(cudaStream_t stream = nullptr);

  // Sends the host's D to the device, where it can be checked.
  void upload_output(cudaStream_t stream = nullptr) const;

 private:
  Problem device_, host_;
  PerOperand<std::unique_ptr<std::byte[]>> buffers_;
};

}  // namespace gemmsteps
