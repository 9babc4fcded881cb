#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/indices.hpp"
#include "core/lazy.hpp"
#include "twinwalk/core/sparse.hpp"

namespace twinwalk {

/// Partitions the nodes in [begin, end) into strongly linked batches of at most `batch_size`, a
/// power of two, whose walks largely overlap. `end` is clamped to the node count.
IndexGroups partition_into_batches(const SparseMatrix& graph, std::size_t batch_size,
                                   std::size_t begin = 0, std::size_t end = SIZE_MAX);

/// A node's batch or component, and its position there.
struct NodeLocation {
  Id group;
  Id index;
};

/// The batches of a graph, computed on demand within fixed ranges of consecutive nodes. They depend
/// only on the graph, and are most compact in locality order. A batch's id is below the node count.
/// Thread-safe. The graph must outlive it.
class BatchPartition {
 public:
  BatchPartition(const SparseMatrix& graph, std::size_t batch_size, std::size_t range_size);

  /// Partitions the ranges that contain `nodes`, in parallel. The other members need this first.
  void partition_ranges(std::span<const Id> nodes);
  NodeLocation locate(Id node) const {
    return ranges_[node / range_size_].get()->locations[node % range_size_];
  }
  std::span<const Id> get_nodes(Id batch) const {
    return ranges_[batch / range_size_].get()->batches[batch % range_size_];
  }

 private:
  struct Range {
    IndexGroups batches;
    std::vector<NodeLocation> locations;
  };

  const SparseMatrix& graph_;
  std::size_t batch_size_;
  Id range_size_;
  std::vector<Lazy<Range>> ranges_;
};

}  // namespace twinwalk
