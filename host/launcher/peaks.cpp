#include "host/launcher/peaks.hpp"

#include <algorithm>
#include <array>

#include "kernels/core/error.hpp"

namespace gemmsteps {
namespace {

constexpr double kLaunchSeconds = 1.5e-6;
constexpr double kFastestGraphicsClockHz = 3.5e9;
constexpr int kFirstFp8Arch = 89;

// FLOP per clock and multiprocessor, for the best card of each architecture.
struct Rates {
  int arch = 0;
  bool graphics = false;
  int f32 = 0, f64 = 0;
  int tensor_16_bit = 0, tensor_tf32 = 0, tensor_f64 = 0;
};

Rates rates_of(int arch) {
  constexpr std::array<Rates, 7> kRates{{
      {75, true, 128, 4, 1024, 0, 0},
      {80, false, 128, 64, 2048, 1024, 128},
      {86, true, 256, 4, 1024, 512, 4},
      {89, true, 256, 4, 1024, 512, 4},
      {90, false, 256, 128, 4096, 2048, 256},
      {100, false, 256, 128, 8192, 4096, 128},
      {120, true, 256, 4, 1024, 512, 4},
  }};
  const auto* found = std::ranges::find(kRates, arch, &Rates::arch);
  return found == kRates.end() ? Rates{} : *found;
}

}  // namespace

double Peaks::cuda_cores(Precision precision) const {
  const Rates rates = rates_of(arch);
  return clock_hz * multiprocessors * (precision == Precision::f64 ? rates.f64 : rates.f32);
}

double Peaks::tensor_cores(Precision precision, int products) const {
  const Rates rates = rates_of(arch);
  int rate = rates.tensor_16_bit;
  if (precision == Precision::tf32 && products == 1) rate = rates.tensor_tf32;
  if (precision == Precision::fp8) rate = arch >= kFirstFp8Arch ? 2 * rate : 0;
  if (tensor_core_rate == TensorCoreRate::half) rate /= 2;
  if (precision == Precision::int8) rate = 2 * rates.tensor_16_bit;  // GeForce cards hold back only FP32 sums
  if (precision == Precision::f64) rate = rates.tensor_f64;
  return tensor_core_rate == TensorCoreRate::none ? 0 : clock_hz * multiprocessors * rate / products;
}

double Peaks::of(const Kernel& kernel) const {
  if (kernel.traits.units == Units::cpu) return 0;
  if (kernel.traits.units == Units::cuda_cores) return cuda_cores(kernel.precision);
  if (kernel.traits.units == Units::fp64_tensor_cores) return tensor_cores(Precision::f64);
  return tensor_cores(kernel.precision, kernel.traits.products);
}

double Peaks::headroom() const { return rates_of(arch).graphics ? kFastestGraphicsClockHz / clock_hz : 1.02; }

double Peaks::floor_seconds(double bytes, double flops, double flops_per_second) const {
  if (bytes_per_second == 0 || flops_per_second == 0) return 0;
  return kLaunchSeconds + std::max(bytes / bytes_per_second, flops / flops_per_second);
}

TensorCoreRate tensor_core_rate_of(std::string_view name, int arch) {
  // The TU116 and TU117 chips, under all their names. They run tensor-core instructions on slow stand-in units.
  constexpr std::array kWithout{"GTX 16", "MX450",  "MX550",  " T400",  " T500",   " T550",
                                " T600",  " T1000", " T1200", " T2000", "CMP 30HX"};
  const auto named = [&](const char* part) { return name.find(part) != std::string_view::npos; };
  if (arch == 75 && std::ranges::any_of(kWithout, named)) return TensorCoreRate::none;
  return named("GeForce") ? TensorCoreRate::half : TensorCoreRate::full;
}

Peaks peaks_of(const NamedCard& card) {
  return {card.arch, card.multiprocessors, card.clock_mhz * 1e6, card.memory_gbps * 1e9,
          tensor_core_rate_of(card.name, card.arch)};
}

Peaks read_peaks(const Device& device) {
  const auto attribute = [&](cudaDeviceAttr which) {
    int value = 0;
    check_cuda(cudaDeviceGetAttribute(&value, which, device.ordinal), "reading the GPU's rates");
    return value;
  };
  const auto* named = std::ranges::find(kCards, device.name, &NamedCard::name);
  if (named != kCards.end() && attribute(cudaDevAttrClockRate) == 0) return peaks_of(*named);
  // Clocks are given in kHz, and memory moves data on both edges of its clock.
  return {
      .arch = device.arch,
      .multiprocessors = device.multiprocessors,
      .clock_hz = 1e3 * attribute(cudaDevAttrClockRate),
      .bytes_per_second = 2e3 * attribute(cudaDevAttrMemoryClockRate) * attribute(cudaDevAttrGlobalMemoryBusWidth) / 8,
      .tensor_core_rate = tensor_core_rate_of(device.name, device.arch)};
}

}  // namespace gemmsteps
