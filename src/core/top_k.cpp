#include "core/top_k.hpp"

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/top_k.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace twinwalk::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Ints = hn::CappedTag<std::int32_t, 16>;
using Floats = hn::Rebind<float, Ints>;
constexpr std::size_t kLanes = hn::MaxLanes(Ints());

template <class Mask>
HWY_INLINE hn::Vec<Ints> increment_where(hn::Vec<Ints> counts, Mask mask) {
  const auto int_mask = hn::RebindMask(Ints(), mask);
  if constexpr (kLanes < 16) return hn::Sub(counts, hn::VecFromMask(Ints(), int_mask));
  return hn::IfThenElse(int_mask, hn::Add(counts, hn::Set(Ints(), 1)),
                        counts);  // a masked addition
}

// Magnitudes order like their bit patterns. The compiler vectorizes this for each target.
float FindMaxMagnitude(std::span<const float> values) {
  std::int32_t bits = 0;
  for (const float x : values) bits = std::max(bits, std::bit_cast<std::int32_t>(x) & INT32_MAX);
  return std::bit_cast<float>(bits);
}

// Inlined, this becomes a "rep movs", whose startup cost exceeds a short copy.
HWY_NOINLINE void copy_keys(const Key* from, std::span<Key> to) {
  std::copy_n(from, to.size(), to.begin());
}

// A rank sort for few keys; returns false if there are more than kMaxSize. Highway's own sort
// makes a system call each time, which costs more.
bool SortByRank(std::span<Key> keys) {
  const Ints d;
  constexpr std::size_t kMaxSize = 14 * kLanes + 32;
  const std::size_t size = keys.size();
  if (size > kMaxSize || size == 0) return size == 0;
  HWY_ALIGN std::int32_t values[kMaxSize];  // upper halves, for signed SIMD comparison
  HWY_ALIGN std::int32_t ranks[kMaxSize];
  const std::size_t step = 2 * kLanes;
  hn::Store(hn::Zero(d), d, values + (size - 1) / step * step);
  hn::Store(hn::Zero(d), d, values + (size - 1) / step * step + kLanes);
  for (std::size_t i = 0; i < size; ++i) values[i] = std::int32_t(keys[i] >> 32) ^ INT32_MIN;
  for (std::size_t i = 0; i < size; i += step) {
    const auto first = hn::Load(d, values + i);
    const auto second = hn::Load(d, values + i + kLanes);
    auto below_first = hn::Zero(d);
    auto below_second = hn::Zero(d);
#pragma GCC unroll 2
    for (std::size_t j = 0; j < size; ++j) {
      below_first = increment_where(below_first, hn::Lt(hn::Set(d, values[j]), first));
      below_second = increment_where(below_second, hn::Lt(hn::Set(d, values[j]), second));
    }
    hn::Store(below_first, d, ranks + i);
    hn::Store(below_second, d, ranks + i + kLanes);
  }
  std::array<Key, kMaxSize> sorted;
  std::size_t rank_sum = 0;
  for (std::size_t i = 0; i < size; ++i) {
    sorted[ranks[i]] = keys[i];
    rank_sum += ranks[i];
  }
  if (2 * rank_sum != size * (size - 1)) {  // ties have one rank, and fill the next indices
    std::array<std::uint16_t, kMaxSize> tie_counts{};
    for (std::size_t i = 0; i < size; ++i) sorted[ranks[i] + tie_counts[ranks[i]]++] = keys[i];
    for (std::size_t i = 0; i < size; i += tie_counts[i]) {
      if (tie_counts[i] > 1) std::sort(&sorted[i], &sorted[i] + tie_counts[i]);
    }
  }
  copy_keys(sorted.data(), keys);
  return true;
}

