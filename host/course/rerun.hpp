// A file that failed on a GPU is run on the emulator, which can name the line.
#pragma once

#include "host/course/compiler.hpp"
#include "host/course/finding.hpp"
#include "host/verify/case.hpp"

namespace gemmsteps::course {

// Tries the case itself if it is small, and then `check`'s own problems. If the emulator finds nothing, the finding has
// no diagnosis, and its message says why.
Finding rerun_on_emulator(const Source& source, const Case& test);

}  // namespace gemmsteps::course
