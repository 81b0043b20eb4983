#include "host/course/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <utility>

namespace gemmsteps::course {
namespace {

constexpr std::size_t kMostOutput = 65536;
constexpr rlim_t kLargestWrittenFile = rlim_t{256} << 20;
constexpr int kNotStarted = 127;
constexpr int kPollMilliseconds = 5;
constexpr const char* kSocketVariable = "GEMMSTEPS_PARENT_SOCKET";

void require(bool done, const char* action) {
  if (!done) throw std::system_error(errno, std::generic_category(), action);
}

void limit(int resource, rlim_t most) {
  const rlimit both{most, most};
  setrlimit(resource, &both);  // it fails only where a lower limit holds already
}

// Result files, and whatever our own caller left open, are not for a child to write to or to keep open.
void close_inherited_files() {
  std::vector<int> descriptors;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    descriptors.push_back(std::stoi(entry.path().filename()));
  }
  for (const int descriptor : descriptors) {
    if (descriptor > STDERR_FILENO) close(descriptor);
  }
}

[[noreturn]] void be_child(const std::function<void()>& work, const Path& folder, const Limits& limits,
                           int output) noexcept {
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  limit(RLIMIT_DATA, static_cast<rlim_t>(limits.memory_bytes));
  limit(RLIMIT_FSIZE, kLargestWrittenFile);
  limit(RLIMIT_CORE, 0);
  dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
  dup2(output, STDOUT_FILENO);
  dup2(output, STDERR_FILENO);
  close_inherited_files();
  if (chdir(folder.c_str()) != 0) _exit(kNotStarted);
  work();
  std::fflush(stdout);
  _exit(0);
}

// Keeps the start and drops the rest, so that a child which prints without end neither blocks nor fills our memory.
bool read_some(int input, std::string& output) {
  pollfd waiting{.fd = input, .events = POLLIN};
  if (poll(&waiting, 1, kPollMilliseconds) <= 0) return false;
  std::array<char, 65536> buffer;
  const auto count = static_cast<std::size_t>(std::max<ssize_t>(read(input, buffer.data(), buffer.size()), 0));
  output.append(buffer.data(), std::min(count, kMostOutput - output.size()));
  return count > 0;
}

// Leaves the child unreaped, so that its id still names its process group.
bool has_ended(pid_t child) {
  siginfo_t info{};
  return waitid(P_PID, static_cast<id_t>(child), &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

pid_t start_child() {
  std::fflush(nullptr);
  const pid_t child = fork();
  require(child >= 0, "starting a process");
  return child;
}

void reap(pid_t child, Ending& ending) {
  int status = 0;
  rusage usage{};
  wait4(child, &status, 0, &usage);
  ending.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  ending.exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
  ending.peak_bytes = std::int64_t{usage.ru_maxrss} * 1024;
}

}  // namespace

Limits Limits::from_now(double seconds, std::int64_t mebibytes) {
  return {std::chrono::steady_clock::now() + std::chrono::milliseconds(static_cast<std::int64_t>(1e3 * seconds)),
          mebibytes << 20};
}

Child::Child(const std::function<void()>& work, const Path& folder, const Limits& limits) : deadline_(limits.deadline) {
  require(pipe2(pipe_.data(), O_CLOEXEC) == 0, "creating a pipe");
  id_ = start_child();
  if (id_ == 0) be_child(work, folder, limits, pipe_[1]);
  setpgid(id_, id_);
}

Child::~Child() {
  if (id_ != 0) {
    kill(-id_, SIGKILL);
    waitpid(id_, nullptr, 0);
  }
  for (const int end : pipe_) close(end);
}

bool Child::is_done() {
  if (ending_.timed_out || has_ended(id_)) return true;
  read_some(pipe_[0], ending_.output);
  ending_.timed_out = std::chrono::steady_clock::now() > deadline_;
  return ending_.timed_out;
}

Ending Child::wait() {
  while (!is_done()) continue;
  kill(-id_, SIGKILL);
  reap(std::exchange(id_, 0), ending_);
  read_some(pipe_[0], ending_.output);
  return ending_;
}

Coprocess::Coprocess(const std::vector<std::string>& command) {
  std::array<int, 2> ends{};
  require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0, "creating a socket");
  id_ = start_child();
  if (id_ == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    limit(RLIMIT_CORE, 0);
    setenv(kSocketVariable, std::to_string(dup(ends[1])).c_str(), 1);  // unlike the original, the copy stays open
    become(command);
  }
  close(ends[1]);
  socket_ = ends[0];
}

Channel Coprocess::channel_to_parent() {
  const char* number = std::getenv(kSocketVariable);
  if (number == nullptr) throw std::invalid_argument("this option is only for the program's own use");
  const int socket = std::stoi(number);
  require(fcntl(socket, F_SETFD, FD_CLOEXEC) == 0, "finding the parent process");
  return Channel(socket);
}

Ending Coprocess::wait() {
  Ending ending;
  if (id_ == 0) return ending;
  close(socket_);
  reap(std::exchange(id_, 0), ending);
  return ending;
}

void become(std::vector<std::string> command) {
  std::vector<char*> arguments(command.size() + 1);
  std::ranges::transform(command, arguments.begin(), [](std::string& word) { return word.data(); });
  execvp(arguments[0], arguments.data());
  _exit(kNotStarted);
}

void require_started(const Ending& ending, const std::string& program) {
  if (ending.exit_code == kNotStarted && ending.output.empty()) {
    throw std::invalid_argument("cannot run " + program + "; is it installed, and on the PATH?");
  }
}

Ending run_program(const std::vector<std::string>& command, const Path& folder, const Limits& limits) {
  Ending ending = Child([&] { become(command); }, folder, limits).wait();
  require_started(ending, command[0]);
  return ending;
}

Ending run_in_foreground(const std::vector<std::string>& command) {
  const pid_t child = start_child();
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    become(command);
  }
  // As a shell does, we outlive an interrupt, so as to tidy up.
  const auto usual = std::signal(SIGINT, SIG_IGN);
  Ending ending;
  reap(child, ending);
  std::signal(SIGINT, usual);
  return ending;
}

}  // namespace gemmsteps::course
