// --kernel: a user's own file as a step.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "host/course/user_file.hpp"
#include "kernels/core/step.hpp"

namespace gemmsteps::course {

struct UserStep {
  UserStep(Source compiled, Path compiled_into);

  Source source;
  Path folder;
  UserFile file;
  Step step;                       // named after the file
  std::optional<Finding> mistake;  // that ended its latest call
  unsigned alarm_seconds = 0;      // if not 0, each call sets SIGALRM to come after so long
};

// Compiles and loads the file. The step lasts as long as the program. Throws std::invalid_argument.
const UserStep& load_step(const std::string& path, const CompilerOptions& options);
// The same for a file that has been compiled into `folder` already.
UserStep& load_compiled_step(const Source& source, const Path& folder);

// Null for a step of ours.
const UserStep* as_user_step(const Step& step);

// These three are defined once for the GPU and once for the emulator.
// Why the step has just failed on this case, as far as that can be told.
Finding cause_of_failure(const UserStep& own, const Case& test);
// The same for a failure on a GPU, from a run on the emulator. Empty if that was done for this step already, or if this
// is the emulator.
Finding cause_on_emulator(const UserStep& own, const Case& test);
// About the kernels that ran since the last call.
std::vector<std::string> take_warnings();

}  // namespace gemmsteps::course
