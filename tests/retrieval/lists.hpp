#pragma once

#include <set>

#include "references.hpp"
#include "samples.hpp"
#include "twinwalk/core/results.hpp"

namespace twinwalk {

/// Each list has distinct items and finite scores that never increase.
inline void expect_valid_lists(const Ranking& lists, bool excludes_self) {
  int error_count = 0;
  for (std::size_t i = 0; i < lists.ids.rows(); ++i) {
    const std::set<Id> items(lists.ids.row(i).begin(), lists.ids.row(i).end());
    error_count += items.size() != lists.ids.cols() || items.contains(kNoItem);
    error_count += excludes_self && items.contains(static_cast<Id>(i));
    error_count += !std::ranges::is_sorted(lists.scores.row(i), std::greater());
    for (const float score : lists.scores.row(i)) error_count += !std::isfinite(score);
  }
  EXPECT_EQ(error_count, 0);
}

/// The fraction of listed items that are in their row's cloud, of `count` clouds.
inline double compute_precision(const Ranking& lists, std::size_t count) {
  double hits = 0;
  for (std::size_t i = 0; i < lists.ids.rows(); ++i) {
    for (const Id item : lists.ids.row(i)) hits += item % count == i % count;
  }
  return hits / static_cast<double>(lists.ids.values().size());
}

/// Returns `times` repetitions of the points, each with its own small noise.
inline Matrix<float> make_near_duplicates(const Matrix<float>& points, std::size_t times) {
  Matrix<float> duplicates = make_blobs(points.rows() * times, points.cols(), 1, 0, 9);
  for (std::size_t e = 0; float& value : duplicates.values()) {
    value = 0.001F * value + points.data()[e++ % points.values().size()];
  }
  return duplicates;
}

/// Two rings, one inside the other; row i is on ring i % 2.
inline Matrix<float> make_rings(std::size_t rows, unsigned seed = 1) {
  Matrix<float> points = make_blobs(rows, 2, 1, 0, seed);
  for (std::size_t i = 0; i < rows; ++i) {
    const float radius = i % 2 == 0 ? 1 : 1.4F;
    points(i, 0) = radius * std::cos(1.9416F * i) + 0.02F * points(i, 0);
    points(i, 1) = radius * std::sin(1.9416F * i) + 0.02F * points(i, 1);
  }
  return points;
}

}  // namespace twinwalk
