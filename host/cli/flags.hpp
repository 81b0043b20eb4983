// How commands declare their options. CLI11 does the work, and stays inside flags.cpp because it is slow to compile.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace CLI {
class App;
}

namespace gemmsteps {

double parse_number(const std::string& text);

// A name is "--option", or a bare word for a positional argument. The variables must outlive the parse.
class Flags {
 public:
  explicit Flags(CLI::App& app) : app_(app) {}

  void flag(const std::string& name, bool& value, const std::string& help);

  // `read` gets the text, and throws std::invalid_argument to refuse it.
  void option(const std::string& name, const std::string& placeholder,
              const std::function<void(const std::string&)>& read, const std::string& help);
  // The same for an option whose value may be left out, in which case `read` gets `bare`.
  void option_or(const std::string& name, const std::string& placeholder, const std::string& bare,
                 const std::function<void(const std::string&)>& read, const std::string& help);
  void text(const std::string& name, const std::string& placeholder, std::string& value, const std::string& help);
  void number(const std::string& name, const std::string& placeholder, double& value, const std::string& help);
  void count(const std::string& name, std::int64_t& value, const std::string& help);

  // May be repeated. A `list` is also split at commas.
  void repeated(const std::string& name, const std::string& placeholder, std::vector<std::string>& values,
                const std::string& help);
  void list(const std::string& name, const std::string& placeholder, std::vector<std::string>& values,
            const std::string& help);

  // The same, but one value each time, so that a positional argument may follow.
  void each(const std::string& name, const std::string& placeholder, std::vector<std::string>& values,
            const std::string& help);

  // --name [FILE]. Without a file the value is "-", which means standard output.
  void output(const std::string& name, std::optional<std::string>& path, const std::string& help);
  void json(std::optional<std::string>& path);

 private:
  CLI::App& app_;
};

// Does a command's work and returns the exit code. Bad input throws std::invalid_argument.
using Action = std::function<int()>;

struct Command {
  const char* name;
  const char* summary;
  Action (*declare)(Flags&);  // null in the GPU program for a command that only the emulator has
};

// Parses the command line, and runs the command that it names, or `main_job` if it names none.
int dispatch(std::span<const Command> commands, const Action& main_job, int argc, char** argv);

// For a struct with `void declare(Flags&)` and `int run()`.
template <class Options>
Action action_of(Flags& flags) {
  const auto options = std::make_shared<Options>();
  options->declare(flags);
  return [options] { return options->run(); };
}

}  // namespace gemmsteps
