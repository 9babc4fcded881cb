#pragma once

#include <span>

#include "graph/kernel.hpp"

namespace twinwalk {

/// Returns a default `graph` without the edges of the nodes marked in `removed`, whose size is the
/// new node count, and with node added_nodes[r] joined to the neighbors in row r of `table`. All
/// other weights are unchanged.
Graph update_graph_incrementally(const Graph& graph, std::span<const std::uint8_t> removed,
                                 std::span<const Id> added_nodes, const NeighborTableView& table,
                                 const Kernel& kernel);

}  // namespace twinwalk
