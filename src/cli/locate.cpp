#include "twinwalk/learning/locate.hpp"

#include <algorithm>

#include "cli/assignment_output.hpp"
#include "cli/commands.hpp"
#include "core/errors.hpp"
#include "core/indices.hpp"
#include "linalg/transpose.hpp"
#include "twinwalk/io/result_lists.hpp"

namespace twinwalk::cli {
namespace {

constexpr std::size_t kMaxDisplayedLists = 30;
constexpr std::size_t kMaxDisplayedItems = 20;

struct Arguments {
  std::string data;
  std::string seeds;
  std::optional<std::size_t> first;
  std::string lists;
  ListColumns columns;
  std::string output;
  std::string report;
  InputOptions input;
  LocateOptions options;

  bool has_multiple_lists() const { return !lists.empty() || !columns.query.empty(); }
};

// The result in columns: one row per item of each list, best first.
struct ResultTable {
  std::vector<std::string> queries;
  std::vector<Id> ranks;
  std::vector<Id> rows;
  std::vector<float> scores;
  std::vector<std::string> roles;
  std::vector<std::string> seed_statuses;

  ResultTable(std::span<const ResultList> lists, std::span<const Location> locations) {
    for (std::size_t i = 0; i < lists.size(); ++i) append_list(lists[i], locations[i]);
  }

