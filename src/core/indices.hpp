#pragma once

#include <algorithm>
#include <numeric>
#include <span>
#include <vector>

#include "twinwalk/core/matrix.hpp"

namespace twinwalk {

/// Returns the ids in [begin, end).
inline std::vector<Id> make_id_range(std::size_t begin, std::size_t end) {
  std::vector<Id> ids(end - begin);
  std::iota(ids.begin(), ids.end(), static_cast<Id>(begin));
  return ids;
}

/// Returns `list` without its trailing kNoItem entries.
inline std::span<const Id> strip_padding(std::span<const Id> list) {
  if (list.empty() || list.back() != kNoItem) return list;
  return list.first(std::ranges::find(list, kNoItem) - list.begin());
}

/// Replaces each item j, except kNoItem, by new_ids[j].
inline void remap_ids(std::span<Id> items, std::span<const Id> new_ids) {
  for (Id& item : items) item = item == kNoItem ? item : new_ids[item];
}

/// Returns items[i] for each i of `indices`.
inline std::vector<Id> gather_ids(std::span<const Id> items, std::span<const Id> indices) {
  std::vector<Id> gathered(indices.size());
  std::ranges::transform(indices, gathered.begin(), [&](Id index) { return items[index]; });
  return gathered;
}

/// Returns, for each id below `end`, its index in `items`, or kNoItem.
inline std::vector<Id> invert_index_map(std::span<const Id> items, std::size_t end) {
  std::vector<Id> indices(end, kNoItem);
  for (Id index = 0; const Id item : items) indices[item] = index++;
  return indices;
}

/// Returns how often each id below `end` occurs in `ids`.
inline std::vector<std::size_t> count_occurrences(std::span<const Id> ids, std::size_t end) {
  std::vector<std::size_t> counts(end);
  for (const Id id : ids) ++counts[id];
  return counts;
}

/// Returns at most `count` of `items`: one per stratum, at a hashed offset to avoid aliasing.
inline std::vector<Id> sample_evenly(std::span<const Id> items, std::size_t count) {
  if (count >= items.size()) return {items.begin(), items.end()};
  std::vector<Id> sample(count);
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t begin = i * items.size() / count;
    const std::size_t end = (i + 1) * items.size() / count;
    sample[i] = items[begin + ((i + 1) * 0x9E3779B97F4A7C15ULL >> 32) % (end - begin)];
  }
  return sample;
}

/// Lists of indices in CSR layout.
struct IndexGroups {
  std::vector<std::size_t> offsets{0};
  std::vector<Id> members;

  /// Counting sort into `count` groups. visit(emit) runs twice, and must make the same calls
  /// emit(group, member) both times.
  template <class Visit>
  static IndexGroups collect(std::size_t count, const Visit& visit) {
    IndexGroups groups{.offsets = std::vector<std::size_t>(count + 1)};
    visit([&](Id group, Id) { ++groups.offsets[group + 1]; });
    std::partial_sum(groups.offsets.begin(), groups.offsets.end(), groups.offsets.begin());
    groups.members.resize(groups.offsets.back());
    std::vector<std::size_t> next = groups.offsets;
    visit([&](Id group, Id member) { groups.members[next[group]++] = member; });
    return groups;
  }

  std::size_t size() const { return offsets.size() - 1; }
  std::vector<std::size_t> sizes() const {
    std::vector<std::size_t> counts(size());
    for (std::size_t group = 0; group < size(); ++group) counts[group] = (*this)[group].size();
    return counts;
  }
  std::span<const Id> operator[](std::size_t group) const {
    return {members.data() + offsets[group], offsets[group + 1] - offsets[group]};
  }
};

}  // namespace twinwalk
