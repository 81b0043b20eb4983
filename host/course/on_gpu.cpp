// Users' files, in the program that runs them on a GPU.
#include <dlfcn.h>

#include <set>

#include "host/course/rerun.hpp"
#include "host/course/user_step.hpp"
#include "host/launcher/launcher.hpp"

namespace gemmsteps::course {

Target current_target() { return {current_device().arch, {}, current_device().shared_bytes}; }

// The file may call the driver API. cuBLAS it finds in this program.
void UserFile::load_runtime() { dlopen("libcuda.so.1", RTLD_NOW | RTLD_GLOBAL); }

void UserFile::call(const Problem& problem) const {
  const CrashCatcher catcher;
  const std::optional<Finding> stopped = run_host_code([&] { call_unguarded(problem); });
  if (const char* error = entry_.last_error())
    throw Mistake({"cuda_error", std::string("a CUDA call failed: ") + error});
  if (stopped) throw Mistake(*stopped);
}

Finding cause_of_failure(const UserStep& own, const Case& /*test*/) { return own.mistake.value_or(Finding{}); }

Finding cause_on_emulator(const UserStep& own, const Case& test) {
  static std::set<const UserStep*> explained;
  return explained.insert(&own).second ? rerun_on_emulator(own.source, test) : Finding{};
}

std::vector<std::string> take_warnings() { return {}; }

}  // namespace gemmsteps::course
