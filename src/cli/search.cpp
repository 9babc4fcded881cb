#include <algorithm>

#include "cli/commands.hpp"
#include "cli/index_items.hpp"
#include "cli/ranking_output.hpp"
#include "core/errors.hpp"
#include "core/indices.hpp"
#include "twinwalk/io/index_file.hpp"

namespace twinwalk::cli {
namespace {

// Bounds the memory of the results that are computed at a time.
constexpr std::size_t kEntriesPerBlock = 2'000'000;

struct Arguments {
  std::string index;
  std::string queries;
  ItemSelection query_items;
  bool plain = false;
  InputOptions input{.allows_directory = false};
  RankingOutputOptions output;
};

Items load_index_items(const Index& index, const InputOptions& input) {
  Items items = get_index_items(index, input.by);
  if (!input.names.empty()) {
    items.names = read_names(input.names, items.count);
    items.removed_names.clear();
  }
  if (!input.thumbnail_directory.empty()) add_thumbnails(input.thumbnail_directory, items);
  if (input.labels.empty()) return items;
  items.labels =
      (index.size() < items.count ? read_known_labels : read_labels)(input.labels, items);
  for (Id item = 0; item < std::ssize(items.labels); ++item) {
    if (!index.contains(item)) items.labels[item].clear();
  }
  return items;
}

void run_command(CommandContext& context, const Arguments& arguments) {
  if (arguments.queries.empty() == arguments.query_items.empty()) {
    throw_input_error("pass either QUERIES, or indexed items with --item or --items");
  }
  RankingOutput output(context, arguments.output);
  const Index index = open_index(arguments.index);
  const Items items = load_index_items(index, arguments.input);
  const std::vector<Id> query_ids =
      arguments.query_items.empty() ? std::vector<Id>() : arguments.query_items.resolve(items);
  std::optional<Input> queries;
  if (query_ids.empty()) {
    queries = load_queries(context, arguments.queries,
                           adapt_options_to_index(arguments.input, index), arguments.output, items);
  }

  const std::size_t query_count = queries ? queries->items.count : query_ids.size();
  const auto search_rows = [&](std::span<const Id> rows, const SearchOptions& options) {
    if (!queries)
      return index.search(MatrixView<Id>(query_ids.data(), query_count, 1).gather(rows).values(),
                          options);
    return index.search(
        rows.size() == query_count ? queries->data : queries->data.select_queries(rows), options);
  };
  Diagnostics search_diagnostics;
  const auto rank_queries = [&](const RankingSink& sink) {
    const std::size_t block_size =
        1 + kEntriesPerBlock / (std::min(arguments.output.top, index.size()) + 1);
    for (std::size_t first = 0; first < query_count; first += block_size) {
      const std::vector<Id> rows = make_id_range(first, std::min(first + block_size, query_count));
      sink(rows, search_rows(rows, {arguments.output.top, arguments.plain, arguments.output.expand,
                                    &search_diagnostics}));
    }
  };
  context.set_json("items", index.size());
  output.run_job(
      {.report_title = "Search by twinwalk",
       .source_name = std::filesystem::path(arguments.index).filename(),
       .items = items,
       .queries = queries ? &queries->items : nullptr,
       .query_ids = query_ids,
       .rank_queries = rank_queries,
       .search_plain = [&](std::span<const Id> rows,
                           std::size_t top) { return search_rows(rows, {top, true}).ids; },
       .get_diagnostics =
           [&] {
             Diagnostics diagnostics = index.info().diagnostics;
             diagnostics.solver = search_diagnostics.solver;
             return diagnostics;
           }});
}

}  // namespace

void add_search_command(Command& program) {
  Command& command =
      program.add_subcommand("search", "Rank an index's items for new queries or indexed items");
  auto& arguments = command.allocate_arguments<Arguments>();
  command.add_positional("FILE.twx", arguments.index, "The index").set_required();
  command.add_positional(
      "QUERIES", arguments.queries,
      "Vectors; or neighbor lists from another index, as an .npz file of ids and "
      "distances or with --kind neighbors");
  command.add_option("--item", "ITEMS", arguments.query_items.keys,
                     "Indexed items to use as queries: comma-separated names or row numbers");
  command.add_option("--items", "FILE", arguments.query_items.file,
                     "A file of indexed items to use as queries");
  command.add_flag("--plain", arguments.plain, "Return plain nearest neighbors, without diffusion");
  add_ranking_output_options(command, arguments.output, arguments.input);
  add_input_options(command, arguments.input);
  command.add_example("twinwalk search items.twx queries.npy --top 10 -o lists.csv");
  command.add_example("twinwalk search items.twx --item 3,5 --top 10");
  command.action = [&](CommandContext& context) { run_command(context, arguments); };
}

}  // namespace twinwalk::cli
