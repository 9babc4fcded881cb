#include "vision/pixels.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <opencv2/imgproc.hpp>

#include "core/memory.hpp"
#include "core/parallel.hpp"

namespace twinwalk {
namespace {

/// Lookup tables for sRGB to Lab. cv::cvtColor takes over 100 ms to build its own on first use.
struct LabTables {
  static constexpr int kMaxIndex = 16383;
  std::array<float, 256> linear{};
  std::array<float, kMaxIndex + 1> cube_root{};

  LabTables() {
    for (int i = 0; i < 256; ++i) {
      const float v = i / 255.0F;
      linear[i] = kMaxIndex * (v <= 0.04045F ? v / 12.92F : std::pow((v + 0.055F) / 1.055F, 2.4F));
    }
    for (int i = 0; i <= kMaxIndex; ++i) {
      const float t = static_cast<float>(i) / kMaxIndex;
      cube_root[i] = t > 0.008856F ? std::cbrt(t) : 7.787F * t + 16.0F / 116;
    }
  }
};

/// Returns the 3 × 3 window around `source`, clipped to `size`.
cv::Rect get_search_window(cv::Point source, cv::Size size) {
  return cv::Rect(source.x - 1, source.y - 1, 3, 3) & cv::Rect({}, size);
}

template <class T>
bool is_uniform(const cv::Mat_<T>& labels, cv::Rect window) {
  for (int y = window.y; y < window.br().y; ++y) {
    for (int x = window.x; x < window.br().x; ++x) {
      if (labels(y, x) != labels(window.tl())) return false;
    }
  }
  return true;
}

/// Returns the pixel of `window` with the minimum combined distance to `position` and `color`.
cv::Point find_best_match(const cv::Mat3b& working, cv::Rect window, cv::Point2f position,
                          cv::Vec3b color) {
  // A distance of one working pixel costs as much as a color distance of 30 levels.
  constexpr float kSpatialWeight = 30 * 30;
  float min_cost = std::numeric_limits<float>::infinity();
  cv::Point best;
  for (int y = window.y; y < window.br().y; ++y) {
    for (int x = window.x; x < window.br().x; ++x) {
      const cv::Vec3b& other = working(y, x);
      const int r = other[0] - color[0];
      const int g = other[1] - color[1];
      const int b = other[2] - color[2];
      const cv::Point2f offset = cv::Point2f(x, y) - position;
      const float cost = kSpatialWeight * offset.dot(offset) + (r * r + g * g + b * b);
      if (cost < min_cost) {
        min_cost = cost;
        best = {x, y};
      }
    }
  }
  return best;
}

}  // namespace

cv::Mat wrap_image(const Image& image) {
  // Every vision task calls this first. Disable OpenCV's threads, which would nest inside ours.
  [[maybe_unused]] static const bool threads_disabled = (cv::setNumThreads(0), true);
  image.check();
  return cv::Mat(image.height, image.width, CV_8UC(image.channels),
                 const_cast<std::uint8_t*>(image.pixels.data()));
}

Image to_image(const cv::Mat& pixels) {
  Image image = Image::make_blank(pixels.cols, pixels.rows, pixels.channels());
  pixels.copyTo(wrap_image(image));
  return image;
}

cv::Mat3b to_opaque_rgb(const Image& image) {
  if (image.channels == 3) return wrap_image(image);
  const cv::Mat pixels = wrap_image(image);
  require_memory(3.0 * pixels.total(), "the image", "downscale it");
  cv::Mat3b rgb;
  cv::cvtColor(pixels, rgb, image.channels == 1 ? cv::COLOR_GRAY2RGB : cv::COLOR_RGBA2RGB);
  for (std::size_t p = 0; image.channels == 4 && 4 * p < image.pixels.size(); ++p) {
    const int alpha = image.pixels[4 * p + 3];
    if (alpha == 255) continue;
    for (std::uint8_t& value : rgb[0][p].val) value = 255 - ((255 - value) * alpha + 127) / 255;
  }
  return rgb;
}

cv::Mat downscale(const cv::Mat& pixels, double factor) {
  if (factor >= 1) return pixels;
  const auto scale_length = [&](int length) { return std::max(1, cvRound(length * factor)); };
  cv::Mat result;
  cv::resize(pixels, result, {scale_length(pixels.cols), scale_length(pixels.rows)}, 0, 0,
             cv::INTER_AREA);
  return result;
}

cv::Mat downscale_to_area(const cv::Mat& pixels, double max_area) {
  return downscale(pixels, std::min(std::sqrt(max_area / pixels.total()),
                                    max_area / std::max(pixels.rows, pixels.cols)));
}

cv::Mat downscale_to_side(const cv::Mat& pixels, double max_side) {
  return downscale(pixels, max_side / std::max(pixels.rows, pixels.cols));
}

cv::Mat resize_nearest(const cv::Mat& labels, cv::Size size) {
  cv::Mat result;
  cv::resize(labels, result, size, 0, 0, cv::INTER_NEAREST);
  return result;
}

cv::Mat3f rgb_to_lab(const cv::Mat3b& rgb) {
  static const LabTables tables;
  const auto lookup_root = [](float t) { return tables.cube_root[cvRound(t)]; };
  cv::Mat3f lab(rgb.size());
  std::ranges::transform(flatten(rgb), lab[0], [&](const cv::Vec3b& pixel) {
    const float r = tables.linear[pixel[0]];
    const float g = tables.linear[pixel[1]];
    const float b = tables.linear[pixel[2]];
    const float x = lookup_root(0.43395F * r + 0.37622F * g + 0.18983F * b);
    const float y = lookup_root(0.21267F * r + 0.71516F * g + 0.07217F * b);
    const float z = lookup_root(0.01776F * r + 0.10948F * g + 0.87276F * b);
    return cv::Vec3f(116 * y - 16, 1000 * (x - y), 400 * (y - z));
  });
  return lab;
}

template <class T>
void upsample_labels(const cv::Mat_<T>& labels, const cv::Mat3b& working, const cv::Mat3b& full,
                     T* result) {
  if (working.size() == full.size()) {
    std::copy_n(labels[0], labels.total(), result);
    return;
  }
  const cv::Point2d scale(1.0 * working.cols / full.cols, 1.0 * working.rows / full.rows);
  const auto to_full_coordinate = [](std::int64_t coordinate, int full_length, int working_length) {
    return coordinate * full_length / working_length;
  };
  parallel_for(working.rows, 8, [&](int begin, int end) {
    for (cv::Point source(0, begin); source.y < end; ++source.y) {
      const int top = to_full_coordinate(source.y, full.rows, working.rows);
      const int bottom = to_full_coordinate(source.y + 1, full.rows, working.rows);
      for (source.x = 0; source.x < working.cols; ++source.x) {
        const int left = to_full_coordinate(source.x, full.cols, working.cols);
        const int right = to_full_coordinate(source.x + 1, full.cols, working.cols);
        const cv::Rect window = get_search_window(source, working.size());
        const bool is_interior = is_uniform(labels, window);
        for (int y = top; y < bottom; ++y) {
          T* row = result + static_cast<std::size_t>(y) * full.cols;
          for (int x = left; x < right; ++x) {
            const cv::Point2f position((x + 0.5) * scale.x - 0.5, (y + 0.5) * scale.y - 0.5);
            row[x] = labels(is_interior ? source
                                        : find_best_match(working, window, position, full(y, x)));
          }
        }
      }
    }
  });
}

template void upsample_labels(const cv::Mat1i&, const cv::Mat3b&, const cv::Mat3b&, int*);
template void upsample_labels(const cv::Mat1b&, const cv::Mat3b&, const cv::Mat3b&, std::uint8_t*);

}  // namespace twinwalk
