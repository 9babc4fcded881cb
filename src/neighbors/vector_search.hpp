#pragma once

#include "neighbors/ivf_index.hpp"
#include "neighbors/neighbor_search.hpp"

namespace twinwalk {

/// Searches vectors: through the IVF index if there is one, and otherwise exactly. Queries may
/// also be distances or neighbor lists or, under cosine, similarities.
class VectorSearch final : public NeighborSearch {
 public:
  /// `vectors` has a row for each item. The lists of `ivf` hold the representatives.
  VectorSearch(VectorSpace vectors, ItemSet items, Metric metric, Search mode,
               std::optional<IvfIndex> ivf = {});

  /// As build_search. It trains an IVF index if `mode` and the size call for one.
  static SearchAndTable build(VectorStore vectors, ItemSet items, Metric metric, std::size_t k,
                              Search mode, bool learn_metric = false);
  /// Returns a search over changed items, with the same IVF centroids. `vectors` extends
  /// vectors(). The table has the k nearest others of each new representative, in ascending order.
  SearchAndTable update(VectorSpace vectors, ItemSet new_items, std::size_t k) const;

  const VectorSpace& vectors() const { return vectors_; }
  Metric metric() const { return metric_; }
  Search mode() const { return mode_; }
  const std::optional<IvfIndex>& ivf() const { return ivf_; }

  std::string_view name() const override;
  std::size_t dimensions() const override { return vectors_.original.dimensions(); }
  Queries prepare_queries(std::span<const Dataset> views) const override;
  NeighborTable search_queries(const Queries& queries, std::span<const Id> rows,
                               std::size_t k) const override;
  NeighborTable search_items(std::span<const Id> items, std::size_t k) const override;
  NeighborTable build_knn_table(std::span<const Id> subset, std::size_t k) const override;
  NeighborTable search_plain(const Queries* queries, std::span<const Id> rows,
                             std::size_t k) const override;
  void compute_distances(const Queries* queries, Id row, std::span<const Id> items,
                         std::span<float> distances) const override;

 private:
  NeighborTable search_vectors(const VectorSpace& queries, std::span<const Id> rows, std::size_t k,
                               TieOrder ties, bool plain) const;

  VectorSpace vectors_;
  Metric metric_;
  Search mode_;
  std::optional<IvfIndex> ivf_;
};

}  // namespace twinwalk
