#include "neighbors/kd_tree.hpp"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>

#include "core/indices.hpp"
#include "core/parallel.hpp"
#include "neighbors/neighbor_table.hpp"
#include "neighbors/point_panels.hpp"

namespace twinwalk {
namespace {

constexpr std::size_t kLeafSize = PointPanels::kWidth;
using Point = std::array<float, kMaxTreeDimensions>;

// Along the axis, one side's points end at `low`, and the other's begin at `high`.
struct Split {
  std::size_t axis;
  float low;
  float high;
};

// A node is a range of leaves, and its split is stored at the index of its middle leaf.
struct Tree {
  std::size_t dimensions;
  float scale;  // a power of two that keeps squared distances within the range of float
  std::vector<Split> splits;
  std::vector<Id> items;  // in leaf order
  PointPanels leaves;

  // Clamping keeps an outlier finite, and can only reduce distances.
  float get_coordinate(const VectorStore& vectors, Id item, std::size_t axis) const {
    return std::clamp(vectors.row(item)[axis] * vectors.factor(item) * scale, -1e18F, 1e18F);
  }
};

// Returns the axis with the largest spread, and that spread: the upper quartile of the differences
// between sampled pairs.
std::pair<std::size_t, float> find_widest_axis(const VectorStore& vectors,
                                               std::span<const Id> items) {
  std::array<float, 15> differences;
  const std::vector<Id> sample = sample_evenly(items, 2 * differences.size());
  Point spreads{};
  for (std::size_t axis = 0; axis < vectors.dimensions(); ++axis) {
    const auto get_value = [&](Id item) { return vectors.row(item)[axis] * vectors.factor(item); };
    for (std::size_t i = 0; i < differences.size(); ++i) {
      differences[i] = std::abs(get_value(sample[i]) - get_value(sample[i + differences.size()]));
    }
    std::ranges::sort(differences);
    spreads[axis] = differences[11];
  }
  const auto* widest = std::ranges::max_element(spreads);
  return {widest - spreads.begin(), *widest};
}

// Sorts the items along their widest axis, and splits them after the first `count`.
Split split_items(const Tree& tree, const VectorStore& vectors, std::span<Id> items,
                  std::size_t count) {
  const std::size_t axis = find_widest_axis(vectors, items).first;
  std::vector<Key> keys(items.size());
  std::ranges::transform(items, keys.begin(), [&](Id item) {
    return make_key(tree.get_coordinate(vectors, item, axis), item);
  });
  sort_keys(keys);
  std::ranges::transform(keys, items.begin(), get_key_item);
  return {axis, get_key_value(keys[count - 1]), get_key_value(keys[count])};
}

Tree build_tree(const VectorStore& vectors, std::span<const Id> items) {
  const std::size_t leaves = (items.size() + kLeafSize - 1) / kLeafSize;
  const float spread = find_widest_axis(vectors, items).second;
  Tree tree{.dimensions = vectors.dimensions(),
            .scale = spread > 0 ? std::ldexp(1.0F, -std::clamp(std::ilogb(spread), -120, 120)) : 1,
            .splits = std::vector<Split>(leaves),
            .items = {items.begin(), items.end()}};
  for (std::vector<std::size_t> ends{0, leaves}; ends.size() <= leaves;) {  // a level at a time
    std::vector<std::size_t> next(2 * ends.size() - 1, leaves);
    parallel_for(ends.size() - 1, 1 + ends.size() / 16, [&](std::size_t node, std::size_t last) {
      for (; node < last; ++node) {
        const std::size_t first = next[2 * node] = ends[node];
        const std::size_t middle = next[2 * node + 1] = (first + ends[node + 1]) / 2;
        if (middle == first) continue;
        const std::size_t end = std::min(items.size(), ends[node + 1] * kLeafSize);
        tree.splits[middle] =
            split_items(tree, vectors, std::span(tree.items).first(end).subspan(first * kLeafSize),
                        (middle - first) * kLeafSize);
      }
    });
    next.erase(std::ranges::unique(next).begin(), next.end());
    ends = std::move(next);
  }
  Matrix<float> points(items.size(), tree.dimensions);
  for (std::size_t i = 0; i < items.size(); ++i) {
    for (std::size_t axis = 0; axis < tree.dimensions; ++axis) {
      points(i, axis) = tree.get_coordinate(vectors, tree.items[i], axis);
    }
  }
  tree.leaves = PointPanels(points);
  return tree;
}

// Groups the positions in `rows` by the leaf that contains the query, for cache locality.
IndexGroups group_rows_by_leaf(const Tree& tree, const VectorStore& queries,
                               std::span<const Id> rows) {
  std::vector<Id> leaves(rows.size());
  parallel_for(rows.size(), 2048, [&](std::size_t r, std::size_t last) {
    for (; r < last; ++r) {
      std::size_t first = 0;
      for (std::size_t end = tree.splits.size(); end - first > 1;) {
        const std::size_t middle = (first + end) / 2;
        const Split& split = tree.splits[middle];
        const bool is_left = tree.get_coordinate(queries, rows[r], split.axis) < split.high;
        first = is_left ? first : middle;
        end = is_left ? middle : end;
      }
      leaves[r] = static_cast<Id>(first);
    }
  });
  return IndexGroups::collect(tree.splits.size(), [&](const auto& add) {
    for (std::size_t r = 0; r < rows.size(); ++r) add(leaves[r], static_cast<Id>(r));
  });
}

class TreeSearcher {
 public:
  TreeSearcher(const Tree& tree, std::size_t k) : tree_(tree), k_(k) {}

