"""The tensor product graph paper's baselines. Each maps distances to similarities."""

import numpy as np
from scipy import sparse
from scipy.linalg import eigh


def compute_paper_weights(distances: np.ndarray) -> np.ndarray:
    """Return the kernel of `--preset paper`, on all pairs."""
    scales = np.sort(distances, axis=1)[:, 1:21].mean(axis=1)
    return np.exp(-0.5 * (distances / (0.125 * (scales[:, None] + scales))) ** 2)


def _normalize_row_sums(weights: np.ndarray) -> np.ndarray:
    return weights / weights.sum(axis=1, keepdims=True)


def run_classic_diffusion(distances: np.ndarray, iteration_count: int) -> np.ndarray:
    """Return the transition matrix to the power `iteration_count`."""
    return np.linalg.matrix_power(
        _normalize_row_sums(compute_paper_weights(distances)), iteration_count
    )


def run_lcdp(distances: np.ndarray, iteration_count: int) -> np.ndarray:
    """Locally constrained diffusion process: P <- K P K^T, with K the 10-NN transition matrix."""
    weights = compute_paper_weights(distances)
    is_neighbor = distances <= np.sort(distances, axis=1)[:, [9]]
    knn_transition = sparse.csr_matrix(_normalize_row_sums(weights * is_neighbor))
    scores = _normalize_row_sums(weights)
    for _ in range(iteration_count):
        scores = knn_transition @ (knn_transition @ scores.T).T
    return scores


def run_diffusion_maps(
    distances: np.ndarray, dimension: int, iteration_count: int = 2
) -> np.ndarray:
    """Return negated squared distances in the embedding by the leading nontrivial eigenvectors."""
    weights = compute_paper_weights(distances)
    scale = weights.sum(axis=1) ** -0.5
    last_index = len(weights) - 1
    eigenvalues, eigenvectors = eigh(
        weights * scale * scale[:, None], subset_by_index=[last_index - dimension, last_index - 1]
    )
    points = scale[:, None] * eigenvectors * eigenvalues**iteration_count
    squared_norms = (points**2).sum(axis=1)
    return 2 * points @ points.T - squared_norms - squared_norms[:, None]


def run_cdm(distances: np.ndarray, neighbor_count: int = 10) -> np.ndarray:
    """Contextual dissimilarity measure: rescale until all neighborhoods have the same radius."""
    for _ in range(10):
        radii = (
            np.partition(distances, neighbor_count, axis=1)[:, : neighbor_count + 1].sum(axis=1)
            + 1e-12
        )
        scale = np.sqrt(np.exp(np.log(radii).mean()) / radii)
        distances = distances * scale * scale[:, None]
    return -distances
