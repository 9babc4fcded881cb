#include "twinwalk/report/lists.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/indices.hpp"

namespace twinwalk {
namespace {

constexpr std::size_t kQueriesPerSection = 6;
// The summary statistics use the last cutoff up to this one; the table has all cutoffs.
constexpr std::size_t kMaxSummaryCutoff = 10;

// Returns the first `cutoff` entries of a list, without its padding.
std::span<const Id> get_top_items(const Matrix<Id>& lists, std::size_t row, std::size_t cutoff) {
  return strip_padding(lists.row(row).first(std::min(cutoff, lists.cols())));
}

std::size_t count_common_items(std::span<const Id> a, std::span<const Id> b) {
  return std::ranges::count_if(a, [&](Id item) { return std::ranges::find(b, item) != b.end(); });
}

std::string format_change(double before, double after) {
  return fmt::format("{:.1f}% → {:.1f}%", 100 * before, 100 * after);
}

struct ComparisonWriter {
  Report& report;
  const RankingComparison& comparison;
  const Items& queries;
  const Items& items;

  TileRow make_tile_row(std::string heading, const RankingComparison::Result& result,
                        std::size_t row) const {
    const Id query = comparison.queries[row];
    TileRow tile_row{std::move(heading)};
    const bool is_scored = result.scores && !std::isnan(result.scores->average_precision[query]);
    if (is_scored) {
      tile_row.heading +=
          fmt::format("\nAP {:.1f}%", 100 * result.scores->average_precision[query]);
    }
    for (const Id item : get_top_items(result.ids, row, kDisplayedListLength)) {
      Tile& tile = tile_row.tiles.emplace_back(Tile{item});
      if (!is_scored || !comparison.is_hit) continue;
      tile.mark = comparison.is_hit(query, item) ? Tile::Mark::hit : Tile::Mark::miss;
    }
    return tile_row;
  }

  void add_query_section(std::string_view heading, std::span<const Id> rows) const {
    if (!rows.empty()) report.add_heading(heading);
    for (const Id row : rows) {
      const TileRow tile_rows[] = {make_tile_row("Before", comparison.before, row),
                                   make_tile_row("After", comparison.after, row)};
      report.add_query_results(comparison.queries[row], queries, tile_rows, items);
    }
  }

  // Returns the kQueriesPerSection rows with the largest positive get_key(row), largest first.
  template <class GetKey>
  std::vector<Id> select_top_rows(GetKey get_key) const {
    std::vector<std::pair<double, Id>> candidates;
    for (Id row = 0; row < std::ssize(comparison.queries); ++row) {
      if (const double key = get_key(row); key > 0) candidates.emplace_back(-key, row);
    }
    std::ranges::sort(candidates);
    std::vector<Id> rows(std::min(candidates.size(), kQueriesPerSection));
    for (std::size_t k = 0; k < rows.size(); ++k) rows[k] = candidates[k].second;
    return rows;
  }

  // Returns the change in average precision; NaN for a query that has no relevant item.
  double compute_ap_gain(Id row) const {
    const Id query = comparison.queries[row];
    return comparison.after.scores->average_precision[query] -
           comparison.before.scores->average_precision[query];
  }

  // Returns the number of displayed results that the list before re-ranking does not display.
  double count_new_items(Id row) const {
    const auto before = get_top_items(comparison.before.ids, row, kDisplayedListLength);
    const auto after = get_top_items(comparison.after.ids, row, kDisplayedListLength);
    return static_cast<double>(after.size() - count_common_items(after, before));
  }

  void add_score_summary() const {
    const RankingScores& before = *comparison.before.scores;
    const RankingScores& after = *comparison.after.scores;
    std::vector<Statistic> statistics;
    const std::size_t cutoff_count = std::min(before.at_cutoffs.size(), after.at_cutoffs.size());
    std::vector<std::vector<std::string>> table{
        {"Before → after"}, {"Precision"}, {"nDCG"}, {"CMC"}};
    for (std::size_t k = 0; k < cutoff_count; ++k) {
      const RankingScores::AtCutoff& old_scores = before.at_cutoffs[k];
      const RankingScores::AtCutoff& new_scores = after.at_cutoffs[k];
      table[0].push_back(fmt::format("at {}", new_scores.cutoff));
      table[1].push_back(format_change(old_scores.precision, new_scores.precision));
      table[2].push_back(format_change(old_scores.ndcg, new_scores.ndcg));
      table[3].push_back(format_change(old_scores.cmc, new_scores.cmc));
      if (new_scores.cutoff > kMaxSummaryCutoff) continue;
      statistics = {{"Precision " + table[0].back(), table[1].back()},
                    {"nDCG " + table[0].back(), table[2].back()}};
    }
    statistics.push_back({"mAP of these lists", format_change(before.map, after.map)});
    std::size_t gain_count = 0;
    std::size_t loss_count = 0;
    for (Id row = 0; row < std::ssize(comparison.queries); ++row) {
      gain_count += compute_ap_gain(row) > 0;
      loss_count += compute_ap_gain(row) < 0;
    }
    statistics.push_back(
        {"Queries that gained / lost", fmt::format("{} / {}", gain_count, loss_count)});
    report.add_statistics(statistics);
    report.add_table(table);

    Series curves[] = {{"After re-ranking", after.precision_curve},
                       {"Before (plain search)", before.precision_curve}};
    for (Series& curve : curves) {
      for (double& value : curve.values) value *= 100;
    }
    report.add_line_chart("Rank", "Precision (%)", curves);
  }

  // Plots, for each k, the percentage of the re-ranked top k that is also in the plain top k.
  void add_overlap_chart() const {
    Series overlap{"Results that plain search also returns within this rank"};
    for (std::size_t cutoff = 1; cutoff <= comparison.after.ids.cols(); ++cutoff) {
      double common_count = 0;
      double result_count = 0;
      for (std::size_t row = 0; row < comparison.queries.size(); ++row) {
        const auto after = get_top_items(comparison.after.ids, row, cutoff);
        common_count +=
            count_common_items(after, get_top_items(comparison.before.ids, row, cutoff));
        result_count += after.size();
      }
      if (result_count > 0) overlap.values.push_back(100 * common_count / result_count);
    }
    report.add_line_chart("Rank", "Overlap (%)", {&overlap, 1});
  }
};

}  // namespace

std::vector<Id> sample_rows(std::size_t row_count, std::size_t max_count) {
  return sample_evenly(make_id_range(0, row_count), max_count);
}

void add_comparison(Report& report, const RankingComparison& comparison, const Items& queries,
                    const Items& items) {
  const ComparisonWriter writer{report, comparison, queries, items};
  const auto add_top_queries = [&](std::string_view heading, auto get_key) {
    writer.add_query_section(heading, writer.select_top_rows(get_key));
  };
  if (comparison.before.scores && comparison.after.scores) {
    writer.add_score_summary();
    add_top_queries("Queries that gained most",
                    [&](Id row) { return writer.compute_ap_gain(row); });
    add_top_queries("Queries that lost most", [&](Id row) { return -writer.compute_ap_gain(row); });
  } else {
    report.add_hint("With `labels` or `qrels`, this report also shows hits, misses and scores.");
    writer.add_overlap_chart();
    add_top_queries("Queries that changed most",
                    [&](Id row) { return writer.count_new_items(row); });
  }
  writer.add_query_section("Sampled queries",
                           sample_rows(comparison.queries.size(), kQueriesPerSection));
}

}  // namespace twinwalk
