#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "twinwalk/core/matrix.hpp"

namespace twinwalk {

struct KMeansOptions {
  /// The number of runs from different k-means++ initializations. The lowest inertia wins.
  std::size_t restarts = 10;
  /// The iteration limit of a run. It ends sooner when the inertia stops decreasing.
  std::size_t max_iterations = 100;
  std::uint32_t seed = 0;
};

struct KMeans {
  /// A row for each cluster. None is empty, and they are numbered by their first points.
  Matrix<float> centroids;
  /// Each point's cluster.
  std::vector<Id> labels;
  /// The sum of squared distances from the points to their centroids.
  double inertia = 0;
};

/// Partitions the rows of `points` into `clusters` clusters, or into as many as there are distinct
/// rows. Throws InputError if a count is 0, or if `points` is empty or not finite.
KMeans kmeans(const MatrixView<float>& points, std::size_t clusters,
              const KMeansOptions& options = {});

}  // namespace twinwalk
