"""The README's plot of twinwalk's gain on each dataset, against the best peer's."""

import io
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from bench.embedding_problems import METRIC_NAMES


def write_gain_plot(output_path: Path, dataset_names: np.ndarray, gains: np.ndarray) -> None:
    """Write a PNG image. `gains` is datasets x (twinwalk, then the peers) x metrics."""
    order = gains[:, 0, 0].argsort()
    series = {
        "twinwalk": (gains[order, 0], 0.2, "#1f66b3"),
        "best of four other methods, chosen per dataset": (
            gains[order, 1:].max(axis=1),
            -0.2,
            "#e8a33d",
        ),
    }
    positions = np.arange(len(order))
    figure = Figure(figsize=(9, 7), dpi=120, layout="constrained")
    for metric, axes in enumerate(figure.subplots(1, len(METRIC_NAMES), sharey=True)):
        for label, (values, offset, color) in series.items():
            axes.barh(positions + offset, values[:, metric], 0.4, color=color, label=label)
        axes.set_xlabel(f"{METRIC_NAMES[metric]} gain over exact search (points)")
        axes.set_yticks(positions, dataset_names[order], fontsize=9)
        axes.set_ylim(-0.7, len(order) - 0.3)
        axes.tick_params(axis="y", length=0)
        axes.axvline(0, color="black", linewidth=0.8)
        axes.grid(axis="x", color="0.9")
        axes.set_axisbelow(True)
        axes.spines[["left", "top", "right"]].set_visible(False)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=2)

    buffer = io.BytesIO()
    figure.savefig(buffer, format="png")
    output_path.parent.mkdir(parents=True, exist_ok=True)
    # A palette image is about a third of the size.
    paletted = Image.open(buffer).convert("RGB").quantize(32, Image.Quantize.MAXCOVERAGE)
    paletted.save(output_path, format="png", optimize=True)
