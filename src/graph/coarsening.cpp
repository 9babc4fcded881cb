#include "graph/coarsening.hpp"

#include <cmath>

#include "core/sparse_accumulator.hpp"
#include "core/statistics.hpp"
#include "core/top_k.hpp"

namespace twinwalk {
namespace {

constexpr double kMinExitFraction = 0.05;  // of the mean off-diagonal weight, to join an aggregate
constexpr double kStrongEdgeRatio = 4;     // an edge within this factor of the heaviest is strong

// A node with over 3/4 of its weight on unassigned nodes seeds an aggregate with its strong
// neighbors. Each other node then joins the aggregate of its heaviest edge, but one that walks
// seldom leave is a singleton. Returns the number of aggregates.
Id form_aggregates(const Graph& graph, std::vector<Id>& aggregate_of_node) {
  const SparseMatrix& a = graph.transition;
  std::vector<Id> seeded(a.rows(), kNoItem);
  Id count = 0;
  const std::vector<double> diagonal = a.diagonal();
  const double min_exit = kMinExitFraction * (graph.damping - compute_mean(diagonal));
  for (std::size_t i = 0; i < a.rows(); ++i) {
    if (graph.damping - diagonal[i] < min_exit && a.row_columns(i).size() > 1) seeded[i] = count++;
  }
  for (Id i = 0; i < std::ssize(seeded); ++i) {
    if (seeded[i] != kNoItem) continue;
    const auto columns = a.row_columns(i);
    const auto values = a.row_values(i);
    double heaviest = 0;
    double balance = 0;
    for (std::size_t e = 0; e < columns.size(); ++e) {
      const double weight = values[e] * (columns[e] != i);
      heaviest = std::max(heaviest, weight);
      balance += weight * (4 * (seeded[columns[e]] == kNoItem) - 3);
    }
    if (balance <= 0) continue;
    for (std::size_t e = 0; e < columns.size(); ++e) {
      Id& aggregate = seeded[columns[e]];
      if (aggregate == kNoItem && kStrongEdgeRatio * values[e] >= heaviest) aggregate = count;
    }
    seeded[i] = count++;
  }
  aggregate_of_node = seeded;
  parallel_for(a.rows(), 2048, [&](std::size_t i, std::size_t end) {
    for (; i < end; ++i) {
      Key best = make_key(0, 0);
      for (std::size_t e = a.offsets[i]; e < a.offsets[i + 1] && seeded[i] == kNoItem; ++e) {
        const Id aggregate = seeded[a.columns[e]];
        best = std::min(best, make_key(-float(a.values[e]) * (aggregate != kNoItem), aggregate));
      }
      if (get_key_value(best) < 0) aggregate_of_node[i] = get_key_item(best);
    }
  });
  return count;
}

// Returns PᵀAP, where row i of P has weights[i] in column aggregate_of_node[i].
SparseMatrix compute_galerkin_product(const SparseMatrix& a, const SparseMatrix& p_transposed,
                                      std::span<const Id> aggregate_of_node,
                                      std::span<const double> weights) {
  constexpr std::size_t kGrain = 128;
  const std::size_t count = p_transposed.rows();
  std::vector<std::vector<SparseEntry>> chunks(count / kGrain + 1);
  PerThread<SparseAccumulator> accumulators;
  parallel_for(count, kGrain, [&](std::size_t row, std::size_t end) {
    SparseAccumulator& sums = accumulators.local();
    std::vector<SparseEntry>& chunk = chunks[row / kGrain];
    std::vector<Id> targets;
    std::vector<double> amounts;
    for (; row < end; ++row) {
      sums.reset(count);
      for (const Id i : p_transposed.row_columns(row)) {
        const auto columns = a.row_columns(i);
        targets.resize(columns.size());
        amounts.resize(columns.size());
        for (std::size_t e = 0; e < columns.size(); ++e) {
          targets[e] = std::max(aggregate_of_node[columns[e]], 0);  // kNoItem has weight 0
          amounts[e] = a.row_values(i)[e] * weights[columns[e]];
        }
        sums.add(targets, amounts.data(), static_cast<float>(weights[i]));
      }
      for (const Id column : sums.touched()) chunk.push_back({Id(row), column, sums[column]});
    }
  });
  std::vector<SparseEntry> entries;
  for (const auto& chunk : chunks) entries.insert(entries.end(), chunk.begin(), chunk.end());
  return SparseMatrix::from_entries(count, count, entries);
}

}  // namespace

std::optional<Coarsening> coarsen_graph(const Graph& graph) {
  const std::size_t n = graph.size();
  std::vector<Id> aggregates;
  const std::size_t count = form_aggregates(graph, aggregates);
  if (count == 0 || 3 * count > 2 * n || graph.degrees.size() != n) return std::nullopt;

  std::vector<double> degrees(count);
  for (std::size_t i = 0; i < n; ++i) {
    if (aggregates[i] != kNoItem) degrees[aggregates[i]] += graph.degrees[i];
  }
  std::vector<double> weights(n);
  SparseMatrix p{.cols = count};
  for (std::size_t i = 0; i < n; ++i) {
    if (aggregates[i] != kNoItem) {
      weights[i] = std::sqrt(graph.degrees[i] / degrees[aggregates[i]]);
      p.columns.push_back(aggregates[i]);
      p.values.push_back(weights[i]);
    }
    p.offsets.push_back(p.columns.size());
  }
  SparseMatrix p_transposed = p.transpose();
  Graph coarse{compute_galerkin_product(graph.transition, p_transposed, aggregates, weights),
               std::move(degrees), graph.damping, /*symmetric=*/true};
  return Coarsening{std::move(coarse), std::move(p), std::move(p_transposed)};
}

}  // namespace twinwalk
