#include "vision/strokes.hpp"

#include <algorithm>
#include <array>

#include "core/errors.hpp"
#include "twinwalk/vision/cosegment.hpp"
#include "vision/pixels.hpp"

namespace twinwalk {
namespace {

// Color tolerances for decoding a drawing, in 8-bit levels.
/// The largest per-channel difference that is attributed to JPEG artifacts.
constexpr int kJpegTolerance = 80;
/// Below this L1 distance, a pixel counts as unchanged when the base layer is identified.
constexpr int kMatchTolerance = 24;
/// Red or blue ink requires |r − b| above this value.
constexpr int kMinRedBlueContrast = 50;

bool colors_differ(const cv::Vec3b& a, const cv::Vec3b& b) {
  return std::max({std::abs(a[0] - b[0]), std::abs(a[1] - b[1]), std::abs(a[2] - b[2])}) >
         kJpegTolerance;
}

cv::Vec3b compute_median_color(const cv::Mat3b& rgb) {
  cv::Vec3b median;
  for (int c = 0; c < 3; ++c) {
    std::array<std::size_t, 256> histogram{};
    for (const cv::Vec3b& pixel : flatten(rgb)) ++histogram[pixel[c]];
    for (std::size_t cumulative_count = histogram[0]; 2 * cumulative_count < rgb.total();)
      cumulative_count += histogram[++median[c]];
  }
  return median;
}

/// Returns −1 (background) for red or blue ink, and 1 (foreground) for any other color.
std::int8_t classify_ink(const cv::Vec3b& ink) {
  const auto [r, g, b] = ink.val;
  const int contrast = std::abs(r - b);
  return contrast > kMinRedBlueContrast && std::max(r, b) > g + contrast / 4 ? -1 : 1;
}

}  // namespace

void check_stroke_size(std::size_t width, std::size_t height, const Image& photo) {
  if (width != photo.width || height != photo.height) {
    throw_input_error("the strokes have {} x {} pixels, expected the photo's size of {} x {}",
                      width, height, photo.width, photo.height);
  }
}

Strokes find_strokes(const Image& drawing, const Image& photo) {
  check_stroke_size(drawing.width, drawing.height, photo);
  const cv::Mat3b drawing_rgb = to_opaque_rgb(drawing);
  const cv::Mat3b photo_rgb = to_opaque_rgb(photo);
  const std::span<const cv::Vec3b> pixels = flatten(drawing_rgb);
  const cv::Vec3b canvas = compute_median_color(drawing_rgb);
  // The base of the drawing is a transparent layer, a uniform canvas or the photo, whichever
  // matches the most pixels.
  std::size_t transparent_count = 0;
  std::size_t canvas_match_count = 0;
  std::size_t photo_match_count = 0;
  const auto is_opaque = [&](std::size_t p) {
    return drawing.channels < 4 || drawing.pixels[4 * p + 3] > 127;
  };
  for (std::size_t p = 0; p < pixels.size(); ++p) {
    transparent_count += !is_opaque(p);
    canvas_match_count +=
        cv::normL1<std::uint8_t, int>(pixels[p].val, canvas.val, 3) < kMatchTolerance;
    photo_match_count +=
        cv::normL1<std::uint8_t, int>(pixels[p].val, photo_rgb[0][p].val, 3) < kMatchTolerance;
  }
  const bool is_transparent_layer =
      transparent_count >= photo_match_count && 2 * transparent_count > pixels.size();
  Strokes strokes(photo.height, photo.width);
  for (std::size_t p = 0; p < pixels.size(); ++p) {
    if (is_opaque(p) &&
        (is_transparent_layer ||
         colors_differ(pixels[p],
                       photo_match_count >= canvas_match_count ? photo_rgb[0][p] : canvas))) {
      strokes.data()[p] = classify_ink(pixels[p]);
    }
  }
  if (std::ranges::count(strokes.values(), 0) == std::ssize(pixels)) {
    throw_input_error("the drawing contains no strokes; draw them in bright green and red");
  }
  return strokes;
}

}  // namespace twinwalk
