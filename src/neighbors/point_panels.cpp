#include "neighbors/point_panels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "neighbors/point_panels.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace twinwalk::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

void ComputePanelDistances(const float* panel, std::size_t dimensions, const float* point,
                           float* out) {
  constexpr std::size_t kWidth = PointPanels::kWidth;
  const hn::CappedTag<float, kWidth / 4> d;
  constexpr std::size_t kLanes = hn::MaxLanes(d);
  constexpr std::size_t kSums = std::min<std::size_t>(8, kWidth / kLanes);
  for (std::size_t first = 0; first < kWidth; first += kSums * kLanes) {
    hn::Vec<decltype(d)> sums[kSums];
#pragma GCC unroll 8
    for (auto& sum : sums) sum = hn::Zero(d);
    for (std::size_t axis = 0; axis < dimensions; ++axis) {
      const float* values = panel + axis * kWidth + first;
#pragma GCC unroll 8
      for (std::size_t s = 0; s < kSums; ++s) {
        const auto difference = hn::Sub(hn::Set(d, point[axis]), hn::LoadU(d, values + s * kLanes));
        sums[s] = hn::MulAdd(difference, difference, sums[s]);
      }
    }
#pragma GCC unroll 8
    for (std::size_t s = 0; s < kSums; ++s) hn::StoreU(sums[s], d, out + first + s * kLanes);
  }
}

}  // namespace twinwalk::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace twinwalk {

HWY_EXPORT(ComputePanelDistances);

PointPanels::PointPanels(const MatrixView<float>& points)
    : size_(points.rows()),
      dimensions_(points.cols()),
      values_(panel_count() * kWidth * dimensions_) {
  for (std::size_t i = 0; i < size_; ++i) {
    float* column = values_.data() + i / kWidth * dimensions_ * kWidth + i % kWidth;
    for (std::size_t axis = 0; axis < dimensions_; ++axis) column[axis * kWidth] = points(i, axis);
  }
}

void PointPanels::compute_squared_distances(std::size_t panel, const float* point,
                                            float* out) const {
  HWY_DYNAMIC_DISPATCH(ComputePanelDistances)
  (values_.data() + panel * dimensions_ * kWidth, dimensions_, point, out);
}

}  // namespace twinwalk
#endif
