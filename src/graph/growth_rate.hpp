#pragma once

#include "core/indices.hpp"
#include "core/sparse_accumulator.hpp"
#include "twinwalk/core/sparse.hpp"

namespace twinwalk {

/// Returns the ratio of 2-hop to 1-hop neighborhood sizes, on a sample of the nodes. On the default
/// graph it is about 2, 3.2, 4.7 and 10 in 1, 2, 3 and 8 dimensions, and less on a small graph.
inline double estimate_growth_rate(const SparseMatrix& edges) {
  double one_hop_count = 0;
  double two_hop_count = 0;
  SparseAccumulator two_hop_nodes;
  for (const Id node : sample_evenly(make_id_range(0, edges.rows()), 100)) {
    two_hop_nodes.reset(edges.rows());
    for (const Id next : edges.row_columns(node)) {
      two_hop_nodes.add(edges.row_columns(next), edges.row_values(next).data(), 1);
    }
    one_hop_count += static_cast<double>(edges.row_columns(node).size());
    two_hop_count += static_cast<double>(two_hop_nodes.touched().size());
  }
  return two_hop_count / one_hop_count;
}

}  // namespace twinwalk
