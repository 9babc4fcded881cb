#pragma once

#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include "twinwalk/core/matrix.hpp"
#include "twinwalk/vision/segment.hpp"

namespace twinwalk {

struct Regions {
  std::vector<double> areas;
  /// One mean vector per region.
  Matrix<float> means;
  /// The pairs of adjacent regions, in any order. Duplicates are allowed.
  std::vector<std::pair<Id, Id>> neighbors;
};

/// Connectivity-constrained Ward linkage: repeatedly merges the adjacent pair with the minimum cost
/// √(nᵢnⱼ/(nᵢ + nⱼ)) |xᵢ − xⱼ|, for areas n and means x, until no adjacent pair remains.
std::vector<Merge> compute_ward_linkage(Regions regions);

/// Applies `merges` until `cluster_count` clusters remain, and returns each leaf's cluster,
/// numbered in order of first occurrence.
std::vector<Id> cut_linkage(std::size_t leaf_count, std::span<const Merge> merges,
                            std::size_t cluster_count);

}  // namespace twinwalk
