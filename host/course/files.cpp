#include "host/course/files.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <fstream>
#include <iterator>

namespace gemmsteps::course {
namespace {

constexpr std::uintmax_t kLargestFile = 1 << 20;

[[noreturn]] void refuse(const char* action, const Path& path, const std::string& reason) {
  throw std::invalid_argument(fmt::format("cannot {} {}: {}", action, path.string(), reason));
}

std::string last_error() { return std::generic_category().message(errno); }

}  // namespace

std::string read_text(const Path& path) {
  std::error_code error;
  const std::uintmax_t bytes = std::filesystem::file_size(path, error);
  if (error) refuse("read", path, error.message());
  if (bytes > kLargestFile) refuse("read", path, "it is larger than 1 MiB");
  std::ifstream file(path, std::ios::binary);
  if (!file) refuse("read", path, last_error());
  const std::string text(std::istreambuf_iterator<char>(file), {});
  if (text.find('\0') != std::string::npos) refuse("read", path, "it is UTF-16 or not text; save it as plain UTF-8");
  return text.starts_with("\xEF\xBB\xBF") ? text.substr(3) : text;
}

std::string read_generated(const Path& path) {
  std::string text;
  std::getline(std::ifstream(path, std::ios::binary), text, '\0');
  return text;
}

void write_text(const Path& path, std::string_view text) {
  std::ofstream file(path, std::ios::binary);
  if (!(file << text << std::flush)) refuse("write", path, last_error());
}

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

Path this_program() { return std::filesystem::read_symlink("/proc/self/exe"); }

Path program_folder() { return this_program().parent_path(); }

Path data_folder() {
  const Path folder = program_folder().parent_path() / "share/gemmsteps";
  if (!is_directory(folder)) refuse("find", folder, "it belongs beside the folder that holds this program");
  return folder;
}

ScratchFolder::ScratchFolder() {
  std::string name = absolute(std::filesystem::temp_directory_path()) / "gemmsteps-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) refuse("create", name, last_error());
  path_ = name;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  remove_all(path_, ignored);
}

}  // namespace gemmsteps::course
