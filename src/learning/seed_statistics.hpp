#pragma once

#include "learning/locate_problem.hpp"

namespace twinwalk {

/// Indicators of where a list's target group lies. Each confidence is in [0, 1].
struct SeedStatistics {
  double seed_confidence = 1;     ///< that the seeds lie closer together than other items
  double core_confidence = 0;     ///< that `core` is dense, and the given order does not explain it
  double feature_confidence = 1;  ///< that the features show any structure
  std::vector<Id> core;           ///< the center of the largest dense cluster
  bool dense = true;
};

/// Returns the number of neighbors that the statistics need for each of `size` items.
inline std::size_t get_statistics_depth(std::size_t size) { return size / 3; }

/// `support` is what each item receives from the seeds in one transition of the global-scale graph,
/// and `resolvent` is (I − A)⁻¹ of the local-scale graph.
SeedStatistics compute_seed_statistics(const LocateProblem& problem, const NeighborTableView& knn,
                                       std::span<const double> support,
                                       const Matrix<double>& resolvent);

}  // namespace twinwalk
