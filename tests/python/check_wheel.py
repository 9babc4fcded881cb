"""Install a wheel in a new environment outside the checkout, and run a smoke test against it."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import scipy.io

SMOKE_TEST = r"""
import numpy as np, re, sys

def get_loaded_libraries():
    return set(re.findall(r"/\S+\.so\S*", open("/proc/self/maps").read()))

preloaded = get_loaded_libraries()
import twinwalk

x = twinwalk.load("vectors.mat")
ids = twinwalk.rerank(x, top=10).ids
assert (ids == np.load("lists.npy")).all(), "the package and the CLI return different ids"
assert (ids % 3 == np.arange(len(x))[:, None] % 3).all(), "a list contains items of another cluster"
assert twinwalk.segment(np.eye(2).repeat(30, 0).repeat(30, 1)).segments > 1

allowed = re.compile(rf"^{re.escape(sys.prefix)}|/lib(dl|rt|pthread|resolv)\.so")
system_libraries = [name for name in get_loaded_libraries() - preloaded if not allowed.search(name)]
assert not system_libraries, f"the wheel loads the system libraries {system_libraries}"
"""


def main(wheel):
    wheel = Path(wheel).resolve()
    os.environ.pop("PYTHONPATH", None)
    with tempfile.TemporaryDirectory() as directory:

        def run_command(*command):
            subprocess.run(command, cwd=directory, check=True)

        run_command(sys.executable, "-m", "venv", "--without-pip", "env")
        python = f"{directory}/env/bin/python"
        run_command(
            sys.executable, "-m", "pip", "--python", python, "install", "-q", "--no-compile", wheel
        )
        vectors = np.random.default_rng(0).normal(size=(300, 8)) + 9 * np.eye(8)[np.arange(300) % 3]
        scipy.io.savemat(f"{directory}/vectors.mat", {"x": vectors})
        run_command("env/bin/twinwalk", "rerank", "vectors.mat", "--top", "10", "-o", "lists.npy")
        run_command(python, "-c", SMOKE_TEST)
    print(f"{wheel.name} installs and runs")


if __name__ == "__main__":
    main(sys.argv[1])
