#include "graph/gaussian_graph.hpp"

#include <algorithm>

#include "core/exponential.hpp"
#include "core/indices.hpp"
#include "core/statistics.hpp"

namespace twinwalk {
namespace {

constexpr float kMaxExponent = 80;     // keeps an outlier's weights above 0
constexpr double kLocalSharpness = 4;  // the exponent at a distance equal to the local scale

std::span<const float> get_nearest_distances(const NeighborTableView& knn, std::size_t node,
                                             std::size_t k) {
  return knn.distances.row(node).first(std::min(k, strip_padding(knn.ids.row(node)).size()));
}

// Returns exp(−compute_exponent(i, j, distance)) on each node's k nearest, symmetrized.
template <class Function>
SparseMatrix compute_weights(const NeighborTableView& knn, std::size_t k,
                             const Function& compute_exponent) {
  SparseMatrix weights{.cols = knn.ids.rows()};
  weights.columns.reserve(knn.ids.rows() * std::min(k, knn.ids.cols()));
  weights.values.reserve(weights.columns.capacity());
  std::vector<float> row;
  for (std::size_t i = 0; i < knn.ids.rows(); ++i) {
    const std::span<const float> distances = get_nearest_distances(knn, i, k);
    const std::span<const Id> ids = knn.ids.row(i).first(distances.size());
    row.resize(ids.size());
    for (std::size_t r = 0; r < ids.size(); ++r) {
      const float exponent = compute_exponent(i, ids[r], distances[r]);
      row[r] = distances[r] > 0 ? -std::min(exponent, kMaxExponent) : 0;
    }
    exponentiate(row);
    weights.columns.insert(weights.columns.end(), ids.begin(), ids.end());
    weights.values.insert(weights.values.end(), row.begin(), row.end());
    weights.offsets.push_back(weights.columns.size());
  }
  return symmetrize_weights(weights);
}

}  // namespace

SparseMatrix compute_global_scale_weights(const NeighborTableView& knn, std::size_t k) {
  std::vector<double> radii;  // without those of 0, where duplicates fill a neighborhood
  for (std::size_t i = 0; i < knn.ids.rows(); ++i) {
    const auto distances = get_nearest_distances(knn, i, kGaussianScaleNeighbors);
    if (!distances.empty() && distances.back() > 0) radii.push_back(distances.back());
  }
  const auto sigma = static_cast<float>(radii.empty() ? 0 : find_quantile(std::move(radii), 0.5));
  return compute_weights(knn, k, [sigma](std::size_t, Id, float distance) {
    return (distance / sigma) * (distance / sigma) / 2;
  });
}

SparseMatrix compute_local_scale_weights(const NeighborTableView& knn, std::size_t k) {
  std::vector<double> scales(knn.ids.rows());
  for (std::size_t i = 0; i < scales.size(); ++i) {
    const auto distances = get_nearest_distances(knn, i, kGaussianScaleNeighbors);
    for (const double distance : distances) scales[i] += distance / distances.size();
  }
  return compute_weights(knn, k, [&](std::size_t i, Id j, double distance) {
    const double ratio = 2 * distance / (scales[i] + scales[j]);
    return kLocalSharpness * ratio * ratio;
  });
}

SparseMatrix symmetrize_weights(const SparseMatrix& weights) {
  // Each edge of node i, in either direction, is appended to the row of its other end. As i
  // ascends, every row comes out sorted. A row's buffer starts with a sentinel entry.
  const SparseMatrix transposed = weights.transpose();
  const std::size_t n = weights.rows();
  const auto get_sentinel = [&](auto i) { return weights.offsets[i] + transposed.offsets[i] + i; };
  SparseMatrix result{.cols = n};
  result.columns.resize(get_sentinel(n), kNoItem);
  result.values.resize(result.columns.size());
  std::vector<std::size_t> last_entries(n);
  for (std::size_t i = 0; i < n; ++i) last_entries[i] = get_sentinel(i);
  for (Id i = 0; i < std::ssize(last_entries); ++i) {
    for (const SparseMatrix* edges : {&weights, &transposed}) {
      for (std::size_t e = edges->offsets[i]; e < edges->offsets[i + 1]; ++e) {
        std::size_t& entry = last_entries[edges->columns[e]];
        entry += result.columns[entry] != i ? 1 : 0;
        result.columns[entry] = i;
        result.values[entry] += edges->values[e] / 2;
      }
    }
  }
  for (std::size_t i = 0; i < n; ++i) {
    const std::size_t first = get_sentinel(i) + 1;
    const std::size_t count = last_entries[i] + 1 - first;
    std::copy_n(result.columns.data() + first, count, result.columns.data() + result.offsets[i]);
    std::copy_n(result.values.data() + first, count, result.values.data() + result.offsets[i]);
    result.offsets.push_back(result.offsets[i] + count);
  }
  result.columns.resize(result.offsets.back());
  result.values.resize(result.offsets.back());
  return result;
}

}  // namespace twinwalk
