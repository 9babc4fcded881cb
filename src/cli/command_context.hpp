#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "cli/command.hpp"
#include "twinwalk/core/results.hpp"
#include "twinwalk/core/run.hpp"
#include "twinwalk/io/output_file.hpp"
#include "twinwalk/io/write.hpp"

namespace twinwalk::cli {

/// The I/O of one command invocation: its output files, its log, and its text or JSON output.
class CommandContext {
 public:
  /// Has both signed and unsigned 64-bit alternatives, so that every integer type converts.
  using JsonValue = std::variant<bool, std::int64_t, std::uint64_t, double, std::string,
                                 std::vector<Id>, std::vector<float>, std::vector<std::string>>;

  CommandContext();
  ~CommandContext();

  /// Opens an output file, or returns nullopt if `path` is empty. Call it before any long
  /// computation: it throws InputError if `path` has an extension that is not in `extensions`, is
  /// not writable, or is one of the command's inputs.
  std::optional<OutputFile> open_output(const std::string& path,
                                        std::initializer_list<std::string_view> extensions) const;

  /// Prints a line to standard error, unless --quiet is set.
  void log(std::string_view message);
  /// Prints the error of an input that was skipped, even with --quiet. The command continues, and
  /// exits with status 2.
  void report_skipped_input(const std::string& message);
  /// Prints a line to standard output, unless --json is set.
  void print_line(std::string_view line);
  /// Sets a member of the object that --json prints. `key` is a JSON pointer without its leading
  /// slash, such as "items" or "images/0/segments".
  void set_json(const std::string& key, const JsonValue& value);
  /// Sets the members of "graph", and "search" and "solver" unless they are empty.
  void set_json(const Diagnostics& diagnostics);
  /// Sets the JSON member `key`, or prints "label  value", as a percentage if `is_fraction`.
  void output_score(const std::string& key, std::string_view label, double value,
                    bool is_fraction = true);
  /// Prints aligned columns, or sets the JSON member "rows" to one object per row.
  void output_table(std::span<const Column> columns);

  bool is_json() const { return json_; }
  /// Returns the wall-clock time since the command started.
  double get_elapsed_seconds() const;

  /// Parses `arguments` and runs the command that they name; returns the exit status.
  int run(Command program, std::vector<std::string> arguments);

 private:
  void add_shared_options(Command& command);
  void show_progress(std::string_view stage, double fraction);
  void clear_progress();
  void print_error(std::string_view message);

  struct State;
  std::unique_ptr<State> state_;
  std::vector<std::string> parsed_values_;
  std::vector<std::string> skipped_inputs_;
  std::size_t thread_count_ = 0;
  bool json_ = false;
  bool quiet_ = false;
  bool is_progress_visible_ = false;
};

/// Rewrites the parameter names in a library message as command-line flags.
std::string spell_flags(std::string_view message);

}  // namespace twinwalk::cli
