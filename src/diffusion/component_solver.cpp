#include "diffusion/component_solver.hpp"

#include <algorithm>

#include "core/indices.hpp"
#include "core/memory.hpp"
#include "core/parallel.hpp"
#include "diffusion/dense_solver.hpp"
#include "graph/reordering.hpp"
#include "linalg/transpose.hpp"

namespace twinwalk {
namespace {

constexpr double kDenseTolerance = 1e-5;  // a bound on every entry, far above the typical error
constexpr double kMultilevelTolerance = 1e-8;
// Rounding errors scale with the neighboring entries, so even in single precision more iterations
// resolve smaller entries.
constexpr float kSsorTolerance = 1e-6F;
constexpr float kDecayingSsorTolerance = 1e-15F;

// Whether over 1% of the nonzero entries are near kSsorTolerance, relative to their row's maximum.
bool has_decaying_rows(const MatrixView<float>& rows) {
  std::size_t nonzero_count = 0;
  std::size_t small_count = 0;
  for (std::size_t r = 0; r < rows.rows(); ++r) {
    const float limit = 10 * kSsorTolerance * std::ranges::max(rows.row(r));
    for (const float value : rows.row(r)) {
      nonzero_count += value != 0 ? 1 : 0;
      small_count += value != 0 && value < limit ? 1 : 0;
    }
  }
  return 100 * small_count > nonzero_count;
}

}  // namespace

ComponentSolver::ComponentSolver(const Graph& graph, std::span<const Id> nodes,
                                 const Workload& workload, const SolverThresholds& thresholds)
    : subgraph_(nodes.size() < graph.size() ? extract_subgraph(graph, nodes) : Graph()),
      graph_(nodes.size() < graph.size() ? subgraph_ : graph),
      solver_(select_solver(summarize_graph(graph_), workload, thresholds).solver),
      column_nodes_(nodes.begin(), nodes.end()),
      ssor_tolerance_(kSsorTolerance) {
  GraphSummary summary = summarize_graph(graph_);
  if (solver_ == Solver::ssor_cg) {
    ssor_order_ = make_id_range(0, nodes.size());
    order_for_solving(graph_.transition, {&ssor_order_, 1});
    LocalSolver workspace;
    summary.rows_decay = has_decaying_rows(
        solve_block(make_unit_sources(sample_evenly(ssor_order_, kBatchSize)), workspace));
    if (summary.rows_decay) ssor_tolerance_ = kDecayingSsorTolerance;
  }
  const SolverPlan plan = select_solver(summary, workload, thresholds);
  solver_ = plan.solver;
  if (solver_ == Solver::ssor_cg) {
    column_nodes_ = gather_ids(nodes, ssor_order_);
  } else if (solver_ == Solver::multilevel_cg) {
    multilevel_.emplace(graph_, thresholds);
  } else {
    require_memory((graph.symmetric ? 8.0 : 40.0) * nodes.size() * nodes.size(),
                   "the dense affinity matrix of a component", "reduce `top`");
    dense_ = solve_dense_affinity(graph_, plan, kDenseTolerance);
  }
}

MatrixView<float> ComponentSolver::solve_block(std::span<const Source> sources,
                                               LocalSolver& workspace) const {
  const std::size_t n = graph_.size();
  if (solver_ == Solver::ssor_cg) {
    workspace.set_support(graph_, ssor_order_);
    return workspace.solve(graph_, sources, ssor_tolerance_);
  }
  Matrix<float> rows(sources.size(), n);
  if (!multilevel_) {
    for (std::size_t r = 0; r < sources.size(); ++r) {
      std::ranges::copy(dense_.row(sources[r].nodes[0]), rows.row(r).begin());
    }
    return rows;
  }
  // The block always has its full width, so that the arithmetic does not depend on the other rows.
  Matrix<double> block(n, kBatchSize);
  for (std::size_t r = 0; r < sources.size(); ++r) {
    for (std::size_t e = 0; const Id node : sources[r].nodes) {
      block(node, r) = sources[r].weights[e++];
    }
  }
  block = multilevel_->apply_once(block, kMultilevelTolerance);
  for_each_entry_blocked(n, sources.size(),
                         [&](std::size_t j, std::size_t r) { rows(r, j) = block(j, r); });
  return rows;
}

void ComponentSolver::compute_rows(std::span<const Source> sources, std::span<const Id> ids,
                                   const RowSink& sink) const {
  PerThread<LocalSolver> workspaces;  // not the thread's own, which would retain these buffers
  parallel_for(kDiffusionStage, ids.size(), kBatchSize, [&](std::size_t begin, std::size_t end) {
    sink(ids.subspan(begin, end - begin), column_nodes_,
         solve_block(sources.subspan(begin, end - begin), workspaces.local()));
  });
}

}  // namespace twinwalk
