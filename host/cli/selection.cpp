#include "host/cli/selection.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "host/api/steps.hpp"
#include "host/baselines/baselines.hpp"
#include "host/cli/output/table.hpp"
#include "host/measure/gpu.hpp"
#include "host/shapes/cells.hpp"

namespace gemmsteps {
namespace {

constexpr Index kLargestEmulatedRandomSize = 256;

template <class T>
void add_once(std::vector<T>& items, const T& item) {
  if (std::ranges::count(items, item) == 0) items.push_back(item);
}

// The first that this card can run.
Precision usual_precision(const Step& step) {
  const std::vector<Precision> served = precisions_of(step);
  const auto usable =
      std::ranges::find_if(served, [&](Precision p) { return !why_unavailable(step, p, current_device()); });
  return usable == served.end() ? served.front() : *usable;
}

void keep_from_json(const Selection& selection, const char* kind, const std::string& path) {
  if (std::error_code missing; selection.json && std::filesystem::equivalent(path, *selection.json, missing)) {
    throw std::invalid_argument(fmt::format("--json would overwrite the {} file {}", kind, path));
  }
}

std::vector<const course::UserStep*> load_kernel_files(const Selection& selection) {
  std::vector<const course::UserStep*> files;
  for (const std::string& path : selection.kernel_files) {
    keep_from_json(selection, "kernel", path);
    files.push_back(&course::load_step(path, selection.compiler));
  }
  return files;
}

// All steps get their operands as the first --kernel file says that it stores them.
void adopt_storage(const course::UserFile& file, bool layout_given, Case& settings, std::vector<Shape>& shapes) {
  const course::Storage storage = file.storage();
  settings = storage.applied_to(settings);
  settings.float_output = settings.float_output || file.input() != file.output();
  settings.bias.as_floats = settings.bias.as_floats && !file.signature().fuses;
  settings.bare_inputs = kEmulated;  // so that a read just past an input is a fault with a line
  for (Shape& shape : shapes) {
    Details& details = shape.details;
    if (!details.scaling) details.scaling = Scaling::none;  // so that no pass follows the file's own kernel
    if (!details.fp8_types && file.input() == Type::e5m2) details.fp8_types = {Type::e5m2, Type::e5m2};
  }
  if (storage.layout.empty()) return;
  for (Shape& shape : shapes) {
    if (!layout_given) std::tie(shape.a, shape.b) = std::pair(settings.a.layout, settings.b.layout);
    shape.details.c = shape.details.d = Layout::row_major;  // which leaves them to `settings`
    shape.details.strides = {};
  }
}

std::vector<Shape> default_shapes(const Defaults& defaults, OwnSteps files) {
  std::vector<Shape> shapes;
  const bool probes = defaults.probes_files && !files.empty();
  if (probes) shapes = probing_shapes(files);
  for (const std::string& text : defaults.shapes) {
    if (!probes) shapes.push_back(fitted_to(files, parse_shape(text)));
  }
  const auto add_vector = [&](const Shape& shape) { shapes.emplace_back(fitted_to(files, shape)).n = 1; };
  add_vector(parse_shape(defaults.vector_shape));
  if (probes) add_vector({.m = 1152, .n = 1, .k = 256});
  return shapes;
}

// Of the options for 8 bits, its shape keeps those that make a difference.
Job job_of(const Case& settings, const Shape& shape, Precision precision) {
  Job job{shape, case_of(settings, shape, precision)};
  Details& details = job.shape.details;
  const bool has_8_bits = is_8_bit(precision);
  details.float_output = details.float_output && job.test.float_output && !has_8_bits;
  if (!has_8_bits || details.scaling == usual_scaling(precision)) details.scaling.reset();
  Case usual = job.test;
  usual.float_output = false;
  usual.quantization.output.reset();
  const Type output = outline(job.test).d.type;
  details.output = has_8_bits && output != outline(usual).d.type ? std::optional(output) : std::nullopt;
  if (precision != Precision::fp8) details.fp8_types.reset();
  return job;
}

// An option that no job uses is most likely one whose --precision was forgotten.
void refuse_unused_options(const Selection& selection, const std::vector<Job>& jobs) {
  const auto runs = [&](Precision precision) {
    return std::ranges::any_of(jobs, [&](const Job& job) { return job.test.precision == precision; });
  };
  if (runs(Precision::fp8)) return;
  if (selection.fp8_types) throw std::invalid_argument("--fp8-types needs --precision fp8");
  if (runs(Precision::int8)) return;
  if (selection.scaling.value_or(Scaling::none) != Scaling::none)
    throw std::invalid_argument("--scales needs --precision int8 or fp8");
  if (selection.output)
    throw std::invalid_argument("--output-type needs --precision int8 or fp8; for 16 bits there is --float-output");
}

Type type_among(std::initializer_list<Type> types, std::string_view name) {
  return named("type", name, types, [](Type type) { return name_of(type); });
}

std::array<Type, 2> parse_fp8_types(const std::string& text) {
  const std::size_t comma = text.find(',');
  const auto type = [](const std::string& name) { return type_among({Type::e4m3, Type::e5m2}, name); };
  return {type(text.substr(0, comma)), type(comma == std::string::npos ? text : text.substr(comma + 1))};
}

// For each file, its first job again, with the scalars and leading dimensions that its function takes.
void add_variations(const Selection& selection, OwnSteps files, const Case& settings, std::vector<Job>& jobs) {
  for (const course::UserStep* own : files) {
    const auto runs_it = [&](const Job& job) { return std::ranges::count(job.steps, &own->step) > 0; };
    const auto found = std::ranges::find_if(jobs, runs_it);
    if (found == jobs.end()) continue;
    // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): a reference would dangle once `jobs` grows.
    const Job first = *found;
    for (const Shape& shape : variations_of(first.shape, own->file, !selection.alpha_given && !selection.beta_given)) {
      jobs.emplace_back(job_of(settings, shape, first.test.precision)).steps = {&own->step};
    }
  }
}

std::vector<Shape> given_shapes(const Selection& selection) {
  std::vector<Shape> shapes;
  const auto append = [&](const std::vector<Shape>& more) { shapes.insert(shapes.end(), more.begin(), more.end()); };
  for (const std::string& text : selection.shapes) shapes.push_back(parse_shape(text));
  for (const std::string& path : selection.shape_files) {
    const ShapeTable table = read_shape_file(path);
    append(table.shapes);
    for (const std::string& note : table.notes) fmt::print(stderr, "gemmsteps: {}\n", printable(path + ": " + note));
    keep_from_json(selection, "shape", path);
  }
  if (selection.random > kMostShapes) throw std::invalid_argument(fmt::format("--random is at most {}", kMostShapes));
  append(kEmulated ? random_shapes(selection.random, selection.settings.seed, kLargestEmulatedRandomSize)
                   : random_shapes(selection.random, selection.settings.seed));
  return shapes;
}

// For the shapes that the user did not choose: swiglu takes the columns in pairs.
void make_width_even(Shape& shape) {
  if (shape.n == 1) std::swap(shape.m, shape.n);  // it stays a matrix-vector product
  shape.n += shape.n % 2;
}

// Options override what a file or a draw says.
std::vector<Shape> overridden(const std::vector<Shape>& shapes, const Selection& selection) {
  std::vector<Shape> variants;
  for (Shape shape : shapes) {
    shape.batch = selection.batch.value_or(shape.batch);
    shape.details.bias = selection.bias.value_or(shape.details.bias);
    shape.details.activation = selection.activation.value_or(shape.details.activation);
    if (selection.scaling) shape.details.scaling = selection.scaling;
    if (selection.settings.float_output) shape.details.output = Type::f32;
    if (selection.output) shape.details.output = selection.output;
    if (selection.fp8_types) shape.details.fp8_types = selection.fp8_types;
    if (!selection.precisions.empty()) shape.details.precision.reset();
    if (selection.alpha_given) shape.details.alpha = 1;
    if (selection.beta_given) shape.details.beta = 0;
    if (selection.layouts.empty()) variants.push_back(shape);
    for (const std::string& layout : selection.layouts) variants.push_back(with_layout(shape, layout));
  }
  return variants;
}

}  // namespace

std::vector<const Step*> library_steps() {
  std::vector<const Step*> steps;
  for (const Step& step : all_steps()) steps.push_back(&step);
  return steps;
}

std::vector<const Step*> steps_and_baselines() {
  std::vector<const Step*> steps = library_steps();
  for (const Step& baseline : all_baselines()) steps.push_back(&baseline);
  return steps;
}

const Step& step_named(std::string_view name) {
  if (kEmulated && name == "cublas") throw std::invalid_argument("cublas needs a GPU, and this is the emulator");
  return *named("step", name, steps_and_baselines(), [](const Step* step) { return step->name; });
}

Precision precision_named(std::string_view name) {
  return named("precision", name, kPrecisions, [](Precision precision) { return name_of(precision); });
}

Defaults timing_defaults(std::vector<const Step*> steps) {
  return {std::move(steps), {kEmulated ? "128" : "4096"}, kEmulated ? "512x1x512" : "8192x1x8192"};
}

void declare_budget(Flags& flags, double& seconds, const std::string& help) {
  const auto read = [&seconds](const std::string& text) {
    seconds = parse_number(text) / 1e3;
    if (seconds <= 0) throw std::invalid_argument("must be more than 0 milliseconds");
  };
  flags.option("--budget", "MS", read, help);
}

void declare_inputs(Flags& flags, Inputs& inputs) {
  const auto read = [&inputs](const std::string& name) {
    named("kind of input", name, std::span(kInputNames).subspan(1), std::identity{});
    inputs = static_cast<Inputs>(std::ranges::find(kInputNames, name) - kInputNames.begin());
  };
  flags.option("--inputs", "KIND", read,
               "The random inputs: normal (default), positive, log_normal, graded, tiny_times_huge, large, softmax, "
               "wide, nan or infinite");
}

void declare_back_to_back(Flags& flags, bool& back_to_back) {
  flags.flag("--back-to-back", back_to_back, "Run no other kernel between the timed calls, which can then overlap");
}

void Selection::declare(Flags& flags) {
  flags.list("--steps", "A,B", steps, "Steps or baselines, as `list` names them");
  flags.repeated("--kernel", "FILE.cu", kernel_files, "Your own file as a step; see docs/own-kernel.md");
  declare_compiler_options(flags, compiler);
  flags.list("--precision", "P,Q", precisions,
             "f64, f32, f32_fast, tf32, f16, bf16, int8, fp8 or all (default: each step's first)");
  flags.list("--shape", "MxNxK", shapes, "A problem's sizes; N alone means a cube");
  flags.repeated("--shapes", "FILE", shape_files, "A table with columns m,n,k; docs/cli.md lists the others");
  flags.count("--random", random, "Draw N shapes of every kind from --seed");
  flags.list("--layout", "nn,nt,tn,tt", layouts, "A's and B's layout: n is row-major, t column-major");
  flags.option("--batch", "N", [this](const std::string& text) { batch = parse_size(text); }, "Matrices in a batch");
  const auto factor = [](double& value, bool& given) {
    return [&value, &given](const std::string& text) {
      value = parse_number(text);
      given = true;
    };
  };
  flags.option("--alpha", "X", factor(settings.alpha, alpha_given), "D = alpha A B + beta C (default 1)");
  flags.option("--beta", "X", factor(settings.beta, beta_given), "(default 0)");
  flags.option_or(
      "--bias", "[AXIS]", "per_column", [this](const std::string& text) { bias = parse_bias(text); },
      "Add a bias: per_column (if no AXIS is given), per_row or none");
  flags.option(
      "--activation", "NAME", [this](const std::string& text) { activation = parse_activation(text); },
      "Apply relu, gelu, gelu_tanh, silu, swiglu or none to the result");
  flags.flag("--float-output", settings.float_output, "Store D in f32 when the inputs have 16 bits or fewer");
  flags.option(
      "--scales", "KIND", [this](const std::string& text) { scaling = parse_scaling(text); },
      "For 8 bits: tensor, row, block or none (default: tensor for fp8, none for int8)");
  flags.option(
      "--output-type", "TYPE",
      [this](const std::string& text) { output = type_among({Type::i32, Type::f32, Type::f16, Type::bf16}, text); },
      "D's type for 8 bits: i32, f32, f16 or bf16 (default: i32 where that will do, else bf16)");
  flags.option(
      "--fp8-types", "A[,B]", [this](const std::string& text) { fp8_types = parse_fp8_types(text); },
      "e4m3 (default) or e5m2, for both operands or for each");
  flags.option(
      "--seed", "N", [this](const std::string& text) { settings.seed = std::uint64_t(parse_size(text)); },
      "For the inputs and for --random (default 1)");
  flags.json(json);
}

std::vector<Job> Selection::jobs(const Defaults& defaults) const {
  const bool steps_named = !steps.empty() || !kernel_files.empty();
  std::vector<const Step*> chosen = steps_named ? std::vector<const Step*>() : defaults.steps;
  for (const std::string& name : steps) add_once(chosen, &step_named(name));

  const bool all_precisions = std::ranges::count(precisions, "all") > 0;
  std::vector<Precision> wanted;
  for (const std::string& name : precisions) {
    if (name != "all") add_once(wanted, precision_named(name));
  }

  std::vector<Shape> problems = given_shapes(*this);
  const bool shapes_given = !problems.empty();
  for (const std::string& layout : layouts) with_layout({}, layout);

  // Only now is the GPU touched, so that bad input is refused quickly, and on any machine.
  const std::vector<const course::UserStep*> files = load_kernel_files(*this);
  for (const course::UserStep* own : files) chosen.push_back(&own->step);
  for (Shape& drawn : std::span(problems).last(static_cast<std::size_t>(random))) drawn = fitted_to(files, drawn);
  if (!shapes_given) problems = default_shapes(defaults, files);
  if (activation == Activation::swiglu) {
    std::ranges::for_each(std::span(problems).last(shapes_given ? static_cast<std::size_t>(random) : problems.size()),
                          make_width_even);
  }
  problems = overridden(problems, *this);
  Case common = settings;
  if (!files.empty()) adopt_storage(files.front()->file, !layouts.empty(), common, problems);
  for (const Step* step : chosen) {
    if (precisions.empty() && step->op != Op::baseline) add_once(wanted, usual_precision(*step));
    for (const Precision precision : precisions_of(*step)) {
      if (all_precisions) add_once(wanted, precision);
    }
  }
  if (wanted.empty()) wanted.push_back(Precision::f32);
  const std::vector<Precision> for_any_shape = wanted;
  for (const Shape& shape : problems) {
    if (shape.details.precision) add_once(wanted, *shape.details.precision);
  }

  const bool has_gemv = std::ranges::count(chosen, Op::gemv, &Step::op) > 0;
  const auto applies = [&](const Step& step, Precision precision, const Shape& shape) {
    const bool is_vector = shape.m <= 1 || shape.n <= 1;
    const bool has_precision = std::ranges::count(precisions_of(step), precision) > 0;
    const std::optional<Precision> stated = shape.details.precision;
    if (stated ? precision != stated : std::ranges::count(for_any_shape, precision) == 0) return false;
    // Baselines follow the steps beside them.
    if (precisions.empty() && !stated && step.op != Op::baseline && precision != usual_precision(step)) return false;
    if (!has_precision && (all_precisions || !steps_named)) return false;
    if (!shapes_given) return step.op == Op::gemv ? is_vector : !is_vector || (step.op == Op::baseline && has_gemv);
    return steps_named || is_vector || step.op != Op::gemv;
  };
  std::vector<Job> jobs;
  for (const Precision precision : wanted) {
    for (const Shape& shape : problems) {
      Job job = job_of(common, shape, precision);
      std::ranges::copy_if(chosen, std::back_inserter(job.steps),
                           [&](const Step* s) { return applies(*s, precision, shape); });
      if (!job.steps.empty()) jobs.push_back(job);
    }
  }
  if (defaults.probes_files && !shapes_given) add_variations(*this, files, common, jobs);
  if (jobs.empty()) throw std::invalid_argument("no step serves these precisions and shapes; see `gemmsteps list`");
  refuse_unused_options(*this, jobs);
  return jobs;
}

}  // namespace gemmsteps
