"""Times one task through the command line, the Python package and the C++ library under it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from bench.harness import Measurement, Settings, measure_peer

TIME_COLUMNS = ["command ms", "Python ms", "C++ ms"]


def choose_repeat_count(item_count: int) -> int:
    return 15 if item_count <= 3000 else 3 if item_count <= 10_000 else 1


def _prepare_python_call(
    task: str, path: Path, arguments: Any, thread_count: int
) -> Callable[[], float]:
    from bench.package import twinwalk

    vectors, library_seconds = np.load(path), []

    def run_task() -> float:
        getattr(twinwalk, task)(vectors, *arguments, kind="vectors", threads=thread_count)
        library_seconds.append(twinwalk._core.library_seconds())
        return min(library_seconds)

    return run_task


def measure_python_call(settings: Settings, task: str, path: Path, *arguments: Any) -> Measurement:
    """Time the call as a peer's. The result is the time spent in the C++ library, in seconds."""
    repeat_count = choose_repeat_count(len(np.load(path, mmap_mode="r")))
    return measure_peer(
        _prepare_python_call,
        task,
        path,
        arguments,
        settings.thread_count,
        repeat_count=repeat_count,
    )


def format_milliseconds(*seconds: float) -> list[str]:
    return [f"{1e3 * duration:,.{1 if duration < 0.1 else 0}f}" for duration in seconds]
