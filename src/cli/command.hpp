#pragma once

#include <cstddef>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

// Commands declare their options with these types instead of CLI11's. CLI11 is a large header-only
// library that would otherwise be compiled once per command; this way only parser.cpp includes it.
namespace twinwalk::cli {

class CommandContext;

struct Option {
  enum class Arity { none, one, many };
  /// Receives each value from the command line; may throw InputError.
  using Callback = std::function<void(const std::string&)>;

  std::string flags;  ///< such as "-o,--output", or "DATA" for a positional argument
  std::string value_name;
  std::string help;
  std::string group;
  Arity arity = Arity::one;
  bool is_required = false;
  Callback callback;

  void set_required() { is_required = true; }
};

/// The declaration of a command, from which its parser and help text are generated. Every command
/// that has an `action` also gets --threads, --json and --quiet.
///
///     Command& command = program.add_subcommand("cluster", "Cluster the items");
///     auto& arguments = command.allocate_arguments<Arguments>();
///     command.add_positional("DATA", arguments.data, "The items").set_required();
///     command.add_option("--clusters", "K", arguments.clusters, "The number of clusters");
///     command.add_example("twinwalk cluster vectors.npy -o clusters.txt");
///     command.action = [&](CommandContext& context) { run_command(context, arguments); };
struct Command {
  std::string name;
  std::string summary;
  std::vector<std::string> examples;
  std::list<Option> options;
  std::list<Command> subcommands;
  /// The subcommand that runs when the arguments name none.
  std::string default_subcommand;
  /// The help section of the options that are added next.
  std::string group = "Options";
  std::function<void(CommandContext&)> action;
  std::vector<std::shared_ptr<void>> argument_storage;

  Command& add_subcommand(std::string name, std::string summary);
  void add_example(std::string line) { examples.push_back(std::move(line)); }

  /// Returns a default-constructed T that the command owns.
  template <class T>
  T& allocate_arguments() {
    return *static_cast<T*>(argument_storage.emplace_back(std::make_shared<T>()).get());
  }

  Option& add_positional(std::string name, std::string& target, std::string help);
  Option& add_positional(std::string name, std::vector<std::string>& target, std::string help);
  Option& add_flag(std::string flags, bool& target, std::string help);

  /// T is std::string, std::size_t or double, or a std::optional of one; or a vector of strings,
  /// for an option that may be repeated or hold comma-separated values.
  template <class T>
  Option& add_option(std::string flags, std::string value_name, T& target, std::string help);

  /// Adds an option whose value `callback` parses.
  Option& add_parsed_option(std::string flags, std::string value_name, std::string help,
                            Option::Callback callback);
};

/// Parses `text` as a non-negative integer. Throws InputError, naming `option`, if it is not one.
std::size_t parse_count(const std::string& option, const std::string& text);

/// Parses `arguments` into the options of the subcommand that they name, and returns that command,
/// or null if it printed help or the version instead. Appends every option value and positional
/// argument to `parsed_values`. Throws InputError.
const Command* parse_command_line(const Command& program, std::vector<std::string> arguments,
                                  std::vector<std::string>& parsed_values);

}  // namespace twinwalk::cli
