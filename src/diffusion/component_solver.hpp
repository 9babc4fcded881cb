#pragma once

#include <optional>

#include "diffusion/affinity_solver.hpp"
#include "diffusion/local_solver.hpp"

namespace twinwalk {

/// Computes complete rows of Q on one or more connected components, by Solver::dense, ssor_cg or
/// multilevel_cg. No row affects another. Thread-safe. The graph must outlive it.
class ComponentSolver {
 public:
  /// `nodes` are those of the components, in ascending order.
  ComponentSolver(const Graph& graph, std::span<const Id> nodes, const Workload& workload,
                  const SolverThresholds& thresholds);

  Solver solver() const { return solver_; }

  /// Passes the row of sources[s] to `sink` as that of ids[s]. The sources refer to positions in
  /// `nodes`, and Solver::dense needs unit sources.
  void compute_rows(std::span<const Source> sources, std::span<const Id> ids,
                    const RowSink& sink) const;

 private:
  MatrixView<float> solve_block(std::span<const Source> sources, LocalSolver& workspace) const;

  Graph subgraph_;  // empty if `nodes` are all of the graph's
  const Graph& graph_;
  Solver solver_;
  std::vector<Id> column_nodes_;  // in the original graph's numbering
  Matrix<double> dense_;
  std::optional<AffinitySolver> multilevel_;
  std::vector<Id> ssor_order_;
  float ssor_tolerance_;
};

}  // namespace twinwalk
