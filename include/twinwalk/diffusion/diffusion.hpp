#pragma once

#include <cstddef>

#include "twinwalk/core/matrix.hpp"
#include "twinwalk/core/sparse.hpp"
#include "twinwalk/graph/graph.hpp"

// A is the graph's transition matrix and n its node count. Each function throws Error if its solver
// does not converge, and InputError if the result does not fit in memory.
namespace twinwalk {

/// Returns the n × n matrix Q = Σₜ Aᵗ(Aᵀ)ᵗ, the limit of Q ← AQAᵀ + I (eq. 5 and 6).
Matrix<float> compute_dense_affinity(const Graph& graph);

/// Throws InputError if the dense Q of `n` nodes does not fit in the available memory.
void require_dense_affinity_memory(std::size_t n);

/// Returns the `top` largest positive entries of each row of Q, the diagonal included. `top` is
/// clamped to n. Above 12,000 nodes a row may be solved on a subgraph around its node, which lowers
/// its values but preserves most of their order.
SparseMatrix compute_sparse_affinity(const Graph& graph, std::size_t top);

/// Returns Q B for the n × m matrix B = `sources`, without forming Q, to a relative residual of
/// `tolerance`. Unit columns give exact rows of Q. Throws InputError unless B has n rows.
Matrix<double> apply_affinity(const Graph& graph, const Matrix<double>& sources,
                              double tolerance = 1e-8);

/// Returns (I − A)⁻¹ B, the standard diffusion of the columns of B = `sources`, to a relative
/// residual of `tolerance`. Throws InputError unless B has n rows and the graph is symmetric.
Matrix<double> spread(const Graph& graph, const Matrix<double>& sources, double tolerance = 1e-8);

}  // namespace twinwalk
