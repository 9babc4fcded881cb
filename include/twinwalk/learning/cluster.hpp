#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "twinwalk/core/dataset.hpp"
#include "twinwalk/core/results.hpp"
#include "twinwalk/graph/graph.hpp"

namespace twinwalk {

struct ClusterOptions {
  /// The number of clusters, from 1 to the item count. If unset, it is estimated from the data.
  std::optional<std::size_t> clusters;
  /// The upper bound of that estimate, at least 1. A larger value takes longer.
  std::size_t max_clusters = 50;
  GraphOptions graph;
};

struct Clustering {
  /// Each item's cluster, numbered from 0 in order of first occurrence.
  std::vector<Id> labels;
  /// From 1 at a cluster's centroid to 0 midway between two centroids.
  std::vector<float> confidence;
  std::size_t clusters = 0;
  /// The spectral embedding in which the clusters were found, a row for each item.
  Matrix<float> embedding;
  /// The leading eigenvalues of the normalized affinities, largest first.
  std::vector<double> eigenvalues;
  Diagnostics diagnostics;
};

/// Clusters the items by the normalized cut of their learned affinities (eq. 15 and 16). On the
/// default graph Q is never formed. Throws InputError if an option is out of range.
Clustering cluster(const Dataset& data, const ClusterOptions& options = {});
/// The same on a graph that is already built; `options.graph` is not used.
Clustering cluster(const Graph& graph, const ClusterOptions& options = {});

}  // namespace twinwalk
