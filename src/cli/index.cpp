#include "cli/commands.hpp"
#include "cli/index_items.hpp"
#include "core/errors.hpp"
#include "twinwalk/io/index_file.hpp"

namespace twinwalk::cli {
namespace {

struct Arguments {
  std::string index;
  std::string data;
  InputOptions input{.allows_directory = false};
  GraphOptions graph;
  ItemSelection items;
};

void run_build(CommandContext& context, const Arguments& arguments) {
  context.open_output(arguments.index, {".twx"});  // rejects an invalid path before the build
  const Input input = load_input(context, arguments.data, arguments.input);
  const GraphOptions& graph = arguments.graph;
  const Index index(input.data, {graph.neighbors, graph.damping, graph.exact}, input.items.names);
  save_index(index, arguments.index);
  context.set_json("items", index.size());
  context.log(fmt::format("wrote {}: {} items, in {:.2f} s", arguments.index, index.size(),
                          context.get_elapsed_seconds()));
}

void run_add(CommandContext& context, const Arguments& arguments) {
  Id first_id = 0;
  std::size_t added_count = 0;
  std::size_t item_count = 0;
  update_index(arguments.index, [&](Index& index) {
    InputOptions options = adapt_options_to_index(arguments.input, index);
    if (options.load.kind == Kind::neighbors) {
      Items items = get_index_items(index, options.by);
      if (!items.names.empty() && !options.names.empty()) {  // lists may name new items
        for (std::string& name : read_names(options.names)) items.names.push_back(std::move(name));
      }
      options.load.by = items.resolve_key_kind();
      options.load.known_names = std::move(items.names);
    }
    const Input input = load_input(context, arguments.data, options);
    first_id = index.add(input.data, input.items.names);
    added_count = input.items.count;
    item_count = index.size();
  });
  context.set_json("first", std::int64_t{first_id});
  context.set_json("added", added_count);
  context.set_json("items", item_count);
  context.print_line(fmt::format("added items {} to {}; the index holds {}", first_id,
                                 first_id + added_count - 1, item_count));
}

void run_remove(CommandContext& context, const Arguments& arguments) {
  if (arguments.items.empty())
    throw_input_error("name the items to remove, or pass a file of them with --items");
  std::size_t count_before = 0;
  std::size_t count_after = 0;
  update_index(arguments.index, [&](Index& index) {
    count_before = index.size();
    index.remove(arguments.items.resolve(get_index_items(index, arguments.input.by)));
    count_after = index.size();
  });
  context.set_json("removed", count_before - count_after);
  context.set_json("items", count_after);
  context.print_line(
      fmt::format("removed {}; the index holds {}", count_before - count_after, count_after));
}

void run_info(CommandContext& context, const Arguments& arguments) {
  const IndexInfo info = open_index(arguments.index).info();
  const auto output_field = [&](const std::string& key, const auto& value) {
    context.set_json(key, value);
    context.print_line(fmt::format("{:<12}{}", key, value));
  };
  output_field("items", info.items);
  output_field("removed", info.removed);
  output_field("dimensions", info.dimensions);
  output_field("metric", std::string(to_string(info.metric)));
  output_field("neighbors", info.neighbors);
  output_field("damping", info.damping);
  output_field("named", info.named);
  const Diagnostics& diagnostics = info.diagnostics;
  context.set_json(diagnostics);
  context.print_line(fmt::format(
      "components  {}, the largest of {} items\nduplicates  {}\nrecall      {}",
      diagnostics.components, diagnostics.largest_component, diagnostics.duplicates,
      diagnostics.recall ? fmt::format("{:.1f}%", 100 * *diagnostics.recall) : "exact"));
}

}  // namespace

void add_index_command(Command& program) {
  Command& index = program.add_subcommand(
      "index", "Build, update or describe an index that answers new queries");
  auto& arguments = index.allocate_arguments<Arguments>();
  const auto add_index_subcommand = [&](const char* name, const char* summary, const char* example,
                                        auto action) -> Command& {
    Command& command = index.add_subcommand(name, summary);
    if (action != run_build)
      command.add_positional("FILE.twx", arguments.index, "The index").set_required();
    command.add_example(example);
    index.add_example(example);
    command.action = [&arguments, action](CommandContext& context) { action(context, arguments); };
    return command;
  };

  Command& build_command =
      add_index_subcommand("build", "Build an index of the items",
                           "twinwalk index build vectors.npy -o items.twx", run_build);
  build_command.add_positional("DATA", arguments.data, kDataHelp).set_required();
  build_command.add_option("-o,--output", "FILE.twx", arguments.index, "The index to write")
      .set_required();
  add_input_options(build_command, arguments.input);
  add_graph_options(build_command, arguments.graph);
  std::erase_if(build_command.options, [](const Option& option) {
    return option.flags == "--preset" || option.flags == "--dominant";
  });

  Command& add_command =
      add_index_subcommand("add", "Add items; their row numbers follow the last one assigned",
                           "twinwalk index add items.twx queries.npy", run_add);
  add_command.add_positional("DATA", arguments.data, kDataHelp).set_required();
  add_input_options(add_command, arguments.input);

  Command& remove_command =
      add_index_subcommand("remove", "Remove items; the others keep their row numbers",
                           "twinwalk index remove items.twx 17 42", run_remove);
  remove_command.add_positional("ITEM", arguments.items.keys, "Names or row numbers");
  remove_command.add_option("--items", "FILE", arguments.items.file,
                            "A file of names or row numbers");
  add_key_kind_option(remove_command, arguments.input.by);

  add_index_subcommand("info", "Validate an index and describe it", "twinwalk index info items.twx",
                       run_info);
}

}  // namespace twinwalk::cli
