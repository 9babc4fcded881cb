#pragma once

#include <opencv2/core.hpp>

namespace twinwalk {

/// Returns a mask with 255 for foreground and 0 for background, by a minimum cut of the pixel grid
/// (Boykov and Jolly, 2001). `prior` holds each pixel's log-odds of foreground, and is refined by a
/// color model fitted to `rgb`.
cv::Mat1b segment_by_graph_cut(const cv::Mat3b& rgb, const cv::Mat1f& prior);

}  // namespace twinwalk
