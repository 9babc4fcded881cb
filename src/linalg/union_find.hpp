#pragma once

#include <algorithm>
#include <atomic>
#include <span>
#include <vector>

#include "core/parallel.hpp"
#include "twinwalk/core/matrix.hpp"

namespace twinwalk {

/// Labels each node with the lowest node of its connected component, by lock-free union-find. Node
/// i is joined to get_neighbors(i)[e] wherever is_edge(i, e) is true.
template <class GetNeighbors, class IsEdge>
std::vector<Id> label_components(std::size_t node_count, const GetNeighbors& get_neighbors,
                                 const IsEdge& is_edge) {
  // A parent is always a lower node of the same set, so threads can merge sets in any order.
  constexpr auto kRelaxed = std::memory_order_relaxed;
  std::vector<std::atomic<Id>> parents(node_count);
  for (std::size_t i = 0; i < node_count; ++i) parents[i].store(static_cast<Id>(i), kRelaxed);
  const auto find_root = [&](Id node) {
    for (Id parent = 0; (parent = parents[node].load(kRelaxed)) != node;) {
      const Id grandparent = parents[parent].load(kRelaxed);
      if (grandparent != parent) parents[node].store(grandparent, kRelaxed);
      node = grandparent;
    }
    return node;
  };
  const auto merge_sets = [&](Id a, Id b) {
    while ((a = find_root(a)) != (b = find_root(b))) {
      Id higher = std::max(a, b);
      parents[higher].compare_exchange_weak(higher, std::min(a, b), kRelaxed);
    }
    return a;
  };
  parallel_for(node_count, 4096, [&](std::size_t i, std::size_t end) {
    for (; i < end; ++i) {
      const std::span<const Id> neighbors = get_neighbors(i);
      Id root = find_root(static_cast<Id>(i));
      for (std::size_t e = 0; e < neighbors.size(); ++e) {
        if (parents[neighbors[e]].load(kRelaxed) != root && is_edge(i, e)) {
          root = merge_sets(root, neighbors[e]);
        }
      }
    }
  });
  std::vector<Id> roots(node_count);
  for (Id i = 0; i < std::ssize(roots); ++i) {
    const Id parent = parents[i].load(kRelaxed);
    roots[i] = parent == i ? i : roots[parent];
  }
  return roots;
}

}  // namespace twinwalk
