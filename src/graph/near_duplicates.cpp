#include "graph/near_duplicates.hpp"

#include <algorithm>

#include "core/indices.hpp"
#include "core/parallel.hpp"
#include "core/statistics.hpp"
#include "linalg/union_find.hpp"

namespace twinwalk {
namespace {

constexpr const NearDuplicateParameters& kParameters = kNearDuplicateParameters;

// Returns the lowest member of each node's closed group, or kNoItem. A closed group is small, fills
// its members' lists, and does not mostly consist of the smaller `mutual_groups`.
std::vector<Id> find_closed_groups(const NeighborTableView& knn,
                                   std::span<const Id> mutual_groups) {
  const std::size_t n = mutual_groups.size();
  std::vector<float> radii(n);
  for (std::size_t i = 0; i < n; ++i) radii[i] = knn.distances.row(i).back();
  std::vector<Id> groups = label_components(
      n, [&](std::size_t i) { return strip_padding(knn.ids.row(i)); },
      [&](std::size_t i, std::size_t r) {
        const float radius = std::min(radii[i], radii[knn.ids(i, r)]);
        return knn.distances(i, r) <= kParameters.gap_ratio * radius;
      });
  const std::vector<std::size_t> sizes = count_occurrences(groups, n);
  std::vector<std::size_t> member_counts(n);
  std::vector<std::uint8_t> is_open(n);
  for (Id i = 0; i < std::ssize(groups); ++i) {
    const Id group = groups[i];
    const auto is_outside = [&](Id j) { return j == kNoItem || groups[j] != group; };
    member_counts[group] += mutual_groups[i] != i ? 1 : 0;
    is_open[group] = sizes[group] > kParameters.max_closed_fraction * n || is_open[group] ||
                     2 * member_counts[group] >= sizes[group] ||
                     std::ranges::any_of(knn.ids.row(i), is_outside);
  }
  for (Id& group : groups) group = is_open[group] ? kNoItem : group;
  return groups;
}

// Merges the groups that a path of edges no longer than `radius` connects. This catches groups that
// the mutual test missed, each of which would attract the walks of many nodes.
void link_groups(const NeighborTableView& knn, float radius, std::vector<Id>& groups) {
  const std::vector<Id> linked = label_components(
      groups.size(), [&](std::size_t i) { return strip_padding(knn.ids.row(i)); },
      [&](std::size_t i, std::size_t r) {
        return knn.distances(i, r) <= radius || groups[i] == groups[knn.ids(i, r)];
      });
  const std::vector<std::size_t> sizes = count_occurrences(linked, linked.size());
  const std::size_t max_size = kParameters.max_linked_size_factor * knn.ids.cols();
  for (std::size_t i = 0; i < linked.size(); ++i) {
    if (sizes[linked[i]] <= max_size) groups[i] = linked[i];
  }
}

}  // namespace

std::size_t count_close_neighbors(std::span<const float> distances) {
  Id count = 0;
  for (Id r = 1; r < std::ssize(distances); ++r) {  // branch-free, so that it vectorizes
    const Id is_gap =
        Id{distances[r] > kParameters.gap_ratio * distances[r - 1]} & Id{distances[r] < kInfinity};
    count = std::max(count, r & -is_gap);
  }
  return count;
}

std::vector<Id> find_mutual_groups(const NeighborTableView& knn) {
  std::vector<Id> groups = make_id_range(0, knn.ids.rows());
  // For each node, the lowest id among itself and its close neighbors, and their count.
  std::vector<std::pair<Id, Id>> signatures(groups.size());
  parallel_for(groups.size(), 2048, [&](std::size_t i, std::size_t end) {
    for (; i < end; ++i) {
      const auto close = knn.ids.row(i).first(count_close_neighbors(knn.distances.row(i)));
      signatures[i] = {static_cast<Id>(i), static_cast<Id>(close.size())};
      for (const Id j : close) signatures[i].first = std::min(signatures[i].first, j);
    }
  });
  for (Id i = 0; i < std::ssize(groups); ++i) {
    const auto close = knn.ids.row(i).first(signatures[i].second);
    const auto has_same_signature = [&](Id j) { return signatures[j] == signatures[i]; };
    if (signatures[i].first != i || !std::ranges::all_of(close, has_same_signature)) continue;
    for (const Id j : close) groups[j] = i;
  }
  return groups;
}

std::optional<std::vector<Id>> find_near_duplicates(const NeighborTableView& knn,
                                                    float max_closed_radius) {
  if (knn.ids.empty()) return std::nullopt;
  std::vector<Id> groups = find_mutual_groups(knn);
  std::vector<Id> nodes = make_id_range(0, groups.size());
  std::erase_if(nodes, [&](Id i) { return knn.ids(i, 0) == kNoItem; });
  const std::vector<Id> closed = max_closed_radius > 0 ? find_closed_groups(knn, groups)
                                                       : std::vector<Id>(groups.size(), kNoItem);
  const auto is_member = [&](Id i) { return groups[i] != i; };

  std::vector<float> closed_radii(groups.size());
  std::vector<float> radii;  // of the members of mutual groups, outside closed groups
  std::size_t closed_count = 0;
  for (const Id i : nodes) {
    const std::span<const float> distances = knn.distances.row(i);
    if (closed[i] != kNoItem) {
      closed_radii[closed[i]] = std::max(closed_radii[closed[i]], distances.back());
      ++closed_count;
    } else if (is_member(i)) {
      radii.push_back(distances[count_close_neighbors(distances) - 1]);
    }
  }
  // Whether mutual groups are common. If closed groups leave few nodes, those may pair by chance.
  const bool is_common =
      kParameters.max_nodes_per_member * radii.size() > nodes.size() - closed_count &&
      (closed_count == 0 || radii.size() > knn.ids.cols());
  const float max_radius = is_common ? kInfinity : max_closed_radius;
  for (const Id i : nodes) {
    if (closed[i] != kNoItem && closed_radii[closed[i]] < max_radius) groups[i] = closed[i];
  }
  if (is_common) link_groups(knn, kParameters.link_radius_factor * find_median(radii), groups);

  const std::size_t member_count = std::ranges::count_if(nodes, is_member);
  if (kParameters.max_nodes_per_member * member_count <= nodes.size()) return std::nullopt;
  return nodes.size() - member_count >= 2 ? std::optional(std::move(groups)) : std::nullopt;
}

// A walk then finds all members of a group at once, and continues as if the group were one node.
SparseMatrix attach_near_duplicates(const SparseMatrix& weights,
                                    std::span<const Id> representatives,
                                    std::span<const Id> representative_of) {
  const std::size_t n = representative_of.size();
  const std::vector<std::size_t> sizes = count_occurrences(representative_of, n);
  std::vector<double> degrees(n);
  std::vector<SparseEntry> entries;
  entries.reserve(weights.values.size() + 3 * n);
  for (std::size_t r = 0; const Id i : representatives) {
    for (std::size_t e = weights.offsets[r++]; e < weights.offsets[r]; ++e) {
      entries.push_back({i, representatives[weights.columns[e]], weights.values[e]});
      degrees[i] += weights.values[e];
    }
  }
  for (Id i = 0; i < std::ssize(representative_of); ++i) {
    const Id j = representative_of[i];
    entries.push_back({i, i, 0});
    if (j == i) continue;
    const double weight = kParameters.attachment_weight * degrees[j] / (sizes[j] - 1.0);
    entries.insert(entries.end(), {{i, j, weight}, {j, i, weight}});
  }
  return SparseMatrix::from_entries(n, n, entries);
}

}  // namespace twinwalk
