"""twinwalk.dask on one and on two single-threaded workers."""

import importlib
import logging
import time
from collections.abc import Iterator
from pathlib import Path

import dask
import dask.array as da
import numpy as np
from distributed import Client, LocalCluster

from bench.datasets import load_fashion_mnist
from bench.harness import Measurement, Settings, get_peak_megabytes, print_table
from bench.package import twinwalk

ITEM_COUNT, CHUNK_SIZE = 70_000, 17_500


def import_dask_module() -> None:
    importlib.import_module("twinwalk.dask")


def read_chunk(path: Path, start: int, row_count: int, tile_count: int) -> np.ndarray:
    return np.tile(np.load(path, mmap_mode="r")[start : start + row_count], tile_count)


def make_chunked_array(
    path: Path, item_count: int, row_count: int, tile_count: int = 1
) -> da.Array:
    """Return the first `item_count` rows of the file, each tiled `tile_count` times."""
    chunks = [
        dask.delayed(read_chunk)(path, start, row_count, tile_count)
        for start in range(0, item_count, row_count)
    ]
    return da.concatenate(
        [da.from_delayed(chunk, (row_count, 784 * tile_count), "f4") for chunk in chunks]
    )


def rerank_on_workers(
    settings: Settings, vectors: da.Array, worker_count: int, memory_limit: object = "auto"
) -> Measurement:
    """Return the time, the highest peak memory of a worker, and the lists."""
    import_dask_module()
    with (
        LocalCluster(
            n_workers=worker_count,
            threads_per_worker=1,
            memory_limit=memory_limit,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            local_directory=str(settings.work_directory),
            silence_logs=logging.ERROR,
        ) as cluster,
        Client(cluster) as client,
    ):
        client.run(import_dask_module)
        start = time.perf_counter()
        ids, _ = dask.compute(*twinwalk.dask.rerank(vectors))
        seconds = time.perf_counter() - start
        return Measurement(seconds, max(client.run(get_peak_megabytes).values()), ids)


def format_equality(ids: np.ndarray, expected: np.ndarray) -> str:
    return "yes" if np.array_equal(ids, expected) else "no"


def measure_scaling(settings: Settings) -> Iterator[tuple[object, ...]]:
    path = load_fashion_mnist(settings, ITEM_COUNT).path
    start = time.perf_counter()
    expected = twinwalk.rerank(path, exact=True, threads=2).ids
    yield "no Dask, `exact=True`, 2 threads", time.perf_counter() - start, "", ""
    runs = [
        rerank_on_workers(settings, make_chunked_array(path, ITEM_COUNT, CHUNK_SIZE), worker_count)
        for worker_count in (1, 2)
    ]
    for worker_count, run in enumerate(runs, 1):
        yield (
            worker_count,
            run.seconds,
            runs[0].seconds / run.seconds,
            format_equality(run.result, expected),
        )


def measure_out_of_core(settings: Settings) -> Iterator[tuple[object, ...]]:
    vectors = make_chunked_array(load_fashion_mnist(settings, ITEM_COUNT).path, 48, 4, 3000)
    memory_limit = 400
    run = rerank_on_workers(settings, vectors, 2, f"{memory_limit}MB")
    expected = twinwalk.rerank(vectors.compute(), exact=True).ids
    yield (
        round(vectors.nbytes / 1e6),
        memory_limit,
        round(run.megabytes),
        format_equality(run.result, expected),
    )


def run_suite(settings: Settings) -> None:
    print_table(
        "Dask: top 100 on 70,000 × 784, in 4 chunks",
        ["workers", "seconds", "speedup", "same lists"],
        measure_scaling(settings),
    )
    print_table(
        "Dask: vectors larger than a worker's memory, 48 × 2,352,000 in 12 chunks",
        ["vectors, MB", "limit of each of 2 workers, MB", "highest peak, MB", "same lists"],
        measure_out_of_core(settings),
    )
