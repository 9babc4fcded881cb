#include "vision/ward_linkage.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

#include "core/indices.hpp"
#include "learning/numbering.hpp"

namespace twinwalk {
namespace {

constexpr float kInfiniteCost = std::numeric_limits<float>::infinity();

/// A priority queue that tracks the minimum of a fixed number of costs. Unlike a binary heap, it
/// has no data-dependent branches.
class TournamentTree {
 public:
  explicit TournamentTree(std::size_t size)
      : size_(size), keys_(2 * size, make_key(0, kInfiniteCost)) {}

  void set_cost(Id slot, float cost) {
    std::uint64_t min_key = make_key(slot, cost);
    std::size_t node = size_ + slot;
    for (; node > 1; node /= 2) {
      keys_[node] = min_key;
      min_key = std::min(min_key, keys_[node ^ 1]);
    }
    keys_[1] = min_key;
  }
  Id min_slot() const { return static_cast<Id>(keys_[1]); }
  float min_cost() const {
    return std::bit_cast<float>(static_cast<std::uint32_t>(keys_[1] >> 32));
  }

 private:
  /// Non-negative floats order like their bit patterns.
  static std::uint64_t make_key(Id slot, float cost) {
    return std::uint64_t{std::bit_cast<std::uint32_t>(cost)} << 32 | slot;
  }

  std::size_t size_;
  std::vector<std::uint64_t> keys_;
};

/// Each region caches its minimum-cost neighbor, and recomputes it lazily if that neighbor has been
/// merged when the region reaches the top of the queue. This is exact, because the region of a pair
/// that changed last has evaluated the pair.
class WardLinkage {
 public:
  explicit WardLinkage(Regions regions)
      : means_(std::move(regions.means)),
        slots_(regions.areas.size()),
        parents_(slots_.size()),
        queue_(slots_.size()) {
    for (const auto& [a, b] : regions.neighbors) {
      ++slots_[a].end;
      ++slots_[b].end;
    }
    std::uint32_t entry_count = 0;
    for (Id i = 0; i < std::ssize(slots_); ++i) {
      const std::uint32_t begin = std::exchange(entry_count, entry_count + slots_[i].end);
      slots_[i] = {
          .area = static_cast<float>(regions.areas[i]), .node = i, .begin = begin, .end = begin};
      parents_[i] = i;
    }
    adjacency_.reserve(3 * static_cast<std::size_t>(entry_count));
    adjacency_.resize(entry_count);
    for (const auto& [a, b] : regions.neighbors) {
      adjacency_[slots_[a].end++] = b;
      adjacency_[slots_[b].end++] = a;
    }
    for (Id i = 0; i < std::ssize(slots_); ++i) update_partner(i);
  }

  std::vector<Merge> merge_all() {
    std::vector<Merge> merges;
    merges.reserve(slots_.size());
    while (queue_.min_cost() < kInfiniteCost) {
      Id survivor = queue_.min_slot();
      Id removed = slots_[survivor].partner;
      if (slots_[removed].node == slots_[survivor].partner_node) {
        merges.push_back(
            {slots_[survivor].node, slots_[removed].node, std::sqrt(queue_.min_cost())});
        if (slots_[survivor].area < slots_[removed].area) std::swap(survivor, removed);
        merge_slots(survivor, removed);
        slots_[survivor].node = static_cast<Id>(slots_.size() + merges.size() - 1);
      }
      update_partner(survivor);
    }
    return merges;
  }

 private:
  struct Slot {
    float area = 0;
    Id node = 0;              ///< its node in the merge tree
    Id partner = 0;           ///< the slot of its minimum-cost neighbor
    Id partner_node = 0;      ///< that slot's node when it was selected
    std::uint32_t begin = 0;  ///< its range of adjacency_, which may include merged slots
    std::uint32_t end = 0;
    std::uint32_t visit_stamp = 0;  ///< the value of current_stamp_ at its last visit
  };

  Id find_root(Id slot) {
    while (parents_[slot] != slot) slot = parents_[slot] = parents_[parents_[slot]];
    return slot;
  }

  float compute_squared_cost(Id a, Id b) const {
    const float* x = &means_(a, 0);
    const float* y = &means_(b, 0);
    const auto square_difference = [&](std::size_t d) { return (x[d] - y[d]) * (x[d] - y[d]); };
    float sum = 0;
    std::size_t d = 0;
    for (; d + 3 <= means_.cols(); d += 3)
      sum += square_difference(d) + square_difference(d + 1) + square_difference(d + 2);
    for (; d < means_.cols(); ++d) sum += square_difference(d);
    return sum * slots_[a].area * slots_[b].area / (slots_[a].area + slots_[b].area);
  }

  /// Selects the minimum-cost neighbor of `region`, after removing duplicates and `region` itself
  /// from its adjacency list.
  void update_partner(Id region) {
    Slot& slot = slots_[region];
    slot.visit_stamp = ++current_stamp_;
    std::uint32_t write_index = slot.begin;
    for (std::uint32_t e = slot.begin; e < slot.end; ++e) {
      const Id other = adjacency_[write_index] = find_root(adjacency_[e]);
      write_index += std::exchange(slots_[other].visit_stamp, current_stamp_) != current_stamp_;
    }
    slot.end = write_index;
    float min_cost = kInfiniteCost;
    Id partner = region;
    for (std::uint32_t e = slot.begin; e < slot.end; ++e) {
      const float cost = compute_squared_cost(region, adjacency_[e]);
      partner = cost < min_cost ? adjacency_[e] : partner;
      min_cost = std::min(min_cost, cost);
    }
    slot.partner = partner;
    slot.partner_node = slots_[partner].node;
    queue_.set_cost(region, min_cost);
  }

  void merge_slots(Id survivor, Id removed) {
    Slot& a = slots_[survivor];
    Slot& b = slots_[removed];
    a.area += b.area;
    for (std::size_t d = 0; d < means_.cols(); ++d) {
      means_(survivor, d) += (means_(removed, d) - means_(survivor, d)) * (b.area / a.area);
    }
    const std::uint32_t begin = adjacency_.size();
    adjacency_.resize(begin + (a.end - a.begin) + (b.end - b.begin));
    Id* adjacency = adjacency_.data();
    std::copy(adjacency + b.begin, adjacency + b.end,
              std::copy(adjacency + a.begin, adjacency + a.end, adjacency + begin));
    a.begin = begin;
    a.end = adjacency_.size();
    b.node = kNoItem;
    parents_[removed] = survivor;
    queue_.set_cost(removed, kInfiniteCost);
  }

  Matrix<float> means_;
  std::vector<Slot> slots_;
  /// A union-find forest over the slots.
  std::vector<Id> parents_;
  std::vector<Id> adjacency_;
  TournamentTree queue_;
  std::uint32_t current_stamp_ = 0;
};

}  // namespace

std::vector<Merge> compute_ward_linkage(Regions regions) {
  return WardLinkage(std::move(regions)).merge_all();
}

std::vector<Id> cut_linkage(std::size_t leaf_count, std::span<const Merge> merges,
                            std::size_t cluster_count) {
  const std::size_t merge_count =
      std::min(merges.size(), leaf_count - std::min(leaf_count, cluster_count));
  std::vector<Id> labels = make_id_range(0, leaf_count + merge_count);
  for (std::size_t m = merge_count; m-- > 0;) {
    labels[merges[m].first] = labels[merges[m].second] = labels[leaf_count + m];
  }
  labels.resize(leaf_count);
  relabel_by_first_occurrence(labels, leaf_count + merge_count);
  return labels;
}

}  // namespace twinwalk
