// The exercises, as kernels/exercises/exercises.json defines them. Bad input throws std::invalid_argument.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "gemmsteps/problem.hpp"
#include "host/course/files.hpp"
#include "host/launcher/include/gemmsteps_abi.hpp"
#include "host/shapes/shape.hpp"

namespace gemmsteps::course {

using Variant = std::map<std::string, std::string>;  // "tile" -> "16"

// What a measure of the counted run must be if the exercise's idea was used.
struct Rule {
  enum class Relation : std::uint8_t { equals, at_least, at_most };

  std::string measure;
  std::vector<std::string> opcodes;  // or their beginnings, for a measure of some instructions only
  Relation relation = Relation::equals;
  std::string bound;  // a number, a key of the variant, or m, n or k
  double times = 1;
  double weight = 1;  // among the rules, for partial credit
  std::string advice;
};

// The race against a shipped step.
struct Speed {
  std::string step, shape;
  double target = 0;  // the share of its speed that earns all the points
};

struct Exercise {
  std::string name, title;
  Path file;
  plain::Function function = plain::Function::gemm;
  Precision precision = Precision::f32;
  bool block_scales = false;                                // the function takes them
  std::optional<Activation> fused;                          // if the function takes a bias, and applies this on request
  Shape multiple;                                           // of each size
  std::map<std::string, std::vector<std::string>> choices;  // the first is the default
  int result_points = 0;                                    // of kPoints; the rest are for the idea
  std::vector<Shape> shapes;                                // checked beside the usual ones
  std::optional<Shape> counted;                             // on which the rules are measured, if not the usual one
  std::vector<Rule> rules;
  std::map<std::string, std::string> hints;  // by diagnosis, to follow the grader's own advice
  int arch = 0;                              // the least that has its instructions; 90 means Hopper alone
  double seconds = 0;                        // the default time limit
  std::optional<Speed> speed;
};

constexpr double kUsualSeconds = 15;
constexpr int kPoints = 100;
constexpr int kSpeedPoints = 20;  // on top, where speed is scored

std::vector<Exercise> read_exercises(const Path& folder);

// The defaults, but for `settings`, each of which reads KEY=VALUE.
Variant variant_of(const Exercise& exercise, const std::vector<std::string>& settings);
Index number_in(const Variant& variant, const std::string& key, Index otherwise);

std::string describe(const Variant& variant);            // "layout=nn,tile=16"
std::string describe_choices(const Exercise& exercise);  // "layout=nn|nt tile=16|32"

// The text, with its #define for each key set to the variant's value.
std::string with_variant(std::string text, const Variant& variant);

}  // namespace gemmsteps::course
