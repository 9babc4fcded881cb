#include <algorithm>
#include <array>
#include <opencv2/imgproc.hpp>

#include "core/errors.hpp"
#include "twinwalk/vision/cosegment.hpp"
#include "twinwalk/vision/describe.hpp"
#include "twinwalk/vision/segment.hpp"
#include "vision/pixels.hpp"

namespace twinwalk {

Image render_segment_preview(const Image& image, const Segmentation& segmentation) {
  const cv::Mat3b rgb = to_opaque_rgb(image);
  const Matrix<Id>& labels = segmentation.labels;
  const auto is_valid_label = [&](Id label) {
    return static_cast<std::size_t>(label) < segmentation.count;
  };
  if (labels.rows() != image.height || labels.cols() != image.width) {
    throw_input_error("the segmentation has {} x {} pixels, expected the image's {} x {}",
                      labels.cols(), labels.rows(), image.width, image.height);
  }
  if (segmentation.count > rgb.total() || !std::ranges::all_of(labels.values(), is_valid_label)) {
    throw_input_error(
        "invalid segmentation: count ({}) must exceed every label and be at most the pixel count "
        "({})",
        segmentation.count, rgb.total());
  }
  std::vector<std::array<std::uint64_t, 4>> sums(segmentation.count);
  for (std::size_t p = 0, n = rgb.total(); p < n; ++p) {
    auto& sum = sums[labels.data()[p]];
    for (int c = 0; c < 3; ++c) sum[c] += rgb[0][p][c];
    ++sum[3];
  }
  std::vector<cv::Vec3b> means;
  means.reserve(sums.size());
  for (const auto& [r, g, b, area] : sums) {
    means.emplace_back(cv::Vec3d(r, g, b) / std::max<double>(area, 1));
  }

  // A light outline next to a dark one is visible on any color.
  const int line_width = 1 + std::max(rgb.rows, rgb.cols) / 1500;
  Image preview = Image::make_blank(image.width, image.height, 3);
  cv::Mat3b output = wrap_image(preview);
  for (int y = 0; y < rgb.rows; ++y) {
    const Id* row = &labels(y, 0);
    const Id* above = &labels(std::max(y - line_width, 0), 0);
    const Id* below = &labels(std::min(y + line_width, rgb.rows - 1), 0);
    for (int x = 0; x < rgb.cols; ++x) {
      const Id label = row[x];
      const bool precedes_boundary =
          below[x] != label || row[std::min(x + line_width, rgb.cols - 1)] != label;
      const bool follows_boundary = above[x] != label || row[std::max(x - line_width, 0)] != label;
      output(y, x) = precedes_boundary  ? cv::Vec3b::all(255)
                     : follows_boundary ? cv::Vec3b::all(40)
                                        : means[label];
    }
  }
  return preview;
}

Image apply_mask(const Image& photo, const Image& mask) {
  if (wrap_image(mask).size() != wrap_image(photo).size() || mask.channels != 1) {
    throw_input_error("the mask has {} x {} pixels and {} channels, expected {} x {} and 1 channel",
                      mask.width, mask.height, mask.channels, photo.width, photo.height);
  }
  Image result = photo.channels == 4 ? photo : Image::make_blank(photo.width, photo.height, 4);
  cv::Mat rgba = wrap_image(result);
  if (photo.channels < 4) {
    cv::cvtColor(wrap_image(photo), rgba,
                 photo.channels == 1 ? cv::COLOR_GRAY2RGBA : cv::COLOR_RGB2RGBA);
  }
  rgba.setTo(0, wrap_image(mask) == 0);  // clears RGB too, so the background is unrecoverable
  return result;
}

Image make_thumbnail(const Image& image, std::size_t max_side) {
  return to_image(downscale_to_side(to_opaque_rgb(image), max_side));
}

}  // namespace twinwalk
