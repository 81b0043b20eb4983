// What a comparison with the reference found.
#pragma once

#include <limits>
#include <optional>
#include <string>

#include "kernels/core/step.hpp"

namespace gemmsteps {

struct WrongElement {
  Index matrix = 0, row = 0, col = 0;
  double got = 0, expected = 0;
  double allowed = 0;  // the largest difference that would have passed
};

struct Verdict {
  Index elements = 0;
  Index wrong = 0;
  Index unwritten = 0;  // wrong elements that still hold the poison
  Index trampled = 0;   // elements of D's padding and guard bands that changed
  bool inputs_changed = false;

  // Errors are relative to |alpha| |A| |B| + |bias| + |beta| |C|, element by element, over the finite elements.
  double max_error = 0;
  double rms_error = 0;
  double share_of_bound = 0;  // the largest error as a fraction of what was allowed; 0 in an exact check

  std::optional<WrongElement> first_wrong;
  std::string pattern;  // of the wrong elements: "all", "the last column", "one tile: rows 32-63, columns 0-31", ...

  [[nodiscard]] bool passed() const { return wrong == 0 && trampled == 0 && !inputs_changed; }
};

// The smallest range of rows, columns or matrices that holds every wrong element.
struct Range {
  Index first = std::numeric_limits<Index>::max();
  Index last = -1;

  [[nodiscard]] Index size() const { return last - first + 1; }
};

struct Region {
  Range matrices, rows, cols;
};

std::string pattern_of(Index wrong, const Region& region, const Problem& problem, const Tile& block);

// One line: the errors of a result that passed, else the count, the pattern and the first wrong element.
std::string describe(const Verdict& verdict);

}  // namespace gemmsteps
