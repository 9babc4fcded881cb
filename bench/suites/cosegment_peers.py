"""Co-segmentation against OpenCV's GrabCut, which segments each photo separately, on one thread."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from bench.harness import Settings, measure_peer, print_table
from bench.images import make_empty_directory
from bench.suites.cosegment import compute_mean_iou, load_msrc_groups, measure_cosegmentation


def prepare_grabcut(files: list[Path]) -> Callable[[], list[np.ndarray]]:
    import cv2

    cv2.setNumThreads(1)
    photos = [np.array(Image.open(file)) for file in files]

    def segment_photo(photo: np.ndarray) -> np.ndarray:
        """Run three iterations from a box that is inset by 5%."""
        height, width = photo.shape[:2]
        box = (width // 20, height // 20, width * 9 // 10, height * 9 // 10)
        mask = np.zeros((height, width), np.uint8)
        cv2.grabCut(
            photo, mask, box, np.zeros((1, 65)), np.zeros((1, 65)), 3, cv2.GC_INIT_WITH_RECT
        )
        return mask % 2 == 1

    return lambda: [segment_photo(photo) for photo in photos]


def run_suite(settings: Settings) -> None:
    groups = load_msrc_groups(settings)
    photos = [photo for group in groups for photo in group[:3]]
    milliseconds = measure_cosegmentation(replace(settings, thread_count=1), groups)[1]
    for file in (settings.work_directory / "masks").iterdir():
        if file.stem not in {photo.name for photo in photos}:
            file.unlink()
    twinwalk_result = [
        compute_mean_iou(settings, groups, settings.work_directory / "masks"),
        milliseconds,
    ]
    peer_result = measure_peer(prepare_grabcut, [photo.path for photo in photos])
    masks = make_empty_directory(settings, "masks")
    for photo, mask in zip(photos, peer_result.result, strict=True):
        Image.fromarray(mask).save(masks / f"{photo.name}.png")
    peer_milliseconds = round(1000 * peer_result.seconds / len(photos))
    print_table(
        "Co-segmentation on one thread, scored on the first three photos of each MSRC group",
        ["method", "mean IoU", "ms per photo"],
        [
            ["twinwalk cosegment", *twinwalk_result],
            ["GrabCut", compute_mean_iou(settings, groups, masks), peer_milliseconds],
        ],
    )
