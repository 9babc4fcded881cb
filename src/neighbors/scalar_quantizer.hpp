#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/buffer.hpp"
#include "neighbors/vector_store.hpp"

// Vectors rounded to 16-bit integers. Their dot products are twice as fast as in float and have a
// bounded error, so a threshold filter on them loses no true neighbor.
namespace twinwalk {

/// Vector i is approximately scales[i] × row(i), after centering and scaling.
struct Codes {
  std::size_t pair_count = 0;  ///< int16 pairs per row
  Buffer<std::int16_t> values;
  std::vector<float> scales;
  std::vector<float> squared_norms;

  const std::int16_t* row(std::size_t i) const { return values.data() + 2 * pair_count * i; }
};

/// Whether the vectors have small norms and only integer values, as counts and categories do.
bool has_small_integer_values(const VectorStore& vectors, std::span<const Id> items);

class ScalarQuantizer {
 public:
  /// Estimates the center and the scale by medians of a sample, which are robust to outliers. With
  /// `is_exact`, vectors are their own codes; has_small_integer_values must hold for all of them.
  ScalarQuantizer(const VectorStore& vectors, std::span<const Id> items, bool is_exact = false);

  /// Whether quantized squared distances have no error, so that ties need no refinement.
  bool is_exact() const { return is_exact_; }

  /// Row r of `codes` becomes vector items[r].
  void encode(const VectorStore& vectors, std::span<const Id> items, Codes& codes) const;

  /// Returns the largest quantized squared distance of a pair whose exact distance is at most
  /// `distance`, if one of its codes has `squared_norm`.
  float get_distance_bound(float distance, float squared_norm) const;

 private:
  std::vector<float> center_;
  float scale_ = 1;
  bool is_exact_;
};

}  // namespace twinwalk
