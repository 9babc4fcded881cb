"""The HTML report, as a browser renders it."""

import os
import re
import subprocess
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
from PIL import Image

MARKUP_PAYLOAD = "<script>alert(1)</script>'\"><img src=x onerror=alert(1)></style>&amp;"


class ParsedPage(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.attributes, self.classes, self.texts = set(), set(), [], []
        self.feed(markup)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes |= dict(attrs).keys()
        self.classes += (dict(attrs).get("class") or "").split()

    def handle_data(self, data):
        self.texts.append(data)


def render_page(path):
    """Return the page's parsed DOM and its screenshot."""
    flags = (
        "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
        "--disable-component-update --disable-sync --user-data-dir=profile "
        "--window-size=1100,1200 --screenshot=page.png --dump-dom"
    ) + " --no-sandbox" * (os.geteuid() == 0)
    command = ["chromium", *flags.split(), Path(path).resolve().as_uri()]
    process = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120)
    return ParsedPage(process.stdout), np.asarray(Image.open("page.png").convert("RGB"))


def test_renders_thumbnails_and_escapes_markup_in_chromium(twinwalk, clouds):
    vectors, labels = clouds(90, 64, apart=0.25)
    np.save("x.npy", vectors.reshape(90, 8, 8))
    np.save("names.npy", [f"{MARKUP_PAYLOAD}{i}" for i in range(90)])
    np.save("labels.npy", [f"{MARKUP_PAYLOAD}{label}" for label in labels])
    twinwalk(
        "rerank", "x.npy", "--names", "names.npy", "--labels", "labels.npy", "--report", "r.html"
    )
    page, pixels = render_page("r.html")
    assert not page.tags & {"script", "img"} and not page.attributes & {"src", "href", "onerror"}
    assert MARKUP_PAYLOAD + "1" in page.texts and "polyline" in page.tags
    assert {"hit", "miss"} <= set(page.classes)
    assert {"Queries that gained most", "Queries that lost most", "Components"} <= set(page.texts)
    is_gray = (np.ptp(pixels, axis=2) == 0) & (pixels[..., 0] < 220)
    assert is_gray.mean() > 0.04  # the thumbnails were decoded and drawn
    assert set(re.findall(r"url\((\w+):", Path("r.html").read_text())) == {"data"}


def test_report_size_is_bounded(twinwalk, clouds):
    np.save("x.npy", clouds(12_000)[0])
    Path("names.txt").write_text("".join(f"{i}{'<' * 500}\n" for i in range(12_000)))
    twinwalk("index", "build", "x.npy", "--names", "names.txt", "-o", "x.twx")
    twinwalk(
        "search", "x.twx", "x.npy", "--plain", "--top", 12, "--report", "r.html", "-o", "o.npy"
    )
    assert "a sample of 10000" in Path("r.html").read_text()
    assert Path("r.html").stat().st_size < 10e6


def test_thumbnails_come_only_from_the_image_directory(twinwalk, clouds):
    np.save("x.npy", clouds(4)[0])
    Path("photos").mkdir()
    for name in ("photos/a.png", "photos/b.png", "secret.png"):
        Image.new("RGB", (300, 200), "red").save(name)
    Path("names.txt").write_text("a.png\nb\n../secret.png\nabsent.png\n")
    twinwalk(
        "rerank", "x.npy", "--names", "names.txt", "--pictures", "photos", "--report", "r.html"
    )
    assert Path("r.html").read_text().count("data:image/jpeg") == 2
