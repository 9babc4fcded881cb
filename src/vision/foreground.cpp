#include "vision/foreground.hpp"

#include <algorithm>
#include <cmath>

#include "core/parallel.hpp"
#include "twinwalk/diffusion/diffusion.hpp"
#include "twinwalk/learning/locate.hpp"
#include "vision/parameters.hpp"

namespace twinwalk {
namespace {

constexpr CosegmentParameters kParams;

/// The sign of a stroke score.
constexpr int kForeground = 1;
constexpr int kBackground = -1;

/// The superpixels of all photos, concatenated. They are the nodes of the joint graph.
struct NodeSet {
  std::span<const PhotoFeatures> photos;
  /// The nodes of photo m are [offsets[m], offsets[m + 1]).
  std::vector<Id> offsets{0};
  Matrix<float> descriptors;
  std::vector<double> stroke_scores;

  explicit NodeSet(std::span<const PhotoFeatures> all_photos) : photos(all_photos) {
    std::vector<float> values;
    for (const PhotoFeatures& photo : photos) {
      offsets.push_back(offsets.back() + photo.size());
      values.insert(values.end(), photo.descriptors.values().begin(),
                    photo.descriptors.values().end());
      for (const SuperpixelAttributes& superpixel : photo.attributes) {
        stroke_scores.push_back(superpixel.stroke_score);
      }
    }
    descriptors = Matrix<float>(size(), photos.front().descriptors.cols(), std::move(values));
  }

  std::size_t size() const { return offsets.back(); }

