"""Queries on a small index, against faiss's plain exact search."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from bench.datasets import make_augmented_fashion_mnist
from bench.harness import Settings, measure_peer, print_table
from bench.interfaces import format_milliseconds

QUERY_COUNT = 2000


def _prepare_searches(
    tool: str, path: Path, item_count: int, batch_size: int, thread_count: int
) -> Callable[[], object]:
    vectors = np.load(path)
    batches = np.split(vectors[-QUERY_COUNT:], QUERY_COUNT // batch_size)
    if tool == "faiss":
        import faiss

        flat = faiss.IndexFlatL2(vectors.shape[1])
        flat.add(vectors[:item_count])
        return lambda: [flat.search(queries, 100) for queries in batches][:0]
    from bench.package import twinwalk

    index = twinwalk.Index(
        vectors[: item_count - 1 if tool == "updated" else item_count], threads=thread_count
    )
    if tool == "updated":
        index.add(vectors[item_count - 1 : item_count])
    return lambda: [index.search(queries, threads=thread_count) for queries in batches][:0]


def measure_rows(settings: Settings, batch_size: int) -> Iterator[list[object]]:
    path = make_augmented_fashion_mnist(settings, 100_000).path
    for item_count in (300, 1000, 3000, 10_000, 20_000):
        cold, warm, updated, plain = (
            measure_peer(
                _prepare_searches,
                tool,
                path,
                item_count,
                batch_size,
                settings.thread_count,
                repeat_count=repeat_count,
            ).seconds
            for tool, repeat_count in [("built", 1), ("built", 5), ("updated", 5), ("faiss", 5)]
        )
        times = format_milliseconds(cold, warm, updated, plain)
        yield [f"{item_count:,} x 128", *times, plain / warm]


def run_suite(settings: Settings) -> None:
    header = ["", "cold ms", "warm ms", "after an add ms", "faiss ms", "ratio, warm"]
    print_table(f"{QUERY_COUNT:,} queries in one call", header, measure_rows(settings, QUERY_COUNT))
    print_table(f"{QUERY_COUNT:,} queries, one per call", header, measure_rows(settings, 1))
