#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include "diffusion/solver_selection.hpp"
#include "twinwalk/graph/graph.hpp"

namespace twinwalk {

class BatchPartition;

/// Where walks start: source r is the node nodes[r] or, if `weights` is set, row r of that matrix.
struct Sources {
  std::span<const Id> nodes;  ///< distinct
  const SparseMatrix* weights = nullptr;

  std::size_t size() const { return weights != nullptr ? weights->rows() : nodes.size(); }
};

/// Receives rows of S Q: row r of `values` belongs to source sources[r], and has a column for each
/// of `nodes`. All other entries count as 0. Each source comes once. Several threads call it at
/// once, and the arguments are valid only during the call.
using RowSink = std::function<void(std::span<const Id> sources, std::span<const Id> nodes,
                                   const MatrixView<float>& values)>;

/// Computes with Q = Σₜ Aᵗ(Aᵀ)ᵗ of one graph, by the plan that select_solver returns. It caches
/// what later calls can reuse. Thread-safe. A source's result does not depend on the other sources
/// of its call, on earlier calls or on the thread count. Throws Error if a solver diverges.
class AffinitySolver {
 public:
  /// `graph` must outlive the solver. Construction is O(1).
  explicit AffinitySolver(const Graph& graph, const SolverThresholds& thresholds = {});
  ~AffinitySolver();

  /// Computes each source's row, at least where its `k` largest entries lie, and returns the
  /// solver that ran (if components differ, that of the largest one with a source). With k = kAll
  /// the rows are complete. Entries below the solver's error may be slightly negative.
  Solver compute_rows(const Sources& sources, std::size_t k, const RowSink& sink,
                      Accuracy accuracy = Accuracy::order) const;
  /// Returns the n × n matrix Q, with Accuracy::all_values.
  Matrix<float> compute_dense_affinity() const;

  /// Returns Q B, for a `block` B with a row for each node, to a relative residual of `tolerance`.
  /// The first call may factorize or form Q for the later ones (Task::repeated_product).
  Matrix<double> apply(const Matrix<double>& block, double tolerance) const;
  /// Returns the same by an iterative solver, with no such setup cost (Task::product).
  Matrix<double> apply_once(const Matrix<double>& block, double tolerance) const;
  /// Sets y = diag(scale) Q diag(scale) x, by the solver of `apply`. x and y have the same shape.
  void apply_scaled(std::span<const double> scale, const Matrix<double>& x, Matrix<double>& y,
                    double tolerance) const;

  /// Returns (I − A)⁻¹ B in the same way, for a symmetric graph (Task::resolvent).
  Matrix<double> apply_resolvent(const Matrix<double>& block, double tolerance) const;
  /// Approximates apply_resolvent in a fraction of its time, on the coarsened graph, where walks
  /// appear somewhat longer. `source_node_count` is the number of nodes at which `block` may be
  /// nonzero; if it is too large for a smooth result, this is apply_resolvent.
  Matrix<double> apply_resolvent_approximately(const Matrix<double>& block, double tolerance,
                                               std::size_t source_node_count = 0) const;
  /// Returns the n × n matrix (I − A)⁻¹ of a symmetric graph; T is float or double. It is faster
  /// than apply_resolvent where get_solver(Task::repeated_resolvent) is Solver::dense.
  template <class T>
  Matrix<T> compute_dense_resolvent() const;

  /// Returns the solver of a product: Task::repeated_product for `apply`, Task::resolvent for
  /// apply_resolvent.
  Solver get_solver(Task task, double tolerance = 1e-8) const;

 private:
  struct Cache;

  SolverPlan select_plan(const Workload& workload) const;
  BatchPartition& get_batches() const;
  void compute_batch_rows(std::span<const Id> nodes, SupportSize size, const RowSink& sink) const;
  Solver compute_component_rows(std::span<const Id> nodes, Accuracy accuracy,
                                const RowSink& sink) const;
  void compute_weighted_rows(const SparseMatrix& weights, const SolverPlan& plan,
                             const RowSink& sink) const;

  const Graph& graph_;
  SolverThresholds thresholds_;
  std::unique_ptr<Cache> cache_;
};

}  // namespace twinwalk
