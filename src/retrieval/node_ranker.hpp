#pragma once

#include <functional>
#include <span>

#include "core/sparse_accumulator.hpp"
#include "diffusion/affinity_solver.hpp"
#include "retrieval/scoring.hpp"

namespace twinwalk {

/// The walks of one call, and what is known about their neighbors.
struct SourceBatch {
  Sources sources;
  /// Null if the sources are nodes.
  const Queries* queries = nullptr;
  /// The nearest nodes: a query s has row s, and a node the row of its id.
  NeighborTableView knn;
  /// Finds the k nearest nodes of some sources, where a list needs more than `knn` holds.
  std::function<NeighborTable(std::span<const Id> sources, std::size_t k)> search;
  /// If set, inserts the only nodes that a source may list.
  std::function<void(Id source, LocalIndexMap& nodes)> list_allowed;
};

/// Passes each source's `top` best nodes to `sink`, from several threads at once, and returns the
/// solver that ran. A node is not in its own list.
Solver rank_nodes(const GraphModel& model, const AffinitySolver& solver,
                  const ScoreFormula& formula, const SourceBatch& batch, std::size_t top,
                  const RankingSink& sink);

}  // namespace twinwalk
