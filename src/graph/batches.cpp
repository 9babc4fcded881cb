#include "graph/batches.hpp"

#include <algorithm>
#include <utility>

#include "core/parallel.hpp"
#include "core/sparse_accumulator.hpp"

namespace twinwalk {

// Greedy agglomeration. In each iteration, every group merges into the one with the largest link
// weight per member, within a size limit. The limit doubles each time, so groups grow evenly.
IndexGroups partition_into_batches(const SparseMatrix& graph, std::size_t batch_size,
                                   std::size_t begin, std::size_t end) {
  const std::size_t n = std::min(end, graph.rows()) - begin;
  std::vector<Id> group_of_node = make_id_range(0, n);  // indexed by node − begin
  const auto collect_groups = [&](std::size_t count) {
    IndexGroups groups = IndexGroups::collect(count, [&](const auto& insert) {
      for (std::size_t i = 0; i < n; ++i) insert(group_of_node[i], static_cast<Id>(i));
    });
    groups.offsets.erase(std::ranges::unique(groups.offsets).begin(), groups.offsets.end());
    return groups;
  };

  IndexGroups groups = collect_groups(n);
  SparseAccumulator link_weights;
  std::vector<Id> linked_groups;
  for (std::size_t limit = 4; limit <= 4 * batch_size; limit *= 2) {
    check_cancelled();
    const std::size_t max_size = std::min(limit, batch_size);
    std::vector<std::size_t> sizes = groups.sizes();
    for (Id g = 0; g < std::ssize(sizes); ++g) {
      for (const Id i : groups[g]) group_of_node[i] = g;
    }
    for (Id g = 0; g < std::ssize(sizes); ++g) {
      if (sizes[g] != groups[g].size() || sizes[g] * 4 > max_size * 3) continue;
      link_weights.reset(n);
      for (const Id i : groups[g]) {
        const std::span<const Id> neighbors = graph.row_columns(begin + i);
        linked_groups.resize(neighbors.size());
        // An edge that leaves the range counts as internal to the group, and so is ignored.
        std::ranges::transform(neighbors, linked_groups.begin(), [&](std::size_t j) {
          return group_of_node[j - begin < n ? j - begin : i];
        });
        link_weights.add(linked_groups, graph.row_values(begin + i).data(), 1);
      }
      Id best = g;
      float max_strength = 0;
      for (const Id other : link_weights.touched()) {
        const bool can_merge = (other != g) & (sizes[g] + sizes[other] <= max_size);
        const float strength =
            can_merge ? link_weights[other] / static_cast<float>(sizes[other]) : 0;
        best = strength > max_strength ? other : best;
        max_strength = std::max(strength, max_strength);
      }
      sizes[best] += std::exchange(sizes[g], 0);
      for (const Id i : groups[g]) group_of_node[i] = best;
    }
    groups = collect_groups(groups.size());
  }
  for (Id& member : groups.members) member += static_cast<Id>(begin);
  return groups;
}

BatchPartition::BatchPartition(const SparseMatrix& graph, std::size_t batch_size,
                               std::size_t range_size)
    : graph_(graph),
      batch_size_(batch_size),
      range_size_(static_cast<Id>(std::min(range_size, graph.rows() + 1))),
      ranges_(graph.rows() / range_size_ + 1) {}

void BatchPartition::partition_ranges(std::span<const Id> nodes) {
  std::vector<std::uint8_t> is_requested(ranges_.size());
  std::vector<std::size_t> missing;
  for (const Id node : nodes) {
    const Id r = node / range_size_;
    if (std::exchange(is_requested[r], 1) == 0 && ranges_[r].get() == nullptr) missing.push_back(r);
  }
  parallel_for(missing.size(), 1, [&](std::size_t m, std::size_t) {
    ranges_[missing[m]].get_or_create([&] {
      const std::size_t begin = missing[m] * range_size_;
      Range range{partition_into_batches(graph_, batch_size_, begin, begin + range_size_)};
      range.locations.resize(range.batches.members.size());
      for (std::size_t b = 0; b < range.batches.size(); ++b) {
        for (Id index = 0; const Id node : range.batches[b]) {
          range.locations[node - begin] = {static_cast<Id>(begin + b), index++};
        }
      }
      return range;
    });
  });
}

}  // namespace twinwalk
