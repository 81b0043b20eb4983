#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "host/baselines/baselines.hpp"
#include "host/cli/card_option.hpp"
#include "host/cli/output/results.hpp"
#include "host/launcher/launcher.hpp"
#include "host/measure/gpu.hpp"

namespace gemmsteps {
namespace {

class Facts {
 public:
  explicit Facts(bool visible) : table_({{"property", -36}, {"value", -1}}, visible) {}

  void add(const std::string& key, const std::string& label, const std::string& text) {
    record[key] = text;
    table_.row({label, text});
  }
  void add(const std::string& key, const std::string& label, Index count, std::string_view unit = "") {
    record[key] = count;
    table_.row({label, fmt::format("{} {}", count, unit)});
  }
  // A rate of 0 is one that the card lacks, or that is not known.
  void add_rate(const std::string& key, const std::string& label, double rate, std::string_view unit) {
    if (rate == 0) return;
    record[key] = rate;
    table_.row({label, fmt::format("{} {}", rate_text(rate), unit)});
  }

  Json record;

 private:
  Table table_;
};

void add_peaks(Facts& facts, const Peaks& peaks) {
  facts.add_rate("clock_mhz", "clock", peaks.clock_hz / 1e6, "MHz");
  for (const Precision precision : {Precision::f64, Precision::f32}) {
    facts.add_rate(fmt::format("peak_cuda_cores_{}_tflops", name_of(precision)),
                   fmt::format("peak, CUDA cores, {}", name_of(precision)), peaks.cuda_cores(precision) / 1e12,
                   "TFLOP/s");
  }
  for (const Precision precision : {Precision::f64, Precision::tf32, Precision::f16, Precision::int8, Precision::fp8}) {
    facts.add_rate(fmt::format("peak_tensor_cores_{}_tflops", name_of(precision)),
                   fmt::format("peak, tensor cores, {}", name_of(precision)), peaks.tensor_cores(precision) / 1e12,
                   precision == Precision::int8 ? "TOP/s" : "TFLOP/s");
  }
  facts.add_rate("peak_memory_gbps", "peak, memory", peaks.bytes_per_second / 1e9, "GB/s");
}

void add_named_card(Facts& facts, const NamedCard& card) {
  facts.add("card", "published figures of", std::string(card.name));
  facts.add("card_architecture", "its architecture", fmt::format("sm_{}", card.arch));
  facts.add("card_multiprocessors", "its multiprocessors", card.multiprocessors);
  facts.add("card_l2_bytes", "its L2 cache", Index{card.l2_kib} << 10, "bytes");
  add_peaks(facts, peaks_of(card));
}

void add_measurements(Facts& facts) {
  facts.add("driver", "driver", driver_version());
  facts.add("cuda", "CUDA runtime", runtime_version());
  facts.add("cublas", "cuBLAS", cublas_version());
  facts.add("memory_mib", "memory", memory_bytes() >> 20, "MiB");
  add_peaks(facts, current_peaks());
  const Bandwidths rates = measure_bandwidths();
  facts.add_rate("device_to_device_gbps", "measured, device to device (r + w)", rates.within / 1e9, "GB/s");
  facts.add_rate("host_to_device_gbps", "measured, host to device, pinned", rates.pinned.up / 1e9, "GB/s");
  facts.add_rate("device_to_host_gbps", "measured, device to host, pinned", rates.pinned.down / 1e9, "GB/s");
  facts.add_rate("pageable_to_device_gbps", "measured, host to device, pageable", rates.pageable.up / 1e9, "GB/s");
  facts.add_rate("device_to_pageable_gbps", "measured, device to host, pageable", rates.pageable.down / 1e9, "GB/s");
  const Latencies latencies = measure_latencies();
  facts.add_rate("shared_latency_cycles", "measured latency, shared memory", latencies.shared, "cycles");
  facts.add_rate("l1_latency_cycles", "measured latency, L1 cache", latencies.l1, "cycles");
  facts.add_rate("l2_latency_cycles", "measured latency, L2 cache", latencies.l2, "cycles");
  facts.add_rate("dram_latency_cycles", "measured latency, DRAM", latencies.dram, "cycles");
}

struct ShowDevice {
  std::optional<std::string> json_path;
  const NamedCard* card = nullptr;

  void declare(Flags& flags) {
    declare_card(flags, card, "Show this card's published figures");
    flags.json(json_path);
  }

  [[nodiscard]] int run() const {
    const Device& device = current_device();
    JsonOutput json(json_path);
    Facts facts(!json.replaces_table());
    facts.record["emulated"] = kEmulated;
    facts.add("name", kEmulated ? "emulated GPU" : "GPU", device.name);
    facts.add("architecture", "architecture", fmt::format("sm_{}", device.arch));
    facts.add("code", "code in this build",
              device.code_arch == 0 ? "none" : fmt::format("sm_{}{}", device.code_arch, device.has_wgmma ? "a" : ""));
    facts.add("multiprocessors", "multiprocessors", device.multiprocessors);
    facts.add("shared_bytes", "shared memory per block", device.shared_bytes, "bytes");
    facts.add("l2_bytes", "L2 cache", device.l2_bytes, "bytes");
    if (card == nullptr && !kEmulated) {
      add_measurements(facts);
    } else {
      add_named_card(facts, card != nullptr ? *card : card_for(device.arch));
    }
    json.append(dump(facts.record));
    json.finish();
    return 0;
  }
};

}  // namespace

Action declare_device(Flags& flags) { return action_of<ShowDevice>(flags); }

}  // namespace gemmsteps
