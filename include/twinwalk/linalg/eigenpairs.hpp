#pragma once

#include <vector>

#include "twinwalk/core/matrix.hpp"

namespace twinwalk {

struct Eigenpairs {
  /// The eigenvalues, in descending order.
  std::vector<double> values;
  /// The eigenvectors: a row for each node, and an orthonormal column for each eigenvalue.
  Matrix<double> vectors;
};

}  // namespace twinwalk
