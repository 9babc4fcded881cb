"""The overhead of the Python package over the C++ library."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from bench.datasets import load_fashion_mnist
from bench.harness import Settings, print_table
from bench.package import twinwalk

IMPORT_TIMING_SCRIPT = (
    "import time, numpy; t = time.perf_counter(); import twinwalk; print(time.perf_counter() - t)"
)


def make_calls(
    vectors: np.ndarray, image_size: int, thread_count: int
) -> dict[str, Callable[[], Any]]:
    index = twinwalk.Index(vectors, threads=thread_count)
    subset = vectors[: min(len(vectors), 2000)]
    queries = vectors[:1] + 1 if len(vectors) <= 100 else subset + 1
    table = tuple(twinwalk.find_neighbors(vectors, 32))
    known = np.where(np.arange(len(vectors)) < 20, np.arange(len(vectors)) % 2, -1)
    image = (
        vectors[np.arange(image_size * image_size) % len(vectors), 400:403]
        .reshape(image_size, image_size, 3)
        .astype(np.uint8)
    )
    float64_vectors = vectors.astype(np.float64)
    return {
        "rerank": lambda: twinwalk.rerank(vectors, threads=thread_count),
        "rerank, float64": lambda: twinwalk.rerank(float64_vectors, threads=thread_count),
        "rerank, a neighbor table": lambda: twinwalk.rerank(table, threads=thread_count),
        "affinity": lambda: twinwalk.affinity(subset, threads=thread_count),
        "Index": lambda: twinwalk.Index(vectors, threads=thread_count),
        "Index.search": lambda: index.search(queries, threads=thread_count),
        "label": lambda: twinwalk.label(vectors, known, threads=thread_count),
        "cluster": lambda: twinwalk.cluster(vectors, 10, threads=thread_count),
        "locate": lambda: twinwalk.locate(vectors, [0, 9, 11], threads=thread_count),
        "segment": lambda: twinwalk.segment(image, threads=thread_count),
    }


def measure_overhead(call: Callable[[], Any], repeat_count: int) -> tuple[float, float]:
    """Return the median seconds spent inside the library and outside it."""
    library_seconds, overhead_seconds = [], []
    for _ in range(repeat_count):
        start = time.perf_counter()
        result = call()
        total_seconds = time.perf_counter() - start
        del result
        library_seconds.append(twinwalk._core.library_seconds())
        overhead_seconds.append(total_seconds - library_seconds[-1])
    return statistics.median(library_seconds), statistics.median(overhead_seconds)


def measure_rows(settings: Settings) -> Iterator[tuple[object, ...]]:
    vectors = np.load(load_fashion_mnist(settings, 10_000).path)
    small_calls = make_calls(vectors[:100], 10, settings.thread_count)
    large_calls = make_calls(vectors, 400, settings.thread_count)
    for name in small_calls:
        small_seconds, small_overhead = measure_overhead(small_calls[name], 301)
        library_seconds, overhead_seconds = measure_overhead(large_calls[name], 3)
        yield (
            name,
            round(1e6 * small_seconds),
            round(1e6 * small_overhead),
            library_seconds,
            100 * overhead_seconds / library_seconds,
        )


def run_suite(settings: Settings) -> None:
    print_table(
        "Python calls on 100 and on 10,000 Fashion-MNIST images",
        ["call", "small: library µs", "overhead µs", "large: library s", "overhead %"],
        measure_rows(settings),
    )
    times = [
        float(subprocess.check_output([sys.executable, "-c", IMPORT_TIMING_SCRIPT]))
        for _ in range(5)
    ]
    print(f"\n`import twinwalk` adds {1e3 * statistics.median(times):.0f} ms to NumPy's import.")
