#pragma once

#include <algorithm>
#include <cstddef>

// The tuned constants of label, cluster and locate. docs/learning.md describes the methods.
namespace twinwalk {

struct LabelParameters {
  double tolerance = 1e-5;           ///< relative residual on a symmetric graph; larger is faster
  double directed_tolerance = 1e-8;  ///< the same on a directed graph
  double min_transition = 1e-7;      ///< weaker edges carry no label; larger labels fewer items
  double min_relative_score = 1e-4;  ///< smaller scores may be 1% off, and are solved again
  double walk_length_growth = 25;    ///< each further solve divides 1 − damping by this
  double max_damping = 1 - 1e-5;     ///< for those solves, and for low-dimensional data
  double min_growth_rate = 5;        ///< data with a lower growth rate count as low-dimensional
  double max_prior_factor = 1.6;  ///< the largest change of a score toward the expected class sizes
  int prior_iterations = 4;       ///< of fitting those factors
  float gap_ratio = 4;            ///< edges longer than this times both ends' spacing are cut
  std::size_t spacing_rank = 4;   ///< the spacing is the distance to this distinct neighbor
  /// More unlabeled groups than this are not classes but near-duplicates, which labels must cross.
  std::size_t max_unlabeled_groups = 10;
  float max_closed_radius = 0.01F;  ///< see DuplicatePolicy; larger may merge separate classes
};

struct ClusterParameters {
  double max_tolerance = 3e-2;  ///< the first eigensolve's; k-means gains nothing from a lower one
  double min_tolerance = 2e-3;  ///< the lowest for a repeated eigensolve; larger is faster
  double min_range_ratio = 3;   ///< it is repeated if the eigenvalues span fewer tolerances
  double refined_range_ratio = 20;          ///< and then the tolerance is their range over this
  std::size_t max_extra_eigenvectors = 20;  ///< past the K-th; more separate closer clusters
  double eigenvalue_decay = 2;  ///< a vector's weight halves at this multiple of the K-th value
  std::size_t restarts = 20;    ///< of k-means; more are slower, and depend less on the seed
  std::size_t max_restart_clusters = 400;     ///< bounds restarts × K, as many clusters need fewer
  std::size_t base_sample_size = 3000;        ///< k-means fits its centroids to this many nodes,
  std::size_t sample_size_per_cluster = 100;  ///< plus this many for each cluster
  std::size_t outlier_size_ratio = 50;  ///< a cluster this far below the mean size is outliers,
  std::size_t min_mean_size_for_outliers = 20;  ///< unless the mean size is below this
  std::size_t max_retries = 4;            ///< cuts into more clusters, to replace those of outliers
  std::size_t max_extra_clusters = 50;    ///< such a cut has at most 2K clusters plus this many
  float max_closed_radius = 1;            ///< see DuplicatePolicy; this admits any separate group
  std::size_t min_nodes_per_cluster = 3;  ///< fewer merged near-duplicate groups may be clusters

  // Choosing K. A gap is the ratio of two consecutive Laplacian eigenvalues.
  std::size_t min_mean_size = 5;            ///< of the clusters; larger lowers K on small sets
  double eigenvalue_floor = 0.003;          ///< added to both; far smaller values count as equal
  double relative_eigenvalue_floor = 1e-4;  ///< the fallback, as a fraction of the last value
  double clear_gap = 6;                     ///< a larger gap may overrule modularity
  double decisive_gap = 50;                 ///< a larger gap sets K alone
  std::size_t candidate_count = 8;          ///< the widest gaps whose cuts are compared
  std::size_t candidate_restarts = 2;       ///< of k-means, for each of those cuts
  std::size_t modularity_edges = 10;        ///< the strongest edges of each node that count
  double min_confidence = 0.7;  ///< a cut with a lower mean may be splitting an elongated cluster
  double min_modularity_ratio = 0.5;  ///< to the best cut, for a clear gap to overrule it
};

/// A soft threshold: 0 up to `low`, 1 from `high`, and linear in between.
struct Ramp {
  double low;
  double high;

  double operator()(double value) const { return std::clamp((value - low) / (high - low), 0., 1.); }
};

struct LocateParameters {
  /// Up to this many items form one list, with a wide graph and O(n³) algebra; more are sampled.
  std::size_t max_list_size = 1000;
  /// Over half that many items are a collection unless at least this fraction are seeds.
  double min_seed_fraction = 0.05;
  std::size_t min_item_count = 20;  ///< fewer items show no density
  double tolerance = 1e-6;          ///< relative residual of eq. 7; larger is faster

