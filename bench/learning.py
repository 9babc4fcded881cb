"""Runs label and cluster, and reads their results."""

from pathlib import Path

import numpy as np

from bench.harness import Measurement, Settings, run_twinwalk


def _run_command(settings: Settings, arguments: list[object], repeat_count: int) -> Measurement:
    output_path = settings.work_directory / "assignments.txt"
    run = run_twinwalk(settings, *arguments, "-o", output_path, repeat_count=repeat_count)
    assignments = np.array([int(line or -1) for line in output_path.read_text().splitlines()])
    return Measurement(run.seconds, run.megabytes, assignments)


def run_label(
    settings: Settings,
    path: Path,
    known_rows: np.ndarray,
    labels: np.ndarray,
    *options: object,
    repeat_count: int = 1,
) -> Measurement:
    """The result holds each item's class, or -1."""
    known_path = settings.work_directory / "known.csv"
    np.savetxt(
        known_path,
        np.c_[known_rows, labels[known_rows]],
        "%d",
        ",",
        header="row,label",
        comments="",
    )
    return _run_command(settings, ["label", path, "--known", known_path, *options], repeat_count)


def run_cluster(
    settings: Settings, path: Path, *options: object, repeat_count: int = 1
) -> Measurement:
    return _run_command(settings, ["cluster", path, *options], repeat_count)
