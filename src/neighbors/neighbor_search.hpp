#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "neighbors/learned_metric.hpp"
#include "twinwalk/neighbors/neighbors.hpp"

namespace twinwalk {

/// NeighborSearch::compute_distances knows at least this many of the nearest in precomputed data.
inline constexpr std::size_t kMinKnownDistances = 512;

/// The items of a search. It returns one representative for each set of exact duplicates.
struct ItemSet {
  /// `item_count` items without duplicates.
  explicit ItemSet(std::size_t item_count);
  explicit ItemSet(std::vector<Id> representative_of_item);

  /// For each item, the lowest id among its duplicates and itself; kNoItem if it was removed.
  std::vector<Id> representative_of;
  /// The items that represent themselves, in ascending order.
  std::vector<Id> representatives;
};

/// A batch of queries that NeighborSearch::prepare_queries has validated against the items.
struct Queries {
  struct View {
    Dataset data;
    VectorSpace vectors;  ///< in the items' metrics; empty unless `data` holds vectors
  };
  std::vector<View> views;
  TieOrder ties = TieOrder::by_id;

  std::size_t size() const { return views[0].data.size(); }
};

/// Throws InputError unless there are `view_count` views of the queries, all of the same size.
void check_query_views(std::span<const Dataset> views, std::size_t view_count);

/// kNN search over a fixed set of items. Every table holds item ids, and has exactly `k` columns,
/// padded with kNoItem. A row never depends on the other rows of its batch. Thread-safe.
class NeighborSearch {
 public:
  virtual ~NeighborSearch() = default;

  /// The backend's name in Diagnostics::search.
  virtual std::string_view name() const = 0;
  /// The length of the vectors from which it computes distances, or 0.
  virtual std::size_t dimensions() const { return 0; }
  const ItemSet& items() const { return items_; }

  /// Validates one data set of queries for each view. The metric and the similarity scale come
  /// from the items. Throws InputError if the kind, the metric or the shape conflicts with theirs.
  virtual Queries prepare_queries(std::span<const Dataset> views) const = 0;
  /// Row r holds the k nearest representatives of query rows[r].
  virtual NeighborTable search_queries(const Queries& queries, std::span<const Id> rows,
                                       std::size_t k) const = 0;
  /// Row r holds the k nearest other representatives of the representative items[r], with ties by
  /// id.
  virtual NeighborTable search_items(std::span<const Id> items, std::size_t k) const = 0;
  /// Row r holds the k nearest others of subset[r] within `subset`, which is in ascending order.
  /// It is meant for a graph, so ties are in TieOrder::shuffled.
  virtual NeighborTable build_knn_table(std::span<const Id> subset, std::size_t k) const = 0;

  // In these two, a row is one of `queries` or, if that is null, a representative.
  /// As search_queries or search_items, but in the user's metric where the others use a learned
  /// one.
  virtual NeighborTable search_plain(const Queries* queries, std::span<const Id> rows,
                                     std::size_t k) const;
  /// Sets distances[j] to the distance from `row` to the representative items[j], where it is known
  /// and cheap to find. By default, those are the items near the top of a search.
  virtual void compute_distances(const Queries* queries, Id row, std::span<const Id> items,
                                 std::span<float> distances) const;

 protected:
  explicit NeighborSearch(ItemSet items) : items_(std::move(items)) {}

 private:
  ItemSet items_;
};

/// A search and a kNN table. They are built together, since the table calibrates an IVF index.
struct SearchAndTable {
  std::shared_ptr<const NeighborSearch> search;
  NeighborTable table;
};

/// Selects the backend for `data`, whose values it borrows. The table is that of
/// build_knn_table(items.representatives, k). With `learn_metric`, vectors are compared in the
/// metric of fit_metric.
SearchAndTable build_search(const Dataset& data, ItemSet items, std::size_t k, Search mode,
                            bool learn_metric = false);

}  // namespace twinwalk
