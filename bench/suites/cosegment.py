"""Co-segmentation of MSRC's groups: automatic, with distractors, and with strokes."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from bench.harness import Settings, print_table, run_twinwalk
from bench.images import make_empty_directory, run_evaluate


@dataclass(frozen=True)
class Photo:
    name: str
    path: Path
    mask: np.ndarray


Groups = list[list[Photo]]


def load_msrc_photo(directory: Path, name: str, foreground_class: int) -> Photo:
    classes = np.asarray(Image.open(directory / "classes" / f"{name}.png"))
    return Photo(name, directory / "images" / f"{name}.jpg", classes == foreground_class)


def load_msrc_groups(settings: Settings) -> Groups:
    directory = settings.get_dataset_directory("msrc")
    groups: dict[str, list[Photo]] = {}
    for row in csv.DictReader((directory / "cosegmentation.csv").read_text().splitlines()):
        groups.setdefault(row["group"], []).append(
            load_msrc_photo(directory, row["image"], int(row["class"]))
        )
    return list(groups.values())


def add_distractors(groups: Groups, directory: Path) -> Groups:
    """Paste into each photo, at half size, the foreground of a photo of another group."""
    rng = np.random.default_rng(1)

    def paste_distractor(photo: Photo, other: Photo) -> Photo:
        cutout = Image.open(other.path)
        cutout.putalpha(Image.fromarray(other.mask))
        cutout = cutout.reduce(2)
        image, truth = Image.open(photo.path), Image.fromarray(photo.mask)
        max_offset = np.subtract(image.size, cutout.size)
        offsets = [tuple(map(int, rng.integers(0, max_offset))) for _ in range(6)]
        occlusions = [
            photo.mask[y : y + cutout.height, x : x + cutout.width].sum() for x, y in offsets
        ]
        x, y = offsets[np.argmin(occlusions)]
        image.paste(cutout, (x, y), cutout)
        truth.paste(0, (x, y), cutout.getchannel("A").point(lambda alpha: 255 * (alpha > 127)))
        image.save(path := directory / f"{photo.name}.png", compress_level=1)
        return Photo(photo.name, path, np.asarray(truth))

    return [
        [
            paste_distractor(photo, groups[(group_index + 2 + photo_index) % len(groups)][0])
            for photo_index, photo in enumerate(group)
        ]
        for group_index, group in enumerate(groups)
    ]


def draw_strokes(group: list[Photo], directory: Path, mislabeled_count: int) -> None:
    """Draw five straight strokes per class on three photos.

    Any stroke may cross the object boundary; `mislabeled_count` of the five have the wrong class.
    """
    rng = np.random.default_rng(1)
    for photo in group[:3]:
        drawing = Image.new("RGB", photo.mask.shape[::-1])
        for color, side in (("red", ~photo.mask), ("lime", photo.mask)):
            for region in [side] * (5 - mislabeled_count) + [~side] * mislabeled_count:
                points = np.argwhere(region)[:, ::-1]
                start = rng.choice(points)
                end = rng.choice(points[np.abs(points - start).max(axis=1) <= 50])
                ImageDraw.Draw(drawing).line([*start, *end], color, 4)
        drawing.save(directory / f"{photo.name}.png")


def compute_mean_iou(settings: Settings, groups: Groups, masks: Path) -> float:
    truth = make_empty_directory(settings, "truth")
    for group in groups:
        for photo in group:
            Image.fromarray(photo.mask).save(truth / f"{photo.name}.png")
    return 100 * float(run_evaluate(settings, "masks", masks, "--truth", truth)["iou"])


def measure_cosegmentation(
    settings: Settings, groups: Groups, mislabeled_count: int | None = None
) -> list[object]:
    """Return the mean IoU and the milliseconds per photo."""
    masks = make_empty_directory(settings, "masks")
    seconds = 0.0
    for group in groups:
        options: list[object] = ["-o", masks]
        if mislabeled_count is not None:
            drawings = make_empty_directory(settings, "strokes")
            draw_strokes(group, drawings, mislabeled_count)
            options += ["--strokes", drawings]
        seconds += run_twinwalk(
            settings, "cosegment", *(photo.path for photo in group), *options
        ).seconds
    return [
        compute_mean_iou(settings, groups, masks),
        round(1000 * seconds / sum(map(len, groups))),
    ]


def measure_scaling(settings: Settings, groups: Groups) -> Iterator[list[object]]:
    for count in (10, 30, 100):
        files = [
            photo.path
            for one_per_group in zip(*groups[:10], strict=True)
            for photo in one_per_group
        ][:count]
        run = run_twinwalk(
            settings, "cosegment", *files, "-o", make_empty_directory(settings, "masks")
        )
        yield [count, run.seconds, round(run.megabytes)]


def run_suite(settings: Settings) -> None:
    groups = load_msrc_groups(settings)
    distractor_groups = add_distractors(groups, make_empty_directory(settings, "distractors"))
    print_table(
        "Co-segmentation of MSRC",
        ["photos", "strokes", "mean IoU", "ms per photo"],
        (
            [name, strokes, *measure_cosegmentation(settings, photos, mislabeled_count)]
            for name, photos in (("original", groups), ("with distractors", distractor_groups))
            for strokes, mislabeled_count in (
                ("none", None),
                ("imprecise", 0),
                ("imprecise, 20% mislabeled", 1),
            )
        ),
    )
    print_table(
        "Scaling with the photo count",
        ["photos", "seconds", "peak MB"],
        measure_scaling(settings, groups),
    )
