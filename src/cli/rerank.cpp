#include "twinwalk/retrieval/rerank.hpp"

#include "cli/commands.hpp"
#include "cli/image_input.hpp"
#include "cli/image_paths.hpp"
#include "cli/ranking_output.hpp"
#include "core/errors.hpp"
#include "core/indices.hpp"
#include "twinwalk/neighbors/neighbors.hpp"

namespace twinwalk::cli {
namespace {

struct Arguments {
  std::vector<std::string> data;
  std::vector<std::string> queries;
  InputOptions input;
  GraphOptions graph;
  RankingOutputOptions output;
};

// Appends `view` to `views`, and fills in the names, labels and thumbnails that `items` lacks.
void add_view(Input view, std::vector<Dataset>& views, Items& items) {
  if (!items.names.empty() && view.items.names.size() == items.count &&
      view.items.names != items.names) {
    throw_input_error("{} and {} name different items, or list them in a different order",
                      views[0].name(), view.data.name());
  }
  if (views.empty()) items.count = view.items.count;
  items.by = view.items.by;
  if (items.names.empty()) items.names = std::move(view.items.names);
  if (items.labels.empty()) items.labels = std::move(view.items.labels);
  if (!items.thumbnail) items.thumbnail = std::move(view.items.thumbnail);
  views.push_back(std::move(view.data));
}

void run_command(CommandContext& context, const Arguments& arguments) {
  RankingOutput output(context, arguments.output);
  const bool has_queries = !arguments.queries.empty();
  if (has_queries && arguments.queries.size() != arguments.data.size()) {
    throw_input_error("there are {} files of DATA but {} of --queries; pass one for each",
                      arguments.data.size(), arguments.queries.size());
  }
  if (!has_queries && !(arguments.output.query_labels + arguments.output.query_names).empty()) {
    throw_input_error("--query-labels and --query-names require --queries");
  }
  std::vector<Dataset> views;
  std::vector<Dataset> queries;
  Items items;
  Items query_items;
  for (std::size_t v = 0; v < arguments.data.size(); ++v) {
    if (has_queries && is_directory_path(arguments.data[v])) {
      auto [item_images, query_images] =
          load_image_input(context, arguments.data[v], arguments.input, arguments.queries[v],
                           {.names = arguments.output.query_names,
                            .labels = arguments.output.query_labels,
                            .by = arguments.input.by});
      add_view(std::move(item_images), views, items);
      add_view(std::move(query_images), queries, query_items);
      continue;
    }
    Input view = load_input(context, arguments.data[v], arguments.input);
    if (has_queries) {
      InputOptions input = arguments.input;
      input.column_names = view.column_names;
      if (view.data.kind() == Kind::vectors) input.load.features = view.data.values().cols();
      add_view(load_queries(context, arguments.queries[v], input, arguments.output, view.items),
               queries, query_items);
    }
    add_view(std::move(view), views, items);
  }

  context.set_json("items", items.count);
  Diagnostics diagnostics;
  output.run_job(
      {.report_title = "Re-ranking by twinwalk",
       .source_name = std::filesystem::path(views[0].name()).filename(),
       .items = items,
       .queries = has_queries ? &query_items : nullptr,
       .query_ids = make_id_range(0, has_queries ? 0 : items.count),
       .rank_queries =
           [&](const RankingSink& sink) {
             diagnostics =
                 rerank(views, queries,
                        {arguments.output.top, arguments.graph, arguments.output.expand}, sink);
           },
       .search_plain =
           [&](std::span<const Id> rows, std::size_t top) {
             return has_queries ? find_neighbors(views[0], queries[0].select_queries(rows), top).ids
                                : find_neighbors(views[0], rows, top).ids;
           },
       .get_diagnostics = [&] { return diagnostics; }});
}

}  // namespace

void add_rerank_command(Command& program) {
  Command& command =
      program.add_subcommand("rerank", "Rank each item's neighbors by learned affinity");
  auto& arguments = command.allocate_arguments<Arguments>();
  command
      .add_positional(
          "DATA", arguments.data,
          kDataHelp + std::string(". Several files are views of the same items, and are fused"))
      .set_required();
  command
      .add_parsed_option(
          "--queries", "FILE",
          "Rank the items for these out-of-sample queries instead; once for each DATA",
          [&](const std::string& path) { arguments.queries.push_back(path); })
      .arity = Option::Arity::many;
  add_ranking_output_options(command, arguments.output, arguments.input);
  add_input_options(command, arguments.input);
  add_graph_options(command, arguments.graph);
  command.add_example("twinwalk rerank vectors.npy --top 100 -o lists.npy");
  command.add_example(
      "twinwalk rerank vectors.npy --labels labels.txt --report report.html -o lists.csv");
  command.add_example("twinwalk rerank vectors.npy --queries queries.npy --metric cosine --top 10");
  command.add_example(
      "twinwalk rerank vectors.npy --queries queries.npy --qrels qrels.txt -o lists.npy");
  command.action = [&](CommandContext& context) { run_command(context, arguments); };
}

}  // namespace twinwalk::cli
