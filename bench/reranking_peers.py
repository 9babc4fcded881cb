"""Published re-ranking methods in NumPy, with their common default parameters.

Each maps n vectors, the items and the queries together, to n x n dissimilarities. The papers assume
unit vectors. On other vectors, neighbors are still found by Euclidean distance, so that each method
starts from the same lists as plain search, and cosines are those of the centered vectors.
"""

import numpy as np
from scipy import sparse

from bench.retrieval_peers import (
    compute_distances,
    load_k_reciprocal,
    select_smallest,
)


def normalize_rows(matrix: np.ndarray) -> np.ndarray:
    return matrix / np.maximum(np.linalg.norm(matrix, axis=1, keepdims=True), 1e-30)


def make_sparse_rows(
    columns: np.ndarray, values: np.ndarray, column_count: int
) -> sparse.csr_array:
    """Return the matrix whose row i has values[i] in columns[i]."""
    offsets = np.arange(len(columns) + 1) * columns.shape[1]
    shape = len(columns), column_count
    return sparse.csr_array((values.flatten(), columns.flatten(), offsets), shape)


def _has_unit_rows(vectors: np.ndarray) -> bool:
    return bool(np.allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-3))


def _compute_cosines(vectors: np.ndarray) -> np.ndarray:
    directions = vectors if _has_unit_rows(vectors) else normalize_rows(vectors - vectors.mean(0))
    return directions @ directions.T


def _build_weight_matrix(cosines: np.ndarray, ids: np.ndarray, exponent: float) -> sparse.csr_array:
    """Return the matrix with max(cosine, 0) ** `exponent` at each (i, ids[i, r])."""
    weights = np.take_along_axis(cosines, ids, axis=1).clip(0) ** exponent
    return make_sparse_rows(ids, weights, len(ids))


def _find_neighbors(vectors: np.ndarray, count: int) -> np.ndarray:
    """Return each vector's `count` nearest vectors, itself first."""
    distances = compute_distances(vectors)
    np.fill_diagonal(distances, -1)
    return select_smallest(distances, min(count, len(vectors)))


def rerank_by_query_expansion(vectors: np.ndarray, k: int = 5, alpha: float = 3) -> np.ndarray:
    """Alpha-weighted query expansion (Radenovic, Tolias and Chum), applied to the items too.

    Each vector becomes the mean of its `k` nearest, itself included, weighted by cosine ** `alpha`.
    """
    weights = _build_weight_matrix(_compute_cosines(vectors), _find_neighbors(vectors, k), alpha)
    expanded = weights @ vectors / weights.sum(axis=1)[:, None]
    return compute_distances(normalize_rows(expanded) if _has_unit_rows(vectors) else expanded)


def rerank_by_k_reciprocal(vectors: np.ndarray) -> np.ndarray:
    """k-reciprocal encoding (Zhong et al.) by torchreid, with k1 20, k2 6 and lambda 0.3."""
    return load_k_reciprocal()(compute_distances(vectors))


def rerank_by_gnn(
    vectors: np.ndarray, k1: int = 26, k2: int = 7, layer_count: int = 2, cosine_weight: float = 0.3
) -> np.ndarray:
    """GNN re-ranking (Zhang et al.).

    A node's feature is its row of the `k1`-NN adjacency matrix. Each layer symmetrizes the features
    and sums those of the `k2` nearest nodes, weighted by squared cosine. The similarity blends the
    cosine of the features with that of the vectors, which has weight `cosine_weight`.
    """
    ids = _find_neighbors(vectors, k1)
    features = make_sparse_rows(ids, np.ones(ids.shape, np.float32), len(ids)).toarray()
    cosines = _compute_cosines(vectors)
    propagation = _build_weight_matrix(cosines, ids[:, :k2], 2)
    for _ in range(layer_count):
        features = normalize_rows(propagation @ (features + features.T))
    return -((1 - cosine_weight) * (features @ features.T) + cosine_weight * cosines)


def rerank_by_offline_diffusion(
    vectors: np.ndarray,
    k: int = 50,
    truncation_size: int = 1000,
    alpha: float = 0.99,
    gamma: float = 3,
    iteration_count: int = 20,
) -> np.ndarray:
    """Offline diffusion (Yang et al.): the negated cosine of two diffused rows.

    S is the normalized mutual `k`-NN graph with weights cosine ** `gamma`. Row i solves
    (I - `alpha` S) x = e_i, restricted to the `truncation_size` nearest nodes of i, by
    `iteration_count` conjugate gradient iterations.
    """
    ids = _find_neighbors(vectors, truncation_size)
    node_count = len(ids)
    directed = _build_weight_matrix(_compute_cosines(vectors), ids[:, 1:k], gamma)
    mutual = directed.minimum(directed.T)
    scaling = sparse.diags_array((mutual.sum(axis=1) + 1e-12) ** -0.5)
    laplacian = sparse.eye_array(node_count) - alpha * scaling @ mutual @ scaling
    laplacian = laplacian.tocsr().astype(np.float32)

    features = np.empty((node_count, node_count), np.float32)
    for nodes in np.array_split(np.arange(node_count), node_count // 64 + 1):
        features[nodes] = _solve_truncated(laplacian, ids[nodes], iteration_count).T
    features = normalize_rows(features)
    return -(features @ features.T)


def _solve_truncated(
    matrix: sparse.csr_array, supports: np.ndarray, iteration_count: int
) -> np.ndarray:
    """Column j solves matrix x = e_supports[j, 0] on the rows and columns supports[j], by CG."""
    columns = np.arange(len(supports))
    mask, residual, solution = np.zeros((3, matrix.shape[0], len(supports)), np.float32)
    mask[supports, columns[:, None]] = 1
    residual[supports[:, 0], columns] = 1
    direction = residual.copy()
    squared_norms = np.ones(len(supports), np.float32)
    for _ in range(iteration_count):
        product = mask * (matrix @ direction)
        step_sizes = squared_norms / (np.einsum("ij,ij->j", direction, product) + 1e-20)
        solution += step_sizes * direction
        residual -= step_sizes * product
        previous_norms, squared_norms = squared_norms, np.einsum("ij,ij->j", residual, residual)
        direction = residual + squared_norms / (previous_norms + 1e-20) * direction
    return solution
