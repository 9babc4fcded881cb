#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "core/buffer.hpp"

namespace twinwalk {

/// Assigns local indices, in insertion order, to the few items that a local computation touches.
/// reset() is linear in the number of inserted items.
class LocalIndexMap {
 public:
  void reset(std::size_t item_count) {
    for (const Id item : items_) local_indices_[item] = kNoItem;
    items_.clear();
    if (local_indices_.size() < item_count) resize_large(local_indices_, item_count, kNoItem);
  }

  /// Returns the local index of `item`, or kNoItem.
  Id find(Id item) const { return local_indices_[item]; }
  const Id* table() const { return local_indices_.data(); }

  /// Returns the local index of `item`, and assigns the next one if it has none.
  Id insert(Id item) {
    if (local_indices_[item] == kNoItem) {
      items_.push_back(item);
      local_indices_[item] = static_cast<Id>(items_.size() - 1);
    }
    return local_indices_[item];
  }

  std::span<const Id> items() const { return items_; }

 private:
  std::vector<Id> local_indices_;
  std::vector<Id> items_;
};

/// A dense vector of sums with a list of its nonzeros, as in Gustavson's sparse matrix product.
class SparseAccumulator {
 public:
  /// Sets all sums to 0, in time linear in the number of touched items.
  void reset(std::size_t item_count) {
    for (const Id item : touched()) sums_[item] = 0;
    count_ = 0;
    if (sums_.size() < item_count) {
      resize_large(sums_, item_count);
      touched_.reserve(item_count + 1);
    }
  }

  /// Adds scale × amounts[e] to the sum of items[e], for each e. Requires amounts[e] >= 0.
  template <class T>
  void add(std::span<const Id> items, const T* amounts, float scale) {
    float* sums = sums_.data();
    Id* touched = touched_.data();
    std::size_t count = count_;
    for (std::size_t e = 0; e < items.size(); ++e) {
      const Id item = items[e];
      std::uint32_t old_bits = 0;
      std::memcpy(&old_bits, sums + item, sizeof old_bits);
      touched[count] = item;
      count += old_bits == 0 ? 1 : 0;  // branch-free, since new items are unpredictable
      sums[item] += scale * static_cast<float>(amounts[e]) + kMinTouchedSum;
    }
    count_ = count;
  }

  const float* address(Id item) const { return &sums_[item]; }
  float operator[](Id item) const { return sums_[item]; }
  std::span<const Id> touched() const { return {touched_.data(), count_}; }

 private:
  static constexpr float kMinTouchedSum = 1e-36F;  // keeps a touched sum nonzero

  std::vector<float> sums_;
  Buffer<Id> touched_;
  std::size_t count_ = 0;
};

}  // namespace twinwalk
