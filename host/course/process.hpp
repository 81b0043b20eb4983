// Work in a child process, under limits. This guards against accidents, and is no security sandbox.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "host/course/channel.hpp"
#include "host/course/files.hpp"

namespace gemmsteps::course {

struct Limits {
  std::chrono::steady_clock::time_point deadline;
  std::int64_t memory_bytes = 0;

  static Limits from_now(double seconds, std::int64_t mebibytes);
  static Limits none() { return {std::chrono::steady_clock::time_point::max(), INT64_MAX}; }
};

struct Ending {
  bool timed_out = false;
  int signal = 0;
  int exit_code = 0;
  std::int64_t peak_bytes = 0;
  std::string output;  // the start of what it wrote to standard output and standard error

  [[nodiscard]] bool succeeded() const { return !timed_out && signal == 0 && exit_code == 0; }
};

// A child works in `folder`, has none of our files open, and whatever it starts ends with it.
class Child {
 public:
  Child(const std::function<void()>& work, const Path& folder, const Limits& limits);
  ~Child();
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  // Reads its output for a moment, and tells whether `wait` would return at once.
  bool is_done();
  Ending wait();

 private:
  int id_ = 0;  // 0 once it has been waited for
  std::array<int, 2> pipe_{};
  std::chrono::steady_clock::time_point deadline_;
  Ending ending_;
};

// A program that shares our output and folder, has no limits, and talks to us until we close its channel.
class Coprocess {
 public:
  explicit Coprocess(const std::vector<std::string>& command);
  ~Coprocess() { wait(); }
  Coprocess(const Coprocess&) = delete;
  Coprocess& operator=(const Coprocess&) = delete;

  [[nodiscard]] Channel channel() const { return Channel(socket_); }
  // For that program. Throws std::invalid_argument if it was not started as a coprocess.
  static Channel channel_to_parent();

  // Closes the channel first. The ending holds no output.
  Ending wait();

 private:
  int id_ = 0;  // 0 once it has been waited for
  int socket_ = -1;
};

// Replaces a child by a program. No shell is involved.
[[noreturn]] void become(std::vector<std::string> command);
// Throws std::invalid_argument if `become` could not start the program.
void require_started(const Ending& ending, const std::string& program);

// All three in one.
Ending run_program(const std::vector<std::string>& command, const Path& folder, const Limits& limits);

// A program that shares our input, output and folder, and has no limits. The ending holds no output.
Ending run_in_foreground(const std::vector<std::string>& command);

}  // namespace gemmsteps::course
