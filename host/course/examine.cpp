#include "host/course/examine.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "host/course/diagnosis.hpp"
#include "host/verify/trial.hpp"

namespace gemmsteps::course {
namespace {

using plain::Function;

constexpr Index kPastOneBlock = 1024;
constexpr double kMostProducts = 0x1p30;

Storage storage_for(const Assignment& assignment) {
  const Variant& variant = assignment.variant;
  return {assignment.exercise.function, variant.contains("layout") ? variant.at("layout") : "",
          number_in(variant, "padding", 0)};
}

// The first fills every tile, and is the one that is counted. The others leave part of a tile over.
std::vector<Case> cases_of(const Assignment& assignment) {
  const Exercise& exercise = assignment.exercise;
  std::mt19937_64 random(assignment.seed);
  const auto odd = [&](Index least, Index most) { return (least + static_cast<Index>(random() % (most - least))) | 1; };
  const Index unit = std::max<Index>(number_in(assignment.variant, "tile", 0), 32);
  std::vector<std::array<Index, 3>> shapes{{2 * unit, 3 * unit, 160},
                                           {odd(unit, 2 * unit), odd(2 * unit, 3 * unit), odd(32, 64)},
                                           {odd(2 * unit, 3 * unit), odd(2, unit), odd(64, 128)},
                                           {kPastOneBlock + odd(0, unit), odd(2, 8), odd(8, 16)},
                                           {odd(2, 8), kPastOneBlock + odd(0, unit), odd(8, 16)},
                                           {1, 1, 1},
                                           {odd(2, 8), odd(8, 16), kPastOneBlock + odd(0, unit)}};
  if (const auto& counted = exercise.counted) shapes[0] = {counted->m, counted->n, counted->k};
  for (const Shape& shape : exercise.shapes) shapes.push_back({shape.m, shape.n, shape.k});
  std::vector<Case> cases;
  for (const auto& [m, n, k] : shapes) {
    const bool is_outer = exercise.function == Function::outer || exercise.function == Function::outer_batch;
    cases.push_back(
        storage_for(assignment)
            .applied_to({.precision = exercise.precision,
                         .m = round_up(m, exercise.multiple.m),
                         .n = exercise.function == Function::gemv ? 1 : round_up(n, exercise.multiple.n),
                         .k = is_outer ? 1 : round_up(k, exercise.multiple.k),
                         .batch = exercise.function == Function::outer_batch ? odd(2, 8) : 1,
                         .bias = {exercise.fused ? BiasAxis::per_column : BiasAxis::none},
                         .activation = exercise.fused.value_or(Activation::none),
                         .float_output = true,
                         .bare_inputs = true,
                         .quantization = {.scaling = exercise.block_scales ? Scaling::block : Scaling::none},
                         .seed = random()}));
  }
  cases.push_back(cases[1]);
  cases.back().inputs = size_of(storage_of(exercise.precision)) <= 2 ? Inputs::normal : Inputs::graded;
  if (exercise.block_scales) cases.emplace_back(Case(cases[1])).quantization.scaling = Scaling::none;
  if (exercise.fused) {
    Case without_bias = cases[1], without_activation = cases[1];
    without_bias.bias = {};
    without_activation.activation = Activation::none;
    cases.insert(cases.end(), {without_bias, without_activation});
  }
  return cases;
}

std::string sizes_text(const Exercise& exercise, const Case& test) {
  std::string output = test.float_output ? "" : " and a 16-bit C";
  if (exercise.block_scales && test.quantization.scaling == Scaling::none) output += " and null scales";
  if (exercise.fused && test.bias.axis == BiasAxis::none) output += " and a null bias";
  if (exercise.fused && test.activation == Activation::none) output += " and no activation";
  if (exercise.function == Function::gemm)
    return fmt::format("m = {}, n = {}, k = {}{}", test.m, test.n, test.k, output);
  if (exercise.function == Function::gemv) return fmt::format("m = {}, k = {}{}", test.m, test.k, output);
  return fmt::format("{}m = {}, n = {}", test.batch > 1 ? fmt::format("count = {}, ", test.batch) : "", test.m, test.n);
}

double bound_of(const Rule& rule, const Variant& variant, const Case& test) {
  Variant known = variant;
  known.insert({{"m", std::to_string(test.m)}, {"n", std::to_string(test.n)}, {"k", std::to_string(test.k)}});
  const std::string& text = known.contains(rule.bound) ? known.at(rule.bound) : rule.bound;
  char* end = nullptr;
  const double bound = std::strtod(text.c_str(), &end);
  if (text.empty() || *end != '\0') {
    throw std::invalid_argument(
        fmt::format("a rule's bound '{}' is no number, size or key of the variant", rule.bound));
  }
  return rule.times * bound;
}

std::string worst_line(const Trace& trace, const Measure& measure, const Opcodes& opcodes) {
  const emulator::LineReport* worst = nullptr;
  for (const emulator::LaunchReport& launch : trace.launches()) {
    for (const emulator::LineReport& line : launch.lines) {
      const bool counts = measure.blames != nullptr && measure.blames(line.kind) && is_among(line.opcode, opcodes);
      if (counts && line.traffic.excess > (worst == nullptr ? 0 : worst->traffic.excess)) worst = &line;
    }
  }
  if (worst == nullptr) return "";
  return fmt::format("\nThe worst is the {} at {}:{}", name_of(worst->kind), to_string(worst->source),
                     quoted(worst->source));
}

// Speaks of the first rule that is broken, since later ones may fail only because of it.
Assessment judge_idea(const Assignment& assignment, const Case& test, const Trace& trace) {
  if (!trace.kernels_did_the_work()) {
    return {{"host_compute",
             "The result is right, but kernels did not read all the inputs, multiply them and write all the output: "
             "the work was done on the host, or on copies. Pass the pointers that you get straight to a __global__ "
             "function, and do the work there."}};
  }
  Finding finding{"", fmt::format("Measured at {}:", sizes_text(assignment.exercise, test))};
  double all = 0, met = 0;
  for (const Rule& rule : assignment.exercise.rules) {
    const Measure& measure = measure_named(rule.measure);
    const double value = rule.opcodes.empty() ? measure.of(trace) : measure.of_opcodes(trace, rule.opcodes);
    const double bound = bound_of(rule, assignment.variant, test);
    const auto relation = static_cast<std::size_t>(rule.relation);
    const bool is_met = std::array{value == bound, value >= bound, value <= bound}.at(relation);
    all += rule.weight;
    met += is_met ? rule.weight : 0;
    if (!finding.diagnosis.empty()) continue;
    const std::string which = rule.opcodes.empty() ? "" : fmt::format(" ({})", fmt::join(rule.opcodes, ", "));
    finding.message += fmt::format("\n  {}{}: {:.7g}", measure.meaning, which, std::round(100 * value) / 100);
    if (is_met) continue;
    finding.diagnosis = kIdeaNotUsed;
    finding.message +=
        fmt::format(", but it must be {}{:g}{}\n{}", std::array{"", "at least ", "at most "}.at(relation), bound,
                    worst_line(trace, measure, rule.opcodes), rule.advice);
  }
  for (const emulator::Warning& warning : emulator::take_warnings()) finding.message += "\n" + warning.message;
  return {finding, 1, all == 0 ? 1 : met / all};
}

std::optional<Finding> check_declarations(const Assignment& assignment, const UserFile& file) {
  const Exercise& exercise = assignment.exercise;
  const Type input = storage_of(exercise.precision);
  const plain::Signature* signature = signature_of(file.contract(), input, accumulator_of(input));
  if (file.signature().function != exercise.function || signature == nullptr ||
      (exercise.block_scales && !signature->takes_block_scales) || (exercise.fused && !file.signature().fuses)) {
    return Finding{"missing_function",
                   "It must define this host function, which launches the kernel:\n    " +
                       declaration_of(exercise.function, input, exercise.fused.has_value(), exercise.block_scales)};
  }
  const Storage wanted = storage_for(assignment), declared = file.storage();
  const auto letters = [](const Storage& storage) { return fmt::format("{:n<3}", storage.layout); };
  if (letters(wanted) == letters(declared) && wanted.padding == declared.padding) return {};
  return Finding{"other_variant",
                 fmt::format("Its GEMM_LAYOUT or GEMM_PADDING is not that of the variant being graded, {}.\nGive the "
                             "--variant that your instructor chose, or start again from its --handout.",
                             describe(assignment.variant))};
}

std::optional<Finding> check_results(const UserFile& file, const Trial& trial, const Trace& trace) {
  try {
    file.call(trial.problem());
  } catch (const Mistake& mistake) {
    return mistake.finding();
  }
  const Verdict verdict = trial.inspect();
  if (verdict.passed()) return {};
  return diagnose(verdict, trace, is_exact(trial.test().inputs));
}

void validate(const Exercise& exercise, const Shape& shape) {
  const bool is_gemv = exercise.function == Function::gemv, has_k = is_gemv || exercise.function == Function::gemm;
  const Shape& multiple = exercise.multiple;
  const auto fits = [&](Index Shape::* axis, bool is_free) {
    return is_free ? shape.*axis > 0 && shape.*axis % multiple.*axis == 0 : shape.*axis == 1;
  };
  const double products = static_cast<double>(shape.m) * static_cast<double>(shape.n) * static_cast<double>(shape.k);
  if (fits(&Shape::m, true) && fits(&Shape::n, !is_gemv) && fits(&Shape::k, has_k) && products <= kMostProducts) return;
  throw std::invalid_argument(fmt::format(
      "{} cannot take the shape {}. It needs Mx{}x{} in positive multiples of {}, with the work of 1024x1024x1024 at "
      "most",
      exercise.name, sizes_of(shape), is_gemv ? "1" : "N", has_k ? "K" : "1",
      multiple.m == multiple.n && multiple.n == multiple.k ? std::to_string(multiple.m) : sizes_of(multiple)));
}

}  // namespace

void validate(const Assignment& assignment) {
  for (const Shape& shape : assignment.exercise.shapes) validate(assignment.exercise, shape);
  if (assignment.exercise.counted) validate(assignment.exercise, *assignment.exercise.counted);
  const Case counted = cases_of(assignment).front();
  for (const Rule& rule : assignment.exercise.rules) {
    const Measure& measure = measure_named(rule.measure);
    if (rule.opcodes.empty() ? measure.of == nullptr : measure.of_opcodes == nullptr) {
      throw std::invalid_argument(
          fmt::format("the measure '{}' {} opcodes", rule.measure, rule.opcodes.empty() ? "needs" : "takes no"));
    }
    bound_of(rule, assignment.variant, counted);
  }
}

Assessment examine(const Assignment& assignment, const Path& folder,
                   const std::function<void(const std::string&)>& announce) {
  std::optional<UserFile> file;
  try {
    file.emplace(folder);
  } catch (const std::invalid_argument& error) {
    return {{"compile_error", fmt::format("It cannot be loaded: {}", error.what())}};
  }
  if (auto finding = check_declarations(assignment, *file)) return {*finding};

  std::vector<Case> cases = cases_of(assignment);
  // A template may write a 16-bit C too, and that is the one that is timed.
  const Type input = storage_of(assignment.exercise.precision);
  if (size_of(input) == 2 && signature_of(file->contract(), input, input) != nullptr) {
    cases.push_back(cases[1]);
    cases.back().float_output = false;
  }
  std::optional<Assessment> idea;
  std::optional<Finding> first_mistake;
  double right = 0;
  for (const Case& test : cases) {
    const std::string sizes = sizes_text(assignment.exercise, test);
    announce("running " + sizes);
    const Trial trial(test);
    const Trace trace(trial.problem());
    const std::optional<Finding> mistake = check_results(*file, trial, trace);
    if (!mistake) ++right;
    if (!mistake && &test == cases.data()) idea = judge_idea(assignment, test, trace);
    if (!mistake || first_mistake) continue;
    const bool is_edge = idea && is_exact(test.inputs);
    first_mistake = {mistake->diagnosis,
                     fmt::format("With {}{}:\n{}", sizes, is_edge ? ", though it was right on a rounder shape" : "",
                                 mistake->message)};
    if (!assignment.partial_credit || mistake->diagnosis == "timeout") break;
  }
  if (!first_mistake) return *idea;
  const auto& hints = assignment.exercise.hints;
  if (hints.contains(first_mistake->diagnosis)) first_mistake->message += "\n" + hints.at(first_mistake->diagnosis);
  const bool on_host = idea && idea->results_share == 0;
  return {*first_mistake, on_host ? 0 : right / static_cast<double>(cases.size())};
}

}  // namespace gemmsteps::course
