#pragma once

#include <span>

#include "neighbors/vector_store.hpp"
#include "twinwalk/neighbors/neighbors.hpp"

namespace twinwalk {

/// The size thresholds of exact search. They affect its speed, never its results.
struct FlatSearchParameters {
  /// The int16 kernel repays encoding only from this many rows, items and pairs, and only if it
  /// rejects most items. Larger minimums send more searches to float brute force.
  std::size_t min_rows = 6;
  std::size_t min_items = 32;
  std::size_t min_pairs = 4000;
  std::size_t min_items_per_neighbor = 3;
  /// Above this k, sorted insertion is too slow, and brute force is used.
  std::size_t max_k = 1024;
  /// The k-d tree needs this many items, and min(items, min_tree_rows) rows to repay its build.
  std::size_t min_tree_items = 64;
  std::size_t min_tree_rows = 500;
  /// From this many rows, duplicates that no list can hold are excluded, if they are at least this
  /// fraction of the items. Larger values save hashing, but leave more ties to slow the search.
  std::size_t min_deduplication_rows = 400;
  double min_surplus_fraction = 0.05;
};
inline constexpr FlatSearchParameters kFlatSearchParameters;

/// Whether search_flat uses the k-d tree for that shape, if k is at most max_k.
bool should_use_kd_tree(std::size_t rows, std::size_t items, std::size_t dimensions);

/// Row r holds the exact k nearest of the ascending `items` to vector rows[r] of `queries`. With
/// `exclude_self`, `queries` is `vectors`, and the row omits the item rows[r].
NeighborTable search_flat(const VectorStore& vectors, std::span<const Id> items,
                          const VectorStore& queries, std::span<const Id> rows, std::size_t k,
                          bool exclude_self = false, TieOrder ties = TieOrder::by_id);

}  // namespace twinwalk
