#include <fmt/core.h>

#include "cli/commands.hpp"
#include "cli/input.hpp"

namespace twinwalk::cli {
namespace {

struct Arguments {
  std::string data;
  InputOptions input;
};

void run_command(CommandContext& context, const Arguments& arguments) {
  const Input input = load_input(context, arguments.data, arguments.input);
  const auto output_field = [&](const std::string& key, const auto& value) {
    context.set_json(key, value);
    context.print_line(fmt::format("{:<10}{}", key, value));
  };
  output_field("kind", std::string(to_string(input.data.kind())));
  output_field("items", input.items.count);
  output_field("columns", input.data.kind() == Kind::transition ? input.data.transition().cols
                                                                : input.data.values().cols());
  output_field("named", !input.items.names.empty());
  output_field("classes", encode_labels(input.items.labels).names.size());
}

}  // namespace

void add_info_command(Command& program) {
  Command& command =
      program.add_subcommand("info", "Validate a data file and show how it is parsed");
  auto& arguments = command.allocate_arguments<Arguments>();
  command.add_positional("DATA", arguments.data, kDataHelp).set_required();
  command.add_option("--labels", "FILE", arguments.input.labels, "Validate these labels too");
  add_input_options(command, arguments.input);
  command.add_example("twinwalk info table.csv");
  command.action = [&](CommandContext& context) { run_command(context, arguments); };
}

}  // namespace twinwalk::cli
