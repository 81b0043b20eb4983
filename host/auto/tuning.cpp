#include "host/auto/tuning.hpp"

#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <stdexcept>

namespace gemmsteps {
namespace {

constexpr std::string_view kHeading = "gemmsteps tuning 1", kPlan = "plan ", kArrow = " -> ", kChecksum = "checksum ";

std::string card_of(const Device& device) {
  return device.name + ", " + std::to_string(device.multiprocessors) + " SMs, code for sm_" +
         std::to_string(device.code_arch) + (device.has_wgmma ? "a" : "");
}

// FNV-1a.
std::string checksum_line(std::string_view text) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char c : text) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
  return std::string(kChecksum) + std::to_string(hash) + '\n';
}

std::string tuning_folder() {
  if (const char* named = std::getenv("GEMMSTEPS_TUNING")) return named;
  const char *config = std::getenv("XDG_CONFIG_HOME"), *home = std::getenv("HOME");
  if (config != nullptr && *config != '\0') return std::string(config) + "/gemmsteps";
  return home != nullptr && *home != '\0' ? std::string(home) + "/.config/gemmsteps" : "";
}

void require(bool is_right, const std::string& otherwise) {
  if (!is_right) throw std::invalid_argument(otherwise);
}

Tuning parse_tuning(const std::string& text, const Device& device) {
  const std::string body = text.substr(0, text.rfind(kChecksum));
  std::istringstream lines(body);
  std::string line;
  require(std::getline(lines, line) && line == kHeading, "it does not begin with `" + std::string(kHeading) + "`");
  require(text == body + checksum_line(body), "it is damaged: its checksum is wrong");
  require(std::getline(lines, line) && line == "card " + card_of(device), "it is not for " + card_of(device));

  Tuning tuning;
  if (lines.peek() == 'c') tuning.costs = read_costs(lines);
  while (std::getline(lines >> std::ws, line)) {
    const std::size_t arrow = line.find(kArrow, kPlan.size());
    require(line.starts_with(kPlan) && arrow != std::string::npos, "it has a line that is no plan");
    tuning.plans[line.substr(kPlan.size(), arrow - kPlan.size())] = line.substr(arrow + kArrow.size());
  }
  return tuning;
}

}  // namespace

std::string tuning_key(const Problem& problem) {
  using std::to_string;
  std::string key = std::string(name_of(precision_of(problem))) + ' ' + to_string(problem.m()) + 'x' +
                    to_string(problem.n()) + 'x' + to_string(problem.k()) + " batch=" + to_string(problem.batch);
  const auto add = [&](const char* name, const ConstView& view) {
    key += name + std::string(name_of(view.type)) + (view.layout == Layout::row_major ? ",n," : ",t,") +
           to_string(view.ld) + ',' + to_string(view.batch_stride) + ",+" +
           to_string(reinterpret_cast<std::uintptr_t>(view.data) % kCacheLineBytes);
  };
  add(" a=", problem.a);
  add(" b=", problem.b);
  if (problem.beta != 0) add(" c=", problem.c);
  add(" d=", problem.d);
  if (problem.bias) key += " bias=" + to_string(problem.bias->rows) + 'x' + to_string(problem.bias->cols);
  if (scaling_of(problem) != Scaling::none) key += " scales=" + std::string(name_of(scaling_of(problem)));
  return problem.activation == Activation::none ? key : key + ' ' + std::string(name_of(problem.activation));
}

std::string tuning_path(const Device& device) {
  const std::string folder = tuning_folder();
  if (folder.empty()) return "";
  std::string name;
  for (const char c : card_of(device)) {
    const bool is_plain = (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
    if (c != ',') name += is_plain ? c : '_';
  }
  return folder + '/' + name + ".txt";
}

std::string text_of(const Tuning& tuning, const Device& device) {
  std::string text = std::string(kHeading) + "\ncard " + card_of(device) + '\n';
  if (tuning.costs) text += text_of(*tuning.costs);
  for (const auto& [key, plan] : tuning.plans) text.append(kPlan).append(key).append(kArrow).append(plan) += '\n';
  return text + checksum_line(text);
}

Tuning read_tuning(const std::string& path, const Device& device) {
  std::error_code unknown;
  const std::filesystem::file_status status = std::filesystem::status(path, unknown);
  if (!exists(status)) return {};
  require(is_regular_file(status), "it is not a file");
  std::ostringstream text;
  require(static_cast<bool>(text << std::ifstream(path, std::ios::binary).rdbuf()), "it is empty, or cannot be read");
  return parse_tuning(text.str(), device);
}

}  // namespace gemmsteps