  // Defaults of LocateOptions, and the local-scale graph. Larger values diffuse further.
  double list_neighbor_fraction = 0.25;
  std::size_t min_list_neighbors = 3;
  std::size_t collection_neighbors = 15;
  double list_damping = 0.8;
  double collection_damping = 0.99;
  std::size_t local_neighbors = 10;
  double local_damping = 0.95;

  // LocateMethod::paper. The paper leaves these open; they suit its toy and search-like lists.
  double warp_damping = 0.9;     ///< its L = I − S is singular, so I − warp_damping S replaces it
  double warp_tolerance = 1e-8;  ///< relative residual of the warped features
  double ridge = 10;             ///< the μ of eq. 4; larger gives a smoother fit
  std::size_t eigenvector_count = 10;  ///< of eq. 6; more resolve smaller clusters
  double eigenvector_tolerance = 5e-3;
  std::size_t min_cluster_size = 12;  ///< if fewer items survive noise removal, none is dense

  // Seed statistics. The ramps separate search-like lists from noise, and from real search results
  // without a dominant cluster. Higher ramps demand more structure.
  double core_fraction = 0.18;       ///< of the list; larger needs a larger cluster
  double core_support_weight = 0.7;  ///< of the seeds in choosing the core, where density has 1
  double skipped_neighbor_fraction = 1.0 / 16;  ///< near-duplicates within it do not raise density
  double closure_neighbor_fraction = 0.25;      ///< of the list, for the triadic closure
  double density_neighbor_fraction = 0.125;     ///< the same for the density, up to local_neighbors
  std::size_t correlation_neighbors = 3;  ///< whose ranks in the list are compared with an item's
  double min_relative_radius = 0.05;  ///< duplicates' radius, as a fraction of the upper quartile
  double dense_quantile = 0.15;       ///< of the radii, for the density contrast
  double sparse_quantile = 0.9;
  double chance_coherence = 0.7;     ///< what random seeds attain, times their count
  double chance_correlation = 1.5;   ///< what a random order attains, times √n
  double correlation_penalty = 0.6;  ///< larger lets a consistent order discount density more
  double min_confidence = 0.5;       ///< where a confidence decides a yes-or-no question
  Ramp coherence{0.04, 0.11};        ///< for confidence in the seeds
  Ramp contrast{1.2, 1.7};           ///< for any dense cluster
  Ramp cluster_closure{0.52, 0.6};   ///< for any dense cluster
  Ramp core_closure{0.56, 0.69};     ///< for confidence in the core
  Ramp seed_count{4, 10};            ///< too few seeds cannot be shown to be wrong
  Ramp rank_correlation{0, 0.1};     ///< for confidence in the features

  // LocateMethod::automatic. Support is what a seed receives from the other seeds.
  double max_seed_weight = 0.9;     ///< in the source vector; the rest orders what the seeds cannot
  double full_list_support = 1.35;  ///< times the mean, for full weight; larger rejects more
  double min_list_seed_weight = 0.2;    ///< of a seed without support
  double list_support_power = 3;        ///< larger lowers the weight of a weak seed faster
  double support_quantile = 0.75;       ///< the seeds' support that is tested in a collection
  double full_collection_support = 3;   ///< as full_list_support, in a collection
  double min_collection_support = 1.3;  ///< times the mean; seeds with less support do not agree
  double min_relative_support = 0.3;    ///< of the full support; a seed with less is dropped
  int reweighting_iterations = 2;       ///< of the seeds in a collection
  double member_fraction = 0.45;        ///< of a source's mean support; larger admits fewer members
  double single_seed_support = 4;       ///< times the mean score, for a seed that has no support
  std::size_t duplicate_sample_size = 48;  ///< rows that are tested for near-duplicates first
  double min_duplicate_fraction = 0.05;    ///< of the items; fewer duplicates are not merged
  /// Duplicates stay apart if one group holds this fraction of the seeds, and this multiple of the
  /// mean among seeded groups: it may be the target. Larger values merge more often.
  double dominant_seed_fraction = 0.125;
  double dominant_seed_ratio = 1.5;
  std::size_t min_seeded_groups = 3;  ///< that mean is taken over at least this many groups
};

inline constexpr LabelParameters kLabelParameters;
inline constexpr ClusterParameters kClusterParameters;
inline constexpr LocateParameters kLocateParameters;

}  // namespace twinwalk
