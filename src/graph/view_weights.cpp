#include "graph/view_weights.hpp"

#include <array>
#include <cmath>
#include <random>

#include "core/parallel.hpp"
#include "core/sparse_accumulator.hpp"
#include "core/statistics.hpp"
#include "core/tie_order.hpp"
#include "graph/adaptive_graph.hpp"
#include "graph/near_duplicates.hpp"
#include "graph/node_map.hpp"
#include "linalg/union_find.hpp"

namespace twinwalk {
namespace {

constexpr const FusionParameters& kParameters = kFusionParameters;

// In a small set, long lists all overlap and carry no information.
std::size_t get_compared_length(std::size_t item_count) {
  return std::clamp<std::size_t>(item_count / 10, 4, kParameters.max_compared_length);
}

// Groups exact duplicates, and the members of a `mutual` group within `fraction` of a list's
// radius.
NodeMap group_duplicates(const NeighborTable& table, std::span<const Id> mutual, float fraction) {
  const auto get_list = [&](std::size_t i) { return strip_padding(table.ids.row(i)); };
  const auto is_edge = [&](std::size_t i, std::size_t r) {
    const float distance = table.distances(i, r);
    return distance == 0 || (mutual[i] == mutual[table.ids(i, r)] &&
                             distance <= fraction * table.distances(i, get_list(i).size() - 1));
  };
  return NodeMap::from_groups(label_components(mutual.size(), get_list, is_edge));
}

// Returns items of which no two are in the same group in any of the `views`.
std::vector<Id> select_distinct_items(std::span<const NodeMap> groups, std::span<const Id> views) {
  const std::size_t n = groups[0].node_of_item.size();
  Matrix<std::uint8_t> is_used(groups.size(), n);
  std::vector<Id> items;
  for (Id item = 0; std::cmp_less(item, n); ++item) {
    const auto get_flag = [&](Id v) -> auto& { return is_used(v, groups[v].node_of_item[item]); };
    if (std::ranges::any_of(views, get_flag)) continue;
    for (const Id v : views) get_flag(v) = 1;
    items.push_back(item);
  }
  return items;
}

// Returns how much more the `lists` of two items overlap if they are neighbors in `pairs` than if
// they are paired at random, as a fraction of the list length; 0 if that is not significant.
double compute_agreement(const Matrix<Id>& lists, const Matrix<Id>& pairs) {
  const auto sample = sample_evenly(make_id_range(0, lists.rows()), kParameters.sample_size);
  LocalIndexMap own_list;
  double sum = 0;
  double sum_of_squares = 0;
  for (std::size_t s = 0; s < sample.size(); ++s) {
    own_list.reset(lists.rows());
    for (const Id j : strip_padding(lists.row(sample[s]))) own_list.insert(j);
    const auto count_overlap = [&](Id item) {
      double count = 0;
      for (const Id j : strip_padding(pairs.row(item))) {
        if (j == sample[s]) continue;
        for (const Id l : strip_padding(lists.row(j))) count += own_list.find(l) != kNoItem ? 1 : 0;
      }
      return count;
    };
    const Id random_item = sample[shuffle_id(static_cast<Id>(s)) % sample.size()];
    const double excess = count_overlap(sample[s]) - count_overlap(random_item);
    sum += excess;
    sum_of_squares += excess * excess;
  }
  if (sum <= kParameters.min_z_score * std::sqrt(sum_of_squares)) return 0;
  return sum / static_cast<double>(sample.size() * lists.cols() * pairs.cols());
}

// Returns Cohen's kappa for two `neighbors` having the same tag; 0 if it is not significant.
double compute_tag_agreement(std::span<const Id> tags, const Matrix<Id>& neighbors) {
  const auto sizes = count_occurrences(tags, std::ranges::max(tags) + 1);
  double pair_count = 0;
  double observed = 0;
  double expected = 0;
  for (std::size_t i = 0; i < tags.size(); ++i) {
    for (const Id j : strip_padding(neighbors.row(i))) {
      ++pair_count;
      observed += tags[j] == tags[i] ? 1 : 0;
      expected += static_cast<double>(sizes[tags[i]] - 1) / static_cast<double>(tags.size() - 1);
    }
  }
  if (observed - expected <= kParameters.min_z_score * std::sqrt(expected)) return 0;
  return (observed - expected) / (pair_count - expected);
}

// Returns the median Hill estimate of the local dimension, at most 32. Each row's largest term is
// dropped, since it may be the gap around a tight class.
double estimate_dimension(const NeighborTable& table) {
  std::vector<double> estimates;
  for (const Id i : sample_evenly(make_id_range(0, table.ids.rows()), kParameters.sample_size)) {
    std::vector<double> terms{0};
    for (std::size_t r = 1; r < strip_padding(table.ids.row(i)).size(); ++r) {
      const double ratio = (table.distances(i, r) + 1e-45) / (table.distances(i, r - 1) + 1e-45);
      terms.push_back(r * std::log(ratio));
    }
    *std::ranges::max_element(terms) = 0;
    estimates.push_back(1 / std::max(compute_mean(terms), 1.0 / 32));
  }
  return find_median(std::move(estimates));
}

// Returns the structure score: the largest variance × t/8 that random signals retain after t = 8 to
// 32 averaging steps over the `lists`, times the list length and dimension². In d-dimensional noise
// the variance decays like t^(−d/2), which bounds the score for every d; clusters retain it.
double compute_structure(const Matrix<Id>& lists, double dimension) {
  constexpr std::size_t kSignalCount = 16;
  Matrix<float> signals(lists.rows(), kSignalCount);
  Matrix<float> averages = signals;
  std::mt19937 random(1);
  for (float& value : signals.values()) value = random() % 2 == 0 ? 1 : -1;
  double score = 0;
  for (int t = 1; t <= 32; ++t) {
    parallel_for(lists.rows(), 1024, [&](std::size_t i, std::size_t end) {
      for (; i < end; ++i) {
        const auto list = strip_padding(lists.row(i));
        std::array<float, kSignalCount> sums{};
        for (const Id j : list) {
          for (std::size_t s = 0; s < kSignalCount; ++s) sums[s] += signals(j, s);
        }
        const float count = std::max<float>(list.size(), 1);
        for (std::size_t s = 0; s < kSignalCount; ++s) averages(i, s) = sums[s] / count;
      }
    });
    std::swap(signals, averages);
    if (t % 8 != 0) continue;
    double sum = 0;  // half the squared difference of a random pair estimates the variance
    for (std::size_t i = 0; i < lists.rows(); ++i) {
      const std::size_t j = shuffle_id(static_cast<Id>(i)) % lists.rows();
      for (std::size_t s = 0; s < kSignalCount; ++s)
        sum += std::pow(signals(i, s) - signals(j, s), 2) / 2;
    }
    score = std::max(score, sum / static_cast<double>(signals.values().size()) * t / 8);
  }
  return score * static_cast<double>(lists.cols()) * dimension * dimension;
}

// One view, as compared with the others.
struct ViewScore {
  Matrix<Id> lists;  // by two-step similarity
  double dimension = 0;
  double structure = 0;
  double agreement = 0;  // the sum over the related views; 0 if there are none
};

std::vector<ViewScore> compare_views(std::span<const NeighborTable> tables,
                                     std::span<const Id> views) {
  const std::size_t n = tables[0].ids.rows();
  std::vector<ViewScore> scores;
  for (const Id v : views) {
    auto nearest = make_empty_table(n, std::min(get_compared_length(n), tables[v].ids.cols()));
    replace_rows(nearest, make_id_range(0, n), tables[v]);
    ViewScore score{find_two_step_neighbors(nearest.ids, nearest.distances)};
    score.dimension = estimate_dimension(nearest);
    score.structure = compute_structure(score.lists, score.dimension);
    for (ViewScore& other : scores) {
      const double forward = compute_agreement(score.lists, other.lists);
      const double backward = compute_agreement(other.lists, score.lists);
      if (forward == 0 || backward == 0) continue;
      score.agreement += forward;
      other.agreement += backward;
    }
    scores.push_back(std::move(score));
  }
  return scores;
}

// Returns the median of the nonzero distances to the k-th neighbor.
float compute_unit(const NeighborTable& table, std::size_t k) {
  Kernel kernel{.first_rank = k - 1, .last_rank = k - 1};
  kernel.compute_scales(table.distances);
  std::erase(kernel.scales, 0.0F);
  return kernel.scales.empty() ? 1 : find_median(std::move(kernel.scales));
}

}  // namespace

std::vector<ViewWeight> estimate_view_weights(std::span<const NeighborTable> tables,
                                              const BuildViewTables& build_tables) {
  const std::size_t n = tables[0].ids.rows();
  std::vector<NodeMap> duplicates;
  std::vector<NodeMap> near_duplicates;
  std::size_t max_count = 0;
  for (const NeighborTable& table : tables) {
    const std::vector<Id> mutual = find_mutual_groups({table.ids, table.distances});
    duplicates.push_back(group_duplicates(table, mutual, 1e-3F));  // tolerates a model's rounding
    near_duplicates.push_back(group_duplicates(table, mutual, 1));
    max_count = std::max(max_count, duplicates.back().node_count());
  }
  std::vector<ViewWeight> views(tables.size());
  std::vector<Id> metric_views;  // those that are not tags
  for (Id v = 0; v < std::ssize(tables); ++v) {
    const std::size_t count = duplicates[v].node_count();
    views[v].unit = compute_unit(tables[v], get_compared_length(n));
    views[v].is_quantized = 3 * count < 2 * max_count;
    if (views[v].is_quantized && (count < kParameters.min_group_count ||
                                  kParameters.max_compared_length * count < max_count)) {
      views[v].tags = duplicates[v].node_of_item;
    } else {
      metric_views.push_back(v);
    }
  }

  // Near-duplicates inflate every score, so if they are common, one item of each group is compared.
  // If the views are then unrelated, the groups may be the classes, and all items are compared.
  std::vector<Id> items = select_distinct_items(near_duplicates, metric_views);
  std::vector<ViewScore> scores;
  if (items.size() >= kParameters.min_group_count && 3 * items.size() < 2 * n) {
    scores = compare_views(build_tables(items), metric_views);
  }
  if (std::ranges::none_of(scores, &ViewScore::agreement)) {
    items = make_id_range(0, n);
    scores = compare_views(tables, metric_views);
  }
  bool is_related = std::ranges::any_of(scores, &ViewScore::agreement);
  const ViewScore& best = *std::ranges::max_element(scores, {}, [](const ViewScore& score) {
    return std::pair(score.agreement > 0, score.structure);
  });
  // If no two views are related, the best is used, with any that are above noise and comparable.
  const double min_structure =
      std::clamp(kParameters.max_noise_structure, best.structure / 4, best.structure);
  double metric_weight = 0;
  for (std::size_t m = 0; const Id v : metric_views) {
    const ViewScore& score = scores[m++];
    const double agreement = is_related ? score.agreement : score.structure >= min_structure;
    const double dimension = std::min(score.dimension, kParameters.full_weight_dimension);
    // Quantization inflates the scores, so the weight shrinks with the number of distinct values.
    const double resolution =
        views[v].is_quantized ? 1.0 * duplicates[v].node_count() / max_count : 1;
    views[v].weight = std::pow(agreement * dimension, kParameters.agreement_exponent) *
                      std::pow(score.structure + 1e-9, kParameters.structure_exponent) *
                      std::sqrt(resolution);
    metric_weight += views[v].weight;
  }
  for (ViewWeight& view : views) {
    if (view.tags.empty()) continue;
    const double agreement = compute_tag_agreement(gather_ids(view.tags, items), best.lists);
    view.weight = metric_weight * kParameters.max_tag_weight * agreement;
    is_related = is_related || agreement > 0;
  }
  // If the other views are unrelated noise, the tags are searched as ordinary distances.
  const auto has_tags = [](const ViewWeight& view) {
    return std::ranges::any_of(view.tags, std::identity());
  };
  if (!is_related && best.structure < kParameters.max_noise_structure &&
      std::ranges::any_of(views, has_tags)) {
    for (ViewWeight& view : views) view = {.weight = has_tags(view) ? 1.0 : 0.0};
  }
  double total = 0;
  for (const ViewWeight& view : views) total += view.weight;
  for (ViewWeight& view : views) {
    view.weight /= total;
    view.is_quantized = view.is_quantized && is_related;
  }
  return views;
}

}  // namespace twinwalk
