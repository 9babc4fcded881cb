#include "graph/incremental_update.hpp"

#include <cmath>
#include <utility>

#include "core/buffer.hpp"
#include "core/statistics.hpp"
#include "graph/graph_parameters.hpp"

namespace twinwalk {
namespace {

constexpr const GraphParameters& kParams = kGraphParameters;

// A node's factors that convert an old entry of A to a weight, and a weight to a new entry.
struct NodeScale {
  double to_weight;
  double to_entry;
};

// An added node gets a fraction of the mean degree, distributed like a query's start weights, and
// less if even its nearest neighbor is beyond the kernel's bandwidth.
SparseMatrix build_added_edges(const Graph& graph, std::size_t node_count,
                               std::span<const Id> nodes, const NeighborTableView& table,
                               const Kernel& kernel) {
  const double mean_degree = compute_mean(graph.degrees);
  const SparseMatrix start = compute_start_weights(table, kernel.last_rank + 1, kernel);
  std::vector<SparseEntry> edges;
  for (auto i = static_cast<Id>(graph.size()); i < static_cast<Id>(node_count); ++i) {
    edges.push_back(
        {i, i, mean_degree * kParams.self_loop_weight / (1 + kParams.self_loop_weight)});
  }
  for (std::size_t r = 0; r < nodes.size(); ++r) {
    if (start.row_columns(r).empty()) continue;
    const double ratio = Kernel::compute_ratio(table.distances(r, 0), kernel.scales[nodes[r]],
                                               kernel.scales[table.ids(r, 0)]);
    const double exponent = std::clamp(kernel.sharpness * (1 - ratio * ratio), -20.0, 0.0);
    const double degree = mean_degree * kParams.added_degree_fraction * std::exp(exponent);
    for (std::size_t e = start.offsets[r]; e < start.offsets[r + 1]; ++e) {
      edges.push_back({nodes[r], start.columns[e], degree * start.values[e]});
      edges.push_back({start.columns[e], nodes[r], degree * start.values[e]});
    }
  }
  return SparseMatrix::from_entries(node_count, node_count, edges);
}

}  // namespace

// Inverts normalize_graph and applies it again, without storing the weights.
Graph update_graph_incrementally(const Graph& graph, std::span<const std::uint8_t> removed,
                                 std::span<const Id> added_nodes, const NeighborTableView& table,
                                 const Kernel& kernel) {
  const std::size_t n = removed.size();
  const SparseMatrix& old = graph.transition;
  const SparseMatrix added = build_added_edges(graph, n, added_nodes, table, kernel);
  const bool has_removals = std::ranges::any_of(removed, std::identity());
  const double off_diagonal_scale = graph.damping * (1 - kParams.laziness);
  const double diagonal[] = {0, graph.damping * kParams.laziness};  // indexed by i == j
  std::vector<NodeScale> scales;
  resize_large(scales, n);
  for (std::size_t i = 0; i < graph.size(); ++i) {
    scales[i].to_weight = std::sqrt(graph.degrees[i] / off_diagonal_scale);
  }

  // Calls visit(column, weight) along the merge of row i of the old and the added weights.
  const auto for_each_edge = [&](Id i, const auto& visit) {
    std::size_t next = added.offsets[i];
    const std::size_t end = added.offsets[i + 1];
    const auto columns = i < Id(graph.size()) ? old.row_columns(i) : std::span<const Id>();
    for (std::size_t e = 0; e < columns.size(); ++e) {
      const Id j = columns[e];
      if (has_removals && j != i && (removed[i] | removed[j]) != 0) continue;
      for (; next < end && added.columns[next] < j; ++next) {
        visit(added.columns[next], added.values[next]);
      }
      const double entry = std::max(old.row_values(i)[e] - diagonal[j == i], 0.0);
      const double increment = next < end && added.columns[next] == j ? added.values[next++] : 0;
      visit(j, entry * (scales[i].to_weight * scales[j].to_weight) + increment);
    }
    for (; next < end; ++next) visit(added.columns[next], added.values[next]);
  };

  SparseMatrix a{.cols = n, .offsets = std::vector<std::size_t>(n + 1)};
  std::vector<double> degrees(n);
  parallel_for(n, 1024, [&](std::size_t i, std::size_t end) {
    for (; i < end; ++i) {
      const std::span<const double> increments = added.row_values(i);
      std::size_t& count = a.offsets[i + 1];
      double degree = has_removals || i >= graph.size() ? 0 : graph.degrees[i];
      if (has_removals) {
        for_each_edge(static_cast<Id>(i), [&](Id, double weight) {
          ++count;
          degree += weight;
        });
      } else if (increments.empty()) {
        count = old.row_columns(i).size();
      } else {
        for_each_edge(static_cast<Id>(i), [&](Id, double) { ++count; });
        degree = std::reduce(increments.begin(), increments.end(), degree);
      }
      degrees[i] = degree > 0 ? degree : 1;
      scales[i].to_entry = std::sqrt(off_diagonal_scale / degrees[i]);
    }
  });
  std::partial_sum(a.offsets.begin(), a.offsets.end(), a.offsets.begin());
  resize_large(a.columns, a.offsets.back());
  resize_large(a.values, a.offsets.back());
  parallel_for(n, 1024, [&](std::size_t i, std::size_t end) {
    for (std::size_t e = a.offsets[i]; i < end; ++i) {
      const auto next_columns = old.row_columns(std::min(i + 2, graph.size() - 1));
      for (const Id j : next_columns) __builtin_prefetch(&scales[j]);
      for_each_edge(static_cast<Id>(i), [&](Id j, double weight) {
        a.columns[e] = j;
        a.values[e++] = weight * (scales[i].to_entry * scales[j].to_entry) + diagonal[j == Id(i)];
      });
    }
  });
  return {std::move(a), std::move(degrees), graph.damping, /*symmetric=*/true};
}

}  // namespace twinwalk
