#pragma once

#include "neighbors/neighbor_table.hpp"
#include "twinwalk/core/sparse.hpp"

// The symmetric Gaussian kNN weights that `locate` diffuses on.
namespace twinwalk {

/// Both kernels take their scale from this many neighbors, so `knn` should be at least as wide.
inline constexpr std::size_t kGaussianScaleNeighbors = 10;

/// Returns the paper's weights on each node's `k` nearest. All nodes share one σ, since a local
/// scale would erase the differences in density that the method looks for.
SparseMatrix compute_global_scale_weights(const NeighborTableView& knn, std::size_t k);

/// Returns weights on each node's `k` nearest, with σ set by the neighborhoods at both ends. They
/// follow a cluster into its sparse regions.
SparseMatrix compute_local_scale_weights(const NeighborTableView& knn, std::size_t k);

/// Returns (W + Wᵀ)/2. The rows of W need not be sorted.
SparseMatrix symmetrize_weights(const SparseMatrix& weights);

}  // namespace twinwalk
