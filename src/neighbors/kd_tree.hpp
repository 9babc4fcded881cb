#pragma once

#include <span>

#include "neighbors/vector_store.hpp"
#include "twinwalk/neighbors/neighbors.hpp"

// Exact search in few dimensions, where a k-d tree prunes nearly all pairs.
namespace twinwalk {

inline constexpr std::size_t kMaxTreeDimensions = 8;

/// Row r holds the k > 0 nearest of at least 30 `items` to vector rows[r] of `queries`. With
/// `exclude_self`, it omits the item rows[r].
NeighborTable search_kd_tree(const VectorStore& vectors, std::span<const Id> items,
                             const VectorStore& queries, std::span<const Id> rows, std::size_t k,
                             bool exclude_self);

}  // namespace twinwalk
