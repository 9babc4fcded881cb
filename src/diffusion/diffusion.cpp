#include "twinwalk/diffusion/diffusion.hpp"

#include <algorithm>
#include <limits>

#include "core/errors.hpp"
#include "core/indices.hpp"
#include "core/memory.hpp"
#include "core/parallel.hpp"
#include "core/top_k.hpp"
#include "diffusion/affinity_solver.hpp"
#include "graph/reordering.hpp"

namespace twinwalk {
namespace {

void check_sources(const Graph& graph, const Matrix<double>& sources) {
  if (sources.rows() == graph.size()) return;
  throw_input_error("the sources have {} rows, but the graph has {} nodes", sources.rows(),
                    graph.size());
}

}  // namespace

Matrix<float> compute_dense_affinity(const Graph& graph) {
  return AffinitySolver(graph).compute_dense_affinity();
}

void require_dense_affinity_memory(std::size_t n) {
  require_memory(4.0 * n * n, "the dense affinity matrix",
                 "set `top` to keep only each row's largest entries");
}

SparseMatrix compute_sparse_affinity(const Graph& graph, std::size_t top) {
  const std::size_t n = graph.size();
  top = std::min(top, n);
  if (top == 0) return SparseMatrix::from_entries(n, n, {});
  require_memory(36.0 * n * top, "the sparse affinity matrix", "reduce `top`");
  // Local batches need locality order, which a caller's graph need not have.
  std::vector<Id> order = make_id_range(0, n);
  const Workload workload{Task::node_rows, top, Accuracy::top_values};
  if (select_solver(summarize_graph(graph), workload).solver == Solver::local) {
    log_message(
        fmt::format("above {} items, each row is solved on a subgraph around its item, "
                    "which lowers its values but preserves most of their order",
                    SolverThresholds().max_exact_top_nodes));
    order_for_solving(graph.transition, {&order, 1});
  }
  const bool is_reordered = !std::ranges::is_sorted(order);
  const Graph reordered = is_reordered ? extract_subgraph(graph, order) : Graph();

  std::vector<SparseEntry> entries(n * top, {kNoItem, kNoItem, 0});
  const auto store_largest = [&](auto sources, auto nodes, const MatrixView<float>& values) {
    TopKSelector selector;
    std::vector<float> negated(nodes.size());
    for (std::size_t r = 0; r < sources.size(); ++r) {
      std::ranges::transform(values.row(r), negated.begin(), std::negate());
      const Id row = order[sources[r]];
      SparseEntry* entry = &entries[row * top];
      for (const Key key :
           selector.select(negated, nodes, top, -std::numeric_limits<float>::min())) {
        *entry++ = {row, order[get_key_item(key)], -get_key_value(key)};
      }
    }
  };
  AffinitySolver(is_reordered ? reordered : graph)
      .compute_rows({make_id_range(0, n)}, top, store_largest, workload.accuracy);
  std::erase_if(entries, [](const SparseEntry& entry) { return entry.column == kNoItem; });
  return SparseMatrix::from_entries(n, n, entries);
}

Matrix<double> apply_affinity(const Graph& graph, const Matrix<double>& sources, double tolerance) {
  check_sources(graph, sources);
  return AffinitySolver(graph).apply_once(sources, tolerance);
}

Matrix<double> spread(const Graph& graph, const Matrix<double>& sources, double tolerance) {
  check_sources(graph, sources);
  if (!graph.symmetric) throw_input_error("spread needs a symmetric graph, got a directed one");
  return AffinitySolver(graph).apply_resolvent(sources, tolerance);
}

}  // namespace twinwalk
