#include "vision/shape_context.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <opencv2/imgproc.hpp>
#include <vector>

#include "core/errors.hpp"
#include "vision/parameters.hpp"
#include "vision/pixels.hpp"

namespace twinwalk {
namespace {

constexpr DescribeParameters::Shapes kParams;
constexpr float kUnreachable = 1e30F;

using Contour = std::array<cv::Point2f, kContourPoints>;
template <class V>
using PointPairMatrix = std::array<std::array<V, kContourPoints>, kContourPoints>;

/// Returns whether `mask` is set on most of the image boundary. The corners have the larger weight,
/// because a tightly cropped silhouette covers much of the sides.
bool covers_boundary(const cv::Mat1b& mask) {
  const int right = mask.cols - 1;
  const int bottom = mask.rows - 1;
  const double corners =
      (mask(0, 0) + mask(0, right) + mask(bottom, 0) + mask(bottom, right)) / 4.0;
  const cv::Scalar sides = cv::mean(mask.row(0)) + cv::mean(mask.row(bottom)) +
                           cv::mean(mask.col(0)) + cv::mean(mask.col(right));
  return kParams.corner_weight * corners + kParams.side_weight * sides[0] / 4 > 127;
}

cv::Mat1b extract_silhouette(const Image& image) {
  cv::Mat1b gray;
  cv::Mat1b mask;
  if (image.channels == 4) {
    cv::extractChannel(wrap_image(image), gray, 3);
    mask = downscale_to_side(gray, kParams.max_side) > 127;
    if (!covers_boundary(mask)) return mask;
  }
  if (image.channels == 1) {
    gray = downscale_to_side(wrap_image(image), kParams.max_side);
  } else {
    cv::cvtColor(downscale_to_side(to_opaque_rgb(image), kParams.max_side), gray,
                 cv::COLOR_RGB2GRAY);
  }
  cv::threshold(gray, mask, 0, 255, cv::THRESH_BINARY | cv::THRESH_OTSU);
  if (covers_boundary(mask)) mask = ~mask;
  return mask;
}

/// Samples the largest outer contour at equal arc lengths, with the interior on the left.
Contour sample_contour(const cv::Mat1b& mask) {
  std::vector<std::vector<cv::Point>> contours;
  cv::findContours(mask, contours, cv::RETR_EXTERNAL, cv::CHAIN_APPROX_NONE);
  const auto get_size = [](const std::vector<cv::Point>& c) {
    return cv::contourArea(c) + c.size();
  };
  const auto largest = std::ranges::max_element(contours, {}, get_size);
  if (largest == contours.end() || largest->size() < 4) {
    throw_input_error("the image contains no silhouette");
  }
  std::vector<cv::Point>& pixels = *largest;
  if (cv::contourArea(pixels, true) < 0) std::ranges::reverse(pixels);

  // Smoothing removes the pixel staircase, which would inflate the length of diagonal sides.
  const int n = static_cast<int>(pixels.size());
  const int radius = std::max(1, cvRound(n / kParams.smoothing_divisor));
  std::vector<cv::Point2f> path(n);
  for (int i = 0; i < n; ++i) {
    for (int k = -radius; k <= radius; ++k) path[i] += cv::Point2f(pixels[(i + k + n) % n]);
    path[i] /= 2 * radius + 1;
  }
  // Starting at the point farthest from the centroid makes the samples rotation-invariant.
  const cv::Scalar mean = cv::mean(path);
  const cv::Point2f center(mean[0], mean[1]);
  const auto get_center_distance = [&](cv::Point2f point) { return cv::norm(point - center); };
  std::ranges::rotate(path, std::ranges::max_element(path, {}, get_center_distance));
  path.push_back(path.front());

  std::vector<double> arc_lengths(n + 1);
  for (int i = 0; i < n; ++i) arc_lengths[i + 1] = arc_lengths[i] + cv::norm(path[i + 1] - path[i]);
  Contour contour;
  for (int k = 0, i = 0; k < kContourPoints; ++k) {
    const double target = arc_lengths[n] * k / kContourPoints;
    while (i + 1 < n && arc_lengths[i + 1] <= target) ++i;
    const double fraction =
        (target - arc_lengths[i]) / std::max(arc_lengths[i + 1] - arc_lengths[i], 1e-9);
    contour[k] = path[i] + fraction * (path[i + 1] - path[i]);
  }
  return contour;
}

int get_next_point(int i) { return (i + 1) % kContourPoints; }
int get_previous_point(int i) { return (i + kContourPoints - 1) % kContourPoints; }

/// Returns whether the segment from point i to point j leaves point i into the interior.
bool starts_inside(const Contour& contour, int i, int j) {
  const cv::Point2f to_next = contour[get_next_point(i)] - contour[i];
  const cv::Point2f to_previous = contour[get_previous_point(i)] - contour[i];
  const cv::Point2f direction = contour[j] - contour[i];
  const bool is_left_of_next = to_next.cross(direction) >= 0;
  const bool is_right_of_previous = direction.cross(to_previous) >= 0;
  return to_next.cross(to_previous) >= 0 ? is_left_of_next && is_right_of_previous
                                         : is_left_of_next || is_right_of_previous;
}

/// The contour in structure-of-arrays layout, for vectorized segment intersection tests.
class ContourEdges {
 public:
  explicit ContourEdges(const Contour& contour) {
    for (int k = 0; k <= kContourPoints; ++k) {
      x_[k] = contour[k % kContourPoints].x;
      y_[k] = contour[k % kContourPoints].y;
    }
    for (int i = 0; i < kContourPoints; ++i) {
      for (int k = 0; k < kContourPoints; ++k)
        orientations_[i][k] = compute_orientation(k, k + 1, i);
    }
  }

