"""Image files, and the commands that read them."""

import io
import os
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps
from sklearn.metrics import rand_score

COLORS = np.array([[30, 40, 200], [240, 220, 60], [200, 30, 30]], np.uint8)
REGIONS = np.zeros((64, 96), np.uint8)  # asymmetric under every rotation and reflection
REGIONS[:, 32:] = 1
REGIONS[48:, 64:] = 2


def make_scene():
    return Image.fromarray(COLORS[REGIONS])


def read_pixels(path):
    return np.asarray(Image.open(path))


def assert_scene(directory, stem, colors=COLORS, regions=REGIONS):
    labels = read_pixels(f"{directory}/{stem}.png")
    assert labels.shape == regions.shape, stem
    assert rand_score(labels.ravel(), regions.ravel()) > 0.98, stem
    preview = read_pixels(f"{directory}/{stem}.preview.png").astype(int)
    for region in range(3):
        median_color = np.median(preview[regions == region], axis=0)
        assert np.abs(median_color - colors[region]).max() <= 8, stem


def test_every_format_is_decoded_correctly(twinwalk):
    os.mkdir("in")
    for extension in ("jpg", "png", "bmp", "gif", "tif", "webp"):
        make_scene().save(
            f"in/{extension}.{extension}",
            quality=95,
            **{"compression": "jpeg"} if extension == "tif" else {},
        )
    make_scene().save("in/progressive.JPEG", progressive=True, quality=95)
    make_scene().save("in/misnamed.jpg", "PNG")
    make_scene().quantize(4).save("in/palette.png")
    make_scene().convert("CMYK").save("in/cmyk.jpg", quality=95)
    make_scene().convert("CMYK").save("in/cmyk-tif.tif", compression="tiff_lzw")
    for extension in ("gif", "webp", "tif"):
        extra_frames = [ImageOps.mirror(make_scene())]
        make_scene().save(
            f"in/frames-{extension}.{extension}", save_all=True, append_images=extra_frames
        )
    twinwalk("segment", "in", "--segments", 3, "-o", "out")
    for file in Path("in").iterdir():
        assert_scene("out", file.stem)


