#pragma once

#include <optional>

#include "diffusion/solver_selection.hpp"

// The dense Q of a graph, and products with the Q of a directed graph, in double precision.
namespace twinwalk {

/// Returns the number of iterations of eq. 6 that bounds each entry's error by `tolerance`, or
/// nothing if it exceeds `max_iterations`. A is non-negative, with row sums up to graph.damping.
std::optional<std::size_t> count_series_iterations(const Graph& graph, double tolerance,
                                                   std::size_t max_iterations);

/// Returns Q `block` by the series of eq. 6. Throws Error if the series does not converge.
Matrix<double> apply_directed_affinity(const Graph& graph, const Matrix<double>& block,
                                       double tolerance);

/// Runs `iterations` of Q ← AQAᵀ + I (eq. 6), each at a cost of n × entries.
Matrix<double> solve_by_series(const SparseMatrix& a, std::size_t iterations);

/// Runs Q ← Q + PQPᵀ, P ← P², which doubles the number of terms in each iteration at a cost of n³,
/// until each entry's error is below `tolerance`. Throws Error if that does not converge.
Matrix<double> solve_by_doubling(const SparseMatrix& a, double tolerance);

/// Returns (I − A²)⁻¹ for a symmetric graph, and otherwise the faster of the two above.
Matrix<double> solve_dense_affinity(const Graph& graph, const SolverPlan& plan, double tolerance);

}  // namespace twinwalk
