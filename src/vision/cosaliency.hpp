#pragma once

#include <span>
#include <vector>

#include "vision/superpixel_features.hpp"

namespace twinwalk {

/// The log-odds of foreground for each superpixel of a photo.
using LogOdds = std::vector<double>;

/// Returns exp(−d²/h) between each row of `a` and each row of `b`, with h = similarity_bandwidth.
cv::Mat1d compute_similarities(const Matrix<float>& a, const Matrix<float>& b);

/// Returns single-image saliency. A superpixel is salient if it is weakly connected to the image
/// boundary, and if it and similar superpixels lie near the image center.
LogOdds compute_saliency(const PhotoFeatures& photo);

/// Lowers `log_odds` to background for each connected object that has no foreground stroke and is
/// much less similar to the target than another object of the photo. `target_similarities` has one
/// row per superpixel.
void suppress_distractors(const PhotoFeatures& photo, const cv::Mat1d& target_similarities,
                          LogOdds& log_odds);

/// Returns the indices of the photos that photos[photo_index] is compared with. Their number is
/// bounded, so that the total time is linear in the number of photos.
std::vector<std::size_t> select_partners(std::size_t photo_index,
                                         std::span<const PhotoFeatures> photos);

struct CoSaliency {
  LogOdds log_odds;
  /// matches(k, i) is the superpixel of the k-th partner that is most similar to superpixel i.
  Matrix<Id> matches;
};

/// Adjusts saliencies[photo_index]: raises superpixels that resemble the partners' foreground, and
/// lowers those that resemble their background or occur in no partner.
CoSaliency compute_cosaliency(std::size_t photo_index, std::span<const PhotoFeatures> photos,
                              std::span<const LogOdds> saliencies);

}  // namespace twinwalk