  // Returns a small superset of the query's k nearest items, valid until the next call.
  std::span<const Id> find_candidates(const VectorStore& queries, Id query) {
    for (std::size_t axis = 0; axis < tree_.dimensions; ++axis) {
      query_[axis] = tree_.get_coordinate(queries, query, axis);
    }
    threshold_ = kInfinity;
    count_ = 0;
    max_count_ = k_;
    visit_node(0, tree_.splits.size());
    lower_threshold();
    filter_candidates();
    return {items_.data(), count_};
  }

 private:
  void visit_node(std::size_t first, std::size_t end) {
    if (end - first == 1) return scan_leaf(first);
    const std::size_t middle = (first + end) / 2;
    const auto [axis, low, high] = tree_.splits[middle];
    const float above_low = query_[axis] - low;
    const float below_high = high - query_[axis];
    const bool is_left = above_low < below_high;
    visit_node(is_left ? first : middle, is_left ? middle : end);

    const float old_offset = std::exchange(offsets_[axis], is_left ? below_high : above_low);
    float squared_distance = 0;
    for (std::size_t a = 0; a < tree_.dimensions; ++a)
      squared_distance += offsets_[a] * offsets_[a];
    if (squared_distance <= threshold_)
      visit_node(is_left ? middle : first, is_left ? end : middle);
    offsets_[axis] = old_offset;
  }

  void scan_leaf(std::size_t leaf) {
    if (items_.size() < count_ + kLeafSize) {
      items_.resize(2 * count_ + kLeafSize);
      squared_distances_.resize(items_.size());
    }
    tree_.leaves.compute_squared_distances(leaf, query_.data(), &squared_distances_[count_]);
    std::copy_n(&tree_.items[leaf * kLeafSize], tree_.leaves.get_point_count(leaf),
                &items_[count_]);
    count_ += tree_.leaves.get_point_count(leaf);
    if (count_ <= max_count_) return;
    if (threshold_ < kInfinity) filter_candidates();
    lower_threshold();
    max_count_ = 2 * count_ + 2 * kLeafSize;
  }

  // The margin covers rounding, which can order these values unlike the exact distances.
  void lower_threshold() {
    const float bound = find_kth_bound({squared_distances_.data(), count_}, k_);
    threshold_ = std::min(threshold_, bound * 1.00001F + FLT_MIN);
  }

  void filter_candidates() {
    const auto keys = selector_.filter(threshold_, {squared_distances_.data(), count_}, items_);
    std::ranges::transform(keys, squared_distances_.begin(), get_key_value);
    std::ranges::transform(keys, items_.begin(), get_key_item);
    count_ = keys.size();
  }

  const Tree& tree_;
  std::size_t k_;
  Point query_{};
  Point offsets_{};  // from the query to the node's bounding box, along each axis
  float threshold_ = kInfinity;
  std::size_t count_ = 0;      // the number of candidates
  std::size_t max_count_ = 0;  // the count above which the threshold is lowered
  std::vector<float> squared_distances_;
  std::vector<Id> items_;
  TopKSelector selector_;
};

}  // namespace

NeighborTable search_kd_tree(const VectorStore& vectors, std::span<const Id> items,
                             const VectorStore& queries, std::span<const Id> rows, std::size_t k,
                             bool exclude_self) {
  NeighborTable table = make_empty_table(rows.size(), k);
  const Tree tree = build_tree(vectors, items);
  const std::vector<Id> order = group_rows_by_leaf(tree, queries, rows).members;
  const std::size_t result_count = exclude_self ? k + 1 : k;
  parallel_for(kSearchStage, rows.size(), 128, [&](std::size_t begin, std::size_t end) {
    TreeSearcher searcher(tree, result_count);
    TopKSelector nearest;
    std::vector<float> distances;
    for (const Id r : std::span(order).subspan(begin, end - begin)) {
      __builtin_prefetch(&table.ids(r, 0), 1);  // rows are written in scattered order
      __builtin_prefetch(&table.ids(r, k - 1), 1);
      __builtin_prefetch(&table.distances(r, 0), 1);
      __builtin_prefetch(&table.distances(r, k - 1), 1);
      const std::span<const Id> candidates = searcher.find_candidates(queries, rows[r]);
      distances.resize(candidates.size());
      compute_distances(queries, rows[r], vectors, candidates, distances.data());
      write_table_row(table, r, nearest.select(distances, candidates, result_count),
                      exclude_self ? rows[r] : kNoItem);
    }
  });
  return table;
}

}  // namespace twinwalk
