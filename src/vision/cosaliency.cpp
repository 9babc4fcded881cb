#include "vision/cosaliency.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "linalg/dense.hpp"
#include "twinwalk/graph/graph.hpp"
#include "vision/parameters.hpp"

namespace twinwalk {
namespace {

constexpr CosegmentParameters kParams;

/// Returns the all-pairs shortest-path lengths in the superpixel adjacency graph. Steps with a
/// small change of appearance cost almost nothing.
Matrix<float> compute_geodesic_distances(const PhotoFeatures& photo) {
  constexpr float kUnreachable = 1e6F;
  const auto& params = kParams.saliency;
  const std::size_t n = photo.size();
  Matrix<float> lengths(n, n, kUnreachable);
  for (std::size_t i = 0; i < n; ++i) lengths(i, i) = 0;
  for (const auto& [i, j, border_length, mean_gradient] : photo.superpixels.borders) {
    const double distance = compute_l2_distance(photo.descriptors.row(i), photo.descriptors.row(j));
    lengths(i, j) = lengths(j, i) =
        std::max(distance + params.gradient_weight * mean_gradient - params.step_discount,
                 params.min_step_cost);
  }
  for (std::size_t k = 0; k < n; ++k) {  // Floyd–Warshall
    const float* from_k = &lengths(k, 0);
    for (std::size_t i = 0; i < n; ++i) {
      float* row = &lengths(i, 0);
      const float to_k = row[k];
      for (std::size_t j = 0; j < n; ++j) row[j] = std::min(row[j], to_k + from_k[j]);
    }
  }
  return lengths;
}

/// Returns the distribution of the photo's foreground area (column 0) and background area
/// (column 1) over its superpixels.
cv::Mat1d compute_area_distributions(const PhotoFeatures& photo, const LogOdds& log_odds) {
  cv::Mat1d result(photo.size(), 2);
  for (std::size_t i = 0; i < photo.size(); ++i) {
    result(i, 0) = photo.attributes[i].area / (1 + std::exp(-log_odds[i]));
    result(i, 1) = photo.attributes[i].area / (1 + std::exp(log_odds[i]));
  }
  for (int column = 0; column < 2; ++column) {
    cv::normalize(result.col(column), result.col(column), 1, 0, cv::NORM_L1);
  }
  return result;
}

}  // namespace

cv::Mat1d compute_similarities(const Matrix<float>& a, const Matrix<float>& b) {
  // With two extra columns for the squared norms, one matrix product yields −|x − y|²/h.
  const auto augment_rows = [](const Matrix<float>& rows, bool is_left_operand) {
    const double scale = std::sqrt(2 / kParams.features.similarity_bandwidth);
    Matrix<double> result(rows.rows(), rows.cols() + 2, 1.0);
    for (std::size_t i = 0; i < rows.rows(); ++i) {
      double squared_norm = 0;
      for (std::size_t d = 0; d < rows.cols(); ++d) {
        const double value = result(i, d) = rows(i, d) * scale;
        squared_norm += value * value;
      }
      result(i, rows.cols() + is_left_operand) = -squared_norm / 2;
    }
    return result;
  };
  Matrix<double> exponents = multiply_transposed(augment_rows(a, true), augment_rows(b, false));
  cv::Mat1d result;
  cv::exp(cv::Mat1d(a.rows(), b.rows(), exponents.data()), result);
  return result;
}

LogOdds compute_saliency(const PhotoFeatures& photo) {
  const auto& params = kParams.saliency;
  const cv::Mat1d similarities = compute_similarities(photo.descriptors, photo.descriptors);
  const Matrix<float> geodesics = compute_geodesic_distances(photo);
  std::vector<double> boundary_fractions(photo.size());
  std::ranges::transform(photo.attributes, boundary_fractions.begin(),
                         &SuperpixelAttributes::boundary_fraction);
  LogOdds log_odds(photo.size());
  for (std::size_t i = 0; i < photo.size(); ++i) {
    double boundary_distance = INFINITY;
    double region_boundary = 0;
    double region_area = 0;
    double similar_second_moment = 0;
    double similar_area = 0;
    for (std::size_t j = 0; j < photo.size(); ++j) {
      const SuperpixelAttributes& other = photo.attributes[j];
      const double geodesic = geodesics(i, j);
      if (boundary_fractions[j] > 0) boundary_distance = std::min(boundary_distance, geodesic);
      const double membership =
          std::exp(static_cast<float>(-geodesic * geodesic / params.geodesic_bandwidth));
      region_boundary += membership * boundary_fractions[j];
      region_area += membership * other.area;
      const double area = similarities(i, j) * other.area * (i == j ? params.self_weight : 1);
      similar_second_moment += area * other.squared_center_distance;
      similar_area += area;
    }
    // The boundary connectivity of Zhu, Liang, Wei and Sun (2014). The perimeter has length 4.
    const double connectivity =
        std::min(4 * region_boundary / std::sqrt(region_area), params.max_connectivity);
    const double spatial_spread = std::sqrt(similar_second_moment / similar_area);
    const double score =
        params.bias + params.boundary_distance_weight * std::sqrt(boundary_distance) -
        params.connectivity_weight * connectivity -
        params.center_distance_weight * photo.attributes[i].squared_center_distance -
        params.spread_weight * spatial_spread;
    log_odds[i] = std::min(params.max_odds, score);
  }
  return log_odds;
}

void suppress_distractors(const PhotoFeatures& photo, const cv::Mat1d& target_similarities,
                          LogOdds& log_odds) {
  const auto& params = kParams.distractors;
  std::vector<SparseEntry> edges;
  for (const Border& border : photo.superpixels.borders) {
    if (log_odds[border.first] > params.min_object_odds &&
        log_odds[border.second] > params.min_object_odds) {
      edges.push_back({border.first, border.second, 1});
    }
  }
  const double max_similarity =
      cv::norm(target_similarities, cv::NORM_INF, cv::Mat1d(log_odds) > 0);
  const auto matches_target = [&](Id superpixel) {
    return photo.attributes[superpixel].stroke_score > kParams.strokes.marked_threshold ||
           target_similarities(superpixel) >= params.min_similarity_ratio * max_similarity;
  };
  for (const std::vector<Id>& object :
       find_connected_components(SparseMatrix::from_entries(photo.size(), photo.size(), edges))) {
    if (std::ranges::any_of(object, matches_target)) continue;
    for (const Id i : object) log_odds[i] = std::min(log_odds[i], params.max_odds);
  }
}

std::vector<std::size_t> select_partners(std::size_t photo_index,
                                         std::span<const PhotoFeatures> photos) {
  const auto& params = kParams.cosaliency;
  const std::size_t other_count = photos.size() - 1;
  const std::size_t partner_count = std::min(params.max_partner_count, other_count);
  std::vector<std::size_t> partners;
  for (std::size_t offset = 1;
       offset <= other_count && partners.size() < params.max_stroked_partner_count; ++offset) {
    const std::size_t other = (photo_index + offset) % photos.size();
    if (photos[other].has_strokes) partners.push_back(other);
  }
  for (std::size_t k = 0; partners.size() < partner_count; ++k) {
    const std::size_t other = (photo_index + 1 + k * other_count / partner_count) % photos.size();
    if (std::ranges::count(partners, other) == 0) partners.push_back(other);
  }
  return partners;
}

CoSaliency compute_cosaliency(std::size_t photo_index, std::span<const PhotoFeatures> photos,
                              std::span<const LogOdds> saliencies) {
  const auto& params = kParams.cosaliency;
  const PhotoFeatures& photo = photos[photo_index];
  const LogOdds& saliency = saliencies[photo_index];
  const std::size_t n = photo.size();
  const std::vector<std::size_t> partners = select_partners(photo_index, photos);
  CoSaliency result{saliency, Matrix<Id>(partners.size(), n)};
  // Each superpixel's similarity to the partners' foreground (channel 0) and background (1).
  cv::Mat2d support(n, 1, cv::Vec2d());
  double total_weight = 0;
  for (std::size_t m = 0; m < partners.size(); ++m) {
    const PhotoFeatures& partner = photos[partners[m]];
    const cv::Mat1d similarities = compute_similarities(photo.descriptors, partner.descriptors);
    const cv::Mat2d partner_areas =
        compute_area_distributions(partner, saliencies[partners[m]]).reshape(2);
    const double weight = partner.has_strokes ? params.stroked_partner_weight : 1;
    total_weight += weight;
    for (std::size_t i = 0; i < n; ++i) {
      const std::span row(similarities[i], partner.size());
      result.matches(m, i) = std::ranges::max_element(row) - row.begin();
      support(i) +=
          weight * std::inner_product(row.begin(), row.end(), partner_areas[0], cv::Vec2d());
    }
  }

  const cv::Mat1d areas = compute_area_distributions(photo, saliency);
  double mean_support = params.smoothing;
  for (std::size_t i = 0; i < n; ++i) mean_support += areas(i, 0) * support(i)[0] / total_weight;
  for (std::size_t i = 0; i < n; ++i) {
    const double foreground = std::log(support(i)[0] / total_weight + params.smoothing);
    const double background = std::log(support(i)[1] / total_weight + params.smoothing);
    // Low support indicates an outlier only if the rest of the foreground has high support.
    const double outlier_penalty =
        std::max(0.0, std::log(mean_support) - foreground - params.outlier_margin);
    result.log_odds[i] = params.bias + params.foreground_weight * (saliency[i] + foreground) -
                         params.background_weight * background - outlier_penalty;
  }
  cv::Mat1d foreground_support;
  cv::extractChannel(support, foreground_support, 0);
  suppress_distractors(photo, foreground_support, result.log_odds);
  return result;
}

}  // namespace twinwalk
