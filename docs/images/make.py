"""Renders the figures of images.md from scikit-image's sample images, with the release build."""

import subprocess
import tempfile
from pathlib import Path

from PIL import Image, ImageOps
from skimage import data

OUTPUT_DIRECTORY = Path(__file__).resolve().parent
PROGRAM = OUTPUT_DIRECTORY.parents[1] / "build/release/bin/twinwalk"
TILE_SIZE = (450, 300)


def render_figure(command: str, photos: list[Image.Image], output_suffix: str) -> None:
    """Save a figure with `photos` in the top row and their `command` outputs in the bottom row."""
    figure = Image.new("RGB", (TILE_SIZE[0] * len(photos), 2 * TILE_SIZE[1]), "white")
    with tempfile.TemporaryDirectory() as directory:
        for i, photo in enumerate(photos):
            photo.save(f"{directory}/{i}.png")
        subprocess.run([PROGRAM, command, directory, "-o", f"{directory}/out"], check=True)
        for i, photo in enumerate(photos):
            result = Image.open(f"{directory}/out/{i}{output_suffix}").convert("RGBA")
            figure.paste(photo, (TILE_SIZE[0] * i, 0))
            figure.paste(result, (TILE_SIZE[0] * i, TILE_SIZE[1]), result)
    figure.resize((900, 400)).save(OUTPUT_DIRECTORY / f"{command}.jpg", quality=80)


def paste_horse(photo: Image.Image, x: int, width: int) -> Image.Image:
    """Return `photo` with a horse silhouette, textured with cat fur, composite at column `x`."""
    horse = ImageOps.contain(Image.fromarray(~data.horse()).convert("L"), (width, width))
    fur = Image.fromarray(data.chelsea()).crop((130, 0, 300, 85)).resize(horse.size)
    composite = photo.copy()
    composite.paste(fur, (x, 60), horse)
    return composite


def main() -> None:
    coffee, astronaut, rocket, grass, brick = (
        ImageOps.fit(Image.fromarray(sample()).convert("RGB"), TILE_SIZE, centering=(0.5, 0))
        for sample in (data.coffee, data.astronaut, data.rocket, data.grass, data.brick)
    )
    render_figure("segment", [coffee, astronaut, rocket], ".preview.png")
    lawn = ImageOps.colorize(grass.convert("L"), "darkgreen", "yellowgreen")
    horses = [
        paste_horse(lawn, 60, 260),
        paste_horse(rocket, 170, 230),
        paste_horse(brick, 120, 200),
    ]
    render_figure("cosegment", horses, ".cutout.png")


if __name__ == "__main__":
    main()
