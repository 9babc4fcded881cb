#pragma once

#include "graph/coarsening.hpp"

namespace twinwalk {

/// Returns twice the theoretical iteration bound of conjugate gradients, for A's spectral radius.
std::size_t get_max_iterations(double radius, double tolerance);

/// Throws Error if `iteration` exceeds `max_iterations`.
void check_convergence(std::size_t iteration, std::size_t max_iterations, double tolerance);

/// Solves (I − sign A) X = B for a symmetric graph by preconditioned conjugate gradients, on all
/// threads. The preconditioner is an additive multilevel approximation of M⁻¹ for M = I − sign A:
/// the inverse of its diagonal, plus the same on successively coarser graphs, which reduce the
/// smooth error components. The graph must outlive the solver.
class MultilevelCgSolver {
 public:
  /// The coarse levels need sign = 1. Without them, this is the Jacobi preconditioner.
  MultilevelCgSolver(const Graph& graph, double sign, bool use_coarse_levels);

  /// Each column has a SIMD lane, its own coefficients and its own stopping test. The first
  /// iteration uses only the diagonal, which solves for a unit source's own entry, and `tolerance`
  /// is relative to the residual after it. Throws Error above get_max_iterations.
  Matrix<double> solve(const Matrix<double>& b, double tolerance) const;

 private:
  struct Level {
    Coarsening coarse;
    std::vector<double> inverse_diagonal;
  };
  /// A level's workspace in one solve.
  struct LevelBlocks {
    Matrix<double> residual, correction;
  };

  /// Sets blocks[0].correction to the coarse term z of M⁻¹r, and adds r·Pz to `sums`. P is the
  /// prolongation from the first coarse level to the nodes.
  void compute_correction(const double* r, std::span<LevelBlocks> blocks,
                          std::span<double> sums) const;
  /// Sets `x` to the solution for the right-hand sides in `r`, which it overwrites.
  void solve_block(double tolerance, std::size_t width, double* r, double* x) const;

  const Graph& graph_;
  double sign_;
  std::vector<double> inverse_diagonal_;
  std::vector<Level> levels_;
};

}  // namespace twinwalk
