"""Precision and time of rerank --top 100 with approximate and with exact neighbors."""

from collections.abc import Iterator

import numpy as np

from bench.datasets import load_fashion_mnist, make_augmented_fashion_mnist
from bench.harness import Settings, print_table, run_twinwalk
from bench.metrics import compute_precision


def measure_rows(settings: Settings) -> Iterator[list[object]]:
    output_path = settings.work_directory / "lists.npy"
    for size, data in (
        ("70,000 x 784", load_fashion_mnist(settings, 70_000)),
        ("1,000,000 x 128", make_augmented_fashion_mnist(settings, 1_000_000)),
    ):
        for name, options in (("approximate", []), ("exact", ["--exact"])):
            run = run_twinwalk(settings, "rerank", data.path, *options, "-o", output_path)
            precision = compute_precision(np.load(output_path), data.labels)
            yield [size, name, run.seconds, round(run.megabytes), precision]


def run_suite(settings: Settings) -> None:
    header = ["", "neighbors", "seconds", "peak MB", "precision at 100"]
    print_table("Approximate and exact neighbors", header, measure_rows(settings))
