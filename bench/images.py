"""Helpers for the image benchmarks."""

import json
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from bench.harness import Settings, run_twinwalk


def make_empty_directory(settings: Settings, name: str) -> Path:
    directory = settings.work_directory / name
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir()
    return directory


def list_bsds_images(settings: Settings, *splits: str) -> list[Path]:
    directory = settings.get_dataset_directory("bsds300")
    names = (name for split in splits for name in (directory / f"{split}.txt").read_text().split())
    return [directory / "images" / f"{name}.jpg" for name in names]


def run_evaluate(settings: Settings, *arguments: object) -> Any:
    return json.loads(run_twinwalk(settings, "evaluate", *arguments, "--json").result)


def evaluate_regions(
    settings: Settings, result_directory: Path, truth_directory: Path
) -> list[str]:
    """Return PRI, VOI and covering, formatted for a table."""
    scores = run_evaluate(settings, "segments", result_directory, "--truth", truth_directory)
    return [f"{scores['pri']:.4f}", f"{scores['voi']:.3f}", f"{scores['covering']:.3f}"]


def segment_and_evaluate(
    settings: Settings, images: Iterable[Path], truth_directory: Path, *options: object
) -> list[str]:
    result_directory = make_empty_directory(settings, "segments")
    run_twinwalk(settings, "segment", *images, *options, "--no-preview", "-o", result_directory)
    return evaluate_regions(settings, result_directory, truth_directory)
