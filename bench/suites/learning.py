"""Quality of label and cluster against scikit-learn and graphlearning."""

import warnings
from collections.abc import Iterator

import numpy as np
from sklearn import datasets
from sklearn.metrics import normalized_mutual_info_score

from bench import learning_peers as peers
from bench.datasets import LabeledDataset, load_fashion_mnist, load_labeled_dataset
from bench.harness import Settings, print_table
from bench.learning import run_cluster, run_label

DATASET_NAMES = ("orl", "coil20", "digits", "cub10")
TRIAL_COUNT = 50  # the mean of ten still varies by 2 points


def _save_dataset(settings: Settings, vectors: np.ndarray, labels: np.ndarray) -> LabeledDataset:
    np.save(settings.work_directory / "subset.npy", vectors.astype(np.float32))
    return LabeledDataset(settings.work_directory / "subset.npy", labels)


def _measure_accuracies(
    settings: Settings, dataset: LabeledDataset, counts: np.ndarray | int
) -> np.ndarray:
    vectors, labels = np.load(dataset.path).astype(np.float64), dataset.labels
    graph = peers.build_poisson_graph(vectors)
    scores = []
    for trial in range(TRIAL_COUNT):
        known_rows = peers.sample_known_rows(labels, counts, trial)
        results = (
            peers.run_label_spreading(vectors, known_rows, labels),
            peers.run_poisson_learning(graph, known_rows, labels),
            run_label(settings, dataset.path, known_rows, labels).result,
        )
        scores.append([peers.compute_accuracy(result, labels, known_rows) for result in results])
    return np.mean(scores, axis=0)


def _measure_one_label(settings: Settings) -> Iterator[list[object]]:
    rows = []
    for name in DATASET_NAMES:
        rows.append(_measure_accuracies(settings, load_labeled_dataset(settings, name), 1))
        yield [name, *rows[-1]]
    yield ["mean", *np.mean(rows, axis=0)]


def _measure_unbalanced(settings: Settings) -> Iterator[list[object]]:
    """Subsample the classes by fractions that decrease geometrically from 1 to 1/8."""
    for name in DATASET_NAMES[1:]:
        full_dataset = load_labeled_dataset(settings, name)
        sizes = np.bincount(full_dataset.labels)
        sizes = (sizes * np.geomspace(1, 1 / 8, len(sizes))).astype(int)
        rows = peers.sample_known_rows(full_dataset.labels, sizes, 0)
        dataset = _save_dataset(
            settings, np.load(full_dataset.path)[rows], full_dataset.labels[rows]
        )
        yield [name, "one per class", *_measure_accuracies(settings, dataset, 1)]
        yield [name, "10%", *_measure_accuracies(settings, dataset, np.maximum(sizes // 10, 1))]


def _generate_cluster_datasets(settings: Settings) -> Iterator[tuple[str, LabeledDataset]]:
    yield (
        "two moons",
        _save_dataset(settings, *datasets.make_moons(500, noise=0.06, random_state=3)),
    )
    circles = datasets.make_circles(600, noise=0.05, factor=0.5, random_state=3)
    yield "two circles", _save_dataset(settings, *circles)
    blobs = datasets.make_blobs([400, 200, 100, 50, 50, 30], 20, cluster_std=5, random_state=3)
    yield "unequal Gaussians", _save_dataset(settings, *blobs)
    yield "iris", _save_dataset(settings, *datasets.load_iris(return_X_y=True))
    yield "Fashion-MNIST, 2,000", load_fashion_mnist(settings, 2000)
    for name in DATASET_NAMES:
        yield name, load_labeled_dataset(settings, name)


def _measure_clustering(settings: Settings) -> Iterator[list[object]]:
    for name, dataset in _generate_cluster_datasets(settings):
        class_count = int(dataset.labels.max()) + 1
        automatic = run_cluster(settings, dataset.path).result
        results = (
            peers.run_spectral_clustering(np.load(dataset.path).astype(np.float32), class_count),
            run_cluster(settings, dataset.path, "--clusters", class_count).result,
            automatic,
        )
        scores = [100 * normalized_mutual_info_score(dataset.labels, result) for result in results]
        yield [name, class_count, *scores, automatic.max() + 1]


def run_suite(settings: Settings) -> None:
    warnings.simplefilter("ignore")  # the peers warn of disconnected graphs and early stops
    header = ["dataset", "classes", "SpectralClustering", "twinwalk", "automatic K", "K chosen"]
    print_table("Cluster: NMI", header, _measure_clustering(settings))
    methods = ["LabelSpreading", "Poisson", "twinwalk"]
    print_table(
        "Label: accuracy from one label per class",
        ["dataset", *methods],
        _measure_one_label(settings),
    )
    header = ["dataset", "known", *methods]
    print_table("Label: accuracy on unbalanced classes", header, _measure_unbalanced(settings))
