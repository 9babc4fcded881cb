#include "neighbors/exact_duplicates.hpp"

#include <string_view>
#include <unordered_map>

#include "core/indices.hpp"
#include "core/parallel.hpp"
#include "core/top_k.hpp"

namespace twinwalk {
namespace {

// Hashes and compares rows by value, so that −0, which rounding often produces, equals 0.
struct ByValue {
  template <class T>
  std::size_t operator()(std::span<const T> row) const {
    thread_local std::vector<T> values;
    values.resize(row.size());
    std::ranges::transform(row, values.begin(), [](T value) { return value + T{0}; });
    const auto* bytes = reinterpret_cast<const char*>(values.data());
    return std::hash<std::string_view>()({bytes, row.size_bytes()});
  }
  template <class T>
  bool operator()(std::span<const T> a, std::span<const T> b) const {
    return std::ranges::equal(a, b);
  }
};

// Returns, for each of the ascending `items`, the lowest with an equal get_row(item). The other ids
// below `item_count` get kNoItem.
template <class GetRow>
std::vector<Id> find_equal_rows(std::span<const Id> items, std::size_t item_count,
                                const GetRow& get_row) {
  // Only rows that collide on their 32 middle values are read in full; most data has none.
  std::vector<Id> representatives(item_count, kNoItem);
  std::vector<Key> keys(items.size());
  parallel_for(items.size(), 2048, [&](std::size_t i, std::size_t end) {
    for (; i < end; ++i) {
      const auto row = get_row(items[i]);
      const std::size_t length = std::min<std::size_t>(row.size(), 32);
      keys[i] = ByValue()(row.subspan((row.size() - length) / 2, length)) << 32 | items[i];
      representatives[items[i]] = items[i];
    }
  });
  sort_keys(keys);
  std::unordered_map<decltype(get_row(0)), Id, ByValue, ByValue> first_items;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const auto collides = [&](std::size_t j) {
      return j < keys.size() && keys[j] >> 32 == keys[i] >> 32;
    };
    if (!collides(i - 1) && !collides(i + 1)) continue;
    const Id item = get_key_item(keys[i]);
    representatives[item] = first_items.try_emplace(get_row(item), item).first->second;
  }
  return representatives;
}

}  // namespace

std::vector<Id> find_exact_duplicates(std::span<const Dataset> views) {
  const std::size_t n = views[0].size();
  std::vector<Id> items = make_id_range(0, n);
  const auto compare_rows = [&](const auto& matrix) {
    return find_equal_rows(items, n, [&](Id item) { return matrix.row(item); });
  };
  Matrix<Id> representatives(n, views.size());
  for (std::size_t v = 0; v < views.size(); ++v) {
    const Dataset& view = views[v];
    if (view.kind() == Kind::neighbors || view.kind() == Kind::transition || view.size() != n ||
        (view.kind() != Kind::vectors && view.values().cols() != n)) {
      return items;
    }
    std::vector<Id> in_view = view.double_values().empty() ? compare_rows(view.values())
                                                           : compare_rows(view.double_values());
    if (views.size() == 1 || in_view == items) return in_view;
    for (std::size_t i = 0; i < n; ++i) representatives(i, v) = in_view[i];
  }
  return compare_rows(representatives);
}

std::vector<Id> find_exact_duplicates(const VectorStore& vectors, std::span<const Id> items) {
  return find_equal_rows(items, vectors.size(), [&](Id item) {
    return std::span(vectors.row(item), vectors.dimensions());
  });
}

std::vector<std::uint64_t> hash_rows(const Dataset& data) {
  std::vector<std::uint64_t> hashes(data.size());
  for (std::size_t r = 0; r < hashes.size(); ++r) {
    hashes[r] = data.double_values().empty() ? ByValue()(data.values().row(r))
                                             : ByValue()(data.double_values().row(r));
  }
  return hashes;
}

}  // namespace twinwalk
