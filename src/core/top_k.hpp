#pragma once

#include <bit>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "twinwalk/core/matrix.hpp"

namespace twinwalk {

inline constexpr float kInfinity = std::numeric_limits<float>::infinity();

/// A value and an item in one integer, which sorts by the value and then by the item.
using Key = std::uint64_t;

inline Key make_key(float value, Id item) {
  const auto bits = std::bit_cast<std::int32_t>(value + 0.0F);  // −0 becomes 0
  const auto ordered = static_cast<std::uint32_t>(bits ^ ((bits >> 31) | INT32_MIN));
  return Key{ordered} << 32 | static_cast<std::uint32_t>(item);
}

inline float get_key_value(Key key) {
  const auto ordered = static_cast<std::int32_t>(key >> 32);
  return std::bit_cast<float>(ordered ^ ((~ordered >> 31) | INT32_MIN));
}

inline Id get_key_item(Key key) { return static_cast<Id>(key); }

/// Returns the largest absolute value; NaN counts as larger than infinity.
float find_max_magnitude(std::span<const float> values);

void sort_keys(std::span<Key> keys);

/// Returns a tight upper bound on the k-th smallest of `values`; infinity if there are few values.
float find_kth_bound(std::span<const float> values, std::size_t k);

/// Selects the k smallest (value, item) pairs; ties go to the lower item. No value may be NaN. An
/// object reuses its buffers, so a result is valid until the next call.
class TopKSelector {
 public:
  /// Returns the k smallest of `values` that are at most `max_value`, in ascending order.
  std::span<const Key> select(std::span<const float> values, std::span<const Id> items,
                              std::size_t k, float max_value = kInfinity);
  /// Returns the k smallest unsorted, with up to k/4 more, and any that tie with those.
  std::span<const Key> select_unsorted(std::span<const float> values, std::span<const Id> items,
                                       std::size_t k);
  /// Returns the keys of the values that are at most `bound`, unsorted.
  std::span<const Key> filter(float bound, std::span<const float> values,
                              std::span<const Id> items);

  /// Starts a streaming selection of the k smallest.
  void reset(std::size_t k) {
    k_ = k;
    limit_ = kInfinity;
    values_.clear();
    items_.clear();
  }

  void push(float value, Id item) {
    if (value > limit_) return;
    values_.push_back(value);
    items_.push_back(item);
    if (values_.size() / 3 > k_ + 16) get_sorted();
  }
  void push(std::span<const float> values, std::span<const Id> items);

  /// Values above this can no longer be among the smallest.
  float limit() const { return limit_; }

  /// Returns the k smallest values pushed since reset(), in ascending order.
  std::span<const Key> get_sorted();

 private:
  std::size_t k_ = 0;
  float limit_ = kInfinity;
  std::vector<float> values_;
  std::vector<Id> items_;
  std::vector<Key> keys_;
};

}  // namespace twinwalk
