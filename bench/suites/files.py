"""Reading a large CSV file against pandas, writing results, and startup time."""

import json
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from bench.datasets import load_fashion_mnist
from bench.harness import (
    EXECUTABLE_PATH,
    Measurement,
    Settings,
    measure_peer,
    print_table,
    run_twinwalk,
)

COLUMN_COUNT = 128


def write_csv_file(settings: Settings, megabytes: int) -> Path:
    path = settings.work_directory / f"table{megabytes}.csv"
    if not path.exists():
        values = np.random.default_rng(0).normal(size=(3500, COLUMN_COUNT)).astype(np.float32)
        block = "".join(",".join(map(str, row)) + "\n" for row in values)
        with path.open("w") as file:
            file.write(",".join(f"f{j}" for j in range(COLUMN_COUNT)) + "\n")
            file.writelines([block] * round(megabytes * 1e6 / len(block)))
    return path


def prepare_pandas_reader(path: Path) -> Callable[[], object]:
    import pandas as pd

    return lambda: pd.read_csv(path, dtype=np.float32).shape


def measure_info_command(settings: Settings, path: Path, thread_count: int) -> Measurement:
    return run_twinwalk(settings, "info", path, "--threads", thread_count, repeat_count=3)


def measure_reading(settings: Settings) -> Iterator[list[object]]:
    for megabytes in (50, 150, 500):
        path = write_csv_file(settings, megabytes)
        single_threaded = measure_info_command(settings, path, 1)
        twinwalk_result = measure_info_command(settings, path, settings.thread_count)
        peer_result = measure_peer(prepare_pandas_reader, path, repeat_count=3)
        times = [
            peer_result.seconds,
            twinwalk_result.seconds,
            peer_result.seconds / twinwalk_result.seconds,
            single_threaded.seconds,
        ]
        yield [megabytes, *times, round(peer_result.megabytes), round(twinwalk_result.megabytes)]


def measure_writing(settings: Settings) -> Iterator[list[object]]:
    data = load_fashion_mnist(settings, 10_000).path
    for extension in ("npy", "npz", "csv", "txt"):
        run = run_twinwalk(
            settings, "rerank", data, "--json", "-o", settings.work_directory / f"out.{extension}"
        )
        stages = json.loads(run.result)["stages"]
        yield [extension, *(1000 * stages[stage] for stage in ("read", "rank", "write"))]


def measure_startup_milliseconds() -> float:
    times = []
    for _ in range(20):
        start = time.perf_counter()
        subprocess.run([EXECUTABLE_PATH, "--help"], check=True, stdout=subprocess.DEVNULL)
        times.append(time.perf_counter() - start)
    return 1000 * float(np.median(times))


def run_suite(settings: Settings) -> None:
    print_table(
        f"Reading a CSV file of {COLUMN_COUNT} columns",
        ["MB", "pandas s", "twinwalk s", "speedup", "on one thread s", "pandas MB", "twinwalk MB"],
        measure_reading(settings),
    )
    print_table(
        "Stages of rerank --top 100 on 10,000 Fashion-MNIST images",
        ["output", "read ms", "rank ms", "write ms"],
        measure_writing(settings),
    )
    print_table(
        "Startup", ["command", "median ms"], [["twinwalk --help", measure_startup_milliseconds()]]
    )
