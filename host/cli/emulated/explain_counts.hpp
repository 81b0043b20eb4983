// One step on one problem, verified and then counted: what `explain` and the emulated ladder show.
#pragma once

#include <string>
#include <vector>

#include "host/cli/session.hpp"
#include "host/course/occupancy.hpp"
#include "host/emulator/counters.hpp"

namespace gemmsteps {

// The thread that last stored to an address, or computed what TMA stored there.
struct Writer {
  int launch = 0;
  uint3 block{};
  int thread = 0;
};

struct Counted {
  Result result;
  Plan plan;
  std::vector<Writer> writers;                   // of the first D, row by row, if they were asked for
  std::vector<emulator::LaunchReport> launches;  // of one call; none unless its result was right
  std::vector<Occupancy> occupancies;            // of each launch, if they were asked for
  emulator::Counters total;

  [[nodiscard]] double flop_per_byte() const;
};

// Small enough to emulate in a second, and large enough to fill every step's tiles.
Defaults counting_defaults(std::vector<const Step*> steps);

Counted count(const Job& job, const Step& step, bool with_writers = false);

Json record_of(const Counted& counted);

std::string access_text(const emulator::LineReport& line);       // "global load of A"
std::string bytes_text(std::int64_t bytes);                      // "1.50 MiB"
std::string per_request_text(const emulator::Traffic& traffic);  // "-" if there are no requests

}  // namespace gemmsteps
