#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "twinwalk/core/matrix.hpp"
#include "twinwalk/core/sparse.hpp"
#include "twinwalk/graph/graph.hpp"
#include "twinwalk/linalg/eigenpairs.hpp"

// Each connected component is solved separately, so every vector is zero outside one of them.
// Repeated eigenvalues are all found. `count` is clamped to the node count, and `tolerance` bounds
// each pair's relative residual. Each function throws Error if its solver does not converge.
namespace twinwalk {

/// Returns the `count` largest eigenpairs of the transition matrix A. Throws InputError for a
/// directed graph.
Eigenpairs compute_transition_eigenpairs(const Graph& graph, std::size_t count,
                                         double tolerance = 1e-6);

/// The relaxed normalized cut of the learned affinities (eq. 15 and 16): the largest eigenpairs of
/// Δ^−½ G Q G Δ^−½, where G = diag(weights) and Δ holds the row sums of G Q G. The values lie in
/// (0, 1]. Each component has one value of 1, and among these the larger components come first.
/// `weights` has a positive number for each node, or is empty for 1/√degree; otherwise this throws
/// InputError.
Eigenpairs compute_cut_eigenpairs(const Graph& graph, std::size_t count,
                                  std::span<const double> weights = {}, double tolerance = 1e-4);

}  // namespace twinwalk
