"""Precision against plain search on large datasets, and the stability of the top 10."""

from collections.abc import Iterator

import numpy as np

from bench.datasets import load_fashion_mnist, make_gaussian_mixture
from bench.harness import Settings, print_table
from bench.metrics import compute_overlap, compute_precision
from bench.package import twinwalk
from bench.retrieval_peers import find_exact_neighbors

# Both datasets are in random order, so the first rows are a random sample.
SCORED_QUERY_COUNT = 5000


def load_datasets(settings: Settings) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    data = make_gaussian_mixture(settings, 100_000, 8, 30, 1.5)
    yield "overlapping Gaussians, 100,000 x 8", np.load(data.path), data.labels
    data = load_fashion_mnist(settings, 70_000)
    training_rows = slice(10_000, None)
    vectors = np.load(data.path, mmap_mode="r")[training_rows]
    yield "Fashion-MNIST, 60,000 x 784", np.array(vectors), data.labels[training_rows]


def measure_precision(settings: Settings) -> Iterator[list[object]]:
    for name, vectors, labels in load_datasets(settings):
        plain = find_exact_neighbors(vectors, SCORED_QUERY_COUNT, 100)
        top_10, top_100 = (
            twinwalk.rerank(vectors, top=top, threads=settings.thread_count).ids[
                :SCORED_QUERY_COUNT
            ]
            for top in (10, 100)
        )
        precisions = [
            compute_precision(ids, labels) for ids in (plain[:, :10], top_10, plain, top_100)
        ]
        yield [name, *precisions, f"{compute_overlap(top_10, top_100[:, :10]):.3f}"]


def run_suite(settings: Settings) -> None:
    header = ["dataset", "P@10 plain", "twinwalk", "P@100 plain", "twinwalk", "top-10 overlap"]
    print_table("Precision on large datasets", header, measure_precision(settings))
