#include "host/launcher/device.hpp"

#include <algorithm>

#include "host/launcher/launcher.hpp"
#include "kernels/core/compiled_code.hpp"

namespace gemmsteps {
namespace {

Device inspect(int ordinal) {
  cudaDeviceProp properties{};
  check_cuda(cudaGetDeviceProperties(&properties, ordinal), "reading the GPU's properties");
  const CompiledCode code = compiled_code();
  Device device{
      .ordinal = ordinal,
      .name = properties.name,
      .arch = properties.major * 10 + properties.minor,
      .code_arch = code.arch,
      .has_wgmma = code.has_wgmma,
      .multiprocessors = properties.multiProcessorCount,
      .shared_bytes = std::min(static_cast<int>(properties.sharedMemPerBlockOptin), shared_bytes_of_arch(code.arch)),
      .l2_bytes = properties.l2CacheSize};
  // A cluster lives in one group of multiprocessors, and the groups differ in size from card to card.
  for (int size = 1; device.has_wgmma && size <= kLargestCluster; ++size) {
    device.clusters.at(size) = size == 1 ? device.multiprocessors : clusters_at_once(size, device.shared_bytes);
  }
  return device;
}

std::string sm(int arch) { return "sm_" + std::to_string(arch); }

}  // namespace

int shared_bytes_of_arch(int arch) {
  if (arch < 80) return 64 * 1024;
  if (arch == 80 || arch == 87) return 163 * 1024;
  if (arch >= 90 && arch < 120) return 227 * 1024;
  return 99 * 1024;
}

int device_count() {
  static const int count = [] {
    int found = 0;
    const cudaError_t result = cudaGetDeviceCount(&found);
    if (result == cudaSuccess) return found;
    static_cast<void>(cudaGetLastError());
    throw Error(Failure::unsupported, std::string("no usable NVIDIA GPU: ") + cudaGetErrorString(result));
  }();
  return count;
}

const Device& current_device() {
  int ordinal = 0;
  if (device_count() > 1) check_cuda(cudaGetDevice(&ordinal), "finding the current GPU");
  return per_device<inspect>(ordinal);
}

bool meets(const Device& device, const Needs& needs) {
  return device.code_arch >= needs.arch && (device.has_wgmma || !needs.wgmma) &&
         device.shared_bytes >= needs.shared_bytes;
}

std::string shortfall(const Device& device, const Needs& needs) {
  const std::string rebuild =
      "; rebuild with -DCMAKE_CUDA_ARCHITECTURES=" + std::to_string(device.arch) + (device.arch == 90 ? "a" : "");
  if (needs.wgmma && device.arch != 90) return "needs a Hopper GPU (sm_90a); this one is " + sm(device.arch);
  if (device.arch < needs.arch) return "needs " + sm(needs.arch) + " or newer; this GPU is " + sm(device.arch);
  if (device.code_arch == 0) return "this build has no code for this GPU (" + sm(device.arch) + ")" + rebuild;
  if (device.code_arch < needs.arch || (needs.wgmma && !device.has_wgmma)) {
    return "needs code for " + (needs.wgmma ? "sm_90a" : sm(needs.arch)) + ", but this build has " +
           sm(device.code_arch) + rebuild;
  }
  return "needs " + std::to_string(needs.shared_bytes) + " bytes of shared memory per block; this GPU has " +
         std::to_string(device.shared_bytes);
}

}  // namespace gemmsteps
