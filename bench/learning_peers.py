"""The peers of label and cluster, at the settings that their own examples use."""

import signal
import time
import warnings
from collections.abc import Callable
from concurrent.futures.process import BrokenProcessPool
from typing import Any

import graphlearning
import numpy as np
from scipy.sparse.csgraph import connected_components
from sklearn.cluster import SpectralClustering
from sklearn.semi_supervised import LabelSpreading

from bench.datasets import LabeledDataset
from bench.harness import Measurement, measure_peer

TIMEOUT_SECONDS = 20
CLUSTERING_PEERS = ["SpectralClustering", "SpectralClustering, LOBPCG"]


def sample_known_rows(labels: np.ndarray, counts: np.ndarray | int, seed: int) -> np.ndarray:
    """Return `counts` random rows of each class."""
    rng = np.random.default_rng(seed)
    class_counts = np.broadcast_to(counts, labels.max() + 1)
    return np.concatenate(
        [
            rng.choice(np.flatnonzero(labels == label), count, replace=False)
            for label, count in enumerate(class_counts)
        ]
    )


def compute_accuracy(predicted: np.ndarray, labels: np.ndarray, known_rows: np.ndarray) -> float:
    """Return the accuracy in percent on the rows that are not in `known_rows`."""
    return 100 * float(np.delete(predicted == labels, known_rows).mean())


def run_label_spreading(
    vectors: np.ndarray, known_rows: np.ndarray, labels: np.ndarray
) -> np.ndarray:
    partial_labels = np.full(len(vectors), -1)
    partial_labels[known_rows] = labels[known_rows]
    return LabelSpreading("knn", alpha=0.99, n_jobs=-1).fit(vectors, partial_labels).transduction_


def build_poisson_graph(vectors: np.ndarray) -> object:
    return graphlearning.weightmatrix.knn(vectors, 10)


def run_poisson_learning(graph: object, known_rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
    # Its default solver does not converge on a disconnected graph.
    solver = "conjugate_gradient" if connected_components(graph)[0] == 1 else "gradient_descent"
    model = graphlearning.ssl.poisson(graph, solver=solver)
    return model.fit_predict(known_rows, labels[known_rows])


def run_spectral_clustering(
    vectors: np.ndarray, cluster_count: int, solver: str = "arpack"
) -> np.ndarray:
    model = SpectralClustering(
        cluster_count, affinity="nearest_neighbors", eigen_solver=solver, random_state=0, n_jobs=-1
    )
    return model.fit_predict(vectors)


def _prepare_peer(name: str, dataset: LabeledDataset, known_rows: Any) -> Callable[[], np.ndarray]:
    warnings.simplefilter("ignore")
    vectors, labels = np.load(dataset.path), dataset.labels
    class_count = int(labels.max()) + 1
    calls = {
        "LabelSpreading": lambda: run_label_spreading(vectors, known_rows, labels),
        "graphlearning": lambda: run_poisson_learning(
            build_poisson_graph(vectors), known_rows, labels
        ),
        CLUSTERING_PEERS[0]: lambda: run_spectral_clustering(vectors, class_count),
        CLUSTERING_PEERS[1]: lambda: run_spectral_clustering(vectors, class_count, "lobpcg"),
    }
    signal.alarm(TIMEOUT_SECONDS)
    return calls[name]


def measure_with_timeout(
    name: str, dataset: LabeledDataset, known_rows: Any, repeat_count: int = 1
) -> Measurement | None:
    """Return None if the peer exceeds TIMEOUT_SECONDS."""
    start = time.monotonic()
    try:
        return measure_peer(_prepare_peer, name, dataset, known_rows, repeat_count=repeat_count)
    except BrokenProcessPool:
        if time.monotonic() - start < TIMEOUT_SECONDS:
            raise
        return None
