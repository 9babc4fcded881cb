"""Measures each implementation in a separate process, and prints tables."""

import multiprocessing
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
EXECUTABLE_PATH = ROOT / "build/release/bin/twinwalk"


class MissingDataError(Exception):
    """A required dataset is not in the --data directory."""


@dataclass(frozen=True)
class Settings:
    data_directory: Path | None
    thread_count: int
    work_directory: Path
    plot_path: Path | None = None

    def get_dataset_directory(self, name: str) -> Path:
        if self.data_directory is None or not (self.data_directory / name).is_dir():
            raise MissingDataError(f"--data must name a directory that contains {name}/")
        return self.data_directory.resolve() / name


@dataclass(frozen=True)
class Measurement:
    seconds: float
    megabytes: float
    result: Any


def limit_threads(thread_count: int) -> None:
    """Limit the peers to `thread_count` threads, and select their fastest BLAS kernels."""
    for name in ("OMP", "OPENBLAS", "MKL", "NUMBA"):
        os.environ[f"{name}_NUM_THREADS"] = str(thread_count)
    # The OpenBLAS in faiss's wheel falls back to generic kernels on CPUs that it does not know.
    if "avx512vl" in Path("/proc/cpuinfo").read_text():
        os.environ["OPENBLAS_CORETYPE"] = "SkylakeX"
        os.environ.pop("OPENBLAS_L2_SIZE", None)


def run_twinwalk(settings: Settings, *arguments: object, repeat_count: int = 1) -> Measurement:
    """Run a command `repeat_count` times; return the fastest run, with stdout as its result."""
    command = [str(EXECUTABLE_PATH), *map(str, arguments), "--quiet"]
    if "--threads" not in command:
        command += ["--threads", str(settings.thread_count)]
    runs = []
    for _ in range(repeat_count):
        with tempfile.NamedTemporaryFile("r") as peak_file:
            timed_command = ["/usr/bin/time", "-f", "%M", "-o", peak_file.name, *command]
            start = time.perf_counter()
            output = subprocess.check_output(timed_command, text=True)
            seconds = time.perf_counter() - start
            runs.append(Measurement(seconds, int(peak_file.read()) * 1.024e-3, output))
    return min(runs, key=lambda run: run.seconds)


def get_peak_megabytes() -> float:
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1.024e-3


def _measure(
    prepare: Callable[..., Callable[[], Any]], arguments: Any, repeat_count: int
) -> Measurement:
    call = prepare(*arguments)
    best_seconds = float("inf")
    for _ in range(repeat_count):
        result = None
        start = time.perf_counter()
        result = call()
        best_seconds = min(best_seconds, time.perf_counter() - start)
    return Measurement(best_seconds, get_peak_megabytes(), result)


def measure_peer(
    prepare: Callable[..., Callable[[], Any]], *arguments: Any, repeat_count: int = 1
) -> Measurement:
    """In a new process, time the call that prepare(*arguments) returns.

    Imports, loading and warm-up belong in `prepare`, and are not timed.
    """
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_measure, prepare, arguments, repeat_count).result()


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, each row as soon as `rows` yields it."""
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{' --- |' * len(header)}", flush=True)
    for row in rows:
        cells = (f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)
