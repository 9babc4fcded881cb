#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "twinwalk/core/dataset.hpp"
#include "twinwalk/core/matrix.hpp"

namespace twinwalk {

/// Each row's nearest items, nearest first, with ties in row order. Short rows are padded with
/// kNoItem at an infinite distance. Cosine distance is the Euclidean distance of the unit vectors.
struct NeighborTable {
  Matrix<Id> ids;
  Matrix<float> distances;
  /// The fraction of true neighbors found on a sample; empty if the search was exact.
  std::optional<double> recall;
};

/// How vectors are searched. Other kinds of data are always searched exactly.
enum class Search {
  automatic,   ///< approximate if that is much faster and its measured recall is high
  exact,       ///< the same result as brute force
  approximate  ///< an IVF index, at any size
};

/// Returns the k nearest other items of every item of `data`; `k` is clamped to data.size() − 1.
/// Duplicates count as separate items. Throws InputError if a matrix of distances or similarities
/// is not square, a neighbor list names no item, or the table does not fit in memory.
NeighborTable find_neighbors(const Dataset& data, std::size_t k, Search search = Search::automatic);

/// The same, by exact search, for some items only: row r belongs to items[r]. Also throws
/// InputError for an id that is not a row of `data`.
NeighborTable find_neighbors(const Dataset& data, std::span<const Id> items, std::size_t k);

/// Returns the exact k nearest items of every query; `k` is clamped to data.size(). `queries` holds
/// vectors, which are compared in the items' metric, or else distances, similarities or neighbor
/// lists to the items. Throws InputError if its kind, metric or shape conflicts with `data`.
NeighborTable find_neighbors(const Dataset& data, const Dataset& queries, std::size_t k);

}  // namespace twinwalk
