#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "twinwalk/io/items.hpp"
#include "twinwalk/metrics/ranking.hpp"
#include "twinwalk/report/report.hpp"

namespace twinwalk {

/// Returns a deterministic, ascending sample of at most `max_count` indices below `row_count`.
std::vector<Id> sample_rows(std::size_t row_count, std::size_t max_count);

/// The number of entries of each list that the report displays.
inline constexpr std::size_t kDisplayedListLength = 12;

/// The ranked lists of some queries before and after re-ranking.
struct RankingComparison {
  struct Result {
    /// One list per row, padded with kNoItem; the first kDisplayedListLength entries suffice.
    Matrix<Id> ids;
    std::optional<RankingScores> scores;
  };
  /// Row r of `before.ids` and `after.ids` is the list of `queries[r]`.
  std::vector<Id> queries;
  Result before;
  Result after;
  /// Marks hits and misses in the lists of scored queries; if empty, nothing is marked.
  std::function<bool(Id query, Id item)> is_hit;
};

/// Appends the scores, the precision curve, and the queries whose average precision rose and fell
/// most. If `comparison` has no scores, appends the queries whose lists changed most instead.
/// `comparison.queries` are indices into `queries`, and the lists hold indices into `items`.
void add_comparison(Report& report, const RankingComparison& comparison, const Items& queries,
                    const Items& items);

}  // namespace twinwalk
