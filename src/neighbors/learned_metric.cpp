#include "neighbors/learned_metric.hpp"

#include <cfloat>
#include <cmath>
#include <numeric>

#include "core/buffer.hpp"
#include "core/indices.hpp"
#include "core/memory.hpp"
#include "core/statistics.hpp"
#include "core/top_k.hpp"
#include "linalg/dense.hpp"
#include "linalg/eigensolver.hpp"
#include "linalg/gemm_kernel.hpp"
#include "linalg/transpose.hpp"
#include "neighbors/flat_search.hpp"

namespace twinwalk {
namespace {

constexpr const MetricParameters& kParams = kMetricParameters;
enum ParameterIndex { kInputScale, kRadialExponent, kOutputScale, kMean };

// Returns the `count` leading eigenpairs of DᵀD over its trace, without forming that matrix.
Eigenpairs compute_spectrum(const Matrix<float>& differences, std::size_t count) {
  const auto values = differences.values();
  const double trace = std::transform_reduce(values.begin(), values.end(), values.begin(), 0.0);
  const Matrix<float> columns = transpose(differences);
  const auto apply = [&](const Matrix<double>& x, Matrix<double>& y) {
    const Matrix<float> block(x.rows(), x.cols(), {x.values().begin(), x.values().end()});
    const Matrix<float> projections = multiply_transposed(differences, transpose(block));
    std::ranges::transform(multiply_transposed(columns, transpose(projections)).values(), y.data(),
                           [&](float value) { return value / trace; });
  };
  // Residuals are relative to eigenvalue + ridge, which is what sets an axis's scale.
  return compute_largest_eigenpairs({columns.rows(), 1, -kParams.ridge, apply}, count, 0.1);
}

// Returns the median of the positive distances from each of `anchors` to its `neighbors`, or 0.
float find_median_distance(const VectorStore& vectors, std::span<const Id> anchors,
                           const Matrix<Id>& neighbors) {
  std::vector<float> distances(neighbors.values().size());
  for (std::size_t a = 0; a < anchors.size(); ++a) {
    compute_distances(vectors, anchors[a], vectors, neighbors.row(a),
                      &distances[a * neighbors.cols()]);
  }
  std::erase(distances, 0.0F);
  return distances.empty() ? 0 : find_median(std::move(distances));
}

}  // namespace

bool LearnedMetric::is_valid(std::size_t dimensions) const {
  return is_identity() || (dimensions > 0 && parameters.size() >= kMean + 2 * dimensions &&
                           (parameters.size() - kMean) % dimensions == 0 &&
                           std::isfinite(find_max_magnitude(parameters)));
}

// With c the centered vector and B the axes, z = c − BᵀBc, and the image is z/‖z‖^exponent.
Matrix<float> LearnedMetric::transform(const VectorStore& vectors) const {
  const std::size_t d = vectors.dimensions();
  const std::size_t rank = (parameters.size() - kMean) / d - 1;
  const float* mean = &parameters[kMean];
  const Matrix<float> axis_columns =
      transpose(Matrix<float>(rank, d, {mean + d, mean + d + rank * d}));
  require_memory(4.0 * vectors.size() * d, "the vectors in the learned metric",
                 "use fewer items or dimensions");
  Matrix<float> images = make_large_matrix<float>(vectors.size(), d);
  const VectorStore origin{.first = Matrix<float>(1, d)};
  parallel_for(images.rows(), 96, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) {
      const float factor = vectors.factor(i);
      const float scale = parameters[kInputScale];
      // Clamping keeps the squared norm of an outlier finite.
      std::transform(vectors.row(i), vectors.row(i) + d, mean, &images(i, 0),
                     [=](float x, float m) {
                       return std::min(std::max((x * factor - m) * scale, -1e15F), 1e15F);
                     });
    }
    const std::size_t count = end - begin;
    float* block = &images(begin, 0);
    Matrix<float> projections(count, rank);
    gemm_accumulate(
        GemmBlock<float>{block, d, mean + d, d, projections.data(), rank, count, rank, d});
    gemm_accumulate(GemmBlock<float>{projections.data(), rank, axis_columns.data(), rank, block, d,
                                     count, d, rank, -1});
    std::vector<float> norms(count);
    compute_distances(origin, 0, {.first = images}, make_id_range(begin, end), norms.data());
    for (std::size_t i = begin; i < end; ++i) {
      const float scale = parameters[kOutputScale] * std::pow(std::max(norms[i - begin], 1e-15F),
                                                              -parameters[kRadialExponent]);
      for (float& value : images.row(i))
        value = std::min(std::max(-FLT_MAX, value * scale), FLT_MAX);
    }
  });
  return images;
}

