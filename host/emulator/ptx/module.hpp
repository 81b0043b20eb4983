// The PTX of one source file: its variables, and where its functions are. Their bodies are read when they are needed.
#pragma once

#include <vector_types.h>

#include <map>
#include <string>
#include <unordered_map>

#include "host/emulator/ptx/syntax.hpp"

namespace gemmsteps::emulator {

// What __launch_bounds__ and __cluster_dims__ ask of a launch.
struct LaunchRules {
  std::uint64_t most_threads = 1024, least_blocks = 0;
  std::optional<dim3> block, cluster;
};

struct Function {
  std::string_view name;
  bool is_kernel = false;
  std::vector<Declaration> results, parameters;
  LaunchRules rules;
  std::optional<std::size_t> body;  // where its `{` is in the text
};

struct Module {
  // Throws BadPtx.
  explicit Module(std::string ptx);
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;

  const std::string text;
  int arch = 0;
  bool is_debug = false;  // compiled with -G
  std::unordered_map<std::string_view, Function> functions;
  std::map<std::string_view, Declaration> variables;
  std::map<std::uint32_t, std::string> files;
};

// The name that the source gives a function or variable, without scope, template arguments and parameters.
std::string plain_name(std::string_view symbol);

}  // namespace gemmsteps::emulator
