// Whole files, and the folders that the course needs. Failures throw std::invalid_argument.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace gemmsteps::course {

using Path = std::filesystem::path;

// A regular file of at most 1 MiB, without its byte-order mark.
std::string read_text(const Path& path);
// A file of any size that we or a compiler made; empty if it is not there.
std::string read_generated(const Path& path);
void write_text(const Path& path, std::string_view text);

std::string replace_all(std::string text, std::string_view from, std::string_view to);

Path this_program();
// bin/ and share/gemmsteps/, which lie side by side in a build folder as in an installation.
Path program_folder();
Path data_folder();

class ScratchFolder {
 public:
  ScratchFolder();
  ~ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  [[nodiscard]] const Path& path() const { return path_; }

 private:
  Path path_;
};

}  // namespace gemmsteps::course
