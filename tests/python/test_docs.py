"""Runs every sh and python block of the docs, on small generated input files."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import twinwalk
from cli.conftest import PROGRAM, ROOT
from PIL import Image, ImageDraw


@pytest.fixture
def input_files(clouds):
    vectors, labels = clouds(rows=300, cols=16)
    for name in ("vectors", "results", "heron"):
        np.save(name, vectors)
    for name in ("labels.txt", "truth.txt"):
        np.savetxt(name, labels, "%d")
    Path("examples.csv").write_text("0,0\n1,1\n2,2\n")
    Path("examples.txt").write_text("0\n3\n6\n9\n")
    lists = pd.DataFrame({"query": np.repeat(["a", "b"], 150), "rank": np.tile(range(150), 2)})
    lists.to_csv("results.csv", index=False)
    pd.DataFrame(vectors).add_prefix("x").join(lists).to_csv("table.csv", index=False)

    for directory in ("heron", "holiday", "cows", "photos", "silhouettes", "truth"):
        Path(directory).mkdir()
    for row in range(300):
        Path(f"heron/{row:03}.jpg").touch()
    rng = np.random.default_rng(0)
    for i in range(4):
        mask = Image.new("L", (96, 80))
        ImageDraw.Draw(mask).ellipse((20 + 3 * i, 20, 70, 60 - 2 * i), 255)
        colors = np.where(np.array(mask)[..., None] > 0, (200, 60, 40), (40, 120, 50 * i))
        photo = Image.fromarray((colors + rng.integers(0, 30, colors.shape)).astype(np.uint8))
        for directory in ("holiday", "cows", "photos"):
            photo.save(f"{directory}/{i}.jpg")
        for directory in ("silhouettes", "truth"):
            mask.save(f"{directory}/{i}.png")
    photo.save("cat.jpg")


def run_code_blocks(page):
    blocks = re.findall(r"```(sh|python)\n(.*?)```", (ROOT / page).read_text(), re.S)
    assert blocks
    environment = os.environ | {"PATH": f"{PROGRAM.parent}:{os.environ['PATH']}"}
    namespace = {}
    for language, code in blocks:
        if language == "python":
            exec(code, namespace)
        else:
            subprocess.run(["bash", "-ec", code], check=True, env=environment)
    return namespace


@pytest.mark.parametrize("page", ["cli", "files", "learning", "images"])
def test_cli_examples_run(input_files, page):
    run_code_blocks(f"docs/{page}.md")


def test_readme_examples_run(input_files):
    np.testing.assert_array_equal(run_code_blocks("README.md")["ids"], np.load("lists.npy"))


def test_python_examples_run():
    namespace = run_code_blocks("docs/python.md")
    assert namespace["distances"].shape == (20, 480)
    expected = twinwalk.rerank(namespace["x"], top=50).ids
    np.testing.assert_array_equal(np.load("ids/1.npy"), expected[250:])
