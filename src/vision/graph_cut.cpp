#include "vision/graph_cut.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <opencv2/imgproc.hpp>
#include <opencv2/imgproc/detail/gcgraph.hpp>
#include <vector>

#include "vision/parameters.hpp"
#include "vision/pixels.hpp"

namespace twinwalk {
namespace {

constexpr CosegmentParameters::GraphCut kParams;
constexpr int kBinsPerChannel = kParams.bins_per_channel;
constexpr int kBinCount = kBinsPerChannel * kBinsPerChannel * kBinsPerChannel;
/// The half of a pixel's 8-neighborhood that precedes it in row-major order.
const std::array<cv::Point, 4> kNeighborOffsets{{{-1, 0}, {0, -1}, {-1, -1}, {1, -1}}};

/// Returns each pixel's bin in the three-dimensional color histogram.
cv::Mat1i quantize_colors(const cv::Mat3b& rgb) {
  const cv::Mat3f lab = rgb_to_lab(rgb);
  const auto clamp_level = [](float value) {
    return std::clamp(cvFloor(value), 0, kBinsPerChannel - 1);
  };
  // Chroma bins are narrowest near gray, where most pixels of a photo lie.
  const auto quantize_chroma = [&](float value) {
    return clamp_level(kBinsPerChannel / 2.0F *
                       (1 + value / (std::abs(value) + kParams.chroma_scale)));
  };
  cv::Mat1i bins(rgb.size());
  std::ranges::transform(flatten(lab), bins[0], [&](const cv::Vec3f& c) {
    return (clamp_level(c[0] * kBinsPerChannel / 100) * kBinsPerChannel + quantize_chroma(c[1])) *
               kBinsPerChannel +
           quantize_chroma(c[2]);
  });
  return bins;
}

/// Returns the normalized histogram of `bins` with pixel `weights`, smoothed along each channel.
std::vector<float> estimate_color_density(const cv::Mat1i& bins, const cv::Mat1f& weights) {
  std::vector<float> density(kBinCount);
  const float normalizer = 1 / (cv::sum(weights)[0] + 1);
  for (std::size_t p = 0, n = bins.total(); p < n; ++p)
    density[bins[0][p]] += normalizer * weights[0][p];
  for (int stride = 1; stride < kBinCount; stride *= kBinsPerChannel) {
    const std::vector<float> unsmoothed = density;
    for (int bin = 0; bin < kBinCount; ++bin) {
      const int level = bin / stride % kBinsPerChannel;
      density[bin] = unsmoothed[bin] / 2 + unsmoothed[level > 0 ? bin - stride : bin] / 4 +
                     unsmoothed[level + 1 < kBinsPerChannel ? bin + stride : bin] / 4;
    }
  }
  return density;
}

/// Returns the log-likelihood ratio of each pixel's color, given per-pixel foreground
/// probabilities.
cv::Mat1f compute_color_log_odds(const cv::Mat1i& bins, const cv::Mat1f& probabilities) {
  std::vector<float> ratios = estimate_color_density(bins, probabilities);
  const std::vector<float> background = estimate_color_density(bins, 1 - probabilities);
  for (int bin = 0; bin < kBinCount; ++bin) {
    ratios[bin] = std::log((ratios[bin] + kParams.density_smoothing) /
                           (background[bin] + kParams.density_smoothing));
  }
  cv::Mat1f log_odds(bins.size());
  std::ranges::transform(flatten(bins), log_odds[0], [&](int bin) { return ratios[bin]; });
  return log_odds;
}

/// Returns the cost of separating each pixel from the neighbor in each direction of
/// kNeighborOffsets. It is low across a strong color difference.
cv::Mat4f compute_pairwise_costs(const cv::Mat3b& rgb) {
  cv::Mat4f costs(rgb.size(), cv::Vec4f::all(0));
  const cv::Rect bounds({}, rgb.size());
  for (cv::Point point; point.y < rgb.rows; ++point.y) {
    for (point.x = 0; point.x < rgb.cols; ++point.x) {
      for (int s = 0; s < 4; ++s) {
        if (!bounds.contains(point + kNeighborOffsets[s])) continue;
        const cv::Vec3i difference =
            cv::Vec3i(rgb(point)) - cv::Vec3i(rgb(point + kNeighborOffsets[s]));
        costs(point)[s] = difference.dot(difference);
      }
    }
  }
  const double mean = cv::sum(cv::mean(costs))[0] / 4;
  cv::exp(costs * (-0.5 / std::max(mean, 1.0)), costs);
  return costs.mul(cv::Scalar(1, 1, M_SQRT1_2, M_SQRT1_2));
}

cv::Mat1b solve_min_cut(const cv::Mat3b& rgb, const cv::Mat1f& log_odds) {
  if (rgb.total() == 1) return log_odds > 0;  // the max-flow solver requires at least one edge
  const cv::Mat4f costs = compute_pairwise_costs(rgb);
  const cv::Rect bounds({}, rgb.size());
  cv::detail::GCGraph<float> graph(rgb.total(), 8 * rgb.total() + 2);
  for (cv::Point point; point.y < rgb.rows; ++point.y) {
    for (point.x = 0; point.x < rgb.cols; ++point.x) {
      const int pixel = graph.addVtx();
      graph.addTermWeights(pixel, std::max(log_odds(point), 0.0F),
                           std::max(-log_odds(point), 0.0F));
      for (int s = 0; s < 4; ++s) {
        if (!bounds.contains(point + kNeighborOffsets[s])) continue;
        const float cost = kParams.smoothness * costs(point)[s];
        graph.addEdges(pixel, pixel + kNeighborOffsets[s].y * rgb.cols + kNeighborOffsets[s].x,
                       cost, cost);
      }
    }
  }
  graph.maxFlow();
  cv::Mat1b mask(rgb.size());
  for (std::size_t p = 0, n = mask.total(); p < n; ++p)
    mask[0][p] = graph.inSourceSegment(p) ? 255 : 0;
  return mask;
}

cv::Mat1f apply_sigmoid(const cv::Mat1f& log_odds) {
  cv::Mat1f inverse_odds;
  cv::exp(-log_odds, inverse_odds);
  return 1 / (1 + inverse_odds);
}

}  // namespace

cv::Mat1b segment_by_graph_cut(const cv::Mat3b& rgb, const cv::Mat1f& prior) {
  const cv::Mat1f color_log_odds =
      compute_color_log_odds(quantize_colors(rgb), apply_sigmoid(prior));
  return solve_min_cut(rgb, prior + kParams.color_weight * color_log_odds);
}

}  // namespace twinwalk
