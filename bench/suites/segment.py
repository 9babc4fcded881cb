"""Segmentation quality on BSDS300 and MSRC, and the cost of a large photo."""

import numpy as np
from PIL import Image

from bench.harness import Settings, print_table, run_twinwalk
from bench.images import list_bsds_images, make_empty_directory, run_evaluate, segment_and_evaluate

METRIC_NAMES = ["PRI", "VOI", "covering"]


def check_metrics(settings: Settings) -> None:
    """Compare twinwalk's metrics with those published for the Berkeley benchmark's self-test."""
    directory = settings.get_dataset_directory("bsds_reference")
    expected = np.c_[
        np.loadtxt(directory / "expected_pri_voi.txt")[:, 1:],
        np.loadtxt(directory / "expected_covering.txt")[:, 1],
    ]
    measured = []
    for level in range(len(expected)):
        results = make_empty_directory(settings, "segments")
        for file in (directory / "segmentations").glob(f"*_{level}.png"):
            (results / f"{file.stem.split('_')[0]}.png").symlink_to(file)
        scores = run_evaluate(settings, "segments", results, "--truth", directory / "truth")
        measured.append([scores[key] for key in ("pri", "voi", "covering")])
    errors = np.abs(expected - measured).max(axis=0)
    print_table(
        "Maximum difference from the reference scores", METRIC_NAMES, [map("{:.1e}".format, errors)]
    )


def measure_large_photo(settings: Settings) -> None:
    photo = Image.open(list_bsds_images(settings, "test")[0]).resize(
        (6000, 4000), Image.Resampling.BICUBIC
    )
    path = settings.work_directory / "large.jpg"
    photo.save(path, quality=92)
    run = run_twinwalk(settings, "segment", path, "-o", make_empty_directory(settings, "segments"))
    print_table(
        "A 24-megapixel photo", ["seconds", "peak MB"], [[run.seconds, round(run.megabytes)]]
    )


def run_suite(settings: Settings) -> None:
    check_metrics(settings)
    test_images = list_bsds_images(settings, "test")
    truth = settings.get_dataset_directory("bsds300") / "truth"
    msrc = settings.get_dataset_directory("msrc")
    datasets = {
        "BSDS300 test": (test_images, truth),
        "MSRC": ([msrc / "images"], msrc / "segments"),
    }
    print_table(
        "Segmentation with no ground truth",
        ["dataset", "preset", *METRIC_NAMES],
        (
            [name, preset, *segment_and_evaluate(settings, *files, "--preset", preset)]
            for name, files in datasets.items()
            for preset in ("auto", "paper")
        ),
    )
    measure_large_photo(settings)
