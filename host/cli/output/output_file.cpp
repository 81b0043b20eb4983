#include "host/cli/output/output_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <fstream>
#include <set>
#include <utility>

#include "host/cli/output/json.hpp"
#include "host/shapes/delimited.hpp"

namespace gemmsteps {
namespace {

namespace fs = std::filesystem;

constexpr int kMostLinks = 40;
constexpr mode_t kNewFileMode = 0666;

std::set<fs::path> targets_in_use;

[[noreturn]] void refuse(const std::string& name, const std::string& reason) {
  throw std::invalid_argument(fmt::format("cannot write {}: {}", name, reason));
}

std::string last_error() { return std::generic_category().message(errno); }

bool write_all(int descriptor, std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = write(descriptor, text.data(), text.size());
    if (written < 0) return false;
    text.remove_prefix(static_cast<std::size_t>(written));
  }
  return true;
}

bool is_standard_output(const std::string& name) {
  struct stat named = {}, standard = {};
  return name == "-" || (stat(name.c_str(), &named) == 0 && fstat(STDOUT_FILENO, &standard) == 0 &&
                         named.st_dev == standard.st_dev && named.st_ino == standard.st_ino);
}

// The file that links lead to, which need not exist. Empty for a pipe, a device or a descriptor such as /dev/fd/3.
fs::path file_behind(const std::string& name) try {
  fs::path path = fs::absolute(name);
  if (exists(path) && !is_regular_file(path)) return {};
  for (int links = 0; links < kMostLinks; ++links) {
    path = canonical(path.parent_path()) / path.filename();
    if (path.string().starts_with("/proc/")) return {};
    if (!is_symlink(path)) break;
    path = path.parent_path() / read_symlink(path);
  }
  return path;
} catch (const fs::filesystem_error& error) {
  refuse(name, error.code().message());
}

// In `--csv *.cu` the first submission is taken for the output, and it may well be empty.
bool is_named_like_source(const fs::path& path) {
  constexpr std::array kEndings{".cu", ".cuh", ".c", ".cc", ".cpp", ".cxx", ".h", ".hpp", ".py", ".ipynb"};
  return std::ranges::count(kEndings, lower_case(path.extension().string())) > 0 || path.filename() == "exercises.json";
}

// Any text passes for CSV or HTML, so those must begin as ours do.
bool holds(const fs::path& path, FileKind kind) {
  std::ifstream file(path, std::ios::binary);
  if (kind == FileKind::json) return is_json(file);
  std::string start(512, '\0');
  file.read(start.data(), std::ssize(start));
  if (kind == FileKind::page) return start.starts_with("<!DOCTYPE") && start.find("<title>gemmsteps") != start.npos;
  if (kind == FileKind::timings) return start.starts_with("gemmsteps timings ");
  if (start.starts_with(kByteOrderMark)) start.erase(0, kByteOrderMark.size());
  return start.starts_with("file,exercise,variant,");
}

}  // namespace

OutputFile::OutputFile(const std::optional<std::string>& path, FileKind kind, std::string ending)
    : name_(path.value_or("")), ending_(std::move(ending)) {
  if (name_.empty()) return;
  is_standard_output_ = is_standard_output(name_);
  if (!is_standard_output_) target_ = file_behind(name_);
  if (!target_.empty()) {
    prepare_file(kind);
    return;
  }
  descriptor_ = is_standard_output_ ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                                    : open(name_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
  require(descriptor_ >= 0);
}

OutputFile::~OutputFile() {
  targets_in_use.erase(target_);
  if (descriptor_ >= 0) close(descriptor_);
  if (partial_.empty()) return;
  std::fprintf(stderr, "gemmsteps: %s is left as it was; the unfinished results are in %s\n", name_.c_str(),
               partial_.c_str());
}

void OutputFile::prepare_file(FileKind kind) {
  if (is_named_like_source(name_) || is_named_like_source(target_)) {
    refuse(name_, "it looks like a submission or a source file; give the results a name of their own");
  }
  const bool is_new = !exists(target_);
  has_earlier_text_ = !is_new && file_size(target_) > 0;
  if (!is_new) require(access(target_.c_str(), R_OK | W_OK) == 0);
  if (is_new || has_earlier_text_) require(access(target_.parent_path().c_str(), W_OK) == 0);
  if (has_earlier_text_ && !holds(target_, kind)) {
    constexpr std::array kNames{"JSON", "a table from `grade --csv`", "a page from `explain --html`",
                                "timings from `calibrate`"};
    refuse(name_, fmt::format("that would overwrite a file that is not {}; choose another name, or remove it",
                              kNames.at(static_cast<std::size_t>(kind))));
  }
  if (!targets_in_use.insert(target_).second) refuse(name_, "two outputs need a file each");
}

void OutputFile::open_file() {
  if (!has_earlier_text_) {
    descriptor_ = open(target_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, kNewFileMode);
    require(descriptor_ >= 0);
    return;
  }
  std::string name = target_.string() + ".partial-XXXXXX";
  descriptor_ = mkostemp(name.data(), O_CLOEXEC);
  require(descriptor_ >= 0);
  partial_ = name;
  std::error_code unsupported;
  fs::permissions(partial_, status(target_).permissions(), unsupported);
}

void OutputFile::append(std::string_view text, bool is_result) {
  if (name_.empty()) return;
  pending_ += text;
  if (descriptor_ < 0 && is_result) open_file();
  if (descriptor_ >= 0) write_pending(false);
}

void OutputFile::finish() {
  if (name_.empty()) return;
  if (descriptor_ < 0 && has_earlier_text_) {
    fmt::print(stderr, "gemmsteps: there are no results for {}, so it is left as it was\n", name_);
    return;
  }
  if (descriptor_ < 0) open_file();
  write_pending(true);
  if (!partial_.empty()) require(fsync(descriptor_) == 0);
  require(close(std::exchange(descriptor_, -1)) == 0);
  if (!partial_.empty()) require(rename(partial_.c_str(), target_.c_str()) == 0);
  partial_.clear();
}

// A file gets its ending every time, and the next text overwrites that.
void OutputFile::write_pending(bool last) {
  const bool is_file = !target_.empty();
  require(write_all(descriptor_, std::exchange(pending_, "") + (is_file || last ? ending_ : "")));
  if (is_file) require(lseek(descriptor_, -std::ssize(ending_), SEEK_CUR) >= 0);
}

void OutputFile::require(bool done) const {
  if (!done) refuse(is_standard_output_ ? "to standard output" : name_, last_error());
}

void write_new_file(const std::string& path, std::string_view text) {
  if (is_standard_output(path) || file_behind(path).empty()) {
    OutputFile stream(path, FileKind::grades);  // a stream has no kind
    stream.append(text);
    stream.finish();
    return;
  }
  const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, kNewFileMode);
  if (descriptor < 0) refuse(path, errno == EEXIST ? "it exists, and is left as it is" : last_error());
  const bool written = write_all(descriptor, text);
  if (close(descriptor) == 0 && written) return;
  const std::string reason = last_error();
  unlink(path.c_str());
  refuse(path, reason);
}

void check_standard_output() {
  if (fcntl(STDOUT_FILENO, F_GETFD) < 0 || std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    throw std::invalid_argument("cannot write to standard output");
  }
}

}  // namespace gemmsteps