LearnedMetric fit_metric(const VectorStore& vectors, std::span<const Id> items) {
  const std::size_t d = vectors.dimensions();
  if (items.size() < kParams.min_items || d < 2) return {};
  const std::vector<Id> sampled = sample_evenly(items, kParams.sample_size);
  Matrix<float> rows = make_large_matrix<float>(sampled.size(), d);
  std::vector<double> sums(d);
  for (std::size_t s = 0; s < sampled.size(); ++s) {
    const float* vector = vectors.row(sampled[s]);
    const float factor = vectors.factor(sampled[s]);
    for (std::size_t j = 0; j < d; ++j) sums[j] += rows(s, j) = vector[j] * factor;
  }
  const VectorStore sample{.first = rows};
  const std::vector<Id> all = make_id_range(0, sampled.size());
  const std::vector<Id> anchors = sample_evenly(all, kParams.anchor_count);
  const NeighborTable pairs =
      search_flat(sample, all, sample, anchors, kParams.neighbor_count, true);
  const float unit = find_median_distance(sample, anchors, pairs.ids);

  LearnedMetric metric{{1 / unit, 0, 1}};
  for (const double sum : sums) metric.parameters.push_back(static_cast<float>(sum / all.size()));
  std::vector<float> radii(all.size());
  compute_distances({.first = {&metric.parameters[kMean], 1, d}}, 0, sample, all, radii.data());
  if (!std::isnormal(1 / unit) || std::ranges::max(radii) / unit > kParams.max_spread) return {};

  Matrix<float> differences(pairs.ids.values().size(), d);
  for (std::size_t p = 0; p < differences.rows(); ++p) {
    const float scale = 1 / std::max(unit, pairs.distances.data()[p] / kParams.max_pair_length);
    std::ranges::transform(rows.row(anchors[p / pairs.ids.cols()]), rows.row(pairs.ids.data()[p]),
                           &differences(p, 0), [=](float x, float y) { return (x - y) * scale; });
  }
  const auto [eigenvalues, axes] = compute_spectrum(differences, std::min(kParams.rank, d));
  const double mass = std::reduce(eigenvalues.begin(), eigenvalues.end());
  const double strength = std::min((mass - kParams.flat_mass) / kParams.mass_range, 1.0);
  if (strength <= 0) return {};

  const double ridge = kParams.ridge + kParams.relative_ridge * eigenvalues[0];
  for (std::size_t a = 0; a < eigenvalues.size(); ++a) {
    const double scale = std::pow((eigenvalues.back() + ridge) / (eigenvalues[a] + ridge),
                                  kParams.exponent * strength);
    const double length = std::sqrt(std::max(1 - scale, 0.0));
    for (std::size_t j = 0; j < d; ++j)
      metric.parameters.push_back(static_cast<float>(length * axes(j, a)));
  }
  metric.parameters[kRadialExponent] =
      static_cast<float>(kParams.radial_exponent * strength *
                         std::max(0.0, 1 - eigenvalues[0] / kParams.max_radial_eigenvalue));
  // Distances that a user computed in the original metric then have about the same unit.
  metric.parameters[kOutputScale] =
      unit / find_median_distance({.first = metric.transform(sample)}, anchors, pairs.ids);
  return metric.is_valid(d) ? metric : LearnedMetric();
}

VectorSpace::VectorSpace(VectorStore vectors, LearnedMetric learned_metric)
    : original(std::move(vectors)), metric(std::move(learned_metric)) {
  if (!metric.is_identity()) transformed.first = metric.transform(original);
}

}  // namespace twinwalk
