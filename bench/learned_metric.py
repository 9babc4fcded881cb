"""twinwalk's learned metric in NumPy, with a different random sample than the library's.

The constants mirror MetricParameters in src/neighbors/learned_metric.hpp.
"""

import numpy as np
from scipy.linalg import eigh

from bench.retrieval_peers import compute_squared_distances, select_smallest

SAMPLE_SIZE = 3000
ANCHOR_COUNT = 1000
PAIRS_PER_ANCHOR = 3
MAX_PAIR_LENGTH = 3  # in median lengths
RANK = 32
# The metric is the identity if the leading eigenvalues hold less than this fraction of the trace,
# and has full strength from FLAT_MASS + MASS_RANGE on.
FLAT_MASS = 0.28
MASS_RANGE = 0.25
RIDGE = 0.01
RELATIVE_RIDGE = 0.25
WHITENING_EXPONENT = 1.25
RADIAL_EXPONENT = 0.75
MAX_RADIAL_EIGENVALUE = 0.125


def apply_learned_metric(items: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Fit the metric to `items`, and return `vectors` transformed by it."""
    sample = items[np.random.default_rng(0).permutation(len(items))[:SAMPLE_SIZE]]
    anchors = sample[:ANCHOR_COUNT]
    squared_distances = compute_squared_distances(anchors, sample)
    np.fill_diagonal(squared_distances, np.inf)
    neighbors = sample[select_smallest(squared_distances, PAIRS_PER_ANCHOR)]
    differences = (anchors[:, None] - neighbors).reshape(-1, items.shape[1])
    lengths = np.linalg.norm(differences, axis=1, keepdims=True)
    differences /= np.maximum(np.median(lengths[lengths > 0]), lengths / MAX_PAIR_LENGTH)
    covariance = differences.T @ differences

    dimension = len(covariance)
    leading = [max(0, dimension - RANK), dimension - 1]
    eigenvalues, axes = eigh(covariance / np.trace(covariance), subset_by_index=leading)
    eigenvalues = eigenvalues.clip(0)  # ascending
    strength = min(1, (eigenvalues.sum() - FLAT_MASS) / MASS_RANGE)
    if strength <= 0:
        return vectors

    ridge = RIDGE + RELATIVE_RIDGE * eigenvalues[-1]
    scales = ((eigenvalues[0] + ridge) / (eigenvalues + ridge)) ** (WHITENING_EXPONENT * strength)
    centered = vectors - sample.mean(axis=0)
    whitened = centered + (centered @ axes * (scales - 1)) @ axes.T
    exponent = RADIAL_EXPONENT * strength * max(0, 1 - eigenvalues[-1] / MAX_RADIAL_EIGENVALUE)
    norms = np.linalg.norm(whitened, axis=1, keepdims=True)
    return (whitened / np.where(norms > 0, norms, 1) ** exponent).astype(np.float32)
