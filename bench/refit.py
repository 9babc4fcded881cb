"""Refit the fields of ScoreParameters on the embedding datasets, and cross-validate the fit.

The search is a coordinate descent from the values in the header, on exact affinities. It repeats
with each family of datasets held out. Gains at the header's values are exact; their changes at
other values are estimated on a sample of each list.
"""

import argparse
import hashlib
import pickle
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from bench.embedding_problems import METRIC_NAMES, list_dataset_paths, load_problems
from bench.harness import ROOT, MissingDataError, Settings, print_table
from bench.package import twinwalk
from bench.score_model import (
    SampledProblem,
    ScoreCoefficients,
    ScoreParameters,
    compute_coefficients,
    read_score_parameters,
    sample_problem,
)

# Prefixes of dataset names. Any other dataset is a family of its own.
FAMILY_PREFIXES = {
    "text": ("ag_news", "banking", "google_news", "tweet"),
    "document search": ("cacm", "cranfield", "med_", "nfcorpus"),
    "entity matching": ("abt_buy", "amazon_google"),
    "images": ("caltech", "coil", "cub", "digits", "fashion", "holidays", "paris"),
    "faces": ("lfw", "orl"),
    "audio": ("ami_", "esc50", "spoken_digits"),
    "cells": ("cell_",),
    "tables": ("clouds", "uci_"),
}
# The factor by which one step of the search multiplies or divides each field.
STEP_FACTORS = ScoreParameters(
    distance_weight=1.25,
    max_distance_weight=1.5,
    reference_clustering=1.125,
    clustering_exponent=1.5,
    reference_reciprocal_fraction=1.2,
    reciprocal_exponent=1.5,
    min_tail_weight=2,
    affinity_floor=2,
    min_tail_start=1.5,
)
MAX_PASS_COUNT = 4
MIN_IMPROVEMENT = 0.02  # of the objective, for a step to be accepted
OBJECTIVE_WEIGHTS = np.array([0.3, 1])  # of the mean gains in mAP and nDCG@10
TOLERATED_LOSS = 0.5  # points; each problem's loss beyond this is subtracted from the objective


@dataclass
class FitProblem:
    family: str
    counts_in_mean: bool
    sample: SampledProblem
    offsets: np.ndarray  # exact gains minus estimated metrics, at the header's values
    gain_cache: dict[ScoreCoefficients, np.ndarray] = field(default_factory=dict)

    def estimate_gains(self, parameters: ScoreParameters) -> np.ndarray:
        coefficients = compute_coefficients(parameters, self.sample.table)
        if coefficients not in self.gain_cache:
            self.gain_cache[coefficients] = (
                self.sample.estimate_metrics(coefficients) + self.offsets
            )
        return self.gain_cache[coefficients]


def get_family(dataset_name: str) -> str:
    matches = (name for name, start in FAMILY_PREFIXES.items() if dataset_name.startswith(start))
    return next(matches, dataset_name)


def load_fit_problems(settings: Settings, parameters: ScoreParameters) -> Iterator[FitProblem]:
    """Yield every problem. Samples are cached until the data, the code or `parameters` change."""
    code_digest = hashlib.sha256(repr(parameters).encode())
    for path in (twinwalk._core.__file__, *sorted(Path(__file__).parent.glob("*.py"))):
        code_digest.update(Path(path).read_bytes())
    for path in list_dataset_paths(settings):
        digest = hashlib.sha256(code_digest.digest() + path.read_bytes()).digest()
        cache_path = settings.work_directory / "refit" / f"{path.stem}.pickle"
        cached_digest, samples = None, []
        if cache_path.exists():
            cached_digest, samples = pickle.loads(cache_path.read_bytes())
        if cached_digest != digest:
            samples = [
                (problem.protocol, *sample_problem(problem, parameters, settings.thread_count))
                for problem in load_problems(path)
            ]
            cache_path.parent.mkdir(parents=True, exist_ok=True)
            cache_path.write_bytes(pickle.dumps((digest, samples)))
        for protocol, sample, gains in samples:
            estimates = sample.estimate_metrics(compute_coefficients(parameters, sample.table))
            counts_in_mean = protocol != "out-of-sample"
            yield FitProblem(get_family(path.stem), counts_in_mean, sample, gains - estimates)


