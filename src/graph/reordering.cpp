#include "graph/reordering.hpp"

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include "core/buffer.hpp"
#include "core/indices.hpp"
#include "core/top_k.hpp"

namespace twinwalk {
namespace {

constexpr std::size_t kLinksPerNode = 3;
constexpr Id kMaxLocalGap = 256;  // nodes whose indices differ by less count as nearby

Matrix<Id> find_heaviest_edges(const SparseMatrix& graph, std::span<const Id> nodes) {
  Matrix<Id> lists(nodes.size(), kLinksPerNode, kNoItem);
  parallel_for(nodes.size(), 4096, [&](std::size_t r, std::size_t end) {
    for (TopKSelector selector; r < end; ++r) {
      const Id i = nodes[r];
      selector.reset(kLinksPerNode);
      for (std::size_t e = graph.offsets[i]; e < graph.offsets[i + 1]; ++e) {
        if (graph.columns[e] != i) selector.push(-float(graph.values[e]), graph.columns[e]);
      }
      std::ranges::transform(selector.get_sorted(), lists.row(r).begin(), get_key_item);
    }
  });
  return lists;
}

// Returns whether most of the heaviest edges of a sample join nearby nodes.
bool has_locality(const SparseMatrix& graph) {
  const std::vector<Id> sample = sample_evenly(make_id_range(0, graph.rows()), 200);
  const Matrix<Id> links = find_heaviest_edges(graph, sample);
  std::size_t local_count = 0;
  for (std::size_t s = 0; s < sample.size(); ++s) {
    for (const Id j : links.row(s)) local_count += std::abs(j - sample[s]) < kMaxLocalGap ? 1 : 0;
  }
  return 2 * local_count > links.values().size();
}

}  // namespace

// Concatenates chains of items along the links by union-find, under an increasing length limit.
Reordering::Reordering(const MatrixView<Id>& lists) : new_index(lists.rows()) {
  const std::size_t n = lists.rows();
  const std::size_t rank_count = std::min(kLinksPerNode, lists.cols());
  std::vector<std::pair<Id, Id>> links;
  resize_large(links, rank_count * n);
  for (std::size_t i = 0; i < n; ++i) {
    for (std::size_t r = 0; r < rank_count; ++r) {
      links[r * n + i] = {i, lists(i, r) == kNoItem ? i : lists(i, r)};
    }
  }
  std::vector<Id> parents;  // a root is its chain's first item, and holds the negated length
  resize_large<Id>(parents, n, -1);
  std::vector<std::array<Id, 3>> joins;  // a chain, the chain appended to it, and at what offset
  joins.reserve(n);
  const auto find_root = [&](Id item) {
    Id root = item;
    while (parents[root] >= 0) root = parents[root];
    if (root != item) parents[item] = root;
    return root;
  };
  for (std::size_t max_length = 16; max_length < 4 * n && !links.empty(); max_length *= 4) {
    check_cancelled();
    std::size_t deferred_count = 0;
    for (const auto& link : links) {
      const Id a = find_root(link.first);
      const Id b = find_root(link.second);
      if (a == b) continue;
      if (std::cmp_greater(-(parents[a] + parents[b]), max_length)) {
        links[deferred_count++] = {a, b};
        continue;
      }
      joins.push_back({a, b, -parents[a]});
      parents[a] += std::exchange(parents[b], a);
    }
    links.resize(deferred_count);
  }
  for (Id item = 0, next = 0; item < std::ssize(parents); ++item) {
    if (parents[item] < 0) new_index[item] = std::exchange(next, next - parents[item]);
  }
  for (const auto& [a, b, offset] : std::views::reverse(joins))
    new_index[b] = new_index[a] + offset;
  old_index = invert_index_map(new_index, n);
}

Reordering::Reordering(const SparseMatrix& graph)
    : Reordering(find_heaviest_edges(graph, make_id_range(0, graph.rows()))) {}

void order_for_solving(const SparseMatrix& graph, std::span<std::vector<Id>> lists) {
  const auto is_long = [](const auto& nodes) { return nodes.size() >= kMinNodesToReorder; };
  if (std::ranges::none_of(lists, is_long) || has_locality(graph)) return;
  const Reordering order(graph);
  for (std::vector<Id>& nodes : lists) {
    if (is_long(nodes)) std::ranges::sort(nodes, {}, [&](Id i) { return order.new_index[i]; });
  }
}

Graph extract_subgraph(const Graph& graph, std::span<const Id> nodes) {
  Graph subgraph{graph.transition.extract_submatrix(nodes), {}, graph.damping, graph.symmetric};
  for (std::size_t i = 0; i < nodes.size() && !graph.degrees.empty(); ++i) {
    subgraph.degrees.push_back(graph.degrees[nodes[i]]);
  }
  return subgraph;
}

Matrix<Id> permute_lists(const MatrixView<Id>& lists, std::span<const Id> old_index,
                         std::span<const Id> new_index) {
  Matrix<Id> result = gather_large(lists, old_index);
  parallel_for(result.values().size(), 1 << 16, [&](std::size_t e, std::size_t end) {
    remap_ids(result.values().subspan(e, end - e), new_index);
  });
  return result;
}

}  // namespace twinwalk
