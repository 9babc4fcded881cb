"""rerank --top 100 on the 10,000 Fashion-MNIST test images, against faiss and k-reciprocal."""

from collections.abc import Iterator

import numpy as np

from bench import retrieval_peers as peers
from bench.datasets import load_fashion_mnist
from bench.harness import Settings, measure_peer, print_table, run_twinwalk
from bench.metrics import compute_overlap, compute_precision

HEADER = ["", "seconds", "peak MB", "precision at 100", "overlap with the exact top 100"]


def measure_rows(settings: Settings) -> Iterator[list[object]]:
    data = load_fashion_mnist(settings, 10_000)
    output_path = settings.work_directory / "lists.npy"
    full = run_twinwalk(settings, "rerank", data.path, "--top", "all", "-o", output_path)
    exact = np.load(output_path)[:, :100]
    twinwalk_result = run_twinwalk(settings, "rerank", data.path, "-o", output_path, repeat_count=5)
    plain = measure_peer(peers.prepare_faiss_exact, data.path, 100, repeat_count=5)
    reciprocal = measure_peer(peers.prepare_k_reciprocal, data.path, "vectors", 100)
    for name, run, lists in (
        ("twinwalk, end to end", twinwalk_result, np.load(output_path)),
        ("twinwalk --top all, end to end", full, exact),
        ("faiss, plain exact search", plain, plain.result),
        ("k-reciprocal (torchreid)", reciprocal, reciprocal.result),
    ):
        top_overlap = 100 * compute_overlap(lists, exact) if run is twinwalk_result else ""
        yield [
            name,
            run.seconds,
            round(run.megabytes),
            compute_precision(lists, data.labels),
            top_overlap,
        ]


def run_suite(settings: Settings) -> None:
    print_table("Re-ranking 10,000 x 784", HEADER, measure_rows(settings))
