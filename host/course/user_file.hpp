// A user's own CUDA file: compiled into a shared library, loaded, and called. docs/own-kernel.md is its contract.
#pragma once

#include <array>
#include <string>

#include "host/course/compiler.hpp"
#include "host/course/host_code.hpp"
#include "host/course/include/gemmsteps_entry.hpp"
#include "host/launcher/plain_file.hpp"
#include "host/verify/case.hpp"

namespace gemmsteps::course {

// The declaration that a file must have, for messages.
std::string declaration_of(plain::Function function, Type input = Type::f32, bool fuses = false,
                           bool takes_block_scales = false);

// How a function expects its operands to lie in memory.
struct Storage {
  plain::Function function = plain::Function::gemm;
  std::string layout;  // letters for A, B and C; those that are left out are `n`
  Index padding = 0;   // after each line of each matrix; vectors have none

  [[nodiscard]] Placement placement_of(Operand operand) const;
  [[nodiscard]] Case applied_to(Case test) const;
};

class UserFile {
 public:
  // Loads what `compile` made, for good. Throws std::invalid_argument if that fails, or if the file's macros are wrong.
  explicit UserFile(const Path& folder);

  [[nodiscard]] const plain::Contract& contract() const { return entry_.contract; }
  // The default one, and its types.
  [[nodiscard]] const plain::Signature& signature() const { return contract().signatures[0]; }
  [[nodiscard]] Type input() const { return static_cast<Type>(signature().input); }
  [[nodiscard]] Type output() const { return static_cast<Type>(signature().output); }
  [[nodiscard]] Storage storage() const;
  // Of m, n and k.
  [[nodiscard]] std::array<Index, 3> multiples() const {
    return {contract().multiple_of_m, contract().multiple_of_n, contract().multiple_of_k};
  }

  // Calls the file's function on a problem that needs no copy. Throws Mistake if a kernel, a CUDA call or the
  // host code fails. Like `load_runtime`, it is defined once for the GPU and once for the emulator.
  void call(const Problem& problem) const;

 private:
  static void load_runtime();
  void call_unguarded(const Problem& problem) const;

  Path folder_;
  plain::Entry entry_;
};

}  // namespace gemmsteps::course