// Bisects the range of the values' bit patterns, with one counting pass per iteration.
float FindKthBound(std::span<const float> values, std::size_t k, float max_value) {
  const std::size_t max_count = k + std::min(k / 4, 8 + k / 16);
  if (values.size() <= std::max<std::size_t>(max_count, 32)) return max_value;
  const Floats d;
  const float* last = &values.back() + 1 - kLanes;  // a vector that overlaps the one before it
  auto min_values = hn::LoadU(d, last);
  auto max_values = min_values;
  for (std::size_t back = kLanes; back < 16; back += kLanes) {
    min_values = hn::Min(min_values, hn::LoadU(d, last - back));
  }
  // The first pivot is the minimum of 16 values: small, but seldom an outlying overall minimum.
  Key middle = make_key(hn::GetLane(hn::MinOfLanes(d, min_values)), 0) >> 32;
  for (const float* p = values.data(); p < last; p += kLanes) {
    min_values = hn::Min(min_values, hn::LoadU(d, p));
    max_values = hn::Max(max_values, hn::LoadU(d, p));
  }
  Key low = make_key(hn::GetLane(hn::MinOfLanes(d, min_values)), 0) >> 32;
  Key high = make_key(std::min(hn::GetLane(hn::MaxOfLanes(d, max_values)), max_value), 0) >> 32;
  middle = std::min(middle, high);
  const auto overlap = hn::FirstN(d, -values.size() % kLanes);
  for (; low < high; middle = (low + high) / 2) {
    const auto bound = hn::Set(d, get_key_value(middle << 32));
    std::size_t count = hn::CountTrue(d, hn::AndNot(overlap, hn::Le(hn::LoadU(d, last), bound)));
#pragma GCC unroll 2
    for (const float* p = values.data(); p < last; p += kLanes) {
      count += hn::CountTrue(d, hn::Le(hn::LoadU(d, p), bound));
    }
    high = count >= k ? middle : high;
    low = count >= k ? low : middle + 1;
    if (count - k <= max_count - k) break;
  }
  return get_key_value(high << 32);
}

std::size_t FilterKeys(float bound, std::span<const float> values, const Id* items, Key* keys) {
  const Floats d;
  std::size_t count = 0;
  for (std::size_t first = 0; first < values.size(); first += 64) {
    const std::size_t size = std::min<std::size_t>(64, values.size() - first);
    std::uint64_t mask = 0;
    std::size_t j = 0;
    for (; j + kLanes <= size; j += kLanes) {
      std::uint8_t bits[8] = {};
      hn::StoreMaskBits(d, hn::Le(hn::LoadU(d, &values[first + j]), hn::Set(d, bound)), bits);
      mask |= std::uint64_t(bits[0] | bits[1] << 8) << j;
    }
    for (; j < size; ++j) mask |= std::uint64_t{values[first + j] <= bound} << j;
    for (; mask != 0; mask &= mask - 1) {
      const std::size_t index = first + std::countr_zero(mask);
      keys[count++] = make_key(values[index], items[index]);
    }
  }
  return count;
}

}  // namespace twinwalk::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace twinwalk {

HWY_EXPORT(FindMaxMagnitude);
float find_max_magnitude(std::span<const float> values) {
  return HWY_DYNAMIC_DISPATCH(FindMaxMagnitude)(values);
}

HWY_EXPORT(FindKthBound);
float find_kth_bound(std::span<const float> values, std::size_t k) {
  return HWY_DYNAMIC_DISPATCH(FindKthBound)(values, k, kInfinity);
}

HWY_EXPORT(SortByRank);
void sort_keys(std::span<Key> keys) {
  if (HWY_DYNAMIC_DISPATCH(SortByRank)(keys)) return;
  thread_local const hwy::Sorter sorter;
  sorter(keys.data(), keys.size(), hwy::SortAscending());
}

HWY_EXPORT(FilterKeys);
std::span<const Key> TopKSelector::filter(float bound, std::span<const float> values,
                                          std::span<const Id> items) {
  if (keys_.size() < values.size()) keys_.resize(values.size());
  Key* keys = keys_.data();
  return {keys, HWY_DYNAMIC_DISPATCH(FilterKeys)(bound, values, items.data(), keys)};
}

std::span<const Key> TopKSelector::select_unsorted(std::span<const float> values,
                                                   std::span<const Id> items, std::size_t k) {
  return filter(find_kth_bound(values, k), values, items);
}

std::span<const Key> TopKSelector::select(std::span<const float> values, std::span<const Id> items,
                                          std::size_t k, float max_value) {
  const float bound = HWY_DYNAMIC_DISPATCH(FindKthBound)(values, k, max_value);
  const std::size_t count = filter(bound, values, items).size();
  sort_keys({keys_.data(), count});
  return {keys_.data(), std::min(k, count)};
}

void TopKSelector::push(std::span<const float> values, std::span<const Id> items) {
  if (limit_ == kInfinity) limit_ = find_kth_bound(values, k_);
  for (const Key key : filter(limit_, values, items)) {
    values_.push_back(get_key_value(key));
    items_.push_back(get_key_item(key));
  }
  if (values_.size() / 3 > k_ + 16) get_sorted();
}

std::span<const Key> TopKSelector::get_sorted() {
  const std::span<const Key> keys = select(values_, items_, k_);
  values_.resize(keys.size());
  items_.resize(keys.size());
  std::ranges::transform(keys, values_.begin(), get_key_value);
  std::ranges::transform(keys, items_.begin(), get_key_item);
  if (keys.size() == k_) limit_ = keys.empty() ? -kInfinity : values_.back();
  return keys;
}

}  // namespace twinwalk
#endif
