#include "diffusion/cholesky_solver.hpp"

#include <Eigen/SparseCholesky>

#include "core/errors.hpp"
#include "linalg/spmm.hpp"

namespace twinwalk {

CholeskySolver::CholeskySolver(const Graph& graph, double sign) {
  const SparseMatrix& transition = graph.transition;
  const auto size = static_cast<Id>(transition.rows());
  std::vector<Eigen::Triplet<double>> triplets;
  for (Id i = 0; i < size; ++i) {
    triplets.emplace_back(i, i, 1.0);
    for (std::size_t e = transition.offsets[i]; e < transition.offsets[i + 1]; ++e) {
      triplets.emplace_back(i, transition.columns[e], sign * transition.values[e]);
    }
  }
  Eigen::SparseMatrix<double> matrix(size, size);
  matrix.setFromTriplets(triplets.begin(), triplets.end());
  const Eigen::SimplicialLDLT<Eigen::SparseMatrix<double>> factor(matrix);
  const Eigen::VectorXd pivots = factor.vectorD();
  if (factor.info() != Eigen::Success || !(pivots.minCoeff() > 0)) {
    throw Error(fmt::format("I {} A is not positive definite; reduce `damping` ({})",
                            sign < 0 ? '-' : '+', graph.damping));
  }

  const auto& order = factor.permutationPinv().indices();
  forward_order_.assign(order.begin(), order.end());
  backward_order_.assign(forward_order_.rbegin(), forward_order_.rend());
  inverse_pivots_.resize(size);
  const Eigen::SparseMatrix<double>& triangle = factor.matrixL().nestedExpression();
  // Transposing sorts each row's columns, so this matrix can leave them unsorted.
  SparseMatrix unsorted{.cols = transition.cols};
  for (Id i = 0; i < size; ++i) {
    const Id permuted = factor.permutationP().indices()[i];
    inverse_pivots_[i] = 1 / pivots[permuted];
    for (Eigen::SparseMatrix<double>::InnerIterator entry(triangle, permuted); entry; ++entry) {
      unsorted.columns.push_back(forward_order_[entry.row()]);
      unsorted.values.push_back(-entry.value());
    }
    unsorted.offsets.push_back(unsorted.columns.size());
  }
  lower_ = unsorted.transpose();
  upper_ = lower_.transpose();
}

void CholeskySolver::solve(std::span<const double> scale, const Matrix<double>& x,
                           Matrix<double>& y) const {
  spmm_rows(lower_, forward_order_, scale, x, y, y);
  spmm_rows(upper_, backward_order_, inverse_pivots_, y, y, y);
}

}  // namespace twinwalk
