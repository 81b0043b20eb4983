// Where an option such as --json writes. An earlier file gives way only to a finished run that has results.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace gemmsteps {

enum class FileKind : std::uint8_t { json, grades, page, timings };

// The path names nothing, standard output ("-"), a stream such as a pipe, or a file. A new file is valid from its first
// result on. Where there is an earlier one, the new text grows beside it and takes its name in `finish`.
// Failures throw std::invalid_argument.
class OutputFile {
 public:
  // Changes no file, but refuses one that cannot be written or is of another kind.
  // `ending` closes whatever has been appended.
  OutputFile(const std::optional<std::string>& path, FileKind kind, std::string ending = "");
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  // A heading is no result, and neither is the record of something that did not run.
  void append(std::string_view text, bool is_result = true);
  void finish();

  [[nodiscard]] bool replaces_table() const { return is_standard_output_; }

 private:
  void prepare_file(FileKind kind);
  void open_file();
  void write_pending(bool last);
  void require(bool done) const;

  std::string name_, ending_, pending_;
  std::filesystem::path target_;   // with links followed; empty for a stream
  std::filesystem::path partial_;  // the new text, while the target still holds the earlier one
  int descriptor_ = -1;
  bool is_standard_output_ = false, has_earlier_text_ = false;
};

// To a stream, or to a file that does not exist yet.
void write_new_file(const std::string& path, std::string_view text);

// Throws if standard output is closed, or has lost anything that was printed.
void check_standard_output();

}  // namespace gemmsteps
