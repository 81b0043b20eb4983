// The options that commands share: which steps to run, on which problems.
#pragma once

#include <fmt/core.h>

#include <optional>
#include <string>
#include <vector>

#include "host/cli/own_files.hpp"

namespace gemmsteps {

// One problem, and the steps to run on it.
struct Job {
  Shape shape;
  Case test;
  std::vector<const Step*> steps;
};

// What a command does about options that were left out.
struct Defaults {
  std::vector<const Step*> steps;
  std::vector<std::string> shapes;
  std::string vector_shape;   // for the matrix-vector steps, and for them alone
  bool probes_files = false;  // --kernel files get the problems that catch mistakes in place of `shapes`
};

Defaults timing_defaults(std::vector<const Step*> steps);

struct Selection {
  std::vector<std::string> steps, kernel_files, precisions, shapes, shape_files, layouts;
  std::optional<Index> batch;
  std::optional<BiasAxis> bias;
  std::optional<Activation> activation;
  std::optional<Scaling> scaling;
  std::optional<Type> output;
  std::optional<std::array<Type, 2>> fp8_types;
  course::CompilerOptions compiler;
  Index random = 0;
  // The bias has D's type, and scales are column-major, as cuBLASLt wants.
  Case settings{.bias = {.as_floats = true},
                .quantization = {.a_scales = {Layout::col_major}, .b_scales = {Layout::col_major}},
                .inputs = Inputs::normal};
  bool alpha_given = false, beta_given = false;
  std::optional<std::string> json;

  void declare(Flags& flags);

  // By precision, then by shape. Steps that were named are kept even where they do not apply, to be shown as skipped.
  [[nodiscard]] std::vector<Job> jobs(const Defaults& defaults) const;
};

// --budget MS, stored in seconds.
void declare_budget(Flags& flags, double& seconds, const std::string& help);
void declare_inputs(Flags& flags, Inputs& inputs);
void declare_back_to_back(Flags& flags, bool& back_to_back);

// The steps, then the baselines.
std::vector<const Step*> steps_and_baselines();
std::vector<const Step*> library_steps();

// These throw std::invalid_argument, with the names that exist.
template <class Items, class NameOf>
auto named(std::string_view kind, std::string_view name, const Items& items, const NameOf& name_of_item) {
  std::string known;
  for (const auto& item : items) {
    if (name_of_item(item) == name) return item;
    known.append(known.empty() ? "" : ", ").append(name_of_item(item));
  }
  throw std::invalid_argument(fmt::format("unknown {} '{}'; choose from {}", kind, name, known));
}

const Step& step_named(std::string_view name);
Precision precision_named(std::string_view name);

}  // namespace gemmsteps
