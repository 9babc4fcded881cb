"""Selects the package under test: the installed one if TWINWALK is set, else the release build."""

import os
import subprocess
import sys

import numpy as np
import pytest
from cli.conftest import ROOT, Program, clouds  # noqa: F401

if "TWINWALK" not in os.environ:
    os.environ["PYTHONPATH"] = str(ROOT / "build/release/python")
    sys.path.insert(0, os.environ["PYTHONPATH"])


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def cli():
    return Program()


@pytest.fixture
def python():
    """A function that runs a script in a new interpreter and returns its standard output."""

    def run_script(script, *arguments):
        if isinstance(script, str):
            with open("script.py", "w") as file:
                file.write(script)
            script = "script.py"
        command = [sys.executable, script, *arguments]
        process = subprocess.run(command, capture_output=True, text=True, timeout=120)
        assert process.returncode == 0, process.stderr
        return process.stdout

    return run_script


@pytest.fixture
def x(clouds):  # noqa: F811
    """Three overlapping Gaussian clusters; row i is in cluster i % 3."""
    return clouds(120, 8, apart=1.5)[0]


@pytest.fixture
def photos():
    """Four images of an orange disc, each on a different background."""
    rng = np.random.default_rng(0)
    y, x = np.mgrid[:60, :80]
    images = []
    for i, background in enumerate([(30, 90, 200), (40, 160, 60), (120, 120, 130), (20, 30, 50)]):
        disc = np.hypot(x - 34 - 4 * i, y - 30) < 16
        image = np.where(disc[..., None], (235, 130, 30), background)
        images.append((image + rng.integers(-12, 12, image.shape)).astype(np.uint8))
    return images
