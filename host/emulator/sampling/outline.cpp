#include "host/emulator/sampling/outline.hpp"

#include <algorithm>
#include <map>
#include <utility>

namespace gemmsteps::emulator {
namespace {

constexpr std::uint32_t kRegisterBytes = 4 * kLanes;

bool has(std::string_view opcode, std::string_view part) { return opcode.find(part) != std::string_view::npos; }

Role role_of(std::string_view opcode) {
  // The first row whose start and part both fit counts.
  struct Row {
    std::string_view start, part;
    Role role;
  };
  using enum Role;
  static constexpr Row kRows[] = {
      {"bra", "", branch},
      {"ld", ".param", compute},
      {"ld", ".const", compute},
      {"st", ".param", compute},
      {"ld", "", load},
      {"st", "", store},
      {"wmma.load", "", load},
      {"wmma.store", "", store},
      {"atom.", "", atomic},
      {"red.", "", atomic},
      {"mma.", "", mma},
      {"wmma.", "", mma},
      {"", ".commit_group", commit},
      {"", ".wait_group", wait_group},
      {"cp.", ".wait_all", wait_group},
      {"wgmma.mma_async", "", wgmma},
      {"cp.", ".bulk_group", tma_store},
      {"cp.", ".bulk", tma_load},
      {"cp.", ".mbarrier", arrive_after_copies},
      {"cp.", "", cp_async},
      {"mbarrier.", "_wait", wait},
      {"bar.warp", "", compute},
      {"mbarrier.", ".arrive", arrive},
      {"bar", ".arrive", arrive},
      {"bar", ".wait", wait},
      {"bar", "", arrive_and_wait},
  };
  const auto* row = std::ranges::find_if(
      kRows, [&](const Row& each) { return opcode.starts_with(each.start) && has(opcode, each.part); });
  return row == std::end(kRows) ? compute : row->role;
}

// Plain accesses to global memory are all that other warps can do without.
bool may_be_private_or_shared(std::string_view opcode) { return !has(opcode, ".global"); }

class Slicer {
 public:
  Slicer(const Kernel& kernel, const std::vector<SampledInstruction>& code)
      : kernel_(kernel), code_(code), steers_(code.size()) {}

  std::vector<bool> run() {
    for (changed_ = true; std::exchange(changed_, false);) {
      Live live(kernel_.register_bytes / kRegisterBytes);
      for (std::size_t pc = code_.size(); pc-- > 0;) {
        take(pc, live);
        if (const auto target = live_at_.find(pc); target != live_at_.end() && target->second != live) {
          target->second = live;
          changed_ = true;
        }
      }
    }
    return steers_;
  }

 private:
  using Live = std::vector<char>;  // the registers that steering instructions will read

  void take(std::size_t pc, Live& live) {
    const SampledInstruction& instruction = code_[pc];
    const Instruction& decoded = kernel_.code[pc];
    const std::string_view opcode = instruction.opcode;
    const Role role = instruction.role;
    const bool is_guarded = decoded.guard != kNoSlot;
    if (role == Role::branch) {
      const auto [target, is_new] = live_at_.try_emplace(decoded.number, live.size());
      changed_ |= is_new;
      std::ranges::transform(live, target->second, live.begin(), std::bit_or{});
    }
    const bool is_used = std::ranges::any_of(instruction.results, [&](std::uint32_t result) { return live[result]; });
    const bool is_plain =
        (role != Role::load && role != Role::store) || kernel_.sites[decoded.site].operation == Operation::plain;
    // Whatever is done to an mbarrier matters to those who wait for it, even if nobody uses the result.
    const bool only_gives_results =
        role <= Role::mma && role != Role::atomic && decoded.results != 0 && !opcode.starts_with("mbarrier.");
    const bool is_optional = role == Role::store ? !may_be_private_or_shared(opcode) : only_gives_results;
    if (is_optional && is_plain && !is_used) return;
    steers_[pc] = true;
    if (role == Role::load && may_be_private_or_shared(opcode) && !std::exchange(stores_steer_, true)) changed_ = true;
    for (const std::uint32_t result : instruction.results) live[result] &= static_cast<char>(is_guarded);
    if (is_guarded) live[decoded.guard / kRegisterBytes] = 1;
    std::size_t needed = instruction.sources.size();
    if (role == Role::store && is_plain && !stores_steer_) needed = opcode.starts_with("wmma") ? 2 : 1;
    if (role == Role::wgmma) needed = 0;
    for (std::size_t i = 0; i < needed; ++i) live[instruction.sources[i]] = 1;
  }

  const Kernel& kernel_;
  const std::vector<SampledInstruction>& code_;
  std::vector<bool> steers_;
  std::map<std::size_t, Live> live_at_;  // by the target of a branch
  bool stores_steer_ = false;            // because a load of what they may store does
  bool changed_ = false;
};

}  // namespace

std::vector<SampledInstruction> outline_of(const Kernel& kernel) {
  std::vector<SampledInstruction> code;
  std::map<std::uint32_t, std::string> files;  // finding a file's path takes system calls
  for (const Instruction& decoded : kernel.code) {
    const std::string_view opcode = kernel.origins[code.size()].opcode;
    SampledInstruction& instruction = code.emplace_back(opcode, role_of(opcode));
    const Place place = kernel.origins[code.size() - 1].place;
    if (!files.contains(place.file)) files[place.file] = kernel.source_of(place).file;
    instruction.source = {files[place.file], static_cast<int>(place.line)};
    instruction.group_kind = opcode.starts_with("wgmma") ? Role::wgmma
                             : has(opcode, ".bulk")      ? Role::tma_store
                                                         : Role::cp_async;
    if (instruction.role == Role::wait_group) instruction.pending_groups = static_cast<int>(decoded.number);
    // Before the accumulators come two descriptors and a flag.
    instruction.a_in_registers = instruction.role == Role::wgmma && decoded.sources > decoded.results + 3;
    for (int i = 0; i < decoded.results; ++i) instruction.results.push_back(decoded.result(i) / kRegisterBytes);
    for (int i = 0; i < decoded.sources; ++i) instruction.sources.push_back(decoded.source(i) / kRegisterBytes);
    if (decoded.guard != kNoSlot) instruction.sources.push_back(decoded.guard / kRegisterBytes);
  }
  return code;
}

std::vector<std::uint32_t> next_steering(const Kernel& kernel, const std::vector<SampledInstruction>& code) {
  const std::vector<bool> steers = Slicer(kernel, code).run();
  std::vector<std::uint32_t> next(code.size() + 1, static_cast<std::uint32_t>(code.size()));
  for (auto pc = static_cast<std::uint32_t>(code.size()); pc-- > 0;) next[pc] = steers[pc] ? pc : next[pc + 1];
  return next;
}

std::string ptx_of_only(const Kernel& kernel) {
  const std::string& text = kernel.module->text;
  std::vector<std::size_t> bodies;
  for (const auto& [name, function] : kernel.module->functions) {
    if (function.is_kernel && function.body && &function != kernel.function) bodies.push_back(*function.body);
  }
  if (kernel.module->is_debug) return text;  // its sections name labels in every kernel
  std::ranges::sort(bodies);
  std::string kept;
  std::size_t at = 0;
  for (const std::size_t body : bodies) {
    kept.append(text, at, body - at).append("{ ret; }");
    at = body + 1;
    for (int depth = 1; depth > 0; ++at) depth += text.at(at) == '{' ? 1 : text[at] == '}' ? -1 : 0;
  }
  return kept.append(text, at);
}

}  // namespace gemmsteps::emulator
