#pragma once

#include <cmath>
#include <numbers>
#include <vector>

#include "samples.hpp"
#include "twinwalk/core/dataset.hpp"
#include "twinwalk/core/run.hpp"

namespace twinwalk {

/// Points with their true groups.
struct PointSet {
  explicit PointSet(std::size_t dimensions, unsigned seed = 1)
      : dimensions(dimensions), random(seed) {}

  /// Adds `size` Gaussian points whose mean is `offset` along `axis`, and 0 along the other axes.
  PointSet& add_gaussian(Id group, std::size_t size, std::size_t axis, float offset,
                         float deviation = 1) {
    std::normal_distribution<float> normal;
    for (std::size_t i = 0; i < size * dimensions; ++i) {
      values.push_back(deviation * normal(random) + (i % dimensions == axis ? offset : 0));
    }
    groups.insert(groups.end(), size, group);
    return *this;
  }

  void add_point(Id group, double x, double y) {
    values.insert(values.end(), {static_cast<float>(x), static_cast<float>(y)});
    groups.push_back(group);
  }

  /// Adds uniform noise in [0, `max_value`) to every coordinate.
  PointSet& add_jitter(float max_value) {
    std::uniform_real_distribution<float> jitter(0, max_value);
    for (float& value : values) value += jitter(random);
    return *this;
  }

  Dataset to_dataset() const {
    return Dataset(Matrix<float>(groups.size(), dimensions, values), {.kind = Kind::vectors});
  }

  std::size_t dimensions;
  std::mt19937 random;
  std::vector<float> values;
  std::vector<Id> groups;
};

/// Three distant Gaussians of `size` points each.
inline PointSet make_three_groups(std::size_t size) {
  PointSet points(4);
  for (Id group = 0; group < 3; ++group) points.add_gaussian(group, size, group, 100);
  return points;
}

/// Two interleaved half circles of `size` points each.
inline PointSet make_moons(std::size_t size) {
  PointSet points(2);
  for (std::size_t i = 0; i < 2 * size; ++i) {
    const double angle = std::numbers::pi * (i % size) / (size - 1.0);
    i < size ? points.add_point(0, std::cos(angle), std::sin(angle))
             : points.add_point(1, 1 - std::cos(angle), 0.5 - std::sin(angle));
  }
  return points;
}

/// Moons whose points occur `min_count` to `min_count` + 39 times each; 25 fill a kNN list.
inline PointSet make_repeated_moons(std::size_t min_count = 30) {
  const PointSet moons = make_moons(80);
  PointSet points(2);
  for (std::size_t i = 0; i < 160; ++i) {
    for (std::size_t count = 0; count < min_count + i * 7 % 40; ++count) {
      points.add_point(moons.groups[i], moons.values[2 * i], moons.values[2 * i + 1]);
    }
  }
  return points;
}

template <class Task>
auto run_with_threads(std::size_t threads, const Task& task) {
  const RunScope scope({.threads = threads});
  return task();
}

}  // namespace twinwalk
