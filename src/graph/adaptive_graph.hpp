#pragma once

#include "graph/graph_parameters.hpp"
#include "graph/kernel.hpp"

// The default graph. docs/method.md gives the reasons for its rules.
namespace twinwalk {

/// Returns each item's neighbors by two-step similarity (AAᵀ), with hubs last, in the shape of
/// `ids`.
Matrix<Id> find_two_step_neighbors(const MatrixView<Id>& ids, const MatrixView<float>& distances);

/// Returns the symmetric weights for a kNN table, and sets `kernel` to the fitted kernel.
SparseMatrix compute_adaptive_weights(MatrixView<Id> ids, MatrixView<float> distances,
                                      Kernel& kernel);

}  // namespace twinwalk
