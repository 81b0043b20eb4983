// The timeline of `explain --html`, as page/timeline.js reads it.
#pragma once

#include "host/cli/emulated/explain_counts.hpp"

namespace gemmsteps {

// Of the first block of the launch that does most. It has only a `refusal` if a block cannot run without the others.
Json timeline_of(const Step& step, const Case& test, const Counted& counted);

}  // namespace gemmsteps
