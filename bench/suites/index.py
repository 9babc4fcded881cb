"""Building an index, adding 1% to it, and the latency of one top-100 query."""

from collections.abc import Iterator
from statistics import median

import numpy as np

from bench.datasets import load_fashion_mnist, make_augmented_fashion_mnist
from bench.harness import Settings, print_table, run_twinwalk
from bench.library import run_library_benchmark


def run_suite(settings: Settings) -> None:
    datasets = {
        "10,000 x 784": load_fashion_mnist(settings, 10_000).path,
        "70,000 x 784": load_fashion_mnist(settings, 70_000).path,
        "100,000 x 128": make_augmented_fashion_mnist(settings, 100_000).path,
        "1,000,000 x 128": make_augmented_fashion_mnist(settings, 1_000_000).path,
    }

    # The datasets are interleaved, so that changes in load affect all alike; figures are medians.
    repetitions = [
        {
            name: run_library_benchmark("index", path, settings.thread_count)
            for name, path in datasets.items()
        }
        for _ in range(5)
    ]

    def summarize_in_memory() -> Iterator[list[object]]:
        for name, first in repetitions[0].items():
            medians = {
                key: median(repetition[name][key] for repetition in repetitions) for key in first
            }
            latencies = [
                f"{1e6 * medians[f'{kind}_median']:.0f} / {1e6 * medians[f'{kind}_p99']:.0f}"
                for kind in ("plain", "diffused")
            ]
            ratio = medians["diffused_median"] / medians["plain_median"]
            yield [name, medians["build"], f"{medians['add']:.3f}", *latencies, ratio]

    def measure_commands() -> Iterator[list[object]]:
        index_path = settings.work_directory / "index.twx"
        added_path = settings.work_directory / "added.npy"
        for name, path in datasets.items():
            vectors = np.load(path, mmap_mode="r")
            np.save(added_path, vectors[: len(vectors) // 100] + 1)
            build = run_twinwalk(settings, "index", "build", path, "-o", index_path)
            size = round(index_path.stat().st_size / 1e6)
            info = run_twinwalk(settings, "index", "info", index_path)
            add = run_twinwalk(settings, "index", "add", index_path, added_path)
            yield [name, build.seconds, round(build.megabytes), size, info.seconds, add.seconds]
            index_path.unlink()

    header = ["", "build s", "add 1% s", "plain µs, median / 99%", "re-ranked µs", "ratio"]
    print_table("The index in memory", header, summarize_in_memory())
    header = ["", "index build s", "peak MB", "file MB", "index info s", "index add 1% s"]
    print_table("The index through the command line", header, measure_commands())
