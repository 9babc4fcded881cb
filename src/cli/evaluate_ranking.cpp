#include <algorithm>

#include "cli/commands.hpp"
#include "cli/input.hpp"
#include "cli/ranking_scores.hpp"
#include "core/errors.hpp"
#include "core/indices.hpp"
#include "linalg/transpose.hpp"
#include "twinwalk/io/load.hpp"
#include "twinwalk/io/qrels.hpp"

namespace twinwalk::cli {
namespace {

struct Arguments {
  std::string lists;
  std::string labels;
  std::string query_labels;
  std::string cameras;
  std::string query_cameras;
  std::string judgments;
  std::string qrels;
  std::string names;
  std::string query_names;
  std::string query_subset;
  std::vector<std::string> at;
  EvaluateOptions options;
  std::optional<KeyKind> by;
};

// Returns the class ids of the items and, if `query_path` is set, of the queries. If
// `are_identities`, the label -1 means no identity.
std::pair<std::vector<Id>, std::vector<Id>> read_classes(const std::string& path,
                                                         const std::string& query_path,
                                                         Items& items, const Items& queries,
                                                         bool are_identities) {
  if (path.empty()) return {};
  std::vector<std::string> labels = read_labels(path, items);
  if (items.count == 0) {
    while (labels.back().empty() && labels.size() > 1) labels.pop_back();
    if (std::ranges::count(labels, "") > 0) {
      throw_input_error(
          "{} has empty lines, which may or may not be items; fill them in or pass --names", path);
    }
    items.count = labels.size();
  }
  if (are_identities) std::ranges::replace(labels, std::string("-1"), std::string());
  Classes classes = encode_labels(labels);
  if (query_path.empty()) return {std::move(classes.ids), std::vector<Id>()};
  return {std::move(classes.ids),
          encode_labels(read_labels(query_path, queries), classes.names).ids};
}

void load_query_names(const std::string& path, Contents& lists) {
  std::vector<std::string> names = read_names(path, lists.ids.rows());
  if (!lists.items.names.empty() && lists.items.names != names) {
    throw_input_error("{} and {} name different queries, or list them in a different order",
                      lists.source, path);
  }
  lists.items.names = std::move(names);
}

// Returns whether each list begins with its own query, as rerank's .txt output and a faiss search
// of the items do. A relevant (i, i) pair means instead that query i has retrieved its paired
// document.
bool begins_with_query(const MatrixView<Id>& lists, std::span<const Qrel> qrels) {
  if (lists.rows() < 2) return false;
  for (std::size_t row = 0; row < lists.rows(); ++row) {
    if (std::cmp_not_equal(lists(row, 0), row)) return false;
  }
  return std::ranges::none_of(
      qrels, [](const Qrel& qrel) { return qrel.query == qrel.item && qrel.grade > 0; });
}

void run_command(CommandContext& context, const Arguments& arguments) {
  EvaluateOptions options = arguments.options;
  for (const std::string& cutoff : arguments.at)
    options.cutoffs.push_back(parse_count("--at", cutoff));
  Items items{.by = arguments.by};
  if (!arguments.names.empty()) items.names = read_names(arguments.names);
  const bool has_separate_queries =
      !arguments.query_labels.empty() || !arguments.judgments.empty() || !arguments.qrels.empty();
  if (!has_separate_queries && !arguments.query_names.empty()) {
    throw_input_error("--query-names requires --qrels, --query-labels or --judgments");
  }
  // Without --names, only lists whose queries are the items can define the items' names.
  Contents lists =
      load(arguments.lists, {.kind = Kind::neighbors,
                             .known_names = items.names,
                             .by = has_separate_queries ? items.resolve_key_kind() : arguments.by});
  lists.items.by = arguments.by;
  context.log(lists.summary);
  if (lists.ids.empty()) throw_input_error("{} does not contain ranked lists", lists.source);
  if (!arguments.query_names.empty()) load_query_names(arguments.query_names, lists);
  if (!has_separate_queries && items.names.empty()) items = lists.items;
  items.count = std::max(items.count, items.names.size());
  const Items& queries = has_separate_queries ? lists.items : items;

  GroundTruth truth;
  std::tie(truth.classes, truth.query_classes) = read_classes(
      arguments.labels, arguments.query_labels, items, queries, options.protocol == Protocol::reid);
  std::tie(truth.cameras, truth.query_cameras) =
      read_classes(arguments.cameras, arguments.query_cameras, items, queries, false);
  if (!arguments.judgments.empty())
    truth.judgments = read_judgments(arguments.judgments, queries, items);
  if (!arguments.qrels.empty()) {
    if (const Id max_item = std::ranges::max(lists.ids.values());
        items.count > 0 && std::cmp_greater_equal(max_item, items.count)) {
      throw_input_error("{} contains item {}, but there are only {} items", lists.source, max_item,
                        items.count);
    }
    truth.qrels = read_qrels(arguments.qrels, queries, items);
    if (begins_with_query(lists.ids, truth.qrels)) {
      context.log("each list begins with its own query, which is excluded from the scores");
      lists.ids = gather_columns(lists.ids, make_id_range(1, lists.ids.cols()));
    }
  }

  RankingScores scores;
  if (arguments.query_subset.empty()) {
    scores = evaluate_ranking(lists.ids, std::move(truth), options);
  } else {
    if (queries.count != lists.ids.rows())
      throw_input_error("{} has {} lists for {} queries", lists.source, lists.ids.rows(),
                        queries.count);
    const std::vector<Id> rows = read_item_list(arguments.query_subset, queries);
    RankingEvaluator evaluator(std::move(truth), options);
    evaluator.add_lists(rows, lists.ids.gather(rows));
    scores = evaluator.compute_scores();
  }
  if (scores.query_count == 0)
    throw_input_error("no query has a relevant item, so there is nothing to score");
  context.set_json("protocol", std::string(to_string(options.protocol)));
  context.set_json("queries", scores.query_count);
  context.set_json("skipped", scores.skipped_count);
  context.print_line(
      fmt::format("{} protocol, {} queries{}", to_string(options.protocol), scores.query_count,
                  scores.skipped_count == 0
                      ? ""
                      : fmt::format(" ({} more have no relevant item)", scores.skipped_count)));
  output_ranking_scores(context, scores);
}

}  // namespace

void add_evaluate_ranking_command(Command& evaluate) {
  Command& command = evaluate.add_subcommand("ranking", "Score ranked lists; the default command");
  auto& arguments = command.allocate_arguments<Arguments>();
  command
      .add_positional(
          "LISTS", arguments.lists,
          "The output of rerank or search, or any lists of row numbers or names, one per query")
      .set_required();
  command.add_option("--labels", "FILE", arguments.labels, "The items' classes");
  command.add_option("--query-labels", "FILE", arguments.query_labels,
                     "The queries' classes, if the queries are not the items");
  command.add_option("--qrels", "FILE", arguments.qrels, kQrelsHelp);
  command.add_option("--names", "FILE", arguments.names, "The items' names, if the files use them");
  command.add_option("--query-names", "FILE", arguments.query_names,
                     "The queries' names, if the files use them and LISTS has none");
  add_key_kind_option(command, arguments.by);
  command.add_option("--queries", "FILE", arguments.query_subset,
                     "Score only the queries that this file lists");
  command.add_option("--at", "RANKS", arguments.at,
                     "Cutoffs for precision, recall, CMC and nDCG (default: 1,5,10,20,50,100)");
  command.add_parsed_option(
      "--protocol", "NAME", "standard (default), udlf, holidays, oxford or reid",
      [&](const std::string& text) { arguments.options.protocol = parse_protocol(text); });
  command.group = "For --protocol oxford";
  command.add_option("--judgments", "FILE", arguments.judgments,
                     "Rows of query, item and grade: easy, hard or junk");
  command.add_parsed_option(
      "--difficulty", "NAME", "easy, medium (default) or hard",
      [&](const std::string& text) { arguments.options.difficulty = parse_difficulty(text); });
  command.group = "For --protocol reid";
  command.add_option("--cameras", "FILE", arguments.cameras, "Each item's camera");
  command.add_option("--query-cameras", "FILE", arguments.query_cameras, "Each query's camera");
  command.add_example("twinwalk evaluate lists.npy --labels labels.txt --at 1,10");
  command.add_example("twinwalk evaluate lists.npy --qrels qrels.txt --at 10");
  command.action = [&](CommandContext& context) { run_command(context, arguments); };
}

}  // namespace twinwalk::cli
