"""Runs the program that TWINWALK names, or else the release build, in a temporary directory."""

import json
import os
import resource
import subprocess
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("TWINWALK", ROOT / "build/release/bin/twinwalk")).resolve()


class Program:
    path = PROGRAM

    def command(self, *arguments):
        return [str(self.path), *map(str, arguments)]

    def __call__(self, *arguments, status=0, stdin=b"", memory=None, file_size=None):
        """Run and assert the exit status. `memory` and `file_size` are limits in bytes."""

        def set_limits():
            for kind, limit in ((resource.RLIMIT_AS, memory), (resource.RLIMIT_FSIZE, file_size)):
                if limit is not None:
                    resource.setrlimit(kind, (int(limit), int(limit)))

        process = subprocess.run(
            self.command(*arguments),
            input=stdin,
            capture_output=True,
            timeout=120,
            preexec_fn=set_limits if memory or file_size else None,
        )
        process.stdout, process.stderr = (
            s.decode(errors="replace") for s in (process.stdout, process.stderr)
        )
        assert process.returncode == status, process.stderr
        return process

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)

    def expect_error(self, *arguments, **options):
        """Return the error message of a command that must exit with status 2."""
        return self(*arguments, status=2, **options).stderr.split("error: ", 1)[1]


@pytest.fixture
def twinwalk(tmp_path, monkeypatch):
    """The executable, with an empty working directory."""
    monkeypatch.chdir(tmp_path)
    return Program()


@pytest.fixture
def clouds():
    """A factory of float32 Gaussian clusters and their labels; row i is in cluster i % count."""

    def make_clusters(rows=60, cols=4, count=3, apart=6.0, seed=1):
        random = np.random.default_rng(seed)
        labels = np.arange(rows) % count
        centers = apart * random.normal(size=(count, cols))
        return (centers[labels] + random.normal(size=(rows, cols))).astype(np.float32), labels

    return make_clusters
