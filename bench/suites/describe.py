"""From image directories to ranked lists: MPEG-7's silhouettes and twelve Caltech classes."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from bench.harness import Settings, print_table, run_twinwalk
from bench.metrics import compute_map


def compute_bullseye(hits: np.ndarray) -> float:
    return float(100 * (1 + hits[:, :39].sum(axis=1)).mean() / 20)


def measure_row(
    settings: Settings, name: str, directory: Path, is_shape_dataset: bool
) -> Iterator[object]:
    descriptor_path = settings.work_directory / "described.npy"
    lists_path = settings.work_directory / "described-lists.npy"
    yield name
    for thread_count in (1, settings.thread_count):
        yield run_twinwalk(
            replace(settings, thread_count=thread_count),
            "describe",
            directory,
            "-o",
            descriptor_path,
        ).seconds

    names = descriptor_path.with_suffix(".names.txt").read_text().splitlines()
    labels = np.array([name.rsplit("-" if is_shape_dataset else "/", 1)[0] for name in names])
    compute_metric = compute_bullseye if is_shape_dataset else compute_map
    matrix = np.load(descriptor_path)
    dissimilarities = matrix if is_shape_dataset else -matrix @ matrix.T
    np.fill_diagonal(dissimilarities, -np.inf)
    yield compute_metric(labels[dissimilarities.argsort(axis=1)[:, 1:]] == labels[:, None])
    for preset in ("auto", "paper"):
        options = ["--kind", "distances" if is_shape_dataset else "vectors", "--preset", preset]
        run_twinwalk(
            settings, "rerank", descriptor_path, *options, "--top", "all", "-o", lists_path
        )
        yield compute_metric(labels[np.load(lists_path)] == labels[:, None])


def run_suite(settings: Settings) -> None:
    shapes = settings.get_dataset_directory("mpeg7") / "images"
    photos = settings.get_dataset_directory("caltech12")
    seconds = ["seconds, 1 thread", f"seconds, {settings.thread_count} threads"]
    print_table(
        "Describing and re-ranking images",
        ["dataset and metric", *seconds, "plain", "re-ranked", "--preset paper"],
        [
            list(measure_row(settings, "MPEG-7, bull's-eye", shapes, is_shape_dataset=True)),
            list(measure_row(settings, "caltech12, mAP", photos, is_shape_dataset=False)),
        ],
    )
