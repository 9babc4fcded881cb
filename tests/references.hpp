#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "twinwalk/core/dataset.hpp"

// Brute-force reference implementations, and comparisons.
namespace twinwalk {

inline Dataset make_vector_dataset(MatrixView<float> values, Metric metric = Metric::euclidean) {
  return Dataset(std::move(values), {.kind = Kind::vectors, .metric = metric});
}

inline Matrix<float> compute_distance_matrix(const MatrixView<float>& from,
                                             const MatrixView<float>& to) {
  Matrix<float> distances(from.rows(), to.rows());
  const std::size_t size = from.cols();
  for (std::size_t i = 0; i < from.rows(); ++i) {
    for (std::size_t j = 0; j < to.rows(); ++j) {
      const float* x = &from(i, 0);
      const float* y = &to(j, 0);
      double sum = 0;
      for (std::size_t k = 0; k < size; ++k) sum += (double{x[k]} - y[k]) * (double{x[k]} - y[k]);
      distances(i, j) = static_cast<float>(std::sqrt(sum));
    }
  }
  return distances;
}

/// Returns the fraction of the entries of `found` that are in the same row of `truth`.
inline double compute_overlap(const MatrixView<Id>& found, const MatrixView<Id>& truth) {
  double match_count = 0;
  for (std::size_t i = 0; i < found.rows(); ++i) {
    const Id* row = &truth(i, 0);
    for (const Id item : found.row(i)) {
      match_count += std::find(row, row + truth.cols(), item) != row + truth.cols();
    }
  }
  return match_count / static_cast<double>(found.values().size());
}

template <class A, class B>
double compute_max_difference(const A& a, const B& b) {
  double largest = a.values().size() == b.values().size() ? 0 : INFINITY;
  const auto* x = a.data();
  const auto* y = b.data();
  for (std::size_t e = 0, size = a.values().size(); e < size && largest < INFINITY; ++e) {
    const double difference = std::abs(static_cast<double>(x[e]) - y[e]);
    largest = std::isnan(difference) ? INFINITY : std::max(largest, difference);
  }
  return largest;
}

}  // namespace twinwalk
