#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "core/tie_order.hpp"
#include "twinwalk/core/dataset.hpp"

namespace twinwalk {

/// The vectors of a search, in two blocks, so that an index can grow without copying the first.
struct VectorStore {
  MatrixView<float> first;
  MatrixView<float> added;
  /// One column: under cosine, the inverse norm of each vector. Empty under Euclidean.
  MatrixView<float> factors;
  /// The offset subtracted from each vector, after normalization under cosine, so that float keeps
  /// their differences. Empty unless the data has a large offset.
  std::vector<double> origin;
  /// Whether item i is addressed as shuffle_id(i). Kernels break ties by id, so this sets their
  /// order.
  bool has_shuffled_ids = false;

  /// Returns a view of the same vectors that is addressed by make_tie_keys(ids, order).
  VectorStore apply_order(TieOrder order) const {
    return {first, added, factors, {}, order == TieOrder::shuffled};
  }
  std::size_t get_index(std::size_t id) const {
    return has_shuffled_ids ? shuffle_id(static_cast<Id>(id)) : id;
  }

  static VectorStore from_dataset(const Dataset& items);
  /// The same for queries, with the items' `metric` and `origin`.
  static VectorStore from_dataset(const Dataset& queries, Metric metric,
                                  std::vector<double> origin);

  std::size_t size() const { return first.rows() + added.rows(); }
  std::size_t dimensions() const { return first.cols(); }
  const float* row(std::size_t id) const {
    const std::size_t i = get_index(id);
    return i < first.rows() ? first.row(i).data() : added.row(i - first.rows()).data();
  }
  float factor(std::size_t id) const { return factors.empty() ? 1 : factors(get_index(id), 0); }

  /// Prefetches the vector that a loop at `position` of `items` reads four iterations later.
  [[gnu::always_inline]] void prefetch_ahead(std::span<const Id> items,
                                             std::size_t position) const {
    const float* vector = row(items[std::min(position + 4, items.size() - 1)]);
    for (std::size_t k = 0; k < std::min<std::size_t>(dimensions(), 160); k += 16) {
      __builtin_prefetch(vector + k);
    }
  }
};

/// Writes the distances from vector `query` of `queries` to `items` of `vectors`. Summing squared
/// differences avoids cancellation. They are finite, symmetric, and 0 between duplicates.
void compute_distances(const VectorStore& queries, Id query, const VectorStore& vectors,
                       std::span<const Id> items, float* distances);

}  // namespace twinwalk
