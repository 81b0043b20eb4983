// What a submission's kernels did with the operands of one problem, and the measures that rules speak of.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "host/course/pipeline_measures.hpp"
#include "host/emulator/counters.hpp"
#include "host/verify/case.hpp"

namespace gemmsteps::course {

// Watches every launch while it exists.
class Trace {
 public:
  explicit Trace(const Problem& problem);

  [[nodiscard]] const Problem& problem() const { return problem_; }
  [[nodiscard]] const std::vector<emulator::LaunchReport>& launches() const { return recording_.launches(); }
  [[nodiscard]] emulator::Counters total() const { return recording_.total(); }

  // Whether kernels read all of A or B, or wrote all of C.
  [[nodiscard]] bool touched_all_of(Operand operand) const;
  // Whether they did that for all three, and multiplied often enough.
  [[nodiscard]] bool kernels_did_the_work() const;
  [[nodiscard]] bool read_output_first() const { return read_output_first_; }
  [[nodiscard]] bool overwrote() const { return overwrote_; }
  [[nodiscard]] const Staging& staging() const { return staging_; }

  enum Level : std::uint8_t { kThread, kWarp, kBlock, kGrid };
  struct Footprint {
    Index rows = 0, cols = 0, elements = 0;  // of C: the most that any one thread, warp or block wrote, or all together
    Index writers = 0;                       // how many wrote anything
  };
  [[nodiscard]] Footprint footprint(Level level) const;
  [[nodiscard]] Index idle_blocks() const;  // that wrote nothing
  // Whether what was written of C is a rectangle that starts at its first element, with one writer for each.
  [[nodiscard]] bool wrote_only_a_corner() const;

 private:
  // The thread that last read an element of A or B, or wrote one of C.
  struct Touch {
    bool happened = false;
    std::array<unsigned, 4> block{};  // the launch, then x, y and z
    int thread = 0;

    bool operator==(const Touch&) const = default;
  };

  void observe(const emulator::WarpAccess& access);
  template <class Visit>
  void for_each_element(Operand operand, const Visit& visit) const;

  Problem problem_;
  std::array<ConstView, 3> views_;
  std::array<std::vector<Touch>, 3> touches_;
  bool read_output_first_ = false;
  bool overwrote_ = false;  // two threads wrote one element of C
  Staging staging_;
  emulator::Recording recording_;
};

struct Measure {
  const char* name;
  const char* meaning;
  double (*of)(const Trace&);
  bool (*blames)(emulator::AccessKind) = nullptr;  // the accesses among which the worst line is worth naming
  double (*of_opcodes)(const Trace&, const Opcodes&) = nullptr;  // for a rule that names some
};

// Throws std::invalid_argument, with the names that exist.
const Measure& measure_named(const std::string& name);

}  // namespace gemmsteps::course
