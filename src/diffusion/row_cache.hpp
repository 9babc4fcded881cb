#pragma once

#include <span>
#include <vector>

#include "core/lazy.hpp"
#include "diffusion/local_solver.hpp"
#include "graph/batches.hpp"

namespace twinwalk {

/// The local rows of Q for a small symmetric graph, solved on first use. A weighted source's row is
/// a sum of them, which costs far less than a solve. The batches depend only on the graph, so no
/// query affects another. Thread-safe. `graph` and `batches` must outlive it.
class RowCache {
 public:
  RowCache(const Graph& graph, BatchPartition& batches, SupportSize size)
      : graph_(graph), batches_(batches), size_(size), blocks_(graph.size()) {}

  void solve_missing_rows(std::span<const Id> nodes);

  /// Sets `row`, which has an entry for each node, to the weighted sum of the solved rows.
  /// The rows of one batch have the same columns, so they are summed first and scattered once.
  void sum_rows(const Source& source, std::span<float> row) const;

 private:
  /// A row for each node of a batch, and a column for each node of its support.
  struct Block {
    std::vector<Id> support;
    Matrix<float> rows;
  };

  const Graph& graph_;
  BatchPartition& batches_;
  SupportSize size_;
  std::vector<Lazy<Block>> blocks_;  ///< indexed by batch
};

}  // namespace twinwalk
