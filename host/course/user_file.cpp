#include "host/course/user_file.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include "host/launcher/launcher.hpp"

namespace gemmsteps::course {

using plain::Function;

std::string declaration_of(Function function, Type input, bool fuses, bool takes_block_scales) {
  constexpr std::array kStarts{"", "gemm(int m, int n, int k", "gemv(int m, int k", "outer(int m, int n",
                               "outer_batch(int count, int m, int n"};
  const char* names = function == Function::gemm ? "abc" : (function == Function::gemv ? "axy" : "xyc");
  constexpr std::array kElements{"double", "float", "half",          "__nv_bfloat16",
                                 "int8_t", "int",   "__nv_fp8_e4m3", "__nv_fp8_e5m2"};
  const auto element_of = [&](Type type) { return kElements.at(static_cast<std::size_t>(type)); };
  const char* element = element_of(input);
  std::string more = fuses ? fmt::format("const {}* bias, bool activates, ", element) : "";
  if (takes_block_scales) more = "const float* a_scales, const float* b_scales, ";
  return fmt::format("void {0}, const {1}* {2}, const {1}* {3}, {6}{5}* {4})",
                     kStarts.at(static_cast<std::size_t>(function)), element, names[0], names[1], names[2],
                     element_of(accumulator_of(input)), more);
}

Placement Storage::placement_of(Operand operand) const {
  const PlainForm form = form_of(operand, function, layout, padding);
  return {.layout = form.layout, .padding = form.padding};
}

Case Storage::applied_to(Case test) const {
  test.a = placement_of(kA);
  test.b = placement_of(kB);
  test.c = test.d = placement_of(kC);
  test.quantization.a_scales = test.quantization.b_scales = {};
  return test;
}

UserFile::UserFile(const Path& folder) : folder_(folder) {
  load_runtime();
  void* library = dlopen((folder / kCompiled).c_str(), RTLD_NOW | RTLD_LOCAL);
  void* describe = library == nullptr ? nullptr : dlsym(library, "gemmsteps_describe");
  if (describe == nullptr) {
    throw std::invalid_argument("it uses something that is declared, but not defined: " +
                                replace_all(dlerror(), (folder / kCompiled).string() + ": ", ""));
  }
  plain::Entry* entry = reinterpret_cast<plain::Entry* (*)()>(describe)();
  entry->on_exit_call = intercept_exit;
  entry->on_refusal = intercept_refusal;
  entry_ = *entry;
  gemmsteps::validate(contract());
}

Storage UserFile::storage() const {
  return {signature().function, contract().declared_layout, contract().declared_padding};
}

// Unlike the legacy default stream, the per-thread one can join a graph capture.
void UserFile::call_unguarded(const Problem& problem) const {
  const plain::Arguments arguments = arguments_for(contract(), problem, cudaStreamPerThread);
  signature_of(contract(), problem.a.type, problem.d.type)->call(arguments);
}

}  // namespace gemmsteps::course
