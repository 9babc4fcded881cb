#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "twinwalk/core/matrix.hpp"

namespace twinwalk {

/// The order of items at equal distances. Plain search uses by_id. A kNN graph would then connect
/// every node to the lowest ids, so it uses a fixed pseudo-random order: that of shuffle_id.
enum class TieOrder { by_id, shuffled };

/// A pseudo-random permutation of the non-negative ids that is its own inverse. kNoItem is fixed.
inline Id shuffle_id(Id id) {
  constexpr std::uint32_t kMultiplier = 0x9E3779B1;
  constexpr std::uint32_t kInverse = 0x0E8B2F51;
  static_assert(kMultiplier * kInverse == 1);
  const std::uint32_t product = static_cast<std::uint32_t>(id) * kMultiplier & INT32_MAX;
  return id == kNoItem ? id : static_cast<Id>((product ^ product >> 16) * kInverse & INT32_MAX);
}

/// Converts ids to keys that sort in `order`, or those keys back to ids.
inline void apply_tie_order(std::span<Id> ids, TieOrder order) {
  if (order == TieOrder::by_id) return;
  for (Id& id : ids) id = shuffle_id(id);
}

/// Returns the keys of `ids` that sort in `order`.
inline std::vector<Id> make_tie_keys(std::span<const Id> ids, TieOrder order) {
  std::vector<Id> keys(ids.begin(), ids.end());
  apply_tie_order(keys, order);
  return keys;
}

}  // namespace twinwalk
