#include "host/course/user_step.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <list>
#include <regex>
#include <sstream>

#include "host/course/wrapper.hpp"
#include "host/launcher/launcher.hpp"

namespace gemmsteps::course {
namespace {

using plain::Function;

std::list<ScratchFolder> folders;
std::list<UserStep> loaded;

void order(cudaStream_t first, cudaStream_t then) {
  static cudaEvent_t event = nullptr;
  if (event == nullptr) check_cuda(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "creating an event");
  check_cuda(cudaEventRecord(event, first), "recording an event");
  check_cuda(cudaStreamWaitEvent(then, event), "ordering streams");
}

void run_file(UserStep& own, const Problem& problem, cudaStream_t stream) try {
  own.mistake.reset();
  if (own.alarm_seconds > 0) alarm(own.alarm_seconds);
  // The file launches on the per-thread stream, which is ordered with the legacy one already.
  if (stream != nullptr) order(stream, cudaStreamPerThread);
  own.file.call(problem);
  if (stream != nullptr) order(cudaStreamPerThread, stream);
} catch (const Mistake& mistake) {
  const auto& [diagnosis, message] = mistake.finding();
  own.mistake = {diagnosis, message.substr(std::min(message.find('\n'), message.size() - 1) + 1)};
  throw;
}

// Whether any instruction adds into an FP16 value. Only running the file tells whether its sums pass through one.
bool adds_in_f16(const std::string& ptx) {
  static const std::regex kAddition(
      R"(\b((fma|add|atom|red)(\.[\w:]{1,20}){0,6}\.f16(x2)?|w?g?mma\.[\w.]{1,60}\.f16\.f16)\s)");
  std::istringstream lines(ptx);
  for (std::string line; std::getline(lines, line);) {
    if (line.find(".f16") != std::string::npos && line.find(".f32") == std::string::npos &&
        std::regex_search(line + ' ', kAddition)) {
      return true;
    }
  }
  return false;
}

Step step_of(UserStep& own, const Path& path, const std::string& ptx) {
  const UserFile& file = own.file;
  const Function function = file.signature().function;
  if (function != Function::gemm && function != Function::gemv) {
    throw std::invalid_argument(fmt::format(
        "{}: it must define a host function that launches its kernel:\n  {}\ndocs/own-kernel.md lists the other forms. "
        "Add this to the file, and correct its grid, its block and the order of the arguments:\n\n{}",
        path.string(), declaration_of(Function::gemm), wrapper_for(ptx)));
  }
  const PlainFile plain{file.contract(),
                        [&own](const Problem& problem, cudaStream_t stream) { run_file(own, problem, stream); }};
  std::vector<Kernel> kernels = kernels_of(plain, {.flat_grid = true}, "own file");
  for (Kernel& kernel : kernels) {
    // The units set the rate above which a time is taken for an error.
    if (size_of(storage_of(kernel.precision)) <= 2 || ptx.find("mma.") != std::string::npos) {
      kernel.traits.units = Units::tensor_cores;
    }
    kernel.traits.may_sum_in_f16 = kernel.precision == Precision::f16 && adds_in_f16(ptx);
  }
  // Naming its one plan keeps `bench` from trying it on slices of k, which the file may not be able to take.
  return {.name = path.filename(),
          .idea = "Your own kernel",
          .kernels = kernels,
          .op = function == Function::gemv ? Op::gemv : Op::gemm,
          .candidates = [](const Step& step, const Problem& problem, const Device&) {
            return std::vector{default_plan(step, problem)};
          }};
}

UserFile file_of(const Source& source, const Path& folder) {
  try {
    return UserFile(folder);
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument(fmt::format("{}: {}", source.path.string(), error.what()));
  }
}

}  // namespace

UserStep::UserStep(Source compiled, Path compiled_into)
    : source(std::move(compiled)),
      folder(std::move(compiled_into)),
      file(file_of(source, folder)),
      step(step_of(*this, source.path, read_generated(folder / kPtx))) {}

const UserStep& load_step(const std::string& path, const CompilerOptions& options) {
  const Source source{path, read_text(path), options};
  const Path& folder = folders.emplace_back().path();
  compile_or_refuse(source, Product::library, folder);
  return load_compiled_step(source, folder);
}

UserStep& load_compiled_step(const Source& source, const Path& folder) { return loaded.emplace_back(source, folder); }

const UserStep* as_user_step(const Step& step) {
  for (const UserStep& own : loaded) {
    if (&own.step == &step) return &own;
  }
  return nullptr;
}

}  // namespace gemmsteps::course
