#pragma once

#include "neighbors/vector_store.hpp"

namespace twinwalk {

/// Returns the distance matrix of a small store, by GEMM. It is symmetric, 0 between duplicates,
/// and within a relative error of about 1e-5 of compute_distances.
Matrix<float> compute_pairwise_distances(const VectorStore& vectors);

}  // namespace twinwalk
