#pragma once

#include <cstddef>
#include <span>

#include "twinwalk/core/dataset.hpp"
#include "twinwalk/core/results.hpp"
#include "twinwalk/graph/graph.hpp"

// Every function here throws InputError for invalid options, for queries that do not fit the items,
// and for a result that does not fit in memory.
namespace twinwalk {

struct RerankOptions {
  /// The length of each list, at least 1, or kAll. It is clamped to the number of candidates.
  std::size_t top = 100;
  GraphOptions graph;
  /// Rank all items for a query that is given as a neighbor list. By default only the items on its
  /// list are ranked, and a query with fewer than others is padded with kNoItem.
  bool expand = false;
};

/// Returns the best other items of each item of `data`. An item is not in its own list.
Ranking rerank(const Dataset& data, const RerankOptions& options = {});

/// Returns the best items of `data` for each of `queries`. A list does not depend on its batch.
Ranking rerank(const Dataset& data, const Dataset& queries, const RerankOptions& options = {});

/// The general form. It fuses one or more `views` of the same items, and ranks `queries` (one data
/// set a view) or, if that is empty, the items themselves.
Ranking rerank(std::span<const Dataset> views, std::span<const Dataset> queries,
               const RerankOptions& options = {});

/// The same, but it passes the lists to `sink` in blocks, and returns the diagnostics.
Diagnostics rerank(std::span<const Dataset> views, std::span<const Dataset> queries,
                   const RerankOptions& options, const RankingSink& sink);

/// Returns the `top` nearest items by exact search, scored by negated distance. Lists from a
/// neighbor table are padded with kNoItem where the table ends.
Ranking plain_ranking(const Dataset& data, std::size_t top);
Ranking plain_ranking(const Dataset& data, const Dataset& queries, std::size_t top);

/// Returns the n × n matrix Q of the graph of `data`.
Matrix<float> affinity(const Dataset& data, const GraphOptions& options = {});

/// Returns the `top` largest entries of each row of Q, its diagonal included, in memory that grows
/// with n × top.
SparseMatrix sparse_affinity(const Dataset& data, std::size_t top,
                             const GraphOptions& options = {});

}  // namespace twinwalk
