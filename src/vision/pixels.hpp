#pragma once

#include <cstddef>
#include <opencv2/core.hpp>
#include <span>

#include "twinwalk/core/image.hpp"

// Conversions between Image and cv::Mat, and between full and working resolution.
namespace twinwalk {

/// Returns the pixels of a continuous matrix in row-major order.
template <class Pixel>
std::span<const Pixel> flatten(const cv::Mat_<Pixel>& pixels) {
  return {pixels[0], pixels.total()};
}

template <class Pixel>
std::span<Pixel> flatten(cv::Mat_<Pixel>& pixels) {
  return {pixels[0], pixels.total()};
}

/// Validates `image` and returns a matrix that aliases its pixels.
cv::Mat wrap_image(const Image& image);
/// Copies `pixels` into a new Image.
Image to_image(const cv::Mat& pixels);

/// Returns `image` as RGB, composited over white. The result may alias `image`.
cv::Mat3b to_opaque_rgb(const Image& image);

/// Returns `pixels` scaled by `factor`, or unchanged if `factor` is at least 1.
cv::Mat downscale(const cv::Mat& pixels, double factor);
/// Downscales `pixels` to about `max_area` pixels, if it has more.
cv::Mat downscale_to_area(const cv::Mat& pixels, double max_area);
/// Downscales `pixels` so that neither side exceeds `max_side`.
cv::Mat downscale_to_side(const cv::Mat& pixels, double max_side);

/// Resizes with nearest-neighbor interpolation, which never blends labels.
cv::Mat resize_nearest(const cv::Mat& labels, cv::Size size);

/// Returns (L, 2a, 2b) in CIE Lab, with L in [0, 100]. Chroma is doubled because it discriminates
/// between objects better than lightness does.
cv::Mat3f rgb_to_lab(const cv::Mat3b& rgb);

/// Edge-aware upsampling of `labels` from the resolution of `working` to that of `full`. Each pixel
/// of `result` gets the label of the nearby working pixel that is closest in color and position.
template <class T>
void upsample_labels(const cv::Mat_<T>& labels, const cv::Mat3b& working, const cv::Mat3b& full,
                     T* result);

}  // namespace twinwalk
