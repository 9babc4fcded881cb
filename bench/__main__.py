"""Benchmark twinwalk against other libraries, in one run and with the same thread count."""

import argparse
import importlib
import os
import pkgutil
from pathlib import Path

from bench import suites
from bench.harness import ROOT, MissingDataError, Settings, limit_threads


def main() -> None:
    suite_names = [module.name for module in pkgutil.iter_modules(suites.__path__)]
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument(
        "suites", nargs="*", default=["rerank"], help=f"all, or any of {suite_names}"
    )
    parser.add_argument("--data", type=Path, help="directory of datasets; see docs/benchmarks.md")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument(
        "--work",
        type=Path,
        default=ROOT / "build/bench",
        help="directory for intermediate files and caches",
    )
    parser.add_argument("--plot", type=Path, help="output image of the embeddings suite's gains")
    arguments = parser.parse_args()
    selected_names = suite_names if arguments.suites == ["all"] else arguments.suites
    if unknown := set(selected_names) - set(suite_names):
        parser.error(f"unknown suite: {', '.join(sorted(unknown))}")

    limit_threads(arguments.threads)
    arguments.work.mkdir(parents=True, exist_ok=True)
    settings = Settings(arguments.data, arguments.threads, arguments.work.resolve(), arguments.plot)
    for name in selected_names:
        try:
            importlib.import_module(f"bench.suites.{name}").run_suite(settings)
        except MissingDataError as error:
            print(f"\nSkipped the rest of {name}: {error}")


if __name__ == "__main__":
    main()
