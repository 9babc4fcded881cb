#pragma once

#include <span>
#include <vector>

#include "neighbors/vector_store.hpp"

namespace twinwalk {

/// The tuned constants of the learned metric; docs/method.md has the formulas.
struct MetricParameters {
  std::size_t min_items = 40;       ///< fewer items give no usable covariance
  std::size_t sample_size = 3000;   ///< the items among which neighbors are searched
  std::size_t anchor_count = 1000;  ///< those whose neighbors are used; more are slower, less noisy
  std::size_t neighbor_count = 3;   ///< for each anchor
  float max_pair_length = 3;        ///< in median lengths; limits the weight of an outlier's pairs
  float max_spread = 1000;  ///< the same unit; centering a wider sample would lose its detail
  std::size_t rank = 32;    ///< the number of axes that are scaled
  /// The strength rises from 0 to 1 as those axes' fraction of the variance goes from flat_mass to
  /// flat_mass + mass_range. Flat spectra, as text has, lose from whitening.
  double flat_mass = 0.28;
  double mass_range = 0.25;
  double ridge = 0.01;           ///< added to each eigenvalue; larger whitens less
  double relative_ridge = 0.25;  ///< the same, times the largest eigenvalue
  double exponent = 1.25;        ///< larger shrinks the leading axes more
  /// Larger moves vectors further toward a sphere. It falls to 0 as the largest eigenvalue rises to
  /// max_radial_eigenvalue, since in few dimensions the radius carries structure.
  double radial_exponent = 0.75;
  double max_radial_eigenvalue = 0.125;
};
inline constexpr MetricParameters kMetricParameters;

/// A map that shrinks the directions in which nearest neighbors differ most, such as lighting or
/// loudness. It preserves the median distance between neighbors.
struct LearnedMetric {
  /// The input scale, the radial exponent and the output scale; then d values for the mean, and for
  /// each axis. Empty for the identity.
  std::vector<float> parameters;

  bool is_identity() const { return parameters.empty(); }
  /// Returns whether `parameters` are those of a map of `dimensions`-dimensional vectors.
  bool is_valid(std::size_t dimensions) const;
  /// Returns the image of each vector, which does not depend on the others. Not for the identity.
  Matrix<float> transform(const VectorStore& vectors) const;
};

/// Estimates the metric from a sample of `items`, which are distinct and in ascending order.
LearnedMetric fit_metric(const VectorStore& vectors, std::span<const Id> items);

/// Vectors in the user's metric and, unless the learned metric is the identity, in that one too.
struct VectorSpace {
  VectorSpace(VectorStore vectors = {}, LearnedMetric metric = {});

  /// The vectors that the graph is built from.
  const VectorStore& get_searched() const { return metric.is_identity() ? original : transformed; }

  VectorStore original;
  LearnedMetric metric;
  VectorStore transformed;
};

}  // namespace twinwalk
