#pragma once

#include <span>
#include <vector>

#include "twinwalk/graph/graph.hpp"

// Work on a large graph is bound by memory latency, unless neighbors have nearby indices.
namespace twinwalk {

/// Smaller graphs, and a solver's blocks on them, fit in the cache in any order.
inline constexpr std::size_t kMinNodesToReorder = 4000;

/// A permutation under which most neighbors have nearby indices, at every scale.
struct Reordering {
  std::vector<Id> old_index;  ///< by new index
  std::vector<Id> new_index;  ///< by old index

  /// From each item's first few neighbors.
  explicit Reordering(const MatrixView<Id>& lists);
  /// From each node's heaviest few edges.
  explicit Reordering(const SparseMatrix& graph);
};

/// Sorts each list of at least kMinNodesToReorder nodes for locality, unless `graph` is ordered.
void order_for_solving(const SparseMatrix& graph, std::span<std::vector<Id>> lists);

/// Returns the subgraph on `nodes`, numbered in that order. A walk that leaves it terminates.
Graph extract_subgraph(const Graph& graph, std::span<const Id> nodes);

/// Row r of the result is row old_index[r] of `lists`, with each item j replaced by new_index[j].
Matrix<Id> permute_lists(const MatrixView<Id>& lists, std::span<const Id> old_index,
                         std::span<const Id> new_index);

}  // namespace twinwalk
