#include <algorithm>
#include <cmath>

#include "core/buffer.hpp"
#include "core/errors.hpp"
#include "core/indices.hpp"
#include "linalg/union_find.hpp"
#include "twinwalk/graph/graph.hpp"

namespace twinwalk {
namespace {

void check_adjacency(const SparseMatrix& matrix, std::string_view name) {
  matrix.check(name);
  if (matrix.rows() == matrix.cols) return;
  throw_input_error("{} is {} × {}, expected a square matrix", name, matrix.rows(), matrix.cols);
}

// Stores a zero for each absent diagonal entry.
void complete_diagonal(SparseMatrix& matrix) {
  const std::vector<Id> nodes = make_id_range(0, matrix.rows());
  const auto has_loop = [&](Id i) { return std::ranges::count(matrix.row_columns(i), i) > 0; };
  if (std::ranges::all_of(nodes, has_loop)) return;
  std::vector<SparseEntry> entries;
  for (const Id i : nodes) {
    entries.push_back({i, i, 0});
    for (std::size_t e = matrix.offsets[i]; e < matrix.offsets[i + 1]; ++e) {
      entries.push_back({i, matrix.columns[e], matrix.values[e]});
    }
  }
  matrix = SparseMatrix::from_entries(matrix.rows(), matrix.cols, entries);
}

}  // namespace

Graph normalize_graph(SparseMatrix weights, double damping, double laziness) {
  check_adjacency(weights, "the weight matrix");
  if (laziness > 0) complete_diagonal(weights);
  std::vector<double> degrees = weights.compute_row_sums();
  std::vector<double> scales;
  resize_large(scales, degrees.size());
  for (std::size_t i = 0; i < degrees.size(); ++i) {
    if (degrees[i] <= 0) degrees[i] = 1;
    scales[i] = 1 / std::sqrt(degrees[i]);
  }
  const double off_diagonal_scale = damping * (1 - laziness);
  parallel_for(weights.rows(), 256, [&](std::size_t i, std::size_t end) {
    for (; i < end; ++i) {
      for (std::size_t e = weights.offsets[i]; e < weights.offsets[i + 1]; ++e) {
        weights.values[e] *= off_diagonal_scale * (scales[i] * scales[weights.columns[e]]);
        if (weights.columns[e] == static_cast<Id>(i)) weights.values[e] += damping * laziness;
      }
    }
  });
  return {std::move(weights), std::move(degrees), damping, /*symmetric=*/true};
}

std::vector<std::vector<Id>> find_connected_components(const SparseMatrix& edges) {
  check_adjacency(edges, "the edge matrix");
  std::vector<Id> labels = label_components(
      edges.rows(), [&](std::size_t i) { return edges.row_columns(i); },
      [&](std::size_t i, std::size_t e) { return edges.row_values(i)[e] != 0; });
  std::vector<std::vector<Id>> components;
  for (Id i = 0; i < std::ssize(labels); ++i) {  // replaces each root by its component's index
    labels[i] = labels[i] == i ? static_cast<Id>(components.size()) : labels[labels[i]];
    if (labels[i] == std::ssize(components)) components.emplace_back();
    components[labels[i]].push_back(i);
  }
  return components;
}

}  // namespace twinwalk
