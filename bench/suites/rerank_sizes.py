"""rerank --top 100 against faiss's exact search, on other sizes and difficult distributions."""

from collections.abc import Iterator

import numpy as np

from bench import retrieval_peers as peers
from bench.datasets import (
    LabeledDataset,
    load_fashion_mnist,
    make_gaussian_mixture,
    make_one_hot_dataset,
    make_two_moons,
)
from bench.harness import Settings, measure_peer, print_table, run_twinwalk
from bench.interfaces import (
    TIME_COLUMNS,
    choose_repeat_count,
    format_milliseconds,
    measure_python_call,
)
from bench.metrics import compute_precision


def generate_datasets(settings: Settings) -> Iterator[tuple[str, LabeledDataset]]:
    for item_count in (100, 300, 1000, 3000, 9999, 70_000):
        yield f"Fashion-MNIST, {item_count:,} x 784", load_fashion_mnist(settings, item_count)
    for item_count in (200, 2000):
        yield f"two moons, {item_count:,} x 2", make_two_moons(settings, item_count)
    yield "Gaussians, 10,000 x 8", make_gaussian_mixture(settings, 10_000, 8, 30, 1.5)
    yield "Gaussians, 100,000 x 8", make_gaussian_mixture(settings, 100_000, 8, 30, 1.5)
    yield "Gaussians, 20,000 x 2,048", make_gaussian_mixture(settings, 20_000, 2048, 60, 1.2)
    yield (
        "50 duplicates of each, 50,000 x 128",
        make_gaussian_mixture(settings, 50_000, 128, 30, 1.2, duplicate_count=50),
    )
    yield (
        "10 near-duplicates of each, 10,000 x 128",
        make_gaussian_mixture(settings, 10_000, 128, 10, 1.2, 10, 0.02),
    )
    yield "1,250 components, 50,000 x 128", make_gaussian_mixture(settings, 50_000, 128, 1250, 30)
    yield (
        "5 well-separated Gaussians, 9,000 x 128",
        make_gaussian_mixture(settings, 9000, 128, 5, 1000),
    )
    yield "one-hot, 9,000 x 160", make_one_hot_dataset(settings, 9000)


def measure_rows(settings: Settings) -> Iterator[list[object]]:
    output_path = settings.work_directory / "lists.npy"
    for name, data in generate_datasets(settings):
        repeat_count = choose_repeat_count(len(data.labels))
        command = run_twinwalk(
            settings, "rerank", data.path, "-o", output_path, repeat_count=repeat_count
        )
        call = measure_python_call(settings, "rerank", data.path)
        plain = measure_peer(peers.prepare_faiss_exact, data.path, 100, repeat_count=repeat_count)
        times = format_milliseconds(command.seconds, call.seconds, call.result, plain.seconds)
        scores = [
            compute_precision(lists, data.labels) for lists in (plain.result, np.load(output_path))
        ]
        row = [name, *times, plain.seconds / call.seconds, round(command.megabytes), *scores]
        if len(data.labels) <= 3000:
            reciprocal = measure_peer(peers.prepare_k_reciprocal, data.path, "vectors", 100)
            yield [*row, *format_milliseconds(reciprocal.seconds)]
        else:
            yield [*row, ""]


def run_suite(settings: Settings) -> None:
    header = [
        "",
        *TIME_COLUMNS,
        "faiss ms",
        "ratio",
        "peak MB",
        "P@100 plain",
        "re-ranked",
        "k-reciprocal ms",
    ]
    print_table("Re-ranking against plain exact search", header, measure_rows(settings))
