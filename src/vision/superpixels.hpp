#pragma once

#include <cstddef>
#include <opencv2/core.hpp>
#include <span>
#include <vector>

#include "vision/ward_linkage.hpp"

namespace twinwalk {

/// The boundary between two adjacent superpixels, with first < second.
struct Border {
  Id first = 0;
  Id second = 0;
  /// The number of adjacent pixel pairs.
  double length = 0;
  /// The mean magnitude of the color gradient along the boundary.
  double mean_gradient = 0;
};

struct Superpixels {
  /// Each pixel's superpixel, numbered in row-major order of first occurrence.
  cv::Mat1i labels;
  /// Regions::means holds the mean colors.
  Regions regions;
  std::vector<Border> borders;

  std::size_t size() const { return regions.areas.size(); }
};

/// Returns at most `count` superpixels: watershed basins of the color gradient, merged by Ward
/// linkage.
Superpixels find_superpixels(const cv::Mat3f& lab, std::size_t count);

/// Returns the element-wise square root of each superpixel's normalized histogram of `codes`. The
/// Euclidean distance between two rows is √2 times the Hellinger distance of the histograms.
Matrix<float> compute_sqrt_histograms(const Superpixels& superpixels, const cv::Mat1b& codes,
                                      std::size_t bin_count);

float compute_l2_distance(std::span<const float> a, std::span<const float> b);

}  // namespace twinwalk
