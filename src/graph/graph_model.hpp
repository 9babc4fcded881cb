#pragma once

#include <functional>
#include <memory>
#include <span>

#include "graph/kernel.hpp"
#include "graph/node_map.hpp"
#include "neighbors/neighbor_search.hpp"
#include "neighbors/neighbor_table.hpp"

namespace twinwalk {

/// How a task treats duplicates, which would fill each other's kNN lists and disconnect the graph.
/// The paper's graph and a given transition matrix ignore it.
struct DuplicatePolicy {
  enum class NearDuplicates {
    keep,    ///< ordinary nodes
    attach,  ///< each member keeps its node, with a single edge to its group's representative
    merge    ///< a group shares one node
  };

  /// Whether exact duplicates share a node.
  bool merge_exact = true;
  NearDuplicates near_duplicates = NearDuplicates::keep;
  /// When merging, a group that fills its members' lists counts as near-duplicates if its radius is
  /// under this fraction of the median distance between items. A large value also admits classes.
  float max_closed_radius = 0;
  /// Whether an edge's weight grows with the square root of the item count at each end. Walks then
  /// stay longer where the data are dense, but a repeated item does not trap them.
  bool weight_by_item_count = false;
  /// If set, a merge into `nodes` happens only if this returns true. It lets a task keep apart
  /// groups that may be the classes that it looks for.
  std::function<bool(const NodeMap& nodes, bool is_exact)> accept_merge;
};

inline const DuplicatePolicy kRankingDuplicatePolicy{.near_duplicates =
                                                         DuplicatePolicy::NearDuplicates::attach};

/// A graph and what it was built from, so that queries can join it in the same way.
struct GraphModel {
  NodeMap nodes;
  std::shared_ptr<const NeighborSearch> search;
  /// Each node's nearest other nodes. Rows are padded, also where there are few nodes.
  NeighborTableView knn;
  /// The number of neighbors that a node is joined to, and that a query's walk starts from.
  std::size_t neighbor_count = 0;
  /// True for the default graph; false for the paper's and for a given transition matrix.
  bool is_adaptive = true;
  Kernel kernel;
  /// Its diagnostics count items, not nodes.
  Graph graph;
};

/// Throws InputError for options that are out of range or conflict.
void check_graph_options(const GraphOptions& options);

/// Returns the number of columns of the kNN table for a graph of `item_count` items.
std::size_t get_table_width(const GraphOptions& options, std::size_t item_count);

/// Builds the graph of one data set, or of several fused views of the same items. The model
/// borrows their values. Throws InputError for invalid options, or views that differ in size.
/// `learn_metric` is that of build_search.
GraphModel build_graph_model(std::span<const Dataset> views, const GraphOptions& options,
                             const DuplicatePolicy& policy, bool learn_metric = false);
/// The same from a search that is already built, and a table of get_table_width columns. It leaves
/// the counts of the diagnostics to compute_diagnostics.
GraphModel build_graph_model(SearchAndTable neighbors, const GraphOptions& options,
                             const DuplicatePolicy& policy);

/// The first stage of build_graph_model: `nodes`, numbered by first occurrence, `search`, and a
/// `knn` of `k` columns. The graph is empty, apart from its recall and the name of the search.
GraphModel build_knn_model(std::span<const Dataset> views, std::size_t k, Search mode,
                           const DuplicatePolicy& policy, bool learn_metric = false);

/// The second stage: renumbers the nodes of a large model, and computes `kernel` and `graph` from
/// `knn`.
void compute_graph(GraphModel& model, const GraphOptions& options, const DuplicatePolicy& policy);

/// Returns model.graph.diagnostics with the components and the duplicates counted again.
Diagnostics compute_diagnostics(const GraphModel& model);

}  // namespace twinwalk
