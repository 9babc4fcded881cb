"""The paper's graphs on MPEG-7, and the dense Q against SciPy's Lyapunov solver."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from scipy import io, linalg

from bench.datasets import load_labeled_dataset
from bench.harness import Settings, measure_peer, print_table, run_twinwalk
from bench.metrics import compute_bullseye
from bench.retrieval_peers import rank_by_distance

PERMUTATION = np.random.default_rng(0).permutation(1400)  # the files are in class order


def prepare_lyapunov_solver(path: Path) -> Callable[[], np.ndarray]:
    transition = 0.9 * io.mmread(path).toarray()
    return lambda: linalg.solve_discrete_lyapunov(transition, np.eye(len(transition)))


def measure_dense_affinity(settings: Settings) -> Iterator[list[object]]:
    directory = settings.get_dataset_directory("mpeg7_air")
    labels = np.loadtxt(directory / "labels.txt", str)[PERMUTATION]
    path, output_path = settings.work_directory / "air.mtx", settings.work_directory / "q.npy"
    io.mmwrite(path, io.mmread(directory / "transition.mtx").tocsr()[PERMUTATION][:, PERMUTATION])
    options = ["--kind", "transition", "--damping", 0.9, "-o", output_path]
    twinwalk_result = run_twinwalk(settings, "affinity", path, *options, repeat_count=5)
    peer_result = measure_peer(prepare_lyapunov_solver, path, repeat_count=2)
    error = f"{np.abs(np.load(output_path) - peer_result.result).max():.1e}"
    yield [
        "twinwalk, end to end",
        f"{twinwalk_result.seconds:.3f}",
        compute_bullseye(rank_by_distance(-np.load(output_path)), labels),
        error,
    ]
    yield [
        "SciPy",
        f"{peer_result.seconds:.3f}",
        compute_bullseye(rank_by_distance(-peer_result.result), labels),
        "",
    ]


def measure_graphs(settings: Settings) -> Iterator[list[object]]:
    data = load_labeled_dataset(settings, "mpeg7")
    path, output_path = settings.work_directory / "mpeg7.npy", settings.work_directory / "lists.npy"
    np.save(path, np.load(data.path)[PERMUTATION][:, PERMUTATION])
    yield ["plain", "", compute_bullseye(rank_by_distance(np.load(path)), data.labels[PERMUTATION])]
    for options in ("--preset paper", "--preset paper --dominant", "--preset auto"):
        run = run_twinwalk(
            settings, "rerank", path, "--kind", "distances", *options.split(), "-o", output_path
        )
        yield [
            f"`{options}`",
            run.seconds,
            compute_bullseye(np.load(output_path), data.labels[PERMUTATION]),
        ]


def run_suite(settings: Settings) -> None:
    header = ["", "seconds", "bull's-eye", "maximum difference"]
    print_table("Dense Q on mpeg7_air, damping 0.9", header, measure_dense_affinity(settings))
    print_table("Graphs on mpeg7", ["", "seconds", "bull's-eye"], measure_graphs(settings))
