// What the commands do for --kernel files beyond what they do for any step.
#pragma once

#include <span>
#include <vector>

#include "host/cli/flags.hpp"
#include "host/course/user_step.hpp"
#include "host/measure/checks.hpp"

namespace gemmsteps {

using OwnSteps = std::span<const course::UserStep* const>;

void declare_compiler_options(Flags& flags, course::CompilerOptions& options);

// With each size rounded up to what all the files take.
Shape fitted_to(OwnSteps files, Shape shape);

// Problems chosen to catch mistakes: m, n and k all differ, and each is the largest in turn.
std::vector<Shape> probing_shapes(OwnSteps files);

// The shape with other scalars and leading dimensions, as far as the file's function takes them.
std::vector<Shape> variations_of(const Shape& shape, const course::UserFile& file, bool vary_scalars);

// Adds the emulator's warnings to a result, and to a file's failure its cause.
void review(const Step& step, const Case& test, Result& result);

// Adds to a file's failure on a GPU what the emulator says about it.
void review_on_emulator(const Step& step, const Case& test, Result& result);

}  // namespace gemmsteps
