#include "host/course/exercise.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "kernels/core/views.hpp"

namespace gemmsteps::course {
namespace {

using Json = nlohmann::json;

std::string text_of(const Json& value) { return value.is_string() ? value.get<std::string>() : value.dump(); }

// The enumerator, counting from `first`, that the value names.
template <class Enum>
Enum one_of(const std::string& value, const std::vector<std::string_view>& names, int first = 0) {
  const auto found = std::ranges::find(names, value);
  if (found == names.end())
    throw std::invalid_argument(fmt::format("'{}' is none of {}", value, fmt::join(names, ", ")));
  return static_cast<Enum>(first + (found - names.begin()));
}

// A misspelt key would otherwise change grades without a word.
void require_known_keys(const Json& json, const std::vector<std::string_view>& keys) {
  for (const auto& [key, value] : json.get_ref<const Json::object_t&>()) {
    if (key == "comment" || std::ranges::count(keys, key) > 0) continue;
    throw std::invalid_argument(fmt::format("the key '{}' is none of {}, comment", key, fmt::join(keys, ", ")));
  }
}

Rule rule_of(const Json& json) {
  require_known_keys(json, {"measure", "opcodes", "equals", "at_least", "at_most", "times", "weight", "advice"});
  if (json.count("equals") + json.count("at_least") + json.count("at_most") != 1) {
    throw std::invalid_argument("a rule needs exactly one of equals, at_least and at_most");
  }
  if (json.value("weight", 1.0) <= 0) throw std::invalid_argument("a rule's weight must be above 0");
  const std::string relation =
      json.contains("at_least") ? "at_least" : (json.contains("at_most") ? "at_most" : "equals");
  return {.measure = json.at("measure"),
          .opcodes = json.value("opcodes", std::vector<std::string>{}),
          .relation = one_of<Rule::Relation>(relation, {"equals", "at_least", "at_most"}),
          .bound = text_of(json.at(relation)),
          .times = json.value("times", 1.0),
          .weight = json.value("weight", 1.0),
          .advice = json.at("advice")};
}

Exercise exercise_of(const Json& json, const Path& folder) {
  require_known_keys(
      json, {"name", "title", "file", "function", "precision", "multiple", "result_points", "variants", "shapes",
             "counted_shape", "rules", "hints", "arch", "time_limit", "speed", "activation", "scales"});
  std::vector<std::string_view> precisions;
  for (const Precision precision : kPrecisions) precisions.push_back(name_of(precision));
  Exercise exercise{
      .name = json.at("name"),
      .title = json.at("title"),
      .file = folder / json.at("file").get<std::string>(),
      .function = one_of<plain::Function>(json.value("function", "gemm"), {"gemm", "gemv", "outer", "outer_batch"}, 1),
      .precision = one_of<Precision>(json.value("precision", "f32"), precisions),
      .multiple = parse_shape(text_of(json.value("multiple", Json(1)))),
      .result_points = std::clamp(json.value("result_points", 40), 0, kPoints),
      .hints = json.value("hints", std::map<std::string, std::string>{}),
      .arch = json.value("arch", 0),
      .seconds = json.value("time_limit", kUsualSeconds)};
  for (Index* size : {&exercise.multiple.m, &exercise.multiple.n, &exercise.multiple.k}) {
    *size = std::max<Index>(*size, 1);
  }
  if (json.contains("activation")) {
    exercise.fused = one_of<Activation>(json.at("activation"), {kActivationNames.begin(), kActivationNames.end() - 1});
  }
  exercise.block_scales = one_of<bool>(json.value("scales", "none"), {"none", "block"});
  if (exercise.block_scales && exercise.precision != Precision::fp8)
    throw std::invalid_argument("only fp8 has scales in blocks");
  if (json.contains("counted_shape")) exercise.counted = parse_shape(text_of(json.at("counted_shape")));
  const Json variants = json.value("variants", Json::object());
  for (const auto& [key, values] : variants.items()) {
    for (const Json& value : values) exercise.choices[key].push_back(text_of(value));
  }
  for (const Json& shape : json.value("shapes", Json::array())) exercise.shapes.push_back(parse_shape(text_of(shape)));
  for (const Json& rule : json.at("rules")) exercise.rules.push_back(rule_of(rule));
  if (json.contains("speed")) {
    const Json& speed = json.at("speed");
    require_known_keys(speed, {"step", "shape", "target"});
    exercise.speed = {speed.at("step"), text_of(speed.at("shape")), speed.at("target")};
  }
  return exercise;
}

std::string macro_of(std::string key) {
  const bool is_storage = key == "layout" || key == "padding";  // which --kernel reads too
  std::ranges::transform(key, key.begin(), [](unsigned char c) { return static_cast<char>(std::toupper(c)); });
  return is_storage ? "GEMM_" + key : key;
}

}  // namespace

std::vector<Exercise> read_exercises(const Path& folder) {
  const Path path = folder / "exercises.json";
  const std::string text = read_text(path);
  std::vector<Exercise> exercises;
  std::string place = path;
  try {
    for (const Json& json : Json::parse(text)) {
      place = fmt::format("{}, exercise {}", path.string(), exercises.size() + 1);
      exercises.push_back(exercise_of(json, folder));
    }
  } catch (const std::exception& error) {
    throw std::invalid_argument(fmt::format("{}: {}", place, error.what()));
  }
  return exercises;
}

Variant variant_of(const Exercise& exercise, const std::vector<std::string>& settings) {
  Variant variant;
  for (const auto& [key, values] : exercise.choices) variant[key] = values.front();
  for (const std::string& setting : settings) {
    const std::string key = setting.substr(0, setting.find('='));
    const std::string value = setting.substr(std::min(key.size() + 1, setting.size()));
    if (!variant.contains(key) || std::ranges::count(exercise.choices.at(key), value) == 0) {
      const std::string others = variant.empty() ? ", nor any other" : "; choose from " + describe_choices(exercise);
      throw std::invalid_argument(fmt::format("{} has no variant '{}'{}", exercise.name, setting, others));
    }
    variant[key] = value;
  }
  return variant;
}

Index number_in(const Variant& variant, const std::string& key, Index otherwise) {
  return variant.contains(key) ? parse_size(variant.at(key)) : otherwise;
}

std::string describe(const Variant& variant) {
  if (variant.empty()) return "none";
  std::vector<std::string> settings;
  for (const auto& [key, value] : variant) settings.push_back(fmt::format("{}={}", key, value));
  return fmt::format("{}", fmt::join(settings, ","));
}

std::string describe_choices(const Exercise& exercise) {
  std::vector<std::string> choices;
  for (const auto& [key, values] : exercise.choices)
    choices.push_back(fmt::format("{}={}", key, fmt::join(values, "|")));
  return fmt::format("{}", fmt::join(choices, " "));
}

std::string with_variant(std::string text, const Variant& variant) {
  for (const auto& [key, value] : variant) {
    const std::string definition = "#define " + macro_of(key) + " ";
    const std::size_t line = text.find(definition);
    if (line == std::string::npos) throw std::invalid_argument("the file has no line that starts with " + definition);
    const std::size_t start = line + definition.size();
    text.replace(start, text.find_first_of(" \t\r\n", start) - start, key == "layout" ? '"' + value + '"' : value);
  }
  return text;
}

}  // namespace gemmsteps::course