  template <class Predicate>
  std::vector<Id> select_if(Predicate predicate) const {
    std::vector<Id> selected;
    for (Id node = 0; node < offsets.back(); ++node) {
      if (predicate(node)) selected.push_back(node);
    }
    return selected;
  }
};

LogOdds concatenate_log_odds(std::span<const LogOdds> photos) {
  LogOdds result;
  for (const LogOdds& photo : photos) result.insert(result.end(), photo.begin(), photo.end());
  return result;
}

/// Returns the `seeds` that locate accepts, in the context of the uncertain nodes `candidates`.
/// Both are distributed round-robin over batches of bounded size, so that the time is linear.
std::vector<Id> purify_seeds(const NodeSet& nodes, std::span<const Id> seeds,
                             std::span<const Id> candidates) {
  const auto& params = kParams.diffusion;
  const std::size_t batch_count =
      std::min(1 + (seeds.size() + candidates.size()) / params.purification_batch_size,
               seeds.size() / params.min_seeds_per_batch);
  std::vector<char> is_rejected(seeds.size());
  parallel_for(batch_count, 1, [&](std::size_t batch, std::size_t) {
    std::vector<Id> items;
    std::vector<Id> seed_positions;
    for (std::size_t s = batch; s < seeds.size(); s += batch_count) {
      seed_positions.push_back(items.size());
      items.push_back(seeds[s]);
    }
    for (std::size_t c = batch; c < candidates.size(); c += batch_count) {
      items.push_back(candidates[c]);
    }
    const Dataset data(MatrixView(nodes.descriptors).gather(items), {.kind = Kind::vectors});
    for (const Id position : locate(data, seed_positions).rejected) {
      is_rejected[batch + position * batch_count] = 1;
    }
  });
  std::vector<Id> accepted;
  for (std::size_t s = 0; s < seeds.size(); ++s) {
    if (!is_rejected[s]) accepted.push_back(seeds[s]);
  }
  return accepted;
}

/// Returns each row's mean similarity to the nodes `targets`, or to an evenly spaced sample of them
/// if there are more than max_sample_count.
cv::Mat1d compute_mean_similarities(const Matrix<float>& rows, const NodeSet& nodes,
                                    std::span<const Id> targets) {
  if (targets.empty()) return cv::Mat1d(rows.rows(), 1, 0.0);
  std::vector<Id> sample(std::min(targets.size(), kParams.strokes.max_sample_count));
  for (std::size_t s = 0; s < sample.size(); ++s) {
    sample[s] = targets[s * targets.size() / sample.size()];
  }
  cv::Mat1d means;
  cv::reduce(compute_similarities(rows, MatrixView(nodes.descriptors).gather(sample)), means, 1,
             cv::REDUCE_AVG);
  return means;
}

/// Returns the nodes that strokes mark as `sign`, which is kForeground or kBackground.
std::vector<Id> find_marked_nodes(const NodeSet& nodes, int sign) {
  return nodes.select_if(
      [&](Id node) { return sign * nodes.stroke_scores[node] > kParams.strokes.marked_threshold; });
}

/// Returns the weight of saliency, from its agreement with the foreground strokes. The strokes may
/// select an object that is not salient.
double estimate_saliency_reliability(const LogOdds& saliency, const NodeSet& nodes) {
  const auto& params = kParams.strokes;
  const std::vector<Id> marked = find_marked_nodes(nodes, kForeground);
  if (marked.empty()) return 1;
  const double agreeing_count = std::ranges::count_if(
      marked, [&](Id node) { return saliency[node] > params.min_agreement_odds; });
  return std::clamp(
      params.reliability_slope * agreeing_count / marked.size() - params.reliability_offset,
      params.min_reliability, 1.0);
}

/// Attenuates each stroke score that the other strokes and `saliency` contradict.
void attenuate_inconsistent_strokes(NodeSet& nodes, const LogOdds& saliency, double reliability) {
  const auto& params = kParams.strokes;
  const std::vector<Id> stroked =
      nodes.select_if([&](Id node) { return nodes.stroke_scores[node] != 0; });
  if (stroked.empty()) return;
  const Matrix<float> rows = MatrixView(nodes.descriptors).gather(stroked);
  const cv::Mat1d to_foreground =
      compute_mean_similarities(rows, nodes, find_marked_nodes(nodes, kForeground));
  const cv::Mat1d to_background =
      compute_mean_similarities(rows, nodes, find_marked_nodes(nodes, kBackground));
  for (std::size_t i = 0; i < stroked.size(); ++i) {
    double& score = nodes.stroke_scores[stroked[i]];
    const double similarity_ratio = (to_foreground(i) + params.consistency_smoothing) /
                                    (to_background(i) + params.consistency_smoothing);
    const double log_odds = params.consistency_weight * std::log(similarity_ratio) +
                            params.saliency_weight * reliability * saliency[stroked[i]];
    score /= 1 + std::exp((score > 0 ? -log_odds : log_odds) - params.attenuation_margin);
  }
}

/// Updates the `saliencies` of all photos so that consistent strokes override them.
void apply_strokes(NodeSet& nodes, std::vector<LogOdds>& saliencies) {
  const auto& params = kParams.strokes;
  const LogOdds node_saliency = concatenate_log_odds(saliencies);
  const double reliability = estimate_saliency_reliability(node_saliency, nodes);
  attenuate_inconsistent_strokes(nodes, node_saliency, reliability);
  const std::vector<Id> foreground = find_marked_nodes(nodes, kForeground);
  const std::vector<Id> background = find_marked_nodes(nodes, kBackground);
  if (foreground.empty() && background.empty()) return;
  const auto compute_evidence = [&](double similarity) {
    return std::log((similarity + params.evidence_smoothing) / params.neutral_similarity);
  };
  parallel_for(nodes.photos.size(), 1, [&](std::size_t m, std::size_t) {
    const PhotoFeatures& photo = nodes.photos[m];
    const cv::Mat1d to_foreground = compute_mean_similarities(photo.descriptors, nodes, foreground);
    const cv::Mat1d to_background = compute_mean_similarities(photo.descriptors, nodes, background);
    // The weight of the strokes rises as the reliability of saliency falls.
    const double min_weight =
        photo.has_strokes ? params.foreground_weight_stroked : params.foreground_weight_unstroked;
    const double foreground_weight = foreground.empty() ? 0 : 1 - reliability + min_weight;
    for (std::size_t i = 0; i < photo.size(); ++i) {
      saliencies[m][i] =
          reliability * saliencies[m][i] +
          params.direct_weight * nodes.stroke_scores[nodes.offsets[m] + i] +
          foreground_weight * compute_evidence(to_foreground(i)) -
          params.background_weight * std::max(compute_evidence(to_background(i)), 0.0);
    }
    suppress_distractors(photo, to_foreground, saliencies[m]);
  });
}

/// Connects adjacent superpixels within each photo and, with a lower weight, each superpixel to its
/// matches in the partner photos.
Graph build_joint_graph(const NodeSet& nodes, std::span<const CoSaliency> cosaliencies) {
  const auto& params = kParams.diffusion;
  std::vector<SparseEntry> entries;
  const auto add_edge = [&](Id i, Id j, double factor) {
    const double distance = compute_l2_distance(nodes.descriptors.row(i), nodes.descriptors.row(j));
    const double weight =
        factor * std::exp(-distance * distance / params.bandwidth) + params.min_edge_weight;
    entries.push_back({i, j, weight});
    entries.push_back({j, i, weight});
  };
  for (std::size_t m = 0; m < nodes.photos.size(); ++m) {
    const Id offset = nodes.offsets[m];
    for (const Border& border : nodes.photos[m].superpixels.borders) {
      add_edge(offset + border.first, offset + border.second,
               border.length / params.reference_border_length *
                   std::exp(-params.gradient_weight * border.mean_gradient));
    }
    const std::vector<std::size_t> partners = select_partners(m, nodes.photos);
    for (std::size_t k = 0; k < partners.size(); ++k) {
      for (Id i = 0; i < std::ssize(nodes.photos[m]); ++i) {
        add_edge(offset + i, nodes.offsets[partners[k]] + cosaliencies[m].matches(k, i),
                 params.match_weight / partners.size());
      }
    }
  }
  return normalize_graph(SparseMatrix::from_entries(nodes.size(), nodes.size(), entries),
                         params.damping);
}

/// Returns each node's seed weight for the foreground (column 0) and the background (column 1).
Matrix<double> compute_seed_weights(const NodeSet& nodes, const LogOdds& log_odds) {
  const auto& params = kParams.diffusion;
  const std::vector<Id> seeds =
      nodes.select_if([&](Id node) { return log_odds[node] > params.min_seed_odds; });
  const std::vector<Id> uncertain =
      nodes.select_if([&](Id node) { return std::abs(log_odds[node]) <= params.min_seed_odds; });
  Matrix<double> weights(nodes.size(), 2);
  for (const Id node : seeds) weights(node, 0) = params.rejected_seed_weight;
  for (const Id node : purify_seeds(nodes, seeds, uncertain)) weights(node, 0) = 1;
  for (std::size_t node = 0; node < nodes.size(); ++node) {
    const double stroke_score = nodes.stroke_scores[node];
    weights(node, 1) = log_odds[node] < -params.min_seed_odds;
    weights(node, stroke_score < 0) += params.stroke_seed_weight * std::abs(stroke_score);
  }
  return weights;
}

}  // namespace

std::vector<LogOdds> estimate_common_foreground(std::span<const PhotoFeatures> photos) {
  const auto& params = kParams.diffusion;
  NodeSet nodes(photos);
  const auto for_each_photo = [&](std::string_view stage, const auto& callback) {
    parallel_for(stage, photos.size(), 1, [&](std::size_t m, std::size_t) { callback(m); });
  };
  std::vector<LogOdds> log_odds(photos.size());
  for_each_photo("computing saliency",
                 [&](std::size_t m) { log_odds[m] = compute_saliency(photos[m]); });
  apply_strokes(nodes, log_odds);
  std::vector<CoSaliency> cosaliencies(photos.size());
  for_each_photo("computing co-saliency",
                 [&](std::size_t m) { cosaliencies[m] = compute_cosaliency(m, photos, log_odds); });
  std::ranges::transform(cosaliencies, log_odds.begin(), &CoSaliency::log_odds);

  const Matrix<double> scores =
      spread(build_joint_graph(nodes, cosaliencies),
             compute_seed_weights(nodes, concatenate_log_odds(log_odds)), params.tolerance);
  for (std::size_t m = 0, node = 0; m < photos.size(); ++m) {
    for (double& value : log_odds[m]) {
      const double log_ratio =
          std::log((scores(node, 0) + params.smoothing) / (scores(node, 1) + params.smoothing));
      value = params.bias + params.cosaliency_weight * value + params.diffusion_weight * log_ratio +
              nodes.stroke_scores[node++];
    }
  }
  return log_odds;
}

}  // namespace twinwalk
