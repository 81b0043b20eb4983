// Users' files, in the program that runs them on the emulator.
#include <dlfcn.h>
#include <fmt/core.h>

#include "host/course/diagnosis.hpp"
#include "host/course/user_step.hpp"
#include "host/emulator/unoptimised.hpp"
#include "host/verify/trial.hpp"

namespace gemmsteps::course {

Target current_target() {
  Dl_info library{};
  dladdr(dlsym(RTLD_DEFAULT, "cudaMalloc"), &library);
  // Not current_device(), which needs the library's kernels for this card, as a whole program does not.
  cudaDeviceProp card{};
  check_cuda(cudaGetDeviceProperties(&card, 0), "reading the emulated card's properties");
  return {card.major * 10 + card.minor, std::filesystem::absolute(library.dli_fname),
          static_cast<int>(card.sharedMemPerBlockOptin)};
}

void UserFile::load_runtime() {}

void UserFile::call(const Problem& problem) const {
  std::optional<Finding> stopped;
  {
    const emulator::UnoptimisedCode unoptimised(read_generated(folder_ / kUnoptimisedPtx));
    const CrashCatcher catcher;
    const emulator::DeviceMemoryGuard guard;
    stopped = run_host_code([&] { call_unguarded(problem); });
  }
  // A fault comes first, because the host code may have given up on seeing it.
  const char* error = entry_.last_error();
  if (const auto fault = emulator::take_fault()) throw Mistake(diagnose(*fault, problem));
  if (error != nullptr) {
    throw Mistake({"cuda_error", fmt::format("a CUDA call failed: {}\nThe pointers that you get are in GPU memory "
                                             "already; they need no cudaMalloc, cudaMemcpy or cudaFree.",
                                             error)});
  }
  if (stopped) throw Mistake(*stopped);
}

Finding cause_of_failure(const UserStep& own, const Case& test) {
  if (own.mistake) return *own.mistake;
  const bool in_f16 = own.step.kernels.front().traits.may_sum_in_f16;
  const Case exact = with_inputs(test, in_f16 ? Inputs::signs : Inputs::integers);
  Case random = test;
  random.sums_in_f16 = in_f16;
  for (const Case& one : {exact, random}) {
    Trial trial(one);
    const Trace trace(trial.problem());
    const Verdict verdict = trial.check(own.step);
    if (!verdict.passed()) return advice_on(verdict, trace, is_exact(one.inputs));
  }
  return {};
}

Finding cause_on_emulator(const UserStep& /*own*/, const Case& /*test*/) { return {}; }

std::vector<std::string> take_warnings() {
  std::vector<std::string> messages;
  for (const emulator::Warning& warning : emulator::take_warnings()) messages.push_back(warning.message);
  return messages;
}

}  // namespace gemmsteps::course
