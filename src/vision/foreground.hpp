#pragma once

#include <span>
#include <vector>

#include "vision/cosaliency.hpp"

namespace twinwalk {

/// Returns the foreground log-odds of each photo, by section 3.3 of Cao et al.: selects noisy seeds
/// from strokes and co-saliency, purifies them, and diffuses them over all superpixels by eq. 7.
std::vector<LogOdds> estimate_common_foreground(std::span<const PhotoFeatures> photos);

}  // namespace twinwalk
