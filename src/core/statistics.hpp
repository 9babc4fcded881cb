#pragma once

#include <algorithm>
#include <numeric>
#include <span>
#include <vector>

// `values` must not be empty.
namespace twinwalk {

inline double compute_mean(std::span<const double> values) {
  return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

/// Returns the element at index ⌊fraction × (size − 1)⌋ in ascending order.
template <class T>
T find_quantile(std::vector<T> values, double fraction) {
  const auto index = static_cast<std::size_t>(fraction * static_cast<double>(values.size() - 1));
  std::ranges::nth_element(values, values.begin() + index);
  return values[index];
}

/// Returns the element at index size / 2 in ascending order.
template <class T>
T find_median(std::vector<T> values) {
  std::ranges::nth_element(values, values.begin() + values.size() / 2);
  return values[values.size() / 2];
}

}  // namespace twinwalk
