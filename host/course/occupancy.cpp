#include "host/course/occupancy.hpp"

#include <cuda_occupancy.h>

#include "host/launcher/launcher.hpp"

namespace gemmsteps {
namespace {

const char* limit_in(unsigned factors) {
  if ((factors & OCC_LIMIT_WARPS) != 0) return "threads";
  if ((factors & OCC_LIMIT_REGISTERS) != 0) return "registers";
  return (factors & OCC_LIMIT_SHARED_MEMORY) != 0 ? "shared memory" : "blocks";
}

}  // namespace

Occupancy occupancy_of(const emulator::LaunchReport& launch) {
  return occupancy_with(launch, course::resources_of(launch.ptx, launch.symbol, current_device().arch));
}

Occupancy occupancy_with(const emulator::LaunchReport& launch, const course::Resources& resources) {
  const Device& device = current_device();
  cudaDeviceProp card{};
  check_cuda(cudaGetDeviceProperties(&card, device.ordinal), "reading the card's properties");
  cudaFuncAttributes attributes{};
  attributes.maxThreadsPerBlock = card.maxThreadsPerBlock;
  attributes.numRegs = resources.registers;
  attributes.maxDynamicSharedSizeBytes = launch.shared_bytes;

  const cudaOccDeviceProp properties(card);
  const cudaOccFuncAttributes kernel(attributes);
  const cudaOccDeviceState state;
  const auto threads = static_cast<int>(launch.block.x * launch.block.y * launch.block.z);
  cudaOccResult result{};
  if (cudaOccMaxActiveBlocksPerMultiprocessor(&result, &properties, &kernel, &state, threads, launch.shared_bytes) !=
      CUDA_OCC_SUCCESS) {
    throw std::runtime_error("CUDA's occupancy calculator does not know the emulated card");
  }
  const int blocks = result.activeBlocksPerMultiprocessor;
  return {resources, blocks, blocks * static_cast<int>(ceil_div(threads, kWarpSize)),
          card.maxThreadsPerMultiProcessor / kWarpSize, limit_in(result.limitingFactors)};
}

}  // namespace gemmsteps
