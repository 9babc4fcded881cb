#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "twinwalk/core/matrix.hpp"

namespace twinwalk {

/// Points stored 64 at a time, axis by axis, so that even short vectors fill the SIMD registers.
class PointPanels {
 public:
  static constexpr std::size_t kWidth = 64;

  PointPanels() = default;
  explicit PointPanels(const MatrixView<float>& points);

  std::size_t size() const { return size_; }
  std::size_t panel_count() const { return (size_ + kWidth - 1) / kWidth; }
  /// The number of points in a panel.
  std::size_t get_point_count(std::size_t panel) const {
    return std::min(kWidth, size_ - panel * kWidth);
  }

  /// Writes kWidth values, which start with the squared distances of the panel's points to
  /// `point`.
  void compute_squared_distances(std::size_t panel, const float* point, float* out) const;

 private:
  std::size_t size_ = 0;
  std::size_t dimensions_ = 0;
  std::vector<float> values_;
};

}  // namespace twinwalk
