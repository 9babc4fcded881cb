#include "learning/seed_statistics.hpp"

#include <cmath>

#include "core/statistics.hpp"

namespace twinwalk {
namespace {

constexpr const LocateParameters& kParameters = kLocateParameters;

// Adds `weight` times the z-scores of `values` to `sums`.
void add_z_scores(std::span<double> sums, std::span<const double> values, double weight) {
  const double mean = compute_mean(values);
  double variance = 0;
  for (const double value : values) variance += (value - mean) * (value - mean) / values.size();
  if (!(variance > 1e-18 * mean * mean)) return;
  for (std::size_t i = 0; i < sums.size(); ++i) {
    sums[i] += weight * (values[i] - mean) / std::sqrt(variance);
  }
}

// Returns the log of each item's mean distance to its neighbors of ranks [first, last). Duplicates
// get a distance that is small for this list, since 0 has no logarithm.
std::vector<double> compute_log_radii(const NeighborTableView& knn, std::size_t first,
                                      std::size_t last) {
  std::vector<double> radii(knn.ids.rows());
  for (std::size_t i = 0; i < radii.size(); ++i) {
    const auto distances = knn.distances.row(i).subspan(first, last - first);
    radii[i] = std::reduce(distances.begin(), distances.end(), 0.0) / distances.size();
  }
  const double min_radius = kParameters.min_relative_radius * find_quantile(radii, 0.75);
  for (double& radius : radii) radius = std::log(std::max({radius, min_radius, 1e-300}));
  return radii;
}

// Returns the log of the effective number of other items over which each item's walk spreads.
std::vector<double> compute_log_participation(const Matrix<double>& resolvent) {
  std::vector<double> result(resolvent.rows());
  for (std::size_t i = 0; i < result.size(); ++i) {
    double sum = 0;
    double squared_norm = 0;
    for (std::size_t j = 0; j < result.size(); ++j) {
      const double value = i == j ? 0 : resolvent(i, j);
      sum += value;
      squared_norm += value * value;
    }
    result[i] = squared_norm > 0 ? std::log(sum * sum / squared_norm) : 0;
  }
  return result;
}

// Returns the items that are dense, in a large cluster and near seeds.
std::vector<Id> find_core(const NeighborTableView& knn, std::span<const double> support,
                          const Matrix<double>& resolvent) {
  const std::size_t n = knn.ids.rows();
  const auto first_rank = static_cast<std::size_t>(kParameters.skipped_neighbor_fraction * n);
  std::vector<double> scores(n);
  add_z_scores(scores, compute_log_radii(knn, first_rank, get_statistics_depth(n)), -1);
  add_z_scores(scores, compute_log_participation(resolvent), 1);
  add_z_scores(scores, support, kParameters.core_support_weight);
  return find_largest(scores, static_cast<std::size_t>(kParameters.core_fraction * n));
}

// Returns the triadic closure of `core`: the fraction of an item's neighbors' neighbors that are
// also its own. It is about 0.75 in a cluster and 0.5 in noise.
double compute_closure(const MatrixView<Id>& ids, std::span<const Id> core) {
  const auto k = static_cast<std::size_t>(kParameters.closure_neighbor_fraction * ids.rows());
  std::vector<std::uint8_t> is_neighbor(ids.rows());
  std::size_t count = 0;
  for (const Id item : core) {
    std::ranges::fill(is_neighbor, 0);
    for (const Id neighbor : ids.row(item).first(k)) is_neighbor[neighbor] = 1;
    for (const Id neighbor : ids.row(item).first(k)) {
      for (const Id second : ids.row(neighbor).first(k)) count += is_neighbor[second];
    }
  }
  return static_cast<double>(count) / static_cast<double>(core.size() * k * (k - 1));
}

// Returns the log ratio of the highest density to the lowest. In few dimensions, uniform points
// also have a high closure, and this distinguishes them from a cluster.
double compute_density_contrast(const NeighborTableView& knn) {
  const std::size_t depth = get_statistics_depth(knn.ids.rows());
  const std::size_t k =
      std::clamp<std::size_t>(kParameters.density_neighbor_fraction * knn.ids.rows(),
                              kParameters.min_list_neighbors, kParameters.local_neighbors);
  const std::vector<double> radii = compute_log_radii(knn, 0, k);
  std::vector<double> growth = compute_log_radii(knn, depth - 1, depth);
  for (std::size_t i = 0; i < growth.size(); ++i) growth[i] -= radii[i];
  const double dimension = std::log(2.0 * depth / k) / std::max(find_quantile(growth, 0.5), 1e-9);
  return dimension * (find_quantile(radii, kParameters.sparse_quantile) -
                      find_quantile(radii, kParameters.dense_quantile));
}

// Returns the largest excess over chance, at any rank, of the fraction of seed pairs within that
// rank of each other: about the seeds' squared precision minus their class's fraction of the list.
// Chance is the mean of a uniform rate and the rate at non-seeds, since seeds may be hubs.
double compute_coherence(const MatrixView<Id>& ids, std::span<const Id> seeds) {
  const std::vector<double> is_seed = make_indicator(seeds, ids.rows());
  const auto count = static_cast<double>(seeds.size());
  const double other_count = ids.rows() - count;
  std::vector<double> excess(get_statistics_depth(ids.rows()), -0.5 / (ids.rows() - 1.0));
  for (std::size_t i = 0; i < ids.rows(); ++i) {
    const double weight = is_seed[i] > 0 ? 1 / (count * (count - 1)) : -0.5 / (count * other_count);
    for (std::size_t r = 0; r < excess.size(); ++r) excess[r] += weight * is_seed[ids(i, r)];
  }
  std::partial_sum(excess.begin(), excess.end(), excess.begin());
  return std::ranges::max(excess) - kParameters.chance_coherence / count;
}

// Returns the correlation, if positive, of an item's rank in the list with its neighbors' ranks.
double compute_rank_correlation(const MatrixView<Id>& ids) {
  const std::size_t k = kParameters.correlation_neighbors;
  std::vector<double> ranks;
  std::vector<double> neighbor_ranks;
  for (std::size_t i = 0; i < ids.rows(); ++i) {
    ranks.insert(ranks.end(), k, static_cast<double>(i));
    neighbor_ranks.insert(neighbor_ranks.end(), ids.row(i).begin(), ids.row(i).begin() + k);
  }
  std::vector<double> x(ranks.size());
  std::vector<double> y(ranks.size());
  add_z_scores(x, ranks, 1);
  add_z_scores(y, neighbor_ranks, 1);
  return std::max(std::inner_product(x.begin(), x.end(), y.begin(), 0.0) / x.size(), 0.0);
}

}  // namespace

SeedStatistics compute_seed_statistics(const LocateProblem& problem, const NeighborTableView& knn,
                                       std::span<const double> support,
                                       const Matrix<double>& resolvent) {
  const LocateParameters& p = kParameters;
  const std::span<const Id> seeds = problem.seeds;
  if (problem.size < p.min_item_count) return {.feature_confidence = 0, .dense = false};
  SeedStatistics result{.core = find_core(knn, support, resolvent)};
  const bool is_testable = seeds.size() >= 2 && seeds.size() < problem.size;
  result.seed_confidence = is_testable ? p.coherence(compute_coherence(knn.ids, seeds)) : 0;
  const double closure = compute_closure(knn.ids, result.core);
  const double contrast = p.contrast(compute_density_contrast(knn));
  // If similar items have similar ranks, the engine has already taken the clusters into account.
  const double correlation = problem.is_ranked ? compute_rank_correlation(knn.ids) : 0;
  result.core_confidence = p.core_closure(closure - p.correlation_penalty * correlation) *
                           contrast * p.seed_count(seeds.size());
  const double structure = std::max(result.seed_confidence, p.cluster_closure(closure) * contrast);
  const double excess_correlation = correlation - p.chance_correlation / std::sqrt(problem.size);
  result.feature_confidence = std::max(structure, p.rank_correlation(excess_correlation));
  result.dense = structure > p.min_confidence;
  return result;
}

}  // namespace twinwalk
