#pragma once

#include <span>

#include "twinwalk/core/matrix.hpp"
#include "twinwalk/core/sparse.hpp"

namespace twinwalk {

/// Sets yᵢ = scaleᵢ uᵢ + Σⱼ mᵢⱼ xⱼ for each row i of `rows` in order; an empty `scale` is zero. The
/// blocks may alias, and with x = y and a triangular matrix this is a triangular solve.
void spmm_rows(const SparseMatrix& matrix, std::span<const Id> rows, std::span<const double> scale,
               const double* u, const double* x, double* y, std::size_t width);

inline void spmm_rows(const SparseMatrix& matrix, std::span<const Id> rows,
                      std::span<const double> scale, const Matrix<double>& u,
                      const Matrix<double>& x, Matrix<double>& y) {
  spmm_rows(matrix, rows, scale, u.data(), x.data(), y.data(), y.cols());
}

/// Sets y = diag(scale) u + M x, on all threads.
void spmm(const SparseMatrix& matrix, std::span<const double> scale, const double* u,
          const double* x, Matrix<double>& y);
void spmm(const SparseMatrix& matrix, std::span<const double> scale, const float* u, const float* x,
          Matrix<float>& y);

/// Sets y to the sum of weights[e] × row rows[e] of x, which has y.size() columns.
void combine_rows(std::span<const Id> rows, std::span<const double> weights, const float* x,
                  std::span<float> y);

/// Returns M x.
Matrix<double> multiply(const SparseMatrix& matrix, const Matrix<double>& x);

}  // namespace twinwalk
