#include "cli/input.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "cli/image_input.hpp"
#include "cli/image_paths.hpp"
#include "core/errors.hpp"
#include "core/parallel.hpp"
#include "linalg/transpose.hpp"
#include "twinwalk/io/images.hpp"

namespace twinwalk::cli {
namespace {

void add_table_options(Command& command, TableOptions& table) {
  command.group = "Text tables (COLUMN is a column name, or an index from 0; -1 is the last)";
  command.add_option("--name-column", "COLUMN", table.name_column, "The column of names or ids");
  command.add_option("--label-column", "COLUMN", table.label_column, "The column of labels");
  command.add_option("--ignore-columns", "COLUMNS", table.ignore_columns, "Columns to ignore");
  command.add_option("--feature-columns", "COLUMNS", table.feature_columns,
                     "Columns that are features although they look like ids or labels, or all");
  command.add_parsed_option("--header", "yes|no", "Whether the table's first row is a header",
                            [&](const std::string& text) {
                              constexpr std::array<std::string_view, 2> kChoices{"yes", "no"};
                              table.header = find_choice("--header", text, kChoices) == 0;
                            });
  command.add_parsed_option(
      "--decimal", "point|comma", "The decimal separator", [&](const std::string& text) {
        constexpr std::array<std::string_view, 2> kChoices{"point", "comma"};
        table.decimal = find_choice("--decimal", text, kChoices) == 0 ? '.' : ',';
      });
}

// Permutes the feature columns into the order of `column_names`, if they have exactly those names.
void reorder_columns(Contents& contents, const std::vector<std::string>& column_names) {
  if (contents.columns == column_names ||
      !std::ranges::is_permutation(contents.columns, column_names))
    return;
  std::vector<Id> order;
  for (const std::string& name : column_names) {
    const auto column = std::ranges::find(contents.columns, name);
    order.push_back(static_cast<Id>(column - contents.columns.begin()));
    *column = "\n";  // consumed, so that a repeated name matches the next column
  }
  contents.values = gather_columns(contents.values, order);
  contents.precise = gather_columns(contents.precise, order);
  contents.columns = column_names;
}

}  // namespace

void add_key_kind_option(Command& command, std::optional<KeyKind>& by) {
  command.add_parsed_option(
      "--by", "name|row",
      "Whether items are given by name or by row number (default: by name if any name "
      "is a number)",
      [&](const std::string& text) { by = parse_key_kind(text); });
}

void add_input_options(Command& command, InputOptions& options) {
  const std::string previous_group = std::exchange(command.group, "Input");
  command.add_parsed_option(
      "--kind", "KIND",
      "The kind of input: vectors (default), distances, similarities, neighbors or "
      "transition",
      [&](const std::string& text) { options.load.kind = options.data.kind = parse_kind(text); });
  command.add_parsed_option("--metric", "euclidean|cosine",
                            "The distance between vectors (default: euclidean)",
                            [&](const std::string& text) {
                              options.data.metric = parse_metric(text);
                              options.has_explicit_metric = true;
                            });
  command.add_flag("--squared", options.data.squared, "The distances are squared, as faiss's are");
  command.add_option("--names", "FILE", options.names, "The items' names, one per line");
  add_key_kind_option(command, options.by);
  command.add_option("--variable", "NAME", options.load.variable,
                     "The array to read from a .mat or .npz file; FILE:NAME does so for any input");
  if (options.allows_directory) add_describe_options(command, options.describe_options);
  add_table_options(command, options.load.table);
  command.group = previous_group;
}

void add_graph_options(Command& command, GraphOptions& options) {
  const std::string previous_group = std::exchange(command.group, "Graph");
  command.add_option("--neighbors", "K", options.neighbors,
                     "The number of graph neighbors per item, excluding itself");
  command.add_option("--damping", "A", options.damping,
                     "The damping factor of the random walk, in (0, 1)");
  command.add_flag("--exact", options.exact, "Never use approximate neighbor search");
  command.add_parsed_option("--preset", "auto|paper", "The kind of graph (default: auto)",
                            [&](const std::string& text) { options.preset = parse_preset(text); });
  command.add_flag("--dominant", options.dominant,
                   "With --preset paper, keep only each item's dominant neighborhood");
  command.group = previous_group;
}

void add_top_option(Command& command, std::size_t& top, std::string help) {
  command.add_parsed_option("--top", "N|all", std::move(help), [&](const std::string& text) {
    top = text == "all" ? kAll : parse_count("--top", text);
  });
}

void add_thumbnails(const std::string& directory, Items& items) {
  const ImageSource source = make_directory_image_source(directory);
  std::map<std::string, std::size_t> index_by_name;
  for (std::size_t i = 0; i < source.size(); ++i) {
    const std::filesystem::path path = source.names[i];
    for (const auto& name : {path, path.filename(), path.parent_path() / path.stem()}) {
      const auto [entry, inserted] = index_by_name.try_emplace(name, i);
      if (entry->second != i) entry->second = kAll;  // ambiguous
    }
  }
  if (items.names.empty() && source.size() != items.count) {
    throw_input_error("{} has {} images for {} items; name the items with --names", directory,
                      source.size(), items.count);
  }
  std::vector<std::size_t> image_indices;
  for (std::size_t i = 0; i < items.count; ++i) {
    const auto match = index_by_name.find(items.get_name(static_cast<Id>(i)));
    image_indices.push_back(
        items.names.empty() ? i : (match != index_by_name.end() ? match->second : kAll));
  }
  if (std::ranges::min(image_indices) == kAll)
    throw_input_error("no image in {} has the name of an item", directory);
  items.thumbnail = [source, image_indices](Id item) {
    try {
      return image_indices[item] == kAll ? "" : encode_thumbnail(source.load(image_indices[item]));
    } catch (const InputError& error) {
      log_message(error.what());
      return std::string();
    }
  };
}

Input load_input(CommandContext& context, const std::string& path, const InputOptions& options) {
  if (is_directory_path(path)) return load_image_input(context, path, options);
  LoadOptions load_options = options.load;
  std::vector<std::string> names;
  if (!options.names.empty() && load_options.kind == Kind::neighbors &&
      load_options.known_names.empty()) {
    load_options.known_names = names = read_names(options.names);
  }
  if (!load_options.by && !load_options.known_names.empty()) load_options.by = options.by;
  Contents contents = load(path, load_options);
  context.log(contents.summary);
  Items items = std::move(contents.items);
  items.by = options.by;
  if (!options.names.empty()) {
    items.names = names.size() == items.count ? names : read_names(options.names, items.count);
  }
  if (!options.labels.empty()) items.labels = read_labels(options.labels, items);
  if (!options.thumbnail_directory.empty()) add_thumbnails(options.thumbnail_directory, items);
  reorder_columns(contents, options.column_names);
  std::vector<std::string> columns = std::move(contents.columns);
  DataOptions data = options.data;
  if (!data.kind && contents.ids.empty() && load_options.features > 0 &&
      load_options.features == contents.values.cols()) {
    data.kind = Kind::vectors;  // the items' kind, even if the values resemble another
  }
  return {to_dataset(std::move(contents), data), std::move(items), std::move(columns)};
}

}  // namespace twinwalk::cli
