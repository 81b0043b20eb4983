#include "host/emulator/ptx/module.hpp"

#include <cxxabi.h>

#include <charconv>
#include <cstdlib>
#include <memory>

#include "host/emulator/hardware.hpp"
#include "host/emulator/ptx/statements.hpp"

namespace gemmsteps::emulator {
namespace {

std::vector<Declaration> read_parameters(Lexer& lexer) {
  std::vector<Declaration> parameters;
  if (!lexer.accept("(") || lexer.accept(")")) return parameters;
  do {
    parameters.push_back(read_declarations(lexer, true).front());
  } while (lexer.accept(","));
  lexer.expect(")");
  return parameters;
}

dim3 read_size(Lexer& lexer) {
  dim3 size(lexer.count());
  if (lexer.accept(",")) size.y = lexer.count();
  if (lexer.accept(",")) size.z = lexer.count();
  return size;
}

Function read_function(Lexer& lexer) {
  Function function{.is_kernel = lexer.take() == ".entry"};
  if (lexer.accept(".attribute")) lexer.skip_past(")");
  function.results = read_parameters(lexer);
  function.name = lexer.name();
  function.parameters = read_parameters(lexer);
  while (lexer.at_directive()) {
    const std::string_view directive = lexer.take();
    if (directive == ".pragma") lexer.skip_past(";");
    if (!lexer.at_number()) continue;
    const dim3 size = read_size(lexer);
    if (directive == ".maxntid") function.rules.most_threads = volume(size);
    if (directive == ".minnctapersm") function.rules.least_blocks = size.x;
    if (directive == ".reqntid") function.rules.block = size;
    if (directive == ".reqnctapercluster") function.rules.cluster = size;
  }
  if (lexer.accept(";")) return function;
  function.body = lexer.offset();
  lexer.skip_braces();
  return function;
}

void read_target(Lexer& lexer, Module& module) {
  do {
    const std::string_view word = lexer.name();
    if (word.starts_with("sm_")) std::from_chars(word.data() + 3, word.data() + word.size(), module.arch);
    module.is_debug = module.is_debug || word == "debug";
  } while (lexer.accept(","));
}

void read_directive(Lexer& lexer, Module& module) {
  if (lexer.accept(".visible") || lexer.accept(".extern") || lexer.accept(".weak") || lexer.accept(".common")) return;
  if (lexer.accept(".version")) {
    lexer.number();
  } else if (lexer.accept(".target")) {
    read_target(lexer, module);
  } else if (lexer.accept(".address_size")) {
    lexer.expect("64");
  } else if (lexer.accept(".file")) {
    std::string& path = module.files[lexer.count()];
    path = lexer.quoted();
    while (lexer.accept(",")) lexer.number();
  } else if (lexer.accept(".section")) {
    lexer.take();
    lexer.skip_braces();
  } else if (lexer.accept(".pragma") || lexer.accept(".alias")) {
    lexer.skip_past(";");
  } else if (lexer.peek() == ".entry" || lexer.peek() == ".func") {
    Function function = read_function(lexer);
    Function& known = module.functions[function.name];
    if (!known.body) known = std::move(function);
  } else {
    for (Declaration& variable : read_declarations(lexer, false)) module.variables[variable.name] = std::move(variable);
  }
}

}  // namespace

Module::Module(std::string ptx) : text(std::move(ptx)) {
  Lexer lexer(text, 0);
  if (lexer.peek() != ".version") lexer.fail("`.version`");
  while (!lexer.peek().empty()) read_directive(lexer, *this);
}

std::string plain_name(std::string_view symbol) {
  const std::unique_ptr<char, void (*)(void*)> demangled(
      symbol.starts_with("_Z") ? abi::__cxa_demangle(std::string(symbol).c_str(), nullptr, nullptr, nullptr) : nullptr,
      std::free);
  if (demangled == nullptr) return std::string(symbol);
  std::string outside_brackets;
  int depth = 0;
  for (const char c : std::string_view(demangled.get())) {
    if (c == '<' || c == '(' || c == '[') ++depth;
    if (depth == 0) outside_brackets += c;
    if (c == '>' || c == ')' || c == ']') --depth;
  }
  return outside_brackets.substr(outside_brackets.find_last_of(": ") + 1);
}

}  // namespace gemmsteps::emulator