  /// Returns whether any edge crosses the segment from point i to point j. Touching is not
  /// crossing.
  bool intersects_segment(int i, int j) const {
    int crossings = 0;
    for (int k = 0; k < kContourPoints; ++k) {
      crossings += int{orientations_[i][k] * orientations_[j][k] < 0} &
                   int{compute_orientation(i, j, k) * compute_orientation(i, j, k + 1) < 0};
    }
    return crossings > 0;
  }

 private:
  /// Returns the cross product (b − a) × (point − a), which is exactly 0 at a and b.
  float compute_orientation(int a, int b, int point) const {
    return (x_[b] - x_[a]) * (y_[point] - y_[a]) - (y_[b] - y_[a]) * (x_[point] - x_[a]);
  }

  std::array<float, kContourPoints + 1> x_{};
  std::array<float, kContourPoints + 1> y_{};
  PointPairMatrix<float> orientations_{};
};

/// The shortest paths between contour points through the interior of the shape.
struct InnerPaths {
  PointPairMatrix<float> lengths;
  /// The bin of the angle from the contour's tangent to the path's first segment.
  PointPairMatrix<int> angle_bins;
};

InnerPaths compute_inner_paths(const Contour& contour) {
  const ContourEdges edges(contour);
  InnerPaths paths;
  const auto add_edge = [&](int i, int j) {
    const cv::Point2f tangent = contour[get_next_point(i)] - contour[get_previous_point(i)];
    const cv::Point2f direction = contour[j] - contour[i];
    paths.lengths[i][j] = cv::norm(direction);
    // A bin is centered on the tangent, because many paths start along it.
    const float degrees = cv::fastAtan2(tangent.cross(direction), tangent.dot(direction));
    paths.angle_bins[i][j] = cvRound(degrees * kAngleBins / 360) % kAngleBins;
  };
  for (auto& row : paths.lengths) row.fill(kUnreachable);
  for (auto& row : paths.angle_bins) row.fill(0);
  for (int i = 0; i < kContourPoints; ++i) {
    for (int j = i; j < kContourPoints; ++j) {
      const bool adjacent = j <= i + 1 || get_next_point(j) == i;
      if (adjacent || (starts_inside(contour, i, j) && starts_inside(contour, j, i) &&
                       !edges.intersects_segment(i, j))) {
        add_edge(i, j);
        add_edge(j, i);
      }
    }
  }
  for (int k = 0; k < kContourPoints; ++k) {  // Floyd–Warshall
    const std::array<float, kContourPoints> from_k = paths.lengths[k];
    for (int i = 0; i < kContourPoints; ++i) {
      if (i == k || paths.lengths[i][k] == kUnreachable) continue;
      const float length = paths.lengths[i][k];
      const int angle_bin = paths.angle_bins[i][k];
      for (int j = 0; j < kContourPoints; ++j) {
        const float candidate = length + from_k[j];
        const float current = paths.lengths[i][j];
        // A bit mask instead of a branch lets the compiler vectorize the loop.
        paths.angle_bins[i][j] +=
            (angle_bin - paths.angle_bins[i][j]) & -static_cast<int>(candidate < current);
        paths.lengths[i][j] = std::min(candidate, current);
      }
    }
  }
  return paths;
}

}  // namespace

ShapeContext compute_shape_context(const Image& image) {
  const InnerPaths paths = compute_inner_paths(sample_contour(extract_silhouette(image)));
  double mean = 0;
  for (const auto& row : paths.lengths) {
    for (const float length : row) mean += length / (kContourPoints * kContourPoints);
  }
  // Logarithmically spaced, relative to the mean inner distance.
  std::array<float, kDistanceBins - 1> bin_edges{};
  for (int r = 0; r + 1 < kDistanceBins; ++r) {
    bin_edges[r] =
        mean * kParams.first_bin_edge * std::pow(kParams.bin_edge_ratio, r / (kDistanceBins - 2.0));
  }
  ShapeContext context{};
  for (int i = 0; i < kContourPoints; ++i) {
    for (int j = 0; j < kContourPoints; ++j) {
      if (i == j) continue;
      const auto distance_bin =
          std::ranges::count_if(bin_edges, [&](float e) { return paths.lengths[i][j] > e; });
      ++context[i][distance_bin * kAngleBins + paths.angle_bins[i][j]];
    }
  }
  return context;
}

}  // namespace twinwalk
