#include "host/course/wrapper.hpp"

#include <cxxabi.h>
#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <sstream>
#include <vector>

#include "host/course/files.hpp"

namespace gemmsteps::course {
namespace {

struct Declaration {
  std::string name;
  std::vector<std::string> parameters;  // types, as in "float const*"
};

bool is_pointer(const std::string& type) { return type.ends_with('*'); }
bool is_scalar(const std::string& type) { return type == "float" || type == "double" || type == "__half"; }

Declaration declaration_of(const std::string& symbol) {
  const std::unique_ptr<char, void (*)(void*)> demangled(abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr),
                                                         std::free);
  if (demangled == nullptr) return {};
  const std::string text = replace_all(demangled.get(), "(anonymous namespace)::", "");
  const std::size_t open = text.rfind('('), start = text.starts_with("void ") ? 5 : 0;
  Declaration declaration{text.substr(start, open - start)};
  std::istringstream types(text.substr(open + 1, text.size() - open - 2));
  for (std::string type; std::getline(types >> std::ws, type, ',');) declaration.parameters.push_back(type);
  return declaration;
}

Declaration first_kernel(const std::string& ptx) {
  const std::string mark = ".entry ";
  for (std::size_t at = ptx.find(mark); at != std::string::npos; at = ptx.find(mark, at + 1)) {
    const std::size_t start = at + mark.size();
    Declaration kernel = declaration_of(ptx.substr(start, ptx.find('(', start) - start));
    if (std::ranges::count_if(kernel.parameters, is_pointer) == 3) return kernel;
  }
  return {"your_kernel", {"int", "int", "int", "float const*", "float const*", "float*"}};
}

}  // namespace

std::string wrapper_for(const std::string& ptx) {
  const Declaration kernel = first_kernel(ptx);
  std::vector<std::string> pointers{"c", "b", "a"}, scalars{"beta", "alpha"}, sizes{"n", "n", "k", "k", "n", "m"};
  std::vector<std::string> arguments, elements;
  for (const std::string& type : kernel.parameters) {
    auto& names = is_pointer(type) ? pointers : (is_scalar(type) ? scalars : sizes);
    arguments.push_back(names.empty() ? "0" : names.back());
    if (!names.empty()) names.pop_back();
    if (is_pointer(type)) elements.push_back(type.substr(0, std::min(type.find(" const"), type.find('*'))));
  }
  const bool scales = scalars.size() < 2;
  return fmt::format(
      "void gemm(int m, int n, int k, {0}{1}* a, {1}* b, {2}{3}* c) {{\n"
      "  const dim3 block(16, 16), grid((n + 15) / 16, (m + 15) / 16);\n"
      "  {4}<<<grid, block>>>({5});\n"
      "}}",
      scales ? "float alpha, " : "", elements.front(), scales ? "float beta, " : "", elements.back(), kernel.name,
      fmt::join(arguments, ", "));
}

}  // namespace gemmsteps::course
