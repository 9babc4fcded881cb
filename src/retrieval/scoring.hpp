#pragma once

#include <span>
#include <vector>

#include "graph/graph_model.hpp"

namespace twinwalk {

/// The tuned constants of the default ranking. docs/method.md has the formulas, and
/// `python -m bench.refit` refits those of the score.
struct ScoreParameters {
  std::size_t neighbor_count = 32;  ///< the default k of a ranking graph; 24 loses on sparse data
  double start_exponent = 1.25;     ///< a query's walk starts at its neighbors with weights rank^−x
  /// Shorter lists are solved as lists of this length, so that they agree with those.
  std::size_t min_list_length = 100;
  /// The solver's k, as a fraction of the list length. Since distance orders the low affinities, it
  /// can be under 1. A larger value gives larger supports, and takes longer.
  double solved_fraction = 0.55;
  /// The candidates with the largest affinities, for each entry of a list. More follow distance
  /// more closely, and take longer.
  std::size_t candidates_per_entry = 2;
  /// Distances to candidates beyond the k nearest are computed for vectors up to this length, and
  /// in complete lists. For longer vectors they add a fifth to the time, and are estimated instead.
  std::size_t max_distance_dimensions = 256;

  /// The weight c of distance against affinity; larger is closer to plain search. It grows where
  /// the clustering coefficient is under its reference (there is little structure to diffuse on),
  /// or the reciprocal fraction is over its own (the nearest neighbors are reliable).
  double distance_weight = 0.5;
  double max_distance_weight = 2;
  double reference_clustering = 0.4;
  double clustering_exponent = 3;
  double reference_reciprocal_fraction = 0.5;
  double reciprocal_exponent = 2;
  /// Beyond a query's k-th neighbor, and at least min_tail_start typical such distances, the weight
  /// of distance is item count / tail_item_count, and at least min_tail_weight.
  double min_tail_weight = 0.05;
  double tail_item_count = 1e5;
  float min_tail_start = 0.5;
  /// A fraction of the query's largest affinity. Far below it, distance alone orders the items.
  float affinity_floor = 0.03;
  std::size_t sample_size = 2000;  ///< the items from which the statistics are estimated
};
inline constexpr ScoreParameters kScoreParameters;

/// Returns the number of candidates for a list of length `top` whose distances the score needs,
/// among `node_count` nodes; 0 if it estimates all but those of the k nearest.
std::size_t count_needed_distances(std::size_t top, std::size_t node_count, std::size_t dimensions);

/// Combines distance and affinity into an effective distance E. The score is 1/(1 + E).
class ScoreFormula {
 public:
  /// Adapts the exponents to statistics of the model's kNN table.
  explicit ScoreFormula(const GraphModel& model);

  /// Replaces each of `affinities` by its term of log E. `max_affinity` is the query's largest.
  void compute_affinity_terms(std::span<float> affinities, float max_affinity) const;
  /// Replaces each of `distances` by its term of log E, for a query whose k-th neighbor is at
  /// `kth_distance`.
  void compute_distance_terms(std::span<float> distances, float kth_distance) const;
  /// Returns the distance assumed for an item past the end of a list that ends at `last_distance`.
  float estimate_unlisted_distance(float last_distance) const;
  /// Replaces each log E by the score.
  static void convert_to_scores(std::span<float> values);

 private:
  float unit_ = 1;               // u: the median distance to the k-th neighbor
  float inverse_dimension_ = 1;  // s: the median of the mean log(d_k/d_r)
  float affinity_exponent_ = 1;  // s/c
  float tail_exponent_ = 1;
};

}  // namespace twinwalk
