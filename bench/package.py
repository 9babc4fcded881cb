"""Imports the release build's Python package, in this process and its child processes."""

import importlib
import os
import sys

from bench.harness import ROOT

os.environ["PYTHONPATH"] = str(ROOT / "build/release/python")
sys.path.insert(0, os.environ["PYTHONPATH"])
twinwalk = importlib.import_module("twinwalk")
