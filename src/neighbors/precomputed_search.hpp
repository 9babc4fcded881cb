#pragma once

#include "neighbors/neighbor_search.hpp"

namespace twinwalk {

/// Throws InputError unless `data` holds distances, similarities (if and only if
/// `expect_similarities`) or neighbor lists that refer to `item_count` items.
void check_precomputed_rows(const Dataset& data, std::size_t item_count, bool expect_similarities);

/// Row r holds the k nearest representatives in row rows[r] of the validated `data`, among `subset`
/// if it is set. `similarity` is the items' scale. If row i describes the item first_item + i, and
/// not a query, that item is excluded from it.
NeighborTable search_precomputed(const Dataset& data, std::span<const Id> rows, std::size_t k,
                                 TieOrder ties, const ItemSet& items,
                                 std::optional<SimilarityScale> similarity,
                                 std::optional<Id> first_item = {},
                                 std::optional<std::span<const Id>> subset = {});

/// Searches distances, similarities, transitions or neighbor lists that the user computed. An
/// entry that names a duplicate counts for its representative; one that names a removed item is
/// skipped.
class PrecomputedSearch : public NeighborSearch {
 public:
  /// `data` has a row for each item.
  PrecomputedSearch(const Dataset& data, ItemSet items);
  /// Without the items' own rows, as in an index: search_items and build_knn_table find nothing.
  /// `similarity` is set if the items were given as similarities.
  PrecomputedSearch(std::optional<SimilarityScale> similarity, ItemSet items);

  const std::optional<SimilarityScale>& similarity() const { return similarity_; }
  /// The k nearest others of the last data.size() items, whose rows `data` holds. A matrix has a
  /// column for each item, or only for each earlier one.
  NeighborTable search_new_items(const Dataset& data, std::size_t k) const;

  std::string_view name() const override { return "precomputed"; }
  Queries prepare_queries(std::span<const Dataset> views) const override;
  NeighborTable search_queries(const Queries& queries, std::span<const Id> rows,
                               std::size_t k) const override;
  NeighborTable search_items(std::span<const Id> ids, std::size_t k) const override;
  NeighborTable build_knn_table(std::span<const Id> subset, std::size_t k) const override;

 private:
  std::optional<Dataset> data_;
  std::optional<SimilarityScale> similarity_;
};

}  // namespace twinwalk
