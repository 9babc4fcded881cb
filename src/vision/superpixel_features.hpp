#pragma once

#include <cstddef>
#include <opencv2/core.hpp>
#include <span>
#include <vector>

#include "twinwalk/core/dataset.hpp"
#include "twinwalk/vision/cosegment.hpp"
#include "vision/superpixels.hpp"

// The superpixels of a photo for co-segmentation, and their bag-of-words descriptors.
namespace twinwalk {

/// Features of a photo at half the working size, with one row per pixel.
struct PixelFeatures {
  cv::Size size;
  Matrix<float> colors;
  /// Responses to the 13 rotation-invariant filters of Schmid (2001).
  Matrix<float> textures;
};

PixelFeatures compute_pixel_features(const cv::Mat3f& lab);

/// The k-means centroids of the pixel features of a set of photos.
struct Codebooks {
  Dataset colors;
  Dataset textures;
};

Codebooks train_codebooks(std::span<const PixelFeatures* const> photos);

/// The geometry and the strokes of one superpixel.
struct SuperpixelAttributes {
  /// The fraction of the photo's pixels.
  double area = 0;
  /// The mean squared distance from the image center, with the image boundary at ±1.
  double squared_center_distance = 0;
  /// The fraction of the photo's top, bottom, left and right side that it covers.
  cv::Vec4d side_fractions;
  /// In [−1, 1]: 1 if only foreground strokes cross it, and −1 if only background strokes do.
  double stroke_score = 0;

  /// The mean of side_fractions.
  double boundary_fraction() const { return cv::sum(side_fractions)[0] / 4; }
};

struct PhotoFeatures {
  Superpixels superpixels;
  /// One per superpixel.
  std::vector<SuperpixelAttributes> attributes;
  /// One row per superpixel: its mean color, color word histogram and texture word histogram.
  Matrix<float> descriptors;
  /// Whether any stroke_score is nonzero.
  bool has_strokes = false;

  std::size_t size() const { return attributes.size(); }
};

/// Over-segments `lab` and describes each superpixel. `strokes` has the photo's full resolution, or
/// is empty.
PhotoFeatures compute_photo_features(const cv::Mat3f& lab, const PixelFeatures& pixel_features,
                                     const Codebooks& codebooks, const Strokes& strokes);

}  // namespace twinwalk