def estimate_gains(problems: list[FitProblem], parameters: ScoreParameters) -> np.ndarray:
    return np.array([problem.estimate_gains(parameters) for problem in problems])


def compute_mean_gains(problems: list[FitProblem], gains: np.ndarray) -> np.ndarray:
    return gains[[problem.counts_in_mean for problem in problems]].mean(axis=0)


def compute_objective(problems: list[FitProblem], parameters: ScoreParameters) -> float:
    gains = estimate_gains(problems, parameters)
    penalty = np.maximum(-gains - TOLERATED_LOSS, 0).sum()
    return float(compute_mean_gains(problems, gains) @ OBJECTIVE_WEIGHTS - penalty)


def fit_parameters(problems: list[FitProblem], initial: ScoreParameters) -> ScoreParameters:
    best = initial
    for _ in range(MAX_PASS_COUNT):
        previous = best
        for name, factor in STEP_FACTORS._asdict().items():
            value = getattr(best, name)
            trials = [
                best._replace(**{name: float(f"{trial_value:.3g}")})
                for trial_value in (value / factor, value * factor)
            ]
            trial = max(trials, key=lambda parameters: compute_objective(problems, parameters))
            improvement = compute_objective(problems, trial) - compute_objective(problems, best)
            if improvement > MIN_IMPROVEMENT:
                best = trial
        if best == previous:
            break
    return best


def summarize_gains(problems: list[FitProblem], gains: np.ndarray) -> list[float]:
    """Return the mean and the worst gain of each metric."""
    return list(np.c_[compute_mean_gains(problems, gains), gains.min(axis=0)].ravel())


def cross_validate(problems: list[FitProblem], initial: ScoreParameters) -> Iterator[list[object]]:
    """Yield each family's gains with the parameters fitted to the others, then the total."""
    tested_problems, tested_gains = [], []
    for family in sorted({problem.family for problem in problems}):
        held_out = [problem for problem in problems if problem.family == family]
        training = [problem for problem in problems if problem.family != family]
        fitted = fit_parameters(training, initial) if training else initial
        gains = estimate_gains(held_out, fitted)
        tested_problems += held_out
        tested_gains.append(gains)
        changes = [
            f"{name} {value:g}"
            for name, value in fitted._asdict().items()
            if value != getattr(initial, name)
        ]
        yield [family, *summarize_gains(held_out, gains), ", ".join(changes)]
    yield ["all", *summarize_gains(tested_problems, np.concatenate(tested_gains)), ""]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.refit", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="directory with embeddings/*.npz")
    parser.add_argument(
        "--header",
        type=Path,
        default=ROOT / "src/retrieval/scoring.hpp",
        help="C++ header that defines ScoreParameters",
    )
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--work", type=Path, default=ROOT / "build/bench", help="cache directory")
    arguments = parser.parse_args()
    threadpool_limits(arguments.threads)
    settings = Settings(arguments.data, arguments.threads, arguments.work)
    try:
        initial = read_score_parameters(arguments.header)
        problems = list(load_fit_problems(settings, initial))
    except (MissingDataError, OSError, ValueError) as error:
        parser.error(str(error))

    fitted = fit_parameters(problems, initial)
    rows = (
        [name, f"{getattr(initial, name):g}", f"{value:g}"]
        for name, value in fitted._asdict().items()
    )
    print_table("ScoreParameters", ["field", "header", "fitted"], rows)

    columns = [column for name in METRIC_NAMES for column in (f"{name}: mean gain", "worst")]
    rows = (
        [name, *summarize_gains(problems, estimate_gains(problems, parameters))]
        for name, parameters in (("header", initial), ("fitted", fitted))
    )
    print_table(f"Gains on all {len(problems)} problems", ["values", *columns], rows)
    header = ["held-out family", *columns, "changed fields"]
    print_table("Gains with each family held out", header, cross_validate(problems, initial))


if __name__ == "__main__":
    main()
