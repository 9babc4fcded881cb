"""Segmentation against scikit-image, on one thread and every tenth BSDS300 test image."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from bench.harness import Settings, limit_threads, measure_peer, print_table, run_twinwalk
from bench.images import evaluate_regions, list_bsds_images, make_empty_directory


def prepare_scikit_image(method: str, files: list[Path]) -> Callable[[], list[np.ndarray]]:
    from skimage import graph, segmentation

    def run_normalized_cut(photo: np.ndarray) -> np.ndarray:
        superpixels = segmentation.slic(photo, n_segments=400, compactness=30, start_label=1)
        regions = graph.rag_mean_color(photo, superpixels, mode="similarity")
        return graph.cut_normalized(superpixels, regions, rng=0)

    def run_felzenszwalb(photo: np.ndarray) -> np.ndarray:
        return segmentation.felzenszwalb(photo, scale=300, sigma=0.8, min_size=1500)

    segment = run_felzenszwalb if method == "felzenszwalb" else run_normalized_cut
    photos = [np.asarray(Image.open(file)) for file in files]
    segment(photos[0][:60, :60])
    return lambda: [segment(photo) for photo in photos]


def measure_rows(settings: Settings) -> Iterator[list[object]]:
    files = list_bsds_images(settings, "test")[::10]
    truth = settings.get_dataset_directory("bsds300") / "truth"
    results = make_empty_directory(settings, "segments")
    twinwalk_seconds = run_twinwalk(
        settings, "segment", *files, "-o", results, repeat_count=3
    ).seconds

    def make_row(name: str, seconds: float) -> list[object]:
        times = [round(1000 * seconds / len(files)), f"{seconds / twinwalk_seconds:.1f}"]
        return [name, *times, *evaluate_regions(settings, results, truth)]

    yield make_row("twinwalk segment, files and previews included", twinwalk_seconds)
    for method in ("felzenszwalb", "slic + cut_normalized"):
        measured = measure_peer(prepare_scikit_image, method, files)
        for file, labels in zip(files, measured.result, strict=True):
            Image.fromarray(labels.astype(np.uint16)).save(results / f"{file.stem}.png")
        yield make_row(f"scikit-image {method}", measured.seconds)


def run_suite(settings: Settings) -> None:
    limit_threads(1)
    try:
        header = ["method", "ms per image", "× twinwalk's", "PRI", "VOI", "covering"]
        print_table(
            "Segmentation on one thread", header, measure_rows(replace(settings, thread_count=1))
        )
    finally:
        limit_threads(settings.thread_count)
