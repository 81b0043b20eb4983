// Catches the host touching device memory, by taking away its right to those pages.
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include <atomic>
#include <csignal>

#include "host/emulator/machine/global_memory.hpp"
#include "host/emulator/runtime/runtime.hpp"
#include "host/emulator/text.hpp"

namespace gemmsteps::emulator {
namespace {

int guards = 0;
std::atomic<bool> is_guarded = false;
struct sigaction earlier_action;

struct Touch {
  std::int64_t offset;
  std::uint64_t bytes;  // of the allocation
  const void* code;
};
std::optional<Touch> touch;

Span pages_of(const Span& span) {
  const std::uint64_t page = getpagesize(), first = span.begin / page * page;
  return {first, aligned_up(span.end(), page) - first};
}

void set_guarded(bool guarded) {
  if (is_guarded.exchange(guarded) == guarded) return;
  for_each_device_allocation([guarded](const Span& span) {
    const Span pages = pages_of(span);
    mprotect(pointer_to(pages.begin), pages.bytes, guarded ? PROT_NONE : PROT_READ | PROT_WRITE);
  });
}

const void* code_of([[maybe_unused]] const ucontext_t& context) {
#if defined(__x86_64__)
  return pointer_to(context.uc_mcontext.gregs[REG_RIP]);
#elif defined(__aarch64__)
  return pointer_to(context.uc_mcontext.pc);
#else
  return nullptr;
#endif
}

// On return the instruction runs again: it now succeeds, or else it meets the handler that was there before.
void on_segmentation_fault(int signal, siginfo_t* info, void* context) {
  const std::uint64_t address = address_of(info->si_addr);
  const Region* region = info->si_code == SEGV_ACCERR ? region_near(address) : nullptr;
  if (region == nullptr) {
    sigaction(signal, &earlier_action, nullptr);
    if (info->si_code <= 0) raise(signal);  // it was sent, and no instruction will cause it again
    return;
  }
  touch = {static_cast<std::int64_t>(address - region->span.begin), region->span.bytes,
           code_of(*static_cast<ucontext_t*>(context))};
  set_guarded(false);
  if (is_whole_program()) failed(*take_host_access());
}

}  // namespace

DeviceMemoryGuard::DeviceMemoryGuard() {
  const auto lock = lock_card();
  if (guards++ > 0) return;
  struct sigaction action{};
  action.sa_sigaction = on_segmentation_fault;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigaction(SIGSEGV, &action, &earlier_action);
  set_guarded(true);
}

DeviceMemoryGuard::~DeviceMemoryGuard() {
  const auto lock = lock_card();
  if (--guards > 0) return;
  set_guarded(false);
  sigaction(SIGSEGV, &earlier_action, nullptr);
}

bool is_running_users_code() {
  const auto lock = lock_card();
  return guards > 0;
}

Unguarded::Unguarded() : was_guarded_(is_guarded) { set_guarded(false); }
Unguarded::~Unguarded() { set_guarded(was_guarded_); }

std::optional<Fault> take_host_access() {
  const auto lock = lock_card();
  if (!touch) return std::nullopt;
  const auto [offset, bytes, code] = *touch;
  touch.reset();
  return Fault{.kind = FaultKind::host_access,
               .message = text(name_of(FaultKind::host_access), ": code on the CPU touched byte ", offset, " of ",
                               bytes, " bytes of GPU memory; only kernels and cudaMemcpy can reach that"),
               .host_code = code};
}

}  // namespace gemmsteps::emulator