  void append_list(const ResultList& list, const Location& location) {
    std::vector<std::string> statuses(list.items.size());
    std::fill_n(statuses.begin(), std::min(list.first, statuses.size()), "kept");
    for (const Id seed : list.seeds) statuses[seed] = "kept";
    for (const Id seed : location.rejected) statuses[seed] = "rejected";
    Id rank = 0;
    for (const Id position : location.order) {
      queries.push_back(list.name);
      ranks.push_back(++rank);
      rows.push_back(list.items[position]);
      scores.push_back(location.scores[position]);
      roles.emplace_back(to_string(location.roles[position]));
      seed_statuses.push_back(statuses[position]);
    }
  }
};

// Returns the rows of DATA at the list positions that the member `positions` of each Location
// holds.
std::vector<Id> collect_rows(std::span<const ResultList> lists, std::span<const Location> locations,
                             std::vector<Id> Location::* positions) {
  std::vector<Id> rows;
  for (std::size_t i = 0; i < lists.size(); ++i) {
    for (const Id position : locations[i].*positions) rows.push_back(lists[i].items[position]);
  }
  return rows;
}

std::size_t count_role(std::span<const Location> locations, Role role) {
  std::size_t count = 0;
  for (const Location& location : locations)
    count += std::count(location.roles.begin(), location.roles.end(), role);
  return count;
}

void write_result(CommandContext& context, std::optional<OutputFile>& file, const Items& items,
                  std::span<const ResultList> lists, std::span<const Location> locations,
                  bool has_multiple_lists) {
  if (file && get_extension(file->path()) == ".npy")
    return write_npy(*file, collect_rows(lists, locations, &Location::order));
  const ResultTable table(lists, locations);
  if (file && get_extension(file->path()) == ".txt") {
    std::vector<std::string> names;
    names.reserve(table.rows.size());
    for (const Id row : table.rows) names.push_back(items.get_name(row));
    return write_lines(*file, names);
  }
  std::vector<Column> columns = make_item_columns(items, table.rows);
  columns.insert(columns.begin(), {"rank", table.ranks});
  if (has_multiple_lists) columns.insert(columns.begin(), {"query", table.queries});
  columns.insert(columns.end(),
                 {{"score", table.scores}, {"role", table.roles}, {"seed", table.seed_statuses}});
  file ? write_csv(*file, columns) : context.output_table(columns);
}

void add_list_section(Report& report, const Items& items, const ResultList& list,
                      const Location& location) {
  std::vector<TileRow> tile_rows;
  const auto add_tile_row = [&](std::string heading, std::span<const Id> positions) {
    if (positions.empty()) return;
    TileRow& tile_row = tile_rows.emplace_back(std::move(heading));
    for (const Id position : positions.first(std::min(kMaxDisplayedItems, positions.size()))) {
      tile_row.tiles.push_back({list.items[position], Tile::Mark::none,
                                fmt::format("{} {:.2f}", to_string(location.roles[position]),
                                            location.scores[position])});
    }
  };
  add_tile_row(list.seeds.empty() ? "Input order" : "Seeds",
               list.seeds.empty() ? make_id_range(0, list.items.size()) : list.seeds);
  add_tile_row("Best", location.order);
  add_tile_row("Rejected seeds", location.rejected);
  add_tile_row("Worst", std::vector<Id>(location.order.rbegin(), location.order.rend()));
  report.add_heading(list.name.empty() ? "Items" : list.name);
  if (!location.dense) report.add_paragraph("There is no dense cluster in this list.");
  report.add_tile_rows(tile_rows, items);
}

Report make_report(const Input& input, std::span<const ResultList> lists,
                   std::span<const Location> locations, std::size_t rejected_count) {
  Report report("The cluster of the seeds", input.data.name());
  std::vector<Statistic> statistics;
  for (const Role role : {Role::core, Role::member, Role::noise}) {
    statistics.push_back(
        {std::string(to_string(role)), std::to_string(count_role(locations, role))});
  }
  statistics.push_back({"rejected seeds", std::to_string(rejected_count)});
  report.add_statistics(statistics);
  if (lists.size() == 1) {
    const ResultTable table(lists, locations);
    std::vector<std::string> roles(input.items.count);
    std::vector<Id> seeds;
    for (std::size_t i = 0; i < table.rows.size(); ++i) {
      roles[table.rows[i]] = table.roles[i];
      if (!table.seed_statuses[i].empty()) seeds.push_back(table.rows[i]);
    }
    const bool is_dense_matrix =
        input.data.kind() == Kind::distances || input.data.kind() == Kind::similarities;
    add_projection_section(
        report, input, is_dense_matrix ? input.data.values() : MatrixView<float>(), roles, seeds);
  }
  if (lists.size() > kMaxDisplayedLists) {
    report.add_paragraph(
        fmt::format("The first {} of {} lists follow.", kMaxDisplayedLists, lists.size()));
  }
  for (std::size_t i = 0; i < std::min(lists.size(), kMaxDisplayedLists); ++i) {
    add_list_section(report, input.items, lists[i], locations[i]);
  }
  return report;
}

// Loads DATA. If it has the query and rank columns, moves them from the features to `item_queries`.
Input load_items(CommandContext& context, const Arguments& arguments, ItemQueries& item_queries) {
  InputOptions options = arguments.input;
  if (!arguments.lists.empty() || !arguments.has_multiple_lists()) {
    Input input = load_input(context, arguments.data, options);
    if (arguments.has_multiple_lists())
      item_queries = read_item_queries(arguments.lists, arguments.columns, input.items.count);
    return input;
  }
  TableOptions& table = options.load.table;
  table.label_column = arguments.columns.query;
  if (!arguments.columns.rank.empty()) table.feature_columns.push_back(arguments.columns.rank);
  Input input = load_input(context, arguments.data, options);
  item_queries.queries = std::move(input.items.labels);
  if (item_queries.queries.empty()) {
    throw_input_error("{} has no header; pass the queries in --lists FILE", input.data.name());
  }
  const std::string rank = arguments.columns.rank.empty() ? "rank" : arguments.columns.rank;
  const std::size_t column =
      std::ranges::find(input.column_names, rank) - input.column_names.begin();
  if (column == input.column_names.size()) {
    if (!arguments.columns.rank.empty())
      throw_input_error("{} has no column named '{}'", input.data.name(), rank);
    return input;
  }
  const MatrixView<float> values = input.data.values();
  for (std::size_t i = 0; i < values.rows(); ++i) item_queries.ranks.push_back(values(i, column));
  std::vector<Id> features = make_id_range(0, values.cols());
  std::erase(features, static_cast<Id>(column));
  options.data.name = input.data.name();
  const MatrixView<double> precise = input.data.double_values();
  input.data = precise.empty() ? Dataset(gather_columns(values, features), options.data)
                               : Dataset(gather_columns(precise, features), options.data);
  return input;
}

std::vector<ResultList> make_lists(const Arguments& arguments, const Items& items,
                                   const ItemQueries& item_queries, std::span<const Id> seeds) {
  std::vector<ResultList> lists{{.items = make_id_range(0, items.count)}};
  if (arguments.has_multiple_lists())
    lists = group_by_query(item_queries.queries, item_queries.ranks);
  for (ResultList& list : lists) list.first = arguments.first.value_or(0);
  if (arguments.first) return lists;
  std::vector<bool> is_seed(items.count);
  for (const Id seed : seeds) is_seed[seed] = true;
  for (ResultList& list : lists) {
    list.seeds = make_id_range(0, list.items.size());
    std::erase_if(list.seeds, [&](Id position) { return !is_seed[list.items[position]]; });
  }
  return lists;
}

void run_command(CommandContext& context, const Arguments& arguments) {
  if (arguments.seeds.empty() == !arguments.first) {
    throw_input_error("pass the seeds either with --seeds FILE or with --first N");
  }
  if (!arguments.columns.rank.empty() && !arguments.has_multiple_lists()) {
    throw_input_error("--rank-column requires --lists or --query-column");
  }
  std::optional<OutputFile> output =
      context.open_output(arguments.output, {".npy", ".csv", ".txt"});
  std::optional<OutputFile> report_file = context.open_output(arguments.report, {".html"});
  ItemQueries item_queries;
  const Input input = load_items(context, arguments, item_queries);
  const std::vector<Id> seeds =
      arguments.first ? std::vector<Id>() : read_item_list(arguments.seeds, input.items);
  const std::vector<ResultList> lists = make_lists(arguments, input.items, item_queries, seeds);

  const std::vector<Location> locations =
      arguments.has_multiple_lists() ? locate_lists(input.data, lists, arguments.options)
      : arguments.first ? std::vector{locate_first(input.data, *arguments.first, arguments.options)}
                        : std::vector{locate(input.data, seeds, arguments.options)};
  write_result(context, output, input.items, lists, locations, arguments.has_multiple_lists());
  const std::vector<Id> rejected = collect_rows(lists, locations, &Location::rejected);

  context.log(fmt::format("{} core, {} other members and {} noise; {} seeds rejected",
                          count_role(locations, Role::core), count_role(locations, Role::member),
                          count_role(locations, Role::noise), rejected.size()));
  context.set_json("items", input.items.count);
  context.set_json("method", std::string(to_string(arguments.options.method)));
  context.set_json("lists", lists.size());
  context.set_json("dense_lists", std::ranges::count(locations, true, &Location::dense));
  for (const Role role : {Role::core, Role::member, Role::noise}) {
    context.set_json(std::string(to_string(role)), count_role(locations, role));
  }
  context.set_json("rejected", rejected);
  if (report_file)
    write_report(*report_file, make_report(input, lists, locations, rejected.size()));
}

}  // namespace

void add_locate_command(Command& program) {
  Command& command = program.add_subcommand(
      "locate", "Find the cluster that noisy seeds belong to, and rank the items by it");
  auto& arguments = command.allocate_arguments<Arguments>();
  LocateOptions& options = arguments.options;
  command.add_positional("DATA", arguments.data, kDataHelp).set_required();
  command.add_option("--seeds", "FILE", arguments.seeds, "The seeds, by row number or name");
  command.add_option("--first", "N", arguments.first,
                     "The rows are a search engine's results, and its first N are the seeds");
  command.add_parsed_option(
      "--method", "auto|paper|spread", "How to use the seeds (default: auto)",
      [&](const std::string& text) { options.method = parse_locate_method(text); });
  command.add_option(
      "-o,--output", "OUT", arguments.output,
      ".npy or .txt, all items best first; or .csv with score, role and rejected seeds");
  command.add_option("--report", "FILE.html", arguments.report, "Write an HTML report");
  command.group = "Multiple lists";
  command.add_option("--lists", "FILE", arguments.lists,
                     "A table that gives the query of each row of DATA");
  command.add_option("--query-column", "COLUMN", arguments.columns.query,
                     "The column of queries in --lists (default: query), or else in DATA");
  command.add_option("--rank-column", "COLUMN", arguments.columns.rank,
                     "The column that orders each list (default: rank, or else the rows' order)");
  add_input_options(command, arguments.input);
  command.group = "Graph";
  command.add_option("--neighbors", "K", options.neighbors,
                     "The number of graph neighbors per item");
  command.add_option("--damping", "A", options.damping,
                     "The damping factor of the random walk, in (0, 1)");
  command.add_option("--repeats", "N", options.repeats,
                     "With --method paper, refit the cluster up to N times");
  command.add_flag("--exact", options.exact, "Never use approximate neighbor search");
  command.add_example("twinwalk locate results.npy --first 50 -o ranked.csv");
  command.add_example("twinwalk locate vectors.npy --seeds examples.txt -o ranked.csv");
  command.add_example("twinwalk locate results.npy --lists results.csv --first 25 -o ranked.csv");
  command.action = [&](CommandContext& context) { run_command(context, arguments); };
}

}  // namespace twinwalk::cli
