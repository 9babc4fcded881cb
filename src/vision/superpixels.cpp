#include "vision/superpixels.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <opencv2/imgproc.hpp>

#include "learning/numbering.hpp"
#include "vision/pixels.hpp"

namespace twinwalk {
namespace {

cv::Mat1f compute_color_gradient(const cv::Mat3f& lab) {
  // The two Sobel kernels, each convolved with a binomial blur of σ = 1 and normalized.
  const cv::Matx<float, 7, 1> smoothing_kernel(1, 6, 15, 20, 15, 6, 1);
  const cv::Matx<float, 7, 1> derivative_kernel(-1, -4, -5, 0, 5, 4, 1);
  cv::Mat3f dx;
  cv::Mat3f dy;
  cv::sepFilter2D(lab, dx, CV_32F, derivative_kernel / 32.0F, smoothing_kernel / 64.0F, {-1, -1}, 0,
                  cv::BORDER_REPLICATE);
  cv::sepFilter2D(lab, dy, CV_32F, smoothing_kernel / 64.0F, derivative_kernel / 32.0F, {-1, -1}, 0,
                  cv::BORDER_REPLICATE);
  cv::Mat1f gradient(lab.size());
  std::transform(
      dx[0], dx[0] + dx.total(), dy[0], gradient[0], [](const cv::Vec3f& x, const cv::Vec3f& y) {
        const float squared_magnitude = x.dot(x) + y.dot(y);
        return squared_magnitude < 1e-6F ? 0 : std::sqrt(squared_magnitude);  // ignore round-off
      });
  return gradient;
}

/// Labels each pixel with the local minimum of `elevation` that steepest descent reaches, and
/// returns the number of basins. A minimal plateau is one basin. `labels` doubles as a union-find
/// forest.
std::size_t label_watershed_basins(const cv::Mat1f& elevation, cv::Mat1i& labels) {
  labels.create(elevation.size());
  const int width = elevation.cols;
  const float* height = elevation[0];
  Id* parents = labels[0];
  const auto find_root = [&](Id p) {
    while (parents[p] != p) p = parents[p] = parents[parents[p]];
    return p;
  };
  for (int y = 0, p = 0; y < elevation.rows; ++y) {
    const int up = y > 0 ? -width : 0;
    const int down = y + 1 < elevation.rows ? width : 0;
    for (int x = 0; x < width; ++x, ++p) {
      // Non-negative floats order like their bit patterns. On a tie, rank 0 selects the pixel
      // itself.
      const auto make_key = [&](int q, int rank) {
        return std::uint64_t{std::bit_cast<std::uint32_t>(height[q])} << 32 | rank << 28 | q;
      };
      const std::uint64_t min_key =
          std::min(std::min(std::min(make_key(p + up, 1), make_key(p + down, 1)), make_key(p, 0)),
                   std::min(make_key(p - (x > 0), 1), make_key(p + (x + 1 < width), 1)));
      parents[p] = static_cast<Id>(min_key & ((1 << 28) - 1));
    }
  }
  const Id total = static_cast<Id>(elevation.total());
  std::vector<Id> minima;
  for (Id p = 0; p < total; ++p) {
    if (parents[p] == p) minima.push_back(p);
  }
  for (const Id p : minima) {
    for (const Id q : {p % width > 0 ? p - 1 : p, p >= width ? p - width : p}) {
      if (q != p && height[q] == height[p]) parents[find_root(p)] = find_root(q);
    }
  }
  for (Id p = 0; p < total; ++p) parents[p] = parents[parents[parents[parents[p]]]];
  for (Id p = 0; p < total; ++p) parents[p] = find_root(parents[p]);
  return relabel_by_first_occurrence(flatten(labels), total).size();
}

/// Returns the area and mean color of `count` groups, where get_weighted_color(i) is item i's area
/// × (color, 1).
template <class Sum>
Regions aggregate_regions(std::span<const Id> groups, std::size_t count, Sum get_weighted_color) {
  std::vector<cv::Vec4d> sums(count);
  for (std::size_t i = 0; i < groups.size(); ++i) sums[groups[i]] += get_weighted_color(i);
  Regions regions{std::vector<double>(count), Matrix<float>(count, 3), {}};
  for (std::size_t i = 0; i < count; ++i) {
    regions.areas[i] = sums[i][3];
    for (int c = 0; c < 3; ++c) regions.means(i, c) = sums[i][c] / sums[i][3];
  }
  return regions;
}

/// Returns the pairs of adjacent labels, with some duplicates. A boundary that continues from the
/// previous row or column is not reported again.
std::vector<std::pair<Id, Id>> find_adjacent_pairs(const cv::Mat1i& labels) {
  std::vector<std::pair<Id, Id>> pairs;
  std::size_t count = 0;
  for (int y = 0; y < labels.rows; ++y) {
    pairs.resize(std::max(pairs.size(), count + 2 * labels.cols));
    const Id* row = labels[y];
    const Id* above = labels[std::max(y - 1, 0)];
    for (int x = 0; x < labels.cols; ++x) {
      const Id current = row[x];
      const Id left = row[std::max(x - 1, 0)];
      const Id up = above[x];
      const Id corner = above[std::max(x - 1, 0)];
      pairs[count] = {current, left};
      count += (current != left) & ((y == 0) | (up != current) | (corner != left));
      pairs[count] = {current, up};
      count += (current != up) & ((x == 0) | ((left != up) & ((left != current) | (corner != up))));
    }
  }
  pairs.resize(count);
  return pairs;
}

std::vector<Border> trace_borders(const cv::Mat1i& labels, std::size_t count,
                                  const cv::Mat1f& gradient) {
  std::vector<Border> borders;
  Matrix<Id> border_indices(count, count, kNoItem);
  const Id* label = labels[0];
  const float* magnitude = gradient[0];
  std::vector<int> crossings(labels.cols);
  const auto scan_range = [&](int begin, int end, int stride) {
    int crossing_count = 0;
    for (int p = begin; p < end; ++p) {
      crossings[crossing_count] = p;
      crossing_count += label[p] != label[p - stride];
    }
    for (const int p : std::span(crossings).first(crossing_count)) {
      const Id first = std::min(label[p], label[p - stride]);
      const Id second = std::max(label[p], label[p - stride]);
      Id& border_index = border_indices(first, second);
      if (border_index == kNoItem) {
        border_index = static_cast<Id>(borders.size());
        borders.push_back({first, second});
      }
      borders[border_index].length += 1;
      borders[border_index].mean_gradient += std::max(magnitude[p], magnitude[p - stride]);
    }
  };
  for (int y = 0, width = labels.cols; y < labels.rows; ++y) {
    scan_range(y * width + 1, (y + 1) * width, 1);
    if (y > 0) scan_range(y * width, (y + 1) * width, width);
  }
  for (Border& border : borders) border.mean_gradient /= border.length;
  return borders;
}

}  // namespace

Superpixels find_superpixels(const cv::Mat3f& lab, std::size_t count) {
  const cv::Mat1f gradient = compute_color_gradient(lab);
  cv::Mat1i labels;
  const std::size_t basin_count = label_watershed_basins(gradient, labels);
  const Regions basin_regions =
      aggregate_regions(flatten(labels), basin_count, [colors = lab[0]](std::size_t p) {
        return cv::Vec4d(colors[p][0], colors[p][1], colors[p][2], 1);
      });
  count = std::min(count, basin_count);
  const std::vector<Id> groups = cut_linkage(
      basin_count,
      compute_ward_linkage({basin_regions.areas, basin_regions.means, find_adjacent_pairs(labels)}),
      count);
  for (Id& label : flatten(labels)) label = groups[label];

  const auto get_weighted_color = [&](std::size_t b) {
    return basin_regions.areas[b] * cv::Vec4d(basin_regions.means(b, 0), basin_regions.means(b, 1),
                                              basin_regions.means(b, 2), 1);
  };
  Superpixels superpixels{labels, aggregate_regions(groups, count, get_weighted_color),
                          trace_borders(labels, count, gradient)};
  for (const Border& border : superpixels.borders) {
    superpixels.regions.neighbors.emplace_back(border.first, border.second);
  }
  return superpixels;
}

Matrix<float> compute_sqrt_histograms(const Superpixels& superpixels, const cv::Mat1b& codes,
                                      std::size_t bin_count) {
  Matrix<float> histograms(superpixels.size(), bin_count);
  const cv::Mat1b resized_codes = resize_nearest(codes, superpixels.labels.size());
  Matrix<int> counts(superpixels.size(), bin_count);
  const std::uint8_t* code = resized_codes[0];
  for (const Id label : flatten(superpixels.labels)) ++counts(label, *code++);
  for (std::size_t i = 0; i < counts.rows(); ++i) {
    const float inverse_area = 1 / superpixels.regions.areas[i];
    for (std::size_t bin = 0; bin < bin_count; ++bin)
      histograms(i, bin) = std::sqrt(counts(i, bin) * inverse_area);
  }
  return histograms;
}

float compute_l2_distance(std::span<const float> a, std::span<const float> b) {
  return std::sqrt(cv::normL2Sqr<float, float>(a.data(), b.data(), static_cast<int>(a.size())));
}

}  // namespace twinwalk
