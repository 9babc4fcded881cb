#pragma once

#include <cstddef>
#include <functional>

#include "twinwalk/linalg/eigenpairs.hpp"

namespace twinwalk {

template <class T>
using BlockProduct = std::function<void(const Matrix<T>& block, Matrix<T>& product)>;

/// A symmetric matrix M with eigenvalues in [0, ceiling], given as a matrix-free operator.
struct SymmetricOperator {
  std::size_t size = 0;
  double ceiling = 1;
  /// A residual is relative to the distance of its eigenvalue from this value.
  double origin = 0;
  /// Sets `product` to M `block`; both have the same shape.
  BlockProduct<double> apply;
  /// The same in single precision, which a loose tolerance allows. It may be empty.
  BlockProduct<float> apply_float;
};

/// Returns the `count` largest eigenpairs, by Chebyshev-filtered subspace iteration. Unlike
/// Lanczos, a block method resolves repeated eigenvalues, and its products fill SIMD registers. It
/// starts from the columns of `guess`, if any. Vectors after the first `count` have not converged.
Eigenpairs compute_largest_eigenpairs(const SymmetricOperator& matrix, std::size_t count,
                                      double tolerance, const Matrix<double>& guess = {});

}  // namespace twinwalk
