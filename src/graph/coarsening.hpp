#pragma once

#include <optional>

#include "twinwalk/graph/graph.hpp"

namespace twinwalk {

/// A symmetric graph whose nodes are aggregated, about six at a time, along their heaviest edges.
/// Slowly decaying modes are nearly constant on an aggregate, so the coarse graph captures them.
struct Coarsening {
  /// Its transition matrix is PᵀAP, to the precision of a float.
  Graph graph;
  /// P, with orthonormal columns: √(dᵢ/Σd) for each node of an aggregate. Isolated nodes have none.
  SparseMatrix prolongation;
  SparseMatrix restriction;  ///< Pᵀ
};

/// Returns nullopt if `graph` would shrink by less than a third, or has only self-loops.
std::optional<Coarsening> coarsen_graph(const Graph& graph);

}  // namespace twinwalk
