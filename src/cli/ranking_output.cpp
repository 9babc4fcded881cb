#include "cli/ranking_output.hpp"

#include <algorithm>

#include "cli/ranking_scores.hpp"
#include "core/errors.hpp"
#include "core/indices.hpp"
#include "twinwalk/io/qrels.hpp"
#include "twinwalk/report/lists.hpp"

namespace twinwalk::cli {
namespace {

// The comparison requires an exact search per query, so above this count it uses a sample.
constexpr std::size_t kMaxComparedQueries = 10'000;
// Bounds the memory of the lists that are scored at a time.
constexpr std::size_t kEntriesPerBlock = 1'000'000;

// Returns the query that list `row` answers: an index into `job.queries`, or else into `job.items`.
Id get_query_id(const RankingJob& job, Id row) { return job.queries ? row : job.query_ids[row]; }

// Returns the rows of the lists whose query has a judgment in `qrels`.
std::vector<Id> find_judged_rows(const RankingJob& job, std::size_t row_count,
                                 std::span<const Qrel> qrels) {
  std::vector<bool> is_judged(job.queries ? job.queries->count : job.items.count);
  for (const Qrel& qrel : qrels) is_judged[qrel.query] = true;
  std::vector<Id> rows = make_id_range(0, row_count);
  std::erase_if(rows, [&](Id row) { return !is_judged[get_query_id(job, row)]; });
  return rows;
}

void copy_top_entries(const Matrix<Id>& lists, std::size_t first_row, Matrix<Id>& target) {
  for (std::size_t r = 0; r < lists.rows(); ++r) {
    std::copy_n(lists.row(r).begin(), std::min(lists.cols(), target.cols()),
                target.row(first_row + r).begin());
  }
}

}  // namespace

void add_ranking_output_options(Command& command, RankingOutputOptions& options,
                                InputOptions& input) {
  add_top_option(command, options.top, "The length of each list (default: 100)");
  command.add_option(
      "-o,--output", "FILE", options.output,
      ".npy of row numbers, .npz with ids and scores, .csv, or .txt as UDLF's ranked "
      "lists (default: print them)");
  command.add_option("--report", "FILE.html", options.report,
                     "Write an HTML report of the lists before and after re-ranking");
  command.add_option("--pictures", "DIR", input.thumbnail_directory,
                     "The items' images, for the report");
  command.add_option("--labels", "FILE", input.labels,
                     "The items' classes, to score the lists before and after re-ranking");
  command.add_option("--query-labels", "FILE", options.query_labels,
                     "The classes of out-of-sample queries");
  command.add_option("--query-names", "FILE", options.query_names,
                     "The names of out-of-sample queries");
  command.add_flag("--expand", options.expand,
                   "Rank all items for queries given as neighbor lists, not only the listed ones");
  command.add_option("--qrels", "FILE", options.qrels, kQrelsHelp);
}

Input load_queries(CommandContext& context, const std::string& path, InputOptions input,
                   const RankingOutputOptions& options, const Items& items) {
  input.names = options.query_names;
  input.labels = options.query_labels;
  input.load.known_names = items.names;
  input.load.by = items.resolve_key_kind();
  input.data.is_query = true;
  input.allows_directory = false;
  input.thumbnail_directory.clear();
  return load_input(context, path, input);
}

RankingOutput::RankingOutput(CommandContext& context, const RankingOutputOptions& options)
    : context_(context),
      qrels_path_(options.qrels),
      output_(context.open_output(options.output, {".npy", ".npz", ".csv", ".txt"})),
      report_file_(context.open_output(options.report, {".html", ".htm"})) {}

std::optional<GroundTruth> RankingOutput::load_ground_truth(const RankingJob& job) const {
  if (!qrels_path_.empty()) {
    return GroundTruth{
        .qrels = read_qrels(qrels_path_, job.queries ? *job.queries : job.items, job.items)};
  }
  if (job.items.labels.empty() || (job.queries && job.queries->labels.empty())) return std::nullopt;
  Classes classes = encode_labels(job.items.labels);
  GroundTruth truth{.classes = std::move(classes.ids)};
  if (job.queries) truth.query_classes = encode_labels(job.queries->labels, classes.names).ids;
  return truth;
}

void RankingOutput::run_job(const RankingJob& job) {
  const std::optional<GroundTruth> truth = load_ground_truth(job);
  Items selected_items{.count = job.query_ids.size()};
  const bool queries_are_all_items =
      job.query_ids.size() == job.items.count && std::ranges::is_sorted(job.query_ids) &&
      std::ranges::adjacent_find(job.query_ids) == job.query_ids.end();
  if (!queries_are_all_items) {
    for (const Id item : job.query_ids) selected_items.names.push_back(job.items.get_name(item));
  }
  const Items& queries =
      job.queries ? *job.queries : (queries_are_all_items ? job.items : selected_items);

  RankingStore lists(queries.count, output_
                                        ? std::filesystem::absolute(output_->path()).parent_path()
                                        : std::filesystem::temp_directory_path());
  const double start_seconds = context_.get_elapsed_seconds();
  std::optional<std::size_t> list_length;
  job.rank_queries([&](std::span<const Id> rows, const Ranking& block) {
    if (list_length.value_or(block.ids.cols()) != block.ids.cols()) {
      throw Error(fmt::format("a block of lists has width {}, expected {}", block.ids.cols(),
                              *list_length));
    }
    list_length = block.ids.cols();
    lists.insert_block(rows, block);
  });
  const double ranked_seconds = context_.get_elapsed_seconds();
  context_.set_json("queries", lists.rows());
  context_.set_json("top", lists.length());
  if (context_.is_json()) context_.set_json(job.get_diagnostics());
  if (output_) {
    write_ranking(*output_, lists, queries, job.items, job.queries == nullptr);
  } else {
    print_lists(lists, queries, job.items);
  }
  context_.set_json("stages/read", start_seconds);
  context_.set_json("stages/rank", ranked_seconds - start_seconds);
  context_.set_json("stages/write", context_.get_elapsed_seconds() - ranked_seconds);
  if (output_) {
    context_.log(fmt::format("wrote {}: {} lists of {}, in {:.2f} s", output_->path().string(),
                             lists.rows(), lists.length(), context_.get_elapsed_seconds()));
  }
  compare_with_plain_search(job, truth, lists);
}

void RankingOutput::print_lists(const RankingStore& lists, const Items& queries,
                                const Items& items) {
  constexpr std::string_view kQueryHeader = "query";
  std::size_t width = std::max(kQueryHeader.size(), std::to_string(queries.count).size());
  for (const std::string& name : queries.names) width = std::max(width, name.size());
  context_.print_line(fmt::format("{:<{}}  best first", kQueryHeader, width));
  lists.for_each_block([&](std::span<const Id> rows, const Ranking& block) {
    for (std::size_t r = 0; r < rows.size(); ++r) {
      const auto list = strip_padding(block.ids.row(r));
      const std::vector<Id> ids(list.begin(), list.end());
      std::vector<std::string> names;
      std::string line = fmt::format("{:<{}} ", queries.get_name(rows[r]), width);
      for (const Id item : ids) line += " " + names.emplace_back(items.get_name(item));
      context_.print_line(line);
      const std::string key = fmt::format("lists/{}/", rows[r]);
      context_.set_json(key + "query", queries.get_name(rows[r]));
      context_.set_json(key + "ids", ids);
      if (!items.names.empty()) context_.set_json(key + "names", names);
      context_.set_json(key + "scores",
                        std::vector<float>(block.scores.row(r).begin(),
                                           block.scores.row(r).begin() + std::ssize(ids)));
    }
  });
}

void RankingOutput::compare_with_plain_search(const RankingJob& job,
                                              const std::optional<GroundTruth>& truth,
                                              const RankingStore& lists) {
  if (!truth && !job.items.labels.empty())
    context_.log("to score the lists, add --query-labels or --qrels");
  if (!truth && !report_file_) return;

  const std::vector<Id> eligible_rows = qrels_path_.empty()
                                            ? make_id_range(0, lists.rows())
                                            : find_judged_rows(job, lists.rows(), truth->qrels);
  const std::vector<Id> rows = sample_evenly(eligible_rows, kMaxComparedQueries);
  const Matrix<Id> empty_lists(rows.size(), std::min(kDisplayedListLength, lists.length()),
                               kNoItem);
  RankingComparison comparison{.before = {empty_lists}, .after = {empty_lists}};
  for (const Id row : rows) comparison.queries.push_back(get_query_id(job, row));
  std::optional<RankingEvaluator> before(truth);
  std::optional<RankingEvaluator> after(truth);
  const std::size_t block_size = 1 + kEntriesPerBlock / (lists.length() + 1);
  for (std::size_t first = 0; first < rows.size() && lists.length() > 0; first += block_size) {
    const std::size_t count = std::min(block_size, rows.size() - first);
    const Matrix<Id> plain_lists = job.search_plain({&rows[first], count}, lists.length());
    const Matrix<Id> reranked_lists = lists.gather_rows({&rows[first], count}).ids;
    copy_top_entries(plain_lists, first, comparison.before.ids);
    copy_top_entries(reranked_lists, first, comparison.after.ids);
    if (!truth) continue;
    before->add_lists({&comparison.queries[first], count}, plain_lists);
    after->add_lists({&comparison.queries[first], count}, reranked_lists);
  }

  std::string sample_suffix;
  if (eligible_rows.size() < lists.rows())
    sample_suffix = fmt::format(", {} with judgments", eligible_rows.size());
  if (rows.size() < eligible_rows.size())
    sample_suffix += fmt::format(", compared on a sample of {}", rows.size());
  if (truth && after->compute_scores().query_count == 0) {
    context_.log("no query has a relevant item, so there are no scores");
  } else if (truth) {
    comparison.before.scores = before->compute_scores();
    comparison.after.scores = after->compute_scores();
    comparison.is_hit = [&](Id query, Id item) { return after->is_hit(query, item); };
    context_.print_line(fmt::format("{}lists of {} for {} queries{}", output_ ? "" : "\n",
                                    lists.length(), lists.rows(), sample_suffix));
    output_score_comparison(context_, *comparison.before.scores, *comparison.after.scores);
  }
  if (!report_file_) return;
  Report report(job.report_title,
                fmt::format("{}: lists of {} for {} queries{}", job.source_name, lists.length(),
                            lists.rows(), sample_suffix),
                spell_flags);
  add_comparison(report, comparison, job.queries ? *job.queries : job.items, job.items);
  report.add_diagnostics(job.get_diagnostics(), job.items.count);
  report_file_->write(report.render_html());
  report_file_->commit();
  context_.log("wrote " + report_file_->path().string());
}

}  // namespace twinwalk::cli
