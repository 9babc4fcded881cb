#pragma once

#include <span>
#include <vector>

#include "core/indices.hpp"

namespace twinwalk {

/// Maps items to the nodes of a graph. Duplicates share a node, and the nodes of a large graph are
/// numbered for cache locality. A node without items has been removed, and has no edges.
struct NodeMap {
  NodeMap() = default;
  /// `nodes` has a node below `node_count`, or kNoItem, for each item.
  NodeMap(std::vector<Id> nodes, std::size_t node_count);
  /// Items with the same group, which is below group_of_item.size() or kNoItem, share a node.
  /// Nodes are numbered by first occurrence.
  static NodeMap from_groups(std::vector<Id> group_of_item);

  std::size_t node_count() const { return items_of_node.size(); }
  /// The number of items that have not been removed.
  std::size_t item_count() const { return items_of_node.members.size(); }
  bool is_removed(Id node) const { return items_of_node[node].empty(); }
  /// The lowest item of a node that has not been removed.
  Id get_representative(Id node) const { return items_of_node[node][0]; }
  std::vector<Id> get_representatives(std::span<const Id> nodes) const;
  /// The nodes that have not been removed, in ascending order.
  std::vector<Id> list_live_nodes() const;

  std::vector<Id> node_of_item;  ///< kNoItem for a removed item
  IndexGroups items_of_node;     ///< each in ascending order
};

}  // namespace twinwalk
