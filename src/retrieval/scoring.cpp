#include "retrieval/scoring.hpp"

#include <cfloat>
#include <cmath>

#include "core/exponential.hpp"
#include "core/sparse_accumulator.hpp"
#include "core/statistics.hpp"

namespace twinwalk {
namespace {

constexpr const ScoreParameters& kParams = kScoreParameters;

// Returns the fraction of the first `k` neighbors of `nodes` that have that node among theirs.
double estimate_reciprocal_fraction(const MatrixView<Id>& ids, std::span<const Id> nodes,
                                    std::size_t k) {
  double count = 0;
  for (const Id node : nodes) {
    for (const Id neighbor : strip_padding(ids.row(node).first(k))) {
      count += static_cast<double>(std::ranges::count(ids.row(neighbor).first(k), node));
    }
  }
  return count / static_cast<double>(k * nodes.size());
}

// Returns the fraction of the neighbors' neighbors of `nodes` that are also that node's neighbors.
double estimate_clustering(const MatrixView<Id>& ids, std::span<const Id> nodes) {
  std::size_t shared_count = 0;
  std::size_t pair_count = 1;
  LocalIndexMap neighbors;
  for (const Id node : nodes) {
    neighbors.reset(ids.rows());
    for (const Id neighbor : strip_padding(ids.row(node))) neighbors.insert(neighbor);
    for (const Id neighbor : neighbors.items()) {
      const std::span<const Id> list = strip_padding(ids.row(neighbor));
      shared_count += std::ranges::count_if(list, [&](Id j) { return neighbors.find(j) >= 0; });
      pair_count += list.size();
    }
  }
  return static_cast<double>(shared_count + 1) / static_cast<double>(pair_count);
}

}  // namespace

std::size_t count_needed_distances(std::size_t top, std::size_t node_count,
                                   std::size_t dimensions) {
  const std::size_t count = kParams.candidates_per_entry * std::max(top, kParams.min_list_length);
  return dimensions <= kParams.max_distance_dimensions || count >= node_count ? count : 0;
}

ScoreFormula::ScoreFormula(const GraphModel& model) {
  const std::vector<Id>& items = model.search->items().representatives;
  const std::vector<Id> nodes =
      gather_ids(model.nodes.node_of_item, sample_evenly(items, kParams.sample_size));
  std::vector<float> radii;
  std::vector<float> log_ratios;
  std::vector<float> logs;
  for (const Id node : nodes) {
    const auto row = model.knn.distances.row(node);
    logs.assign(row.begin(), row.end());
    std::erase_if(logs, [](float distance) { return distance == 0 || distance == kInfinity; });
    if (logs.empty()) continue;
    radii.push_back(logs.back());
    for (float& distance : logs) distance = std::min(radii.back() / distance, FLT_MAX);
    compute_logarithms(logs);
    log_ratios.push_back(std::reduce(logs.begin(), logs.end()) / static_cast<float>(logs.size()));
  }
  if (radii.empty()) return;
  unit_ = find_median(std::move(radii));
  inverse_dimension_ = std::clamp(find_median(std::move(log_ratios)), 0.01F, 1.0F);

  const MatrixView<Id>& ids = model.knn.ids;
  const double reciprocal_fraction =
      estimate_reciprocal_fraction(ids, nodes, std::min<std::size_t>(2, ids.cols()));
  const double factor =
      std::max({1.0,
                std::pow(kParams.reference_clustering / estimate_clustering(ids, nodes),
                         kParams.clustering_exponent),
                std::pow(reciprocal_fraction / kParams.reference_reciprocal_fraction,
                         kParams.reciprocal_exponent)});
  const double weight = std::min(kParams.distance_weight * factor, kParams.max_distance_weight);
  const double tail_weight =
      std::max(kParams.min_tail_weight, items.size() / kParams.tail_item_count);
  affinity_exponent_ = static_cast<float>(inverse_dimension_ / weight);
  tail_exponent_ = static_cast<float>(std::min(tail_weight / weight, 1.0));
}

void ScoreFormula::compute_affinity_terms(std::span<float> affinities, float max_affinity) const {
  const float scale = 1 / std::max(max_affinity, FLT_MIN);
  for (float& value : affinities) {
    value = (std::max(value, 0.0F) * scale + kParams.affinity_floor) / (1 + kParams.affinity_floor);
  }
  compute_logarithms(affinities);
  for (float& value : affinities) value *= -affinity_exponent_;
}

void ScoreFormula::compute_distance_terms(std::span<float> distances, float kth_distance) const {
  for (float& value : distances) value = std::min(std::max(value / unit_, FLT_MIN), FLT_MAX);
  compute_logarithms(distances);
  const float tail_start =
      std::log(std::clamp(kth_distance / unit_, kParams.min_tail_start, FLT_MAX));
  for (float& value : distances) {
    value = std::min(value, tail_start + tail_exponent_ * (value - tail_start));
  }
}

float ScoreFormula::estimate_unlisted_distance(float last_distance) const {
  return last_distance > 0 ? last_distance * std::exp(inverse_dimension_) : unit_;
}

void ScoreFormula::convert_to_scores(std::span<float> values) {
  for (float& value : values) value = std::clamp(value, -80.0F, 80.0F);
  exponentiate(values);
  // The running minimum absorbs the rounding of the exponential.
  for (float best = 1; float& value : values) value = best = std::min(best, 1 / (1 + value));
}

}  // namespace twinwalk
