#pragma once

#include <cstddef>

namespace twinwalk {

/// The tuned constants of the default graph; docs/method.md has the formulas. Stored graphs are
/// updated with `laziness`, so changing it needs a new version of the .twx format.
struct GraphParameters {
  std::size_t neighbor_count = 24;  ///< the default k; more bridges gaps, also between classes
  double damping = 0.998;           ///< the default survival per step; larger diffuses further
  double laziness = 1.0 / 3;        ///< the probability of staying; keeps eigenvalues above −1
  double self_loop_weight = 0.2;    ///< times the median degree; larger slows walks from outliers

  // The kernel is (ρ + ratio_offset)² exp(−sharpness ρ² − rank_decay (rᵢⱼ + rⱼᵢ)/k).
  std::size_t reciprocal_ranks = 2;  ///< the neighbors whose reciprocity sets the sharpness
  double reference_fraction = 0.6;   ///< the reciprocal fraction that gives `base_sharpness`
  double base_sharpness = 13.5;      ///< larger concentrates the weight on the nearest neighbors
  double sharpness_slope = 1.6;      ///< larger adapts the sharpness more to the reciprocity
  float ratio_offset = 0.05F;        ///< larger gives near-duplicates more weight
  float rank_decay = 0.6F;           ///< larger weakens pairs with high ranks in each other's lists
  float min_exponent = -40;          ///< bounds −sharpness ρ²; larger attaches outliers more firmly

  // Rewiring by the cosine c of rows of A, with weight c^(5/8) f(rᵢⱼ) f(rⱼᵢ).
  double min_step_fraction = 0.04;     ///< of a row's largest step; larger is faster, but coarser
  std::size_t hub_degree_factor = 16;  ///< times k; a node with more edges is a hub
  float hub_factor = 1e-6F;            ///< scales the cosines of a hub; larger ranks hubs earlier
  double rewired_rank_power = 0.25;    ///< f(r) = (r + 1)^−power exp(−decay r/k); larger values
  double rewired_rank_decay = 0.3;     ///< of either favor the first ranks

  // Queries and items that are added later.
  double start_sharpness_factor = 2;   ///< larger starts a query's walk from fewer neighbors
  double added_degree_fraction = 0.5;  ///< of the mean degree; larger favors added items
};
inline constexpr GraphParameters kGraphParameters;

/// The constants of the paper's graph.
struct PaperGraphParameters {
  std::size_t neighbor_count = 9;  ///< the paper's k = 10 counts the item itself
  double damping = 0.99999;  ///< the paper has none, but untruncated rows must sum to less than 1
  double sharpness = 8;      ///< exp(−d²/2σ²), with σ a quarter of the pair's mean scale
  std::size_t scale_ranks = 20;  ///< an item's scale is its mean distance to this many neighbors
  std::size_t max_full_row_items = 2000;  ///< up to here, a row's sum is over all items
  std::size_t row_sum_ranks = 100;        ///< beyond, over this many neighbors
};
inline constexpr PaperGraphParameters kPaperGraphParameters;

}  // namespace twinwalk