def test_grayscale_16_bit_and_transparent_images(twinwalk):
    os.mkdir("in")
    levels = np.array([0, 255, 119])
    gray = levels[REGIONS].astype(np.uint8)
    for extension in ("png", "tif"):
        Image.fromarray(gray).save(f"in/gray-{extension}.{extension}")
        Image.fromarray(gray.astype(np.uint16) * 257).save(f"in/16bit-{extension}.{extension}")
        black = np.zeros((*gray.shape, 3), np.uint8)
        Image.fromarray(np.dstack([black, 255 - gray])).save(f"in/rgba-{extension}.{extension}")
        gray_alpha = np.dstack([gray // 119 * 68, 255 - gray // 119 * 69 - (gray == 255) * 117])
        Image.fromarray(gray_alpha.astype(np.uint8)).save(f"in/la-{extension}.{extension}")
    palette = Image.fromarray(REGIONS).convert("P")
    palette.putpalette([0, 0, 0, 9, 200, 9, 119, 119, 119])
    palette.save("in/keyed-png.png", transparency=1)
    palette.save("in/keyed-gif.gif", transparency=1)
    twinwalk("segment", "in", "-o", "out")
    for file in Path("in").iterdir():
        assert_scene("out", file.stem, levels)


@pytest.mark.parametrize("extension", ["jpg", "png", "tif", "webp"])
def test_exif_orientation_is_applied(twinwalk, extension):
    os.mkdir("in")
    exif = Image.Exif()
    for orientation in range(1, 9):
        exif[0x0112] = orientation
        make_scene().save(f"in/{orientation}.{extension}", exif=exif)
    twinwalk("segment", "in", "--segments", 3, "-o", "out")
    expected_regions = [REGIONS, REGIONS[:, ::-1], REGIONS[::-1, ::-1], REGIONS[::-1]]
    expected_regions += [REGIONS.T, np.rot90(REGIONS, -1), REGIONS[::-1, ::-1].T, np.rot90(REGIONS)]
    for orientation, regions in enumerate(expected_regions, 1):
        assert_scene("out", orientation, regions=regions)


def test_unreadable_files_are_reported_and_skipped(twinwalk):
    os.mkdir("in")
    noise = Image.fromarray(np.random.default_rng(1).integers(0, 255, (64, 64, 3), np.uint8))
    for extension in ("jpg", "png", "bmp", "gif", "tif", "webp"):
        noise.save(path := Path(f"in/truncated-{extension}.{extension}"))
        path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    Path("in/empty.png").touch()
    Path("in/page.jpg").write_text("<html>not predicted</html>")
    broken = [*os.listdir("in"), "absent.png"]
    for ignored in ("._good.png", "notes.txt"):
        Path("in", ignored).write_text("not an image")
    make_scene().save("in/good.png")
    process = twinwalk("segment", "in", "absent.png", "-o", "out", "--quiet", status=2)
    assert [process.stderr.count(name) for name in broken] == [1] * len(broken)
    assert "._good" not in process.stderr
    assert sorted(os.listdir("out")) == ["good.png", "good.preview.png"]


def test_oversized_image_is_rejected_before_decoding(twinwalk):
    file = io.BytesIO()
    make_scene().save(file, "PNG")
    header = b"IHDR" + struct.pack(">II", 60_000, 60_000) + file.getvalue()[24:29]
    checksum = struct.pack(">I", zlib.crc32(header))
    Path("huge.png").write_bytes(file.getvalue()[:12] + header + checksum + file.getvalue()[33:])
    assert "over the limit of 120 megapixels" in twinwalk.expect_error(
        "segment", "huge.png", "-o", "out"
    )


def test_no_output_overwrites_another_or_an_input(twinwalk):
    os.mkdir("other")
    names = ["a.png", "a.bmp", "other/a.png", "a-2.png", "a.preview.png"]
    for width, name in enumerate(names, 10):
        Image.new("RGB", (width, 10)).save(name)
    rows = twinwalk.json("segment", *names, "-o", "out")["rows"]
    assert [read_pixels(row["output"]).shape[1] for row in rows] == [10, 11, 12, 13, 14]
    assert len(os.listdir("out")) == 10 and rows[3]["output"] == "out/a-2.png"

    before = Path("a.png").read_bytes()
    assert "would be overwritten" in twinwalk.expect_error("segment", "a.png", "-o", "other/..")
    assert Path("a.png").read_bytes() == before
    for _ in range(2):  # the second run must not read the first one's outputs as inputs
        assert len(twinwalk.json("segment", "other", "-o", "other/out")["rows"]) == 1


def test_segment_counts_and_the_tree(twinwalk):
    make_scene().save("scene.png")
    assert (
        "only 3 superpixels" in twinwalk("segment", "scene.png", "--segments", 9, "-o", "o").stderr
    )
    assert "pass only one" in twinwalk.expect_error(
        "segment", "scene.png", "--segments", 2, "--detail", 2, "-o", "o"
    )

    Image.fromarray(np.random.default_rng(1).integers(0, 255, (120, 120, 3), np.uint8)).save(
        "noise.png"
    )
    twinwalk("segment", "noise.png", "--segments", 300, "--tree", "-o", "o")
    leaves = read_pixels("o/noise.superpixels.png").astype(int)
    merges = np.loadtxt("o/noise.tree.csv", delimiter=",", skiprows=1)
    for step, (first, second, _) in enumerate(merges[:-299]):
        leaves[(leaves == first) | (leaves == second)] = len(merges) + 1 + step
    assert read_pixels("o/noise.png").max() == 299
    assert rand_score(leaves.ravel(), read_pixels("o/noise.png").ravel()) == 1


def test_evaluate_scores_segments_and_masks(twinwalk):
    os.mkdir("truth")
    make_scene().save("a.png")
    twinwalk("segment", "a.png", "-o", "out")
    make_scene().save("truth/a_0.png")  # one color per region
    Image.fromarray((REGIONS > 0).astype(np.uint16) * 1000).save("truth/a_1.png")
    scores = twinwalk.json("evaluate", "segments", "out", "--truth", "truth")
    predicted = read_pixels("out/a.png").ravel()
    rand_scores = [rand_score(predicted, truth.ravel()) for truth in (REGIONS, REGIONS > 0)]
    assert scores["pri"] == pytest.approx(np.mean(rand_scores))

    Image.fromarray(REGIONS == 1).save("mask.png")
    iou = twinwalk.json("evaluate", "masks", "mask.png", "--truth", "truth/a_1.png")["iou"]
    assert iou == pytest.approx(7 / 8)
    assert "neither mask.png" in twinwalk.expect_error(
        "evaluate", "masks", "mask.png", "--truth", "truth"
    )


@pytest.fixture
def polygons(twinwalk):
    """Five triangles, five squares and five stars, in one directory per shape."""
    for name, corners, inner in (("square", 4, 1), ("star", 10, 0.4), ("triangle", 3, 1)):
        Path("shapes", name).mkdir(parents=True)
        for i in range(5):
            angles = 2 * np.pi * np.arange(corners) / corners + i
            points = (30 + 3 * i) * np.resize([1, inner], corners) * np.exp(1j * angles) + 50 + 50j
            image = Image.new("L", (100, 100), 255)
            ImageDraw.Draw(image).polygon([(p.real, p.imag) for p in points], fill=0)
            image.save(f"shapes/{name}/{i}.gif")
    return np.arange(15) // 5


def test_describe_writes_values_names_and_labels(twinwalk, polygons):
    Path("shapes/square/0-broken.png").write_text("broken")
    assert "0-broken.png" in twinwalk("describe", "shapes", "-o", "d.npy", status=2).stderr
    assert (polygons[np.load("d.npy").argsort(1)[:, :5]] == polygons[:, None]).all()
    assert Path("d.names.txt").read_text().split()[4:6] == ["square/4.gif", "star/0.gif"]
    assert Path("d.labels.txt").read_text().split()[4:6] == ["square", "star"]
    twinwalk("describe", "shapes/star", "--as", "photos", "--words", 8, "-o", "v.npy")
    assert np.load("v.npy").shape == (5, 21 * 8)


def test_commands_accept_an_image_directory(twinwalk, polygons):
    twinwalk("rerank", "shapes", "--top", 4, "--report", "r.html", "-o", "lists.npy")
    assert (polygons[np.load("lists.npy")] == polygons[:, None]).all()
    assert "data:image/jpeg;base64" in Path("r.html").read_text()

    twinwalk("cluster", "shapes", "--clusters", 3, "-o", "groups.txt")
    assert rand_score(np.loadtxt("groups.txt"), polygons) == 1
    Path("known.csv").write_text("square/0.gif,a\nstar/1.gif,b\ntriangle/2.gif,c\n")
    twinwalk("label", "shapes", "--known", "known.csv", "-o", "labels.txt")
    assert "".join(Path("labels.txt").read_text().split()) == "aaaaabbbbbccccc"
    twinwalk("locate", "shapes", "--first", 3, "-o", "order.npy")
    assert set(np.load("order.npy")[:5]) == set(range(5))


@pytest.mark.parametrize("kind", ["shapes", "photos"])
def test_query_descriptors_are_comparable_with_the_items(twinwalk, polygons, kind):
    options = ["--as", kind, "--top", 1, "-o", "lists.npy"]
    twinwalk("rerank", "shapes", "--queries", "shapes/star", "--neighbors", 2, *options)
    assert list(polygons[np.load("lists.npy")[:, 0]]) == [1] * 5
    twinwalk("describe", "shapes", "--as", kind, "-o", "all.npy")
    twinwalk("describe", "shapes/star/2.gif", "--against", "shapes", "--as", kind, "-o", "one.npy")
    assert np.load("one.npy")[0] == pytest.approx(np.load("all.npy")[7], abs=0.05)
    assert "is a directory" in twinwalk.expect_error(
        "rerank", "all.npy", "--kind", "vectors", "--queries", "shapes"
    )
    assert "is a directory" in twinwalk.expect_error("index", "build", "shapes", "-o", "a.twx")


def test_cosegment_writes_masks_and_cutouts(twinwalk):
    os.mkdir("in")
    random = np.random.default_rng(1)
    y, x = np.mgrid[:90, :120]
    discs = [np.hypot(x - 45 - 15 * i, y - 45) < 24 for i in range(3)]
    for i, background in enumerate(([60, 130, 60], [90, 140, 210], [150, 150, 150])):
        photo = np.where(discs[i][..., None], [210, 60, 40], background) + random.normal(
            0, 5, (90, 120, 3)
        )
        Image.fromarray(photo.astype(np.uint8)).save(f"in/{i}.png")
    os.mkdir("in/strokes")
    strokes = Image.open("in/0.png")
    ImageDraw.Draw(strokes).line([(28, 45), (75, 45)], fill=(0, 255, 0), width=3)  # overshoots
    strokes.save("in/strokes/0.jpg")
    for arguments in (["in/0.png", "in/1.png", "in/2.png"], ["in", "--strokes", "in/strokes"]):
        twinwalk("cosegment", *arguments, "-o", "out")
        for i, disc in enumerate(discs):
            mask, cutout = read_pixels(f"out/{i}.png"), read_pixels(f"out/{i}.cutout.png")
            assert (mask == 255 * disc).mean() > 0.99
            assert (cutout[..., 3] == mask).all() and not cutout[mask == 0].any()
            assert (cutout[mask > 0, :3] == read_pixels(f"in/{i}.png")[mask > 0]).all()

    assert "at least 2 images" in twinwalk.expect_error("cosegment", "in/0.png", "-o", "out")
    message = twinwalk.expect_error(
        "cosegment", "in/1.png", "in/2.png", "--strokes", "in/strokes", "-o", "out"
    )
    assert "no photo is named 0" in message
