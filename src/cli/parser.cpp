// The only translation unit that includes CLI11.
#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <numeric>

#include "cli/command.hpp"
#include "core/errors.hpp"

namespace twinwalk::cli {
namespace {

std::size_t compute_edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char character : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t substitution_cost = diagonal + (character == b[j - 1] ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({substitution_cost, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

// Returns "; did you mean X?" for the candidate nearest to `token`, or "" if none is near.
std::string format_suggestion(const std::string& token,
                              const std::vector<std::string>& candidates) {
  std::string best_match;
  std::size_t min_distance = std::max<std::size_t>(2, token.size() / 3) + 1;
  for (const std::string& candidate : candidates) {
    const bool is_prefix =
        token.size() > 3 && (candidate.starts_with(token) || token.starts_with(candidate));
    const std::size_t distance =
        std::min(compute_edit_distance(token, candidate), is_prefix ? 2 : min_distance);
    if (distance < min_distance)
      std::tie(best_match, min_distance) = std::pair(candidate, distance);
  }
  return best_match.empty() ? "" : fmt::format("; did you mean {}?", best_match);
}

// Breaks `text` into lines that fit beside the column of option names.
std::string wrap_help_text(std::string text) {
  constexpr std::size_t kLineWidth = 68;
  for (std::size_t start = 0; text.size() - start > kLineWidth;) {
    const std::size_t space = text.rfind(' ', start + kLineWidth);
    if (space == std::string::npos || space < start) break;
    text[space] = '\n';
    start = space + 1;
  }
  return text;
}

void register_option(CLI::App& app, const Option& option, std::vector<std::string>& parsed_values) {
  if (option.arity == Option::Arity::none) {
    app.add_flag_callback(
           option.flags, [&] { option.callback(""); }, wrap_help_text(option.help))
        ->group(option.group);
    return;
  }
  const CLI::callback_t callback = [&](const CLI::results_t& values) {
    for (const std::string& text : values) option.callback(parsed_values.emplace_back(text));
    return true;
  };
  CLI::Option* cli_option = app.add_option(option.flags, callback, wrap_help_text(option.help));
  cli_option->type_name(option.value_name)->group(option.group)->required(option.is_required);
  if (option.arity != Option::Arity::many) return;
  cli_option->take_all();
  if (cli_option->get_positional()) cli_option->expected(1, -1)->allow_extra_args();
}

// Returns the subcommand that the leading `arguments` name, and moves those to `command_path`.
const Command* resolve_subcommand(const Command& command, std::vector<std::string>& arguments,
                                  std::string& command_path) {
  if (command.subcommands.empty() || arguments.empty()) return &command;
  const std::string token = arguments.front();
  auto match = std::ranges::find(command.subcommands, token, &Command::name);
  if (match != command.subcommands.end()) {
    arguments.erase(arguments.begin());
  } else if (token == "-h" || token == "--help" || token == "--version") {
    return &command;
  } else if (token == "help") {
    arguments.erase(arguments.begin());
    arguments.emplace_back("--help");
    return resolve_subcommand(command, arguments, command_path);
  } else if (!command.default_subcommand.empty()) {
    match = std::ranges::find(command.subcommands, command.default_subcommand, &Command::name);
  } else {
    std::vector<std::string> names{"--help", "--version"};
    for (const Command& subcommand : command.subcommands) names.push_back(subcommand.name);
    throw_input_error("{0} has no command '{1}'{2}\nSee {0} --help", command_path, token,
                      format_suggestion(token, names));
  }
  command_path += " " + match->name;
  return resolve_subcommand(*match, arguments, command_path);
}

void reject_unknown_options(const CLI::App& app, const std::string& command_path) {
  std::vector<std::string> names;
  for (const CLI::Option* option : app.get_options()) {
    for (const std::string& name : option->get_lnames()) names.push_back("--" + name);
  }
  for (const std::string& token : app.remaining()) {
    if (!token.starts_with('-') || token.size() < 2 || token == "--") continue;
    const std::string name = token.substr(0, token.find('='));
    throw_input_error("{0} has no option {1}{2}\nSee {0} --help", command_path, name,
                      format_suggestion(name, names));
  }
}

}  // namespace

const Command* parse_command_line(const Command& program, std::vector<std::string> arguments,
                                  std::vector<std::string>& parsed_values) {
  std::string command_path = program.name;
  const Command& command = *resolve_subcommand(program, arguments, command_path);

  CLI::App app(command.summary, command_path);
  app.get_formatter()->column_width(32);
  app.get_formatter()->label("REQUIRED", "(required)");
  app.get_formatter()->label("Positionals", "Arguments");
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  app.set_help_flag("-h,--help", "Show this help");
  if (&command == &program) app.set_version_flag("--version", "twinwalk " TWINWALK_VERSION);
  for (const Option& option : command.options) register_option(app, option, parsed_values);
  for (const Command& subcommand : command.subcommands) {
    app.add_subcommand(subcommand.name, wrap_help_text(subcommand.summary))->group("Commands");
    app.require_subcommand();
  }
  std::string footer = command.examples.size() > 1 ? "Examples:" : "Example:";
  for (const std::string& line : command.examples) footer += "\n  " + line;
  app.footer(footer);
  if (arguments.empty() && !command.action)
    throw_input_error("{} requires a command\n\n{}", command_path, app.help());

  try {
    std::ranges::reverse(arguments);
    app.parse(arguments);
  } catch (const CLI::Success& help_request) {
    app.exit(help_request);
    return nullptr;
  } catch (const CLI::ParseError& error) {
    reject_unknown_options(app, command_path);
    throw_input_error("{}\nSee {} --help", error.what(), command_path);
  }
  return &command;
}

}  // namespace twinwalk::cli
