#include "graph/node_map.hpp"

#include <utility>

#include "core/sparse_accumulator.hpp"

namespace twinwalk {

NodeMap::NodeMap(std::vector<Id> nodes, std::size_t node_count)
    : node_of_item(std::move(nodes)),
      items_of_node(IndexGroups::collect(node_count, [&](const auto& insert) {
        for (Id item = 0; item < std::ssize(node_of_item); ++item) {
          if (node_of_item[item] != kNoItem) insert(node_of_item[item], item);
        }
      })) {}

NodeMap NodeMap::from_groups(std::vector<Id> group_of_item) {
  LocalIndexMap nodes;
  nodes.reset(group_of_item.size());
  for (Id& group : group_of_item) group = group == kNoItem ? group : nodes.insert(group);
  return {std::move(group_of_item), nodes.items().size()};
}

std::vector<Id> NodeMap::get_representatives(std::span<const Id> nodes) const {
  std::vector<Id> items(nodes.size());
  std::ranges::transform(nodes, items.begin(), [&](Id node) { return get_representative(node); });
  return items;
}

std::vector<Id> NodeMap::list_live_nodes() const {
  std::vector<Id> nodes = make_id_range(0, node_count());
  std::erase_if(nodes, [&](Id node) { return is_removed(node); });
  return nodes;
}

}  // namespace twinwalk
