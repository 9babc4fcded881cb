"""Runs the microbenchmarks of library.cpp."""

import subprocess
from pathlib import Path

from bench.harness import EXECUTABLE_PATH


def run_library_benchmark(
    benchmark_name: str, vectors_path: Path, thread_count: int, *arguments: object
) -> dict[str, float]:
    command = [
        EXECUTABLE_PATH.with_name("twinwalk_bench"),
        benchmark_name,
        vectors_path,
        thread_count,
        *arguments,
    ]
    output = subprocess.check_output([str(argument) for argument in command], text=True)
    return {name: float(value) for name, value in map(str.split, output.splitlines())}
