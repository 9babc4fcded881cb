#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "neighbors/neighbor_table.hpp"
#include "twinwalk/graph/graph.hpp"

namespace twinwalk {

/// A Gaussian kernel whose bandwidth for a pair is the mean of the two items' local scales.
struct Kernel {
  /// The weight is exp(−sharpness × ratio²), where ratio is the distance over the bandwidth.
  double sharpness = 0;
  /// An item's scale is its mean distance at these ranks, or its last distance if it has fewer.
  std::size_t first_rank = 0;
  std::size_t last_rank = 0;
  std::vector<float> scales;

  /// Returns the scale of a list with these `distances`, which may be padded with infinity.
  float compute_scale(std::span<const float> distances) const;
  void compute_scales(const MatrixView<float>& distances);

  /// Returns `distance` over the bandwidth, capped at 8; 0 between duplicates.
  static float compute_ratio(float distance, float scale, float other_scale) {
    return distance == 0 ? 0 : std::min(distance / (scale / 2 + other_scale / 2), 8.0F);
  }
};

/// Returns the start distributions of out-of-sample items: for each row of `table`, weights on its
/// first k neighbors that sum to 1. The kernel is sharpened, since the walk will spread them.
SparseMatrix compute_start_weights(const NeighborTableView& table, std::size_t k,
                                   const Kernel& kernel);

}  // namespace twinwalk
