#include "host/cli/flags.hpp"

#include <CLI/CLI.hpp>
#include <cmath>

#include "host/shapes/shape.hpp"

namespace gemmsteps {

double parse_number(const std::string& text) {
  double value = 0;
  if (!CLI::detail::lexical_cast(text, value) || !std::isfinite(value)) {
    throw std::invalid_argument("'" + text + "' is not a finite number");
  }
  return value;
}

void Flags::flag(const std::string& name, bool& value, const std::string& help) { app_.add_flag(name, value, help); }

void Flags::option(const std::string& name, const std::string& placeholder,
                   const std::function<void(const std::string&)>& read, const std::string& help) {
  const auto read_or_refuse = [name, read](const CLI::results_t& texts) {
    try {
      read(texts.empty() ? "" : texts.front());
    } catch (const std::invalid_argument& error) {
      throw CLI::ValidationError(name, error.what());
    }
    return true;
  };
  app_.add_option(name, read_or_refuse, help)->type_name(placeholder);
}

void Flags::option_or(const std::string& name, const std::string& placeholder, const std::string& bare,
                      const std::function<void(const std::string&)>& read, const std::string& help) {
  option(name, placeholder, [bare, read](const std::string& text) { read(text.empty() ? bare : text); }, help);
  app_.get_option(name)->expected(0, 1);
}

void Flags::text(const std::string& name, const std::string& placeholder, std::string& value, const std::string& help) {
  option(name, placeholder, [&value](const std::string& text) { value = text; }, help);
}

void Flags::number(const std::string& name, const std::string& placeholder, double& value, const std::string& help) {
  option(name, placeholder, [&value](const std::string& text) { value = parse_number(text); }, help);
}

void Flags::count(const std::string& name, std::int64_t& value, const std::string& help) {
  option(name, "N", [&value](const std::string& text) { value = parse_size(text); }, help);
}

void Flags::repeated(const std::string& name, const std::string& placeholder, std::vector<std::string>& values,
                     const std::string& help) {
  app_.add_option(name, values, help)->type_name(placeholder);
}

void Flags::list(const std::string& name, const std::string& placeholder, std::vector<std::string>& values,
                 const std::string& help) {
  app_.add_option(name, values, help)->type_name(placeholder)->delimiter(',');
}

void Flags::each(const std::string& name, const std::string& placeholder, std::vector<std::string>& values,
                 const std::string& help) {
  app_.add_option(name, values, help)->type_name(placeholder)->allow_extra_args(false);
}

void Flags::output(const std::string& name, std::optional<std::string>& path, const std::string& help) {
  option_or(name, "[FILE]", "-", [&path](const std::string& text) { path = text; }, help);
}

void Flags::json(std::optional<std::string>& path) {
  output("--json", path, "Write JSON to FILE, or in place of the table if no FILE is given");
}

int dispatch(std::span<const Command> commands, const Action& main_job, int argc, char** argv) {
  CLI::App app("Matrix multiplication on a GPU, one optimisation at a time.\nWithout a command, runs the whole ladder.",
               "gemmsteps");
  app.set_version_flag("--version", GEMMSTEPS_VERSION);
  app.require_subcommand(0, 1);
  app.footer("Exit codes: 0 success, 1 a wrong result or a GPU fault, 2 bad usage or input.");
  std::vector<std::pair<CLI::App*, Action>> actions;
  for (const Command& command : commands) {
    CLI::App* parser = app.add_subcommand(command.name, command.summary);
    Flags flags(*parser);
    if (command.declare != nullptr) actions.emplace_back(parser, command.declare(flags));
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  for (const auto& [parser, action] : actions) {
    if (parser->parsed()) return action();
  }
  return main_job();
}

}  // namespace gemmsteps
