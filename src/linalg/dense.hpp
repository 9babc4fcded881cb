#pragma once

#include "twinwalk/core/matrix.hpp"

// Dense linear algebra on the GEMM kernel, parallel over tiles of rows.
namespace twinwalk {

/// Returns A Bᵀ.
Matrix<double> multiply_transposed(const MatrixView<double>& a, const MatrixView<double>& b);
Matrix<float> multiply_transposed(const MatrixView<float>& a, const MatrixView<float>& b);

/// Returns A x.
std::vector<double> multiply(const MatrixView<double>& a, std::span<const double> x);

/// Returns the inverse of a symmetric `matrix`, of which only the lower triangle is read. Throws
/// Error if it is not positive definite.
template <class T>
Matrix<T> invert_positive_definite(Matrix<T> matrix);

}  // namespace twinwalk
