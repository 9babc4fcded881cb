"""twinwalk.re_ranking against the k-reciprocal function that it replaces."""

import importlib.util
import runpy
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from bench.datasets import LabeledDataset, load_fashion_mnist, load_labeled_dataset
from bench.harness import Settings, print_table
from bench.package import twinwalk
from bench.retrieval_peers import compute_distances


def load_torchreid_function() -> Callable[..., np.ndarray]:
    package = importlib.util.find_spec("torchreid")  # importing it would need PyTorch
    return runpy.run_path(str(Path(package.origin).parent / "reid/utils/rerank.py"))["re_ranking"]


def generate_datasets(settings: Settings) -> Iterator[tuple[str, LabeledDataset]]:
    yield "Fashion-MNIST, 5,000", load_fashion_mnist(settings, 5000)
    for name in "mpeg7", "orl", "coil20", "digits", "holidays", "cub10":
        yield name, load_labeled_dataset(settings, name)


def measure_rows(settings: Settings) -> Iterator[list[object]]:
    rerank = partial(twinwalk.re_ranking, threads=settings.thread_count)
    methods = [
        lambda *matrices: matrices[0],
        load_torchreid_function(),
        rerank,
        partial(rerank, joint=True),
    ]
    for name, data in generate_datasets(settings):
        pairwise = compute_distances(np.load(data.path), data.kind)
        is_query = np.random.default_rng(0).random(len(pairwise)) < 0.2
        matrices = (
            pairwise[is_query][:, ~is_query],
            pairwise[is_query][:, is_query],
            pairwise[~is_query][:, ~is_query],
        )
        scores, seconds = [], []
        for method in methods:
            start = time.perf_counter()
            distances = method(*matrices)
            seconds.append(f"{time.perf_counter() - start:.3f}")
            lists = np.argsort(distances, axis=1, kind="stable")
            metrics = twinwalk.evaluate(
                lists, data.labels[~is_query], query_labels=data.labels[is_query]
            )
            scores.append(100 * metrics["map"])
        yield [name, *scores, *seconds[1:]]


def run_suite(settings: Settings) -> None:
    names = ["k-reciprocal", "twinwalk", "`joint=True`"]
    print_table(
        "re_ranking with a fifth of each dataset as queries",
        ["dataset", "mAP: plain", *names, f"seconds: {names[0]}", *names[1:]],
        measure_rows(settings),
    )
