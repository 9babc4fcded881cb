#pragma once

#include <span>
#include <vector>

#include "twinwalk/graph/graph.hpp"

namespace twinwalk {

/// The sparse Cholesky factorization of I + sign A, for a symmetric A of spectral radius below 1.
/// The cost of a solve depends on neither the damping nor the weights.
class CholeskySolver {
 public:
  /// Throws Error if the matrix is not positive definite.
  CholeskySolver(const Graph& graph, double sign);

  /// Sets y = (I + sign A)⁻¹ diag(scale) x; x and y may alias.
  void solve(std::span<const double> scale, const Matrix<double>& x, Matrix<double>& y) const;

 private:
  /// The negated strict triangles of L D Lᵀ, in the graph's own numbering.
  SparseMatrix lower_;
  SparseMatrix upper_;
  std::vector<double> inverse_pivots_;
  std::vector<Id> forward_order_;
  std::vector<Id> backward_order_;
};

}  // namespace twinwalk
