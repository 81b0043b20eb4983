// Short ways to write test problems.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "host/verify/case.hpp"
#include "host/verify/elements.hpp"

namespace gemmsteps::test {

using Cases = std::vector<Case>;

// The letters give the layouts of A, B and optionally D and C: n for row-major, t for column-major.
Case laid_out(Case test, std::string_view letters);

// Each case in the four layouts of A and B.
Cases in_all_layouts(const Cases& cases);

// Each case with integers, then with normal random inputs.
Cases in_both_checks(const Cases& cases);

// Every line starts on 16 bytes and is followed by NaN. Nothing is repacked, so a kernel meets the edges itself.
Case aligned(Case test);

// Sizes up to `largest`, and everything else that a case can vary, drawn from the seed.
Case random_case(std::uint64_t seed, Index largest);

// For swiglu it doubles n, so that D keeps its size.
Case with_epilogue(Case test, BiasAxis axis, Activation activation);

// The same as random_case, and a bias and an activation drawn too.
Case random_case_with_epilogue(std::uint64_t seed, Index largest);

// New elements for A, B and C, from their positions and present values. An empty function changes nothing.
using Elements = std::function<double(Position, double)>;
using Edit = std::function<void(const Problem&)>;
Edit with_elements(const Elements& a, const Elements& b, const Elements& c = {});

Elements all(double value);
inline double identity(Position at, double /*present*/) { return at.row == at.col ? 1 : 0; }

// D[0, 0] of a problem on the device.
double first_element(const Problem& problem);

}  // namespace gemmsteps::test
