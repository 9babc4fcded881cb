#pragma once

#include <opencv2/core.hpp>
#include <vector>

#include "twinwalk/core/sparse.hpp"
#include "twinwalk/vision/segment.hpp"
#include "vision/superpixels.hpp"

namespace twinwalk {

/// One over-segmentation of an image.
struct Layer {
  Superpixels superpixels;
  /// One square-root histogram of texture codes per superpixel.
  Matrix<float> textures;
};

/// Returns the over-segmentations of SegmentParameters::layers, finest first.
std::vector<Layer> over_segment(const cv::Mat3f& lab);

/// The graph of eq. 14. Its first nodes are the first layer's superpixels.
struct RegionGraph {
  SparseMatrix weights;
  /// The area of each node, in pixels at SegmentParameters::working_area.
  std::vector<double> areas;
};

RegionGraph build_region_graph(const std::vector<Layer>& layers, const SegmentOptions& options);

}  // namespace twinwalk
