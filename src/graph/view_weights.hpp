#pragma once

#include <functional>
#include <span>
#include <vector>

#include "twinwalk/neighbors/neighbors.hpp"

namespace twinwalk {

/// The tuned constants of fusion. docs/method.md describes the rules.
struct FusionParameters {
  /// Each view lists this many times k neighbors. Longer lists leave fewer distances unknown.
  std::size_t list_length_factor = 4;
  /// An unlisted item counts as this factor times the list's last distance; more favors consensus.
  float unlisted_distance_factor = 1.1F;
  /// Views are related if they agree by this many standard errors beyond chance. A larger value
  /// drops more weak views.
  double min_z_score = 5;
  /// Noise of any dimension has a structure score of up to about 1. A view above this value counts
  /// as clustered without agreeing with another. A larger value drops more unrelated views.
  double max_noise_structure = 1.5;
  /// The rows and the longest lists on which views are compared. More give less sampling noise.
  std::size_t sample_size = 2000;
  std::size_t max_compared_length = 24;
  /// A weight is (agreement × dimension)^agreement_exponent × structure^structure_exponent. Larger
  /// exponents favor the best view.
  double agreement_exponent = 3;
  double structure_exponent = 0.375;
  /// The cap on that dimension. Below it, distances vary so much that they would dominate the sum.
  double full_weight_dimension = 8;
  /// Fewer groups of duplicates than this are classes or tags, not repeated items.
  std::size_t min_group_count = 50;
  /// The largest weight of tags, relative to the other views. More cuts the graph at wrong tags.
  double max_tag_weight = 0.4;
};
inline constexpr FusionParameters kFusionParameters;

/// How one view enters the fused distance.
struct ViewWeight {
  double weight = 0;          ///< the weights of all views sum to 1
  float unit = 1;             ///< the median neighborhood radius
  bool is_quantized = false;  ///< whether it has many duplicates that a related view distinguishes
  std::vector<Id> tags;       ///< each item's group, if the view only partitions the items
};

/// Returns each view's kNN table within `subset`, with positions in `subset` as ids.
using BuildViewTables = std::function<std::vector<NeighborTable>(std::span<const Id> subset)>;

/// `tables` holds each view's kNN table of the same two or more items, with row indices as ids.
std::vector<ViewWeight> estimate_view_weights(std::span<const NeighborTable> tables,
                                              const BuildViewTables& build_tables);

}  // namespace twinwalk
