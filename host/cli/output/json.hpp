// JSON output. A file that builds a value includes nlohmann/json.hpp itself, because that is slow to compile.
#pragma once

#include <iosfwd>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <utility>

#include "host/cli/output/output_file.hpp"

namespace gemmsteps {

using Json = nlohmann::ordered_json;

// On one line, with invalid UTF-8 replaced.
std::string dump(const Json& json);

// Whether the whole text is one object or array.
bool is_json(std::istream& text);

class JsonOutput : public OutputFile {
 public:
  explicit JsonOutput(const std::optional<std::string>& path, std::string ending = "\n")
      : OutputFile(path, FileKind::json, std::move(ending)) {}
};

// An array of records, one a line.
class JsonList : public JsonOutput {
 public:
  explicit JsonList(const std::optional<std::string>& path) : JsonOutput(path, "\n]\n") { append("[", false); }

  void add(const Json& record, bool is_result = true) {
    append(std::exchange(separator_, ",\n") + dump(record), is_result);
  }

 private:
  std::string separator_ = "\n";
};

}  // namespace gemmsteps
