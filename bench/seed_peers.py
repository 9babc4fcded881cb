"""Other methods that rank from noisy seeds, in NumPy, all on the graph of `locate --method paper`.

LabelDiag and SpecFilter are reconstructed from secondary descriptions, and are not their authors'
code.
"""

import numpy as np
from scipy.linalg import eigh, solve
from sklearn.linear_model import Lasso

from bench.search_lists import SearchList, SeedRanking


def compute_squared_distances(vectors: np.ndarray) -> np.ndarray:
    products = vectors @ vectors.T
    squared_norms = products.diagonal()
    differences = squared_norms[:, None] + squared_norms - 2 * products
    squared_distances = np.maximum(differences, 0).astype(np.float64)
    np.fill_diagonal(squared_distances, np.inf)
    return squared_distances


def build_normalized_graph(squared_distances: np.ndarray, neighbor_count: int) -> np.ndarray:
    """Return S = D^-1/2 W D^-1/2, for a Gaussian kernel of fixed bandwidth on the kNN graph."""
    sorted_distances = np.sort(squared_distances, axis=1)
    last_rank = min(neighbor_count, len(squared_distances) - 1) - 1
    is_neighbor = squared_distances <= sorted_distances[:, [last_rank]]
    weights = np.exp(-squared_distances / (2 * np.median(sorted_distances[:, 9]))) * is_neighbor
    weights += weights.T
    scale = np.maximum(weights.sum(axis=1), 1e-300) ** -0.5
    return weights * scale * scale[:, None]


def _build_list_graph(search_list: SearchList) -> np.ndarray:
    return build_normalized_graph(
        compute_squared_distances(search_list.vectors), len(search_list.relevant) // 4
    )


def _diffuse_seeds(graph: np.ndarray, seeds: np.ndarray) -> SeedRanking:
    source = np.zeros(len(graph))
    source[seeds] = 1
    scores = solve(np.eye(len(graph)) - 0.8 * graph, source, assume_a="pos", check_finite=False)
    return SeedRanking(np.argsort(-scores, kind="stable"), seeds)


def rank_by_lgc(search_list: SearchList) -> SeedRanking:
    """Learning with local and global consistency: eq. 7 from the unfiltered seeds."""
    return _diffuse_seeds(_build_list_graph(search_list), np.arange(search_list.seed_count))


def rank_by_label_diag(search_list: SearchList) -> SeedRanking:
    """Swap the seed of highest cost for the item of lowest cost, seed_count / 2 times."""
    graph = _build_list_graph(search_list)
    identity = np.eye(len(graph))
    cost = identity - np.linalg.inv(identity + (identity - graph) / 99)
    is_seed = np.arange(len(graph)) < search_list.seed_count
    for _ in range(search_list.seed_count // 2):
        gradient = cost @ is_seed
        worst = np.argmax(np.where(is_seed, gradient, -np.inf))
        best = np.argmin(np.where(is_seed, np.inf, gradient))
        is_seed[worst], is_seed[best] = False, True
    return _diffuse_seeds(graph, np.flatnonzero(is_seed))


def rank_by_spec_filter(search_list: SearchList) -> SeedRanking:
    """Keep the seeds that a sparse sum of the 20 smoothest eigenvectors fits best."""
    graph = _build_list_graph(search_list)
    values, vectors = eigh(np.eye(len(graph)) - graph, subset_by_index=[1, 20])
    design = np.vstack([vectors[: search_list.seed_count], np.diag(np.sqrt(np.maximum(values, 0)))])
    selected = np.ones(search_list.seed_count, bool)
    for _ in range(5):
        target = np.r_[selected, np.zeros(20)]
        strength = 0.1 * abs(design.T @ target).max() / len(design)
        model = Lasso(strength, fit_intercept=False).fit(design, target)
        fit = model.predict(design)[: search_list.seed_count]
        selected = fit >= 0.7 * fit.max()
    return _diffuse_seeds(graph, np.flatnonzero(selected))


def rank_by_paper_method(search_list: SearchList) -> SeedRanking:
    """The algorithm of `locate --method paper`."""
    size, seed_count = len(search_list.relevant), search_list.seed_count
    squared_distances = compute_squared_distances(search_list.vectors)
    graph = build_normalized_graph(squared_distances, size // 4)
    kernel = np.linalg.inv(np.eye(size) - 0.9 * graph)
    weighted = kernel.sum(axis=1)[:, None] * kernel[:, :seed_count]
    gram = kernel[:seed_count] @ weighted
    fit = kernel @ (
        weighted
        @ np.linalg.solve(gram + 10 * gram.trace() * np.eye(seed_count), np.ones(seed_count))
    )
    selected = np.flatnonzero(fit >= fit.mean())
    if len(selected) < 12 or selected[1] >= seed_count:
        selected = np.arange(size)

    subgraph = build_normalized_graph(squared_distances[np.ix_(selected, selected)], size // 4)
    values, vectors = eigh(
        np.eye(len(selected)) - subgraph, subset_by_index=[0, 9], check_finite=False
    )
    seed_rows = vectors[selected < seed_count]
    normal_matrix = seed_rows.T @ seed_rows + np.diag(10 * np.maximum(values, 0) + 1e-9)
    fit = vectors @ np.linalg.solve(normal_matrix, seed_rows.sum(axis=0))
    return _diffuse_seeds(graph, selected[fit >= np.median(fit[selected < seed_count])])
