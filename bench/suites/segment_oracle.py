"""Segmentation under the paper's protocol, with and without the hierarchy and the diffusion."""

from bench.harness import Settings, print_table
from bench.images import list_bsds_images, segment_and_evaluate

VARIANTS = [[], ["--no-hierarchy"], ["--no-diffusion"], ["--preset", "paper"]]


def run_suite(settings: Settings) -> None:
    msrc = settings.get_dataset_directory("msrc")
    datasets = {
        "BSDS300": (
            list_bsds_images(settings, "train", "test"),
            settings.get_dataset_directory("bsds300") / "truth",
        ),
        "MSRC": ([msrc / "images"], msrc / "segments"),
    }
    print_table(
        "Segmentation with each K from 2 to 40 chosen by the ground truth",
        ["dataset", "options", "PRI", "VOI", "covering"],
        (
            [name, " ".join(options) or "defaults"]
            + segment_and_evaluate(settings, images, truth, "--oracle", truth, *options)
            for name, (images, truth) in datasets.items()
            for options in VARIANTS
        ),
    )
