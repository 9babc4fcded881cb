#include "vision/superpixel_features.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <opencv2/imgproc.hpp>

#include "twinwalk/learning/kmeans.hpp"
#include "twinwalk/neighbors/neighbors.hpp"
#include "vision/parameters.hpp"
#include "vision/pixels.hpp"

namespace twinwalk {
namespace {

constexpr CosegmentParameters::Features kParams;
constexpr int kFilterCount = 13;

/// Returns the kernels cos(πτr/σ) exp(−r²/2σ²) with zero mean, scaled for half-size images.
std::array<cv::Mat1f, kFilterCount> make_schmid_filters() {
  std::array<cv::Mat1f, kFilterCount> filters;
  auto filter = filters.begin();
  for (const auto& [sigma, max_tau] : {std::pair(1, 1), {2, 2}, {3, 3}, {4, 3}, {5, 4}}) {
    for (int tau = 1; tau <= max_tau; ++tau, ++filter) {
      const int radius = cvCeil(2.4 * sigma);
      filter->create(2 * radius + 1, 2 * radius + 1);
      for (int y = -radius; y <= radius; ++y) {
        for (int x = -radius; x <= radius; ++x) {
          const double r = std::hypot(x, y) / sigma;
          (*filter)(y + radius, x + radius) = std::cos(CV_PI * tau * r) * std::exp(-r * r / 2);
        }
      }
      *filter -= cv::mean(*filter);
      *filter /= cv::norm(*filter, cv::NORM_L1);
    }
  }
  return filters;
}

/// Returns `word_count` k-means centroids of a random sample of the rows of `feature`.
Dataset train_codebook(std::span<const PixelFeatures* const> photos,
                       Matrix<float> PixelFeatures::* feature, std::size_t word_count) {
  Matrix<float> samples(kParams.training_pixel_count, (photos.front()->*feature).cols());
  cv::RNG rng;
  for (std::size_t s = 0; s < kParams.training_pixel_count; ++s) {
    const Matrix<float>& rows = photos[s % photos.size()]->*feature;
    std::ranges::copy(rows.row(rng(rows.rows())), samples.row(s).begin());
  }
  return Dataset(
      kmeans(samples, word_count, {.restarts = 1, .max_iterations = kParams.kmeans_iterations})
          .centroids,
      {.kind = Kind::vectors});
}

/// Quantizes `pixels` to their nearest words, and returns each superpixel's square-root histogram.
Matrix<float> compute_word_histograms(const Superpixels& superpixels, const Dataset& codebook,
                                      const Matrix<float>& pixels, cv::Size size) {
  const Matrix<Id> nearest =
      find_neighbors(codebook, Dataset(pixels, {.kind = Kind::vectors}), 1).ids;
  cv::Mat1b codes(size);
  std::ranges::copy(nearest.values(), codes[0]);
  return compute_sqrt_histograms(superpixels, codes, codebook.size());
}

std::vector<SuperpixelAttributes> compute_geometry(const Superpixels& superpixels) {
  const cv::Mat1i& labels = superpixels.labels;
  std::vector<SuperpixelAttributes> attributes(superpixels.size());
  // The mean of t² over the pixel at `position`, on an axis that spans [−1, 1].
  const auto compute_mean_square = [](int position, double length) {
    const double center = (2 * position + 1) / length - 1;
    return center * center + 1 / (3 * length * length);
  };
  for (int y = 0; y < labels.rows; ++y) {
    for (int x = 0; x < labels.cols; ++x) {
      attributes[labels(y, x)].squared_center_distance +=
          compute_mean_square(x, labels.cols) + compute_mean_square(y, labels.rows);
    }
    attributes[labels(y, 0)].side_fractions[2] += 1.0 / labels.rows;
    attributes[labels(y, labels.cols - 1)].side_fractions[3] += 1.0 / labels.rows;
  }
  for (int x = 0; x < labels.cols; ++x) {
    attributes[labels(0, x)].side_fractions[0] += 1.0 / labels.cols;
    attributes[labels(labels.rows - 1, x)].side_fractions[1] += 1.0 / labels.cols;
  }
  for (std::size_t i = 0; i < attributes.size(); ++i) {
    const double pixel_count = superpixels.regions.areas[i];
    attributes[i].area = pixel_count / labels.total();
    attributes[i].squared_center_distance /= pixel_count;
  }
  return attributes;
}

void compute_stroke_scores(std::vector<SuperpixelAttributes>& attributes, const cv::Mat1i& labels,
                           const Strokes& strokes) {
  std::vector<double> stroke_pixel_counts(attributes.size());
  for (std::size_t y = 0; y < strokes.rows(); ++y) {
    for (std::size_t x = 0; x < strokes.cols(); ++x) {
      if (strokes(y, x) == 0) continue;
      const Id superpixel =
          labels(y * labels.rows / strokes.rows(), x * labels.cols / strokes.cols());
      attributes[superpixel].stroke_score += strokes(y, x) > 0 ? 1 : -1;
      ++stroke_pixel_counts[superpixel];
    }
  }
  // Dividing by at least the mean count lowers the score of a superpixel with few stroke pixels.
  const double stroked_count =
      std::ranges::count_if(stroke_pixel_counts, [](double count) { return count > 0; });
  const double mean_count =
      std::accumulate(stroke_pixel_counts.begin(), stroke_pixel_counts.end(), 0.0) /
      std::max(stroked_count, 1.0);
  for (std::size_t i = 0; i < attributes.size(); ++i)
    attributes[i].stroke_score /= std::max({stroke_pixel_counts[i], mean_count, 1.0});
}

}  // namespace

PixelFeatures compute_pixel_features(const cv::Mat3f& lab) {
  static const std::array<cv::Mat1f, kFilterCount> filters = make_schmid_filters();
  const cv::Mat3f half = downscale(lab, 0.5);
  PixelFeatures features{half.size(), Matrix<float>(half.total(), 3),
                         Matrix<float>(half.total(), kFilterCount)};
  half.copyTo(cv::Mat(half.size(), CV_32FC3, features.colors.data()));
  cv::Mat1f lightness;
  cv::Mat1f response;
  cv::extractChannel(half, lightness, 0);
  for (int f = 0; f < kFilterCount; ++f) {
    cv::filter2D(lightness, response, CV_32F, filters[f]);
    // The square root of the magnitude makes words encode surface roughness, and allocates few
    // words to strong edges.
    for (std::size_t p = 0, n = half.total(); p < n; ++p) {
      features.textures(p, f) = std::sqrt(std::abs(response[0][p]));
    }
  }
  return features;
}

Codebooks train_codebooks(std::span<const PixelFeatures* const> photos) {
  return {train_codebook(photos, &PixelFeatures::colors, kParams.color_word_count),
          train_codebook(photos, &PixelFeatures::textures, kParams.texture_word_count)};
}

PhotoFeatures compute_photo_features(const cv::Mat3f& lab, const PixelFeatures& pixel_features,
                                     const Codebooks& codebooks, const Strokes& strokes) {
  PhotoFeatures photo{find_superpixels(lab, kParams.superpixel_count)};
  const Superpixels& superpixels = photo.superpixels;
  photo.attributes = compute_geometry(superpixels);
  compute_stroke_scores(photo.attributes, superpixels.labels, strokes);
  photo.has_strokes = std::ranges::any_of(
      photo.attributes,
      [](const SuperpixelAttributes& superpixel) { return superpixel.stroke_score != 0; });

  const Matrix<float> colors = compute_word_histograms(superpixels, codebooks.colors,
                                                       pixel_features.colors, pixel_features.size);
  const Matrix<float> textures = compute_word_histograms(
      superpixels, codebooks.textures, pixel_features.textures, pixel_features.size);
  photo.descriptors = Matrix<float>(photo.size(), 3 + colors.cols() + textures.cols());
  for (std::size_t i = 0; i < photo.size(); ++i) {
    float* output = photo.descriptors.row(i).data();
    for (const float value : superpixels.regions.means.row(i))
      *output++ = value * kParams.mean_color_weight;
    for (const float value : colors.row(i)) *output++ = value * kParams.histogram_weight;
    for (const float value : textures.row(i)) *output++ = value * kParams.histogram_weight;
  }
  return photo;
}

}  // namespace twinwalk
