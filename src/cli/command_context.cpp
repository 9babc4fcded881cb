// The only translation unit that includes nlohmann-json.
#include "cli/command_context.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <nlohmann/json.hpp>

#include "core/errors.hpp"
#include "twinwalk/io/load.hpp"

namespace twinwalk::cli {
namespace {

using Json = nlohmann::ordered_json;
using Clock = std::chrono::steady_clock;

volatile std::sig_atomic_t received_signal = 0;

// The first signal requests cancellation; a second terminates the process.
void install_signal_handlers() {
  struct sigaction action{};
  action.sa_handler = [](int signal_number) { received_signal = signal_number; };
  action.sa_flags = SA_RESETHAND;
  for (const int signal_number : {SIGINT, SIGTERM, SIGHUP}) {
    if (std::signal(signal_number, SIG_IGN) != SIG_IGN) sigaction(signal_number, &action, nullptr);
  }
  std::signal(SIGXFSZ, SIG_IGN);  // a write past RLIMIT_FSIZE then fails with EFBIG
}

std::vector<std::string> format_column(const Column& column) {
  std::vector<std::string> fields{column.header};
  std::visit(
      [&]<class T>(const std::vector<T>& values) {
        const auto format = fmt::runtime(std::is_same_v<T, float> ? "{:.6g}" : "{}");
        for (const T& value : values) fields.push_back(fmt::format(format, value));
      },
      column.values);
  return fields;
}

// Prevents a name from the input from sending escape sequences to the terminal.
std::string replace_control_characters(std::string_view text) {
  std::string result(text);
  std::ranges::replace_if(result, [](unsigned char c) { return c < ' ' && c != '\n'; }, ' ');
  return result;
}

}  // namespace

struct CommandContext::State {
  Json json = Json::object();
  Clock::time_point start = Clock::now();
};

std::string spell_flags(std::string_view message) {
  return spell_parameters(message, [](std::string name, const std::string& value) {
    std::ranges::replace(name, '_', '-');
    return fmt::format("--{}{}{}", name, value.empty() ? "" : " ", value);
  });
}

CommandContext::CommandContext() : state_(std::make_unique<State>()) {}
CommandContext::~CommandContext() = default;

std::optional<OutputFile> CommandContext::open_output(
    const std::string& path, std::initializer_list<std::string_view> extensions) const {
  if (path.empty()) return std::nullopt;
  if (std::ranges::find(extensions, get_extension(path)) == extensions.end()) {
    throw_input_error("cannot determine the format of the output {}; its name must end in {}", path,
                      fmt::join(extensions, ", "));
  }
  const auto is_output_file = [&](const std::string& value) {
    std::error_code error;
    return std::filesystem::equivalent(strip_variable_suffix(value), path, error);
  };
  if (std::ranges::count_if(parsed_values_, is_output_file) > 1) {
    throw_input_error("{} is both an input and the output; use another name for the output", path);
  }
  return OutputFile(path);
}

void CommandContext::log(std::string_view message) {
  if (quiet_) return;
  clear_progress();
  fmt::print(stderr, "{}\n", replace_control_characters(spell_flags(message)));
}

void CommandContext::report_skipped_input(const std::string& message) {
  print_error(message);
  skipped_inputs_.push_back(spell_flags(message));
}

void CommandContext::print_line(std::string_view line) {
  if (json_) return;
  clear_progress();
  fmt::print("{}\n", replace_control_characters(line));
}

void CommandContext::set_json(const std::string& key, const JsonValue& value) {
  if (!json_) return;
  std::visit(
      [&](const auto& alternative) { state_->json[Json::json_pointer("/" + key)] = alternative; },
      value);
}

void CommandContext::set_json(const Diagnostics& diagnostics) {
  set_json("graph/components", diagnostics.components);
  set_json("graph/largest_component", diagnostics.largest_component);
  set_json("graph/duplicates", diagnostics.duplicates);
  if (diagnostics.recall) set_json("graph/recall", *diagnostics.recall);
  if (!diagnostics.search.empty()) set_json("search", std::string(diagnostics.search));
  if (!diagnostics.solver.empty()) set_json("solver", std::string(diagnostics.solver));
}

void CommandContext::output_score(const std::string& key, std::string_view label, double value,
                                  bool is_fraction) {
  set_json(key, value);
  print_line(is_fraction ? fmt::format("{:<20}{:7.2f}%", label, 100 * value)
                         : fmt::format("{:<20}{:8.4f}", label, value));
}

void CommandContext::output_table(std::span<const Column> columns) {
  if (json_) {
    Json& rows = state_->json["rows"] = Json::array();
    for (const Column& column : columns) {
      std::visit(
          [&](const auto& values) {
            for (std::size_t i = 0; i < values.size(); ++i) rows[i][column.header] = values[i];
          },
          column.values);
    }
    return;
  }
  std::vector<std::string> lines;
  for (const Column& column : columns) {
    const std::vector<std::string> fields = format_column(column);
    const std::size_t max_length = std::ranges::max(fields, {}, &std::string::size).size();
    const std::size_t width = &column == &columns.back() ? 0 : max_length + 2;
    lines.resize(fields.size());
    for (std::size_t i = 0; i < fields.size(); ++i)
      lines[i] += fmt::format("{:<{}}", fields[i], width);
  }
  for (const std::string& line : lines) print_line(line);
}

double CommandContext::get_elapsed_seconds() const {
  return std::chrono::duration<double>(Clock::now() - state_->start).count();
}

void CommandContext::show_progress(std::string_view stage, double fraction) {
  constexpr int kBarWidth = 30;
  const std::string bar(static_cast<std::size_t>(std::clamp(fraction, 0.0, 1.0) * kBarWidth), '=');
  fmt::print(stderr, "\r[{:<{}}] {:3.0f}% {}\x1b[K", bar, kBarWidth, 100 * fraction,
             replace_control_characters(stage));
  is_progress_visible_ = true;
}

void CommandContext::clear_progress() {
  if (std::exchange(is_progress_visible_, false)) std::fputs("\r\x1b[K", stderr);
}

void CommandContext::print_error(std::string_view message) {
  clear_progress();
  fmt::print(stderr, "error: {}\n", replace_control_characters(spell_flags(message)));
}

void CommandContext::add_shared_options(Command& command) {
  for (Command& subcommand : command.subcommands) add_shared_options(subcommand);
  if (!command.action) return;
  command.group = "Execution";
  command.add_option("--threads", "N", thread_count_,
                     "The maximum number of threads (default: all cores)");
  command.add_flag("--json", json_, "Print one JSON object instead of text");
  command.add_flag("-q,--quiet", quiet_, "Suppress progress and log messages");
}

int CommandContext::run(Command program, std::vector<std::string> arguments) {
  try {
    add_shared_options(program);
    const Command* command = parse_command_line(program, std::move(arguments), parsed_values_);
    if (command == nullptr) return 0;

    install_signal_handlers();
    RunOptions options{.threads = thread_count_,
                       .log = [&](std::string_view message) { log(message); },
                       .cancelled = [] { return received_signal != 0; }};
    if (!quiet_ && isatty(STDERR_FILENO) != 0) {
      options.progress = [&](std::string_view stage, double fraction) {
        show_progress(stage, fraction);
      };
    }
    const RunScope scope(std::move(options));
    command->action(*this);
    clear_progress();
    if (!skipped_inputs_.empty()) set_json("skipped", skipped_inputs_);
    set_json("seconds", get_elapsed_seconds());
    if (json_)
      fmt::print("{}\n", state_->json.dump(-1, ' ', false, Json::error_handler_t::replace));
    if (std::fflush(stdout) != 0) throw Error("cannot write to standard output");
    return skipped_inputs_.empty() ? 0 : 2;
  } catch (const InputError& error) {
    print_error(error.what());
    return 2;
  } catch (const Cancelled&) {
    log("interrupted");
    std::raise(
        received_signal);  // a calling shell script stops only if the signal kills the process
  } catch (const std::bad_alloc&) {
    print_error("out of memory");
  } catch (const std::exception& error) {
    print_error(error.what());
  }
  return 1;
}

}  // namespace twinwalk::cli
