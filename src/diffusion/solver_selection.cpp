#include "diffusion/solver_selection.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace twinwalk {
namespace {

SupportSize get_support_size(const GraphSummary& graph, const Workload& workload,
                             const SolverThresholds& t) {
  const std::size_t k = std::min(workload.k, graph.node_count);
  const std::size_t single = graph.symmetric
                                 ? t.support_per_result * k + t.support_base
                                 : t.directed_support_per_result * k + t.directed_support_base;
  if (workload.task == Task::weighted_rows) return {single, single};
  if (!graph.symmetric) return {single, single + t.directed_batch_margin};
  // The walks of a batch overlap more in a small graph.
  return {single, std::clamp(graph.node_count / 3, 3 * single / 2, 3 * single)};
}

Solver select_row_solver(const GraphSummary& graph, const Workload& workload, SupportSize support,
                         const SolverThresholds& t) {
  const std::size_t n = graph.node_count;
  const bool is_weighted = workload.task == Task::weighted_rows;
  if (is_weighted && graph.symmetric) {
    if (n <= t.max_dense_query_nodes) return Solver::dense;
    if (n <= t.max_row_cache_nodes && workload.k <= t.max_row_cache_k) return Solver::row_cache;
  }
  const Accuracy accuracy = is_weighted ? Accuracy::order : workload.accuracy;
  const bool needs_all_values = accuracy == Accuracy::all_values;
  const bool needs_exact_rows = workload.task == Task::component_rows || needs_all_values ||
                                (accuracy == Accuracy::top_values && n <= t.max_exact_top_nodes);
  if (!needs_exact_rows && n > (graph.symmetric ? t.max_dense_nodes : t.max_directed_dense_nodes) &&
      n > (graph.symmetric ? 1 : 2) * support.max_nodes) {
    return Solver::local;
  }
  // A directed walk can need thousands of iterations, so one dense solve is faster than one a row.
  if (!graph.symmetric) return Solver::dense;
  const bool needs_double = needs_all_values || graph.damping > t.max_single_precision_damping;
  if (!is_weighted &&
      n <= (needs_double || graph.rows_decay ? t.max_inverse_nodes : t.max_fast_inverse_nodes)) {
    return Solver::dense;
  }
  return needs_double ? Solver::multilevel_cg : Solver::ssor_cg;
}

Solver select_repeated_product_solver(const GraphSummary& graph, double tolerance,
                                      const SolverThresholds& t) {
  if (graph.symmetric) {
    return graph.entry_count <= t.max_cholesky_entries ? Solver::cholesky : Solver::multilevel_cg;
  }
  const bool is_walk_long = graph.node_count * (1 - graph.damping) <
                            -t.max_dense_nodes_per_iteration * std::log(tolerance);
  return is_walk_long ? Solver::dense : Solver::directed;
}

}  // namespace

std::string_view to_string(Solver solver) {
  constexpr std::array kNames{"dense",         "local",     "row_cache", "ssor_cg",
                              "multilevel_cg", "coarse_cg", "cholesky",  "directed"};
  return kNames[static_cast<std::size_t>(solver)];
}

GraphSummary summarize_graph(const Graph& graph) {
  return {graph.size(), graph.transition.values.size(), graph.symmetric, graph.damping};
}

SolverPlan select_solver(const GraphSummary& graph, const Workload& workload,
                         const SolverThresholds& thresholds) {
  const SolverThresholds& t = thresholds;
  const std::size_t n = graph.node_count;
  SolverPlan plan{.solver = graph.symmetric ? Solver::multilevel_cg : Solver::directed};
  switch (workload.task) {
    case Task::node_rows:
    case Task::weighted_rows:
    case Task::component_rows:
      plan.support = get_support_size(graph, workload, t);
      plan.solver = select_row_solver(graph, workload, plan.support, t);
      break;
    case Task::repeated_product:
      plan.solver = select_repeated_product_solver(graph, workload.tolerance, t);
      break;
    case Task::repeated_resolvent:
      if (n <= t.max_dense_resolvent_nodes) plan.solver = Solver::dense;
      break;
    case Task::approximate_resolvent:
      if (t.min_nodes_per_coarse_source * workload.source_node_count < n) {
        plan.solver = Solver::coarse_cg;
      }
      break;
    case Task::product:
    case Task::resolvent:
      break;
  }
  if (plan.solver == Solver::row_cache) {
    plan.support = {t.row_cache_min_support, t.row_cache_max_support};
  }
  plan.use_coarse_levels = n >= t.min_multilevel_nodes && graph.damping >= t.min_multilevel_damping;
  plan.use_dense_square = graph.entry_count > t.max_sparse_square_density * n * n;
  // Doubling costs as much as the first bound's sparse iterations; the second limits their memory.
  plan.max_series_iterations =
      n == 0 ? 0 : std::min(3 * n * n / (graph.entry_count + 4 * n), n / 4);
  plan.use_inverse_operator =
      plan.solver == Solver::multilevel_cg &&
      workload.inverse_norm * (1 - graph.damping) < t.max_inverse_spectrum_width;
  plan.use_coarse_guess =
      n >= t.coarse_guess_base_nodes + t.coarse_guess_nodes_per_pair * std::min(workload.k, n);
  return plan;
}

}  // namespace twinwalk
