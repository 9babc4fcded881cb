#include "twinwalk/learning/kmeans.hpp"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <limits>
#include <numeric>
#include <random>

#include "core/errors.hpp"
#include "core/indices.hpp"
#include "core/parallel.hpp"
#include "core/top_k.hpp"
#include "learning/numbering.hpp"
#include "neighbors/point_panels.hpp"
#include "twinwalk/neighbors/neighbors.hpp"

namespace twinwalk {
namespace {

constexpr double kInertiaTolerance = 1e-4;     // a run ends at a smaller relative decrease
constexpr std::size_t kSamplesPerCluster = 8;  // points that the initialization draws from,
constexpr std::size_t kMinSampleSize = 4096;   // and their minimum number
constexpr std::size_t kMaxPanelValues = 4096;  // in all centroids; beyond it a kNN search is faster
constexpr std::size_t kMaxGreedyClusters = 128;  // a single run with more need not be accurate
constexpr int kMaxExponent = 30;  // of the coordinates, so that their squares fit in a float
constexpr std::size_t kWidth = PointPanels::kWidth;

// Greedy k-means++: each centroid is the best of `trial_count` points, drawn in proportion to their
// squared distance from the previous centroids. It stops early once every point is a centroid.
Matrix<float> draw_centroids(const MatrixView<float>& points, std::size_t cluster_count,
                             std::size_t trial_count, std::mt19937& random) {
  const PointPanels panels(points);
  const std::size_t n = points.rows();
  std::vector<Id> centroids;
  std::vector<float> costs(panels.panel_count() *
                           kWidth);  // squared distances; 0 past the last point
  std::fill_n(costs.begin(), n, FLT_MAX);
  std::vector<double> cumulative(n);
  std::iota(cumulative.begin(), cumulative.end(), 1.0);
  Matrix<float> trial_costs(trial_count, costs.size());
  while (centroids.size() < cluster_count && cumulative.back() > 0) {
    std::vector<Id> trials(centroids.empty() ? 1 : trial_count);
    for (Id& point : trials) {
      const double value = std::ldexp(random(), -32) * cumulative.back();
      point = static_cast<Id>(std::ranges::upper_bound(cumulative, value) - cumulative.begin());
    }
    std::vector<double> totals(trials.size());
    for (std::size_t first = 0; first < n; first += kWidth) {  // all trials reuse a cached panel
      for (std::size_t t = 0; t < trials.size(); ++t) {
        std::array<float, kWidth> block;
        panels.compute_squared_distances(first / kWidth, points.row(trials[t]).data(),
                                         block.data());
        for (std::size_t i = 0; i < kWidth; ++i) block[i] = std::min(block[i], costs[first + i]);
        totals[t] += std::reduce(block.begin(), block.end(), 0.0);
        std::ranges::copy(block, &trial_costs(t, first));
      }
    }
    const auto best = std::ranges::min_element(totals) - totals.begin();
    centroids.push_back(trials[best]);
    std::ranges::copy(trial_costs.row(best), costs.begin());
    std::inclusive_scan(costs.begin(), costs.begin() + n, cumulative.begin(), std::plus(), 0.0);
    check_cancelled();
  }
  return points.gather(centroids);
}

Matrix<float> initialize_centroids(const MatrixView<float>& points, std::size_t cluster_count,
                                   std::size_t trial_count, std::mt19937 random) {
  std::vector<Id> sample(std::max(kMinSampleSize, kSamplesPerCluster * cluster_count));
  if (2 * sample.size() < points.rows()) {
    for (Id& point : sample) point = static_cast<Id>(random() % points.rows());
    auto centroids = draw_centroids(points.gather(sample), cluster_count, trial_count, random);
    if (centroids.rows() == cluster_count) return centroids;
  }
  return draw_centroids(points, cluster_count, trial_count, random);
}

// Assigns to each empty cluster the point that is farthest from its centroid.
void fill_empty_clusters(std::span<Id> labels, std::span<float> distances, std::size_t count) {
  std::vector<std::size_t> sizes = count_occurrences(labels, count);
  for (std::size_t cluster = 0; cluster < count; ++cluster) {
    while (sizes[cluster] == 0) {
      const auto farthest = std::ranges::max_element(distances) - distances.begin();
      distances[farthest] = -1;
      if (sizes[labels[farthest]] == 1) continue;
      --sizes[labels[farthest]];
      ++sizes[cluster];
      labels[farthest] = static_cast<Id>(cluster);
    }
  }
}

void update_centroids(const MatrixView<float>& points, KMeans& result) {
  Matrix<double> sums(result.centroids.rows(), points.cols());
  for (std::size_t i = 0; i < points.rows(); ++i) {
    const std::span<double> sum = sums.row(result.labels[i]);
    std::ranges::transform(sum, points.row(i), sum.begin(), std::plus());
  }
  const std::vector<std::size_t> sizes = count_occurrences(result.labels, sums.rows());
  for (std::size_t c = 0; c < sums.rows(); ++c) {
    for (std::size_t j = 0; j < sums.cols(); ++j) result.centroids(c, j) = sums(c, j) / sizes[c];
  }
}

NeighborTable find_nearest_centroids(const PointPanels& points, const Matrix<float>& centroids) {
  NeighborTable table{Matrix<Id>(points.size(), 1), Matrix<float>(points.size(), 1)};
  parallel_for(points.panel_count(), 64, [&](std::size_t panel, std::size_t end) {
    for (; panel < end; ++panel) {
      std::array<Id, kWidth> labels{};
      std::array<float, kWidth> min_costs;
      std::array<float, kWidth> costs;
      min_costs.fill(FLT_MAX);
      for (Id c = 0; c < static_cast<Id>(centroids.rows()); ++c) {
        points.compute_squared_distances(panel, centroids.row(c).data(), costs.data());
        for (std::size_t i = 0; i < kWidth; ++i) {
          labels[i] += (c - labels[i]) & -Id{costs[i] < min_costs[i]};  // branch-free, for SIMD
          min_costs[i] = std::min(min_costs[i], costs[i]);
        }
      }
      for (std::size_t i = 0; i < points.get_point_count(panel); ++i) {
        table.ids(panel * kWidth + i, 0) = labels[i];
        table.distances(panel * kWidth + i, 0) = std::sqrt(min_costs[i]);
      }
    }
  });
  return table;
}

// `panels` holds the same points, or is empty to assign them by a kNN search.
KMeans run_lloyd(const Dataset& points, const PointPanels& panels, Matrix<float> centroids,
                 std::size_t max_iterations) {
  KMeans result{std::move(centroids)};
  double previous_inertia = std::numeric_limits<double>::infinity();
  for (std::size_t iteration = 0; iteration < max_iterations; ++iteration) {
    NeighborTable nearest =
        panels.size() > 0
            ? find_nearest_centroids(panels, result.centroids)
            : find_neighbors(Dataset(result.centroids, {.kind = Kind::vectors}), points, 1);
    if (std::ranges::equal(result.labels, nearest.ids.values())) break;
    double inertia = 0;
    for (const double distance : nearest.distances.values()) inertia += distance * distance;
    result.labels.assign(nearest.ids.values().begin(), nearest.ids.values().end());
    fill_empty_clusters(result.labels, nearest.distances.values(), result.centroids.rows());
    update_centroids(points.values(), result);
    if (inertia >= previous_inertia * (1 - kInertiaTolerance)) break;
    previous_inertia = inertia;
  }
  for (std::size_t i = 0; i < points.size(); ++i) {
    const std::span<const float> point = points.values().row(i);
    result.inertia += std::transform_reduce(
        point.begin(), point.end(), &result.centroids(result.labels[i], 0), 0.0, std::plus(),
        [](double a, double b) { return (a - b) * (a - b); });
  }
  return result;
}

Matrix<float> scale_by_power_of_two(const MatrixView<float>& points, int exponent) {
  Matrix<float> result(points.rows(), points.cols());
  std::ranges::transform(points.values(), result.data(),
                         [&](float value) { return std::ldexp(value, exponent); });
  return result;
}

}  // namespace

KMeans kmeans(const MatrixView<float>& points, std::size_t clusters, const KMeansOptions& options) {
  if (clusters == 0 || options.restarts == 0 || options.max_iterations == 0) {
    throw_input_error(
        "k-means needs at least one cluster, restart and iteration, got {}, {} and {}", clusters,
        options.restarts, options.max_iterations);
  }
  const Dataset data(points, {.kind = Kind::vectors});
  clusters = std::min(clusters, points.rows());
  int exponent = 0;
  std::frexp(find_max_magnitude(points.values()), &exponent);
  if (std::abs(exponent) > kMaxExponent) {
    KMeans result = kmeans(scale_by_power_of_two(points, -exponent), clusters, options);
    result.centroids = scale_by_power_of_two(result.centroids, exponent);
    result.inertia = std::ldexp(result.inertia, 2 * exponent);
    return result;
  }

  const PointPanels panels =
      clusters * points.cols() <= kMaxPanelValues ? PointPanels(points) : PointPanels();
  // Greedy trials lower the inertia more than restarts do.
  const bool is_greedy = options.restarts > 1 || clusters <= kMaxGreedyClusters;
  const std::size_t trial_count = is_greedy ? 2 + static_cast<std::size_t>(std::log(clusters)) : 1;
  std::vector<KMeans> runs(options.restarts);
  // A single run leaves the threads to its own searches.
  parallel_for(runs.size(), 1, [&](std::size_t restart, std::size_t) {
    Matrix<float> centroids = initialize_centroids(points, clusters, trial_count,
                                                   std::mt19937(options.seed + 7919 * restart));
    runs[restart] = run_lloyd(data, panels, std::move(centroids), options.max_iterations);
  });
  KMeans best = std::move(*std::ranges::min_element(runs, {}, &KMeans::inertia));
  const std::vector<Id> order = relabel_by_first_occurrence(best.labels, best.centroids.rows());
  best.centroids = MatrixView<float>(best.centroids).gather(order);
  return best;
}

}  // namespace twinwalk
