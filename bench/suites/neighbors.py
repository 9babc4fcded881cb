"""The graph of 24 approximate neighbors, against pynndescent and faiss HNSW."""

from collections.abc import Iterator

import numpy as np

from bench import retrieval_peers as peers
from bench.datasets import LabeledDataset, load_fashion_mnist, make_augmented_fashion_mnist
from bench.harness import Settings, measure_peer, print_table
from bench.library import run_library_benchmark
from bench.metrics import compute_overlap

NEIGHBOR_COUNT = 24


def measure_rows(settings: Settings, data: LabeledDataset) -> Iterator[list[object]]:
    exact_ids = peers.find_exact_neighbors(np.load(data.path), 1000, NEIGHBOR_COUNT)
    ids_path = settings.work_directory / "neighbors.bin"
    timings = run_library_benchmark("neighbors", data.path, settings.thread_count, ids_path)
    ids = np.fromfile(ids_path, np.int32).reshape(-1, NEIGHBOR_COUNT)
    recall = f"{compute_overlap(ids, exact_ids):.3f}"
    yield ["twinwalk", timings["neighbors"], recall]
    yield ["twinwalk, with the graph's weights", timings["neighbors"] + timings["weights"], recall]
    for name, prepare in (
        ("pynndescent", peers.prepare_nn_descent),
        ("faiss HNSW", peers.prepare_faiss_hnsw),
    ):
        peer_result = measure_peer(prepare, data.path, NEIGHBOR_COUNT, exact_ids)
        yield [name, peer_result.seconds, f"{compute_overlap(peer_result.result, exact_ids):.3f}"]


def run_suite(settings: Settings) -> None:
    for name, data in (
        ("70,000 x 784", load_fashion_mnist(settings, 70_000)),
        ("1,000,000 x 128", make_augmented_fashion_mnist(settings, 1_000_000)),
    ):
        print_table(f"Neighbors of {name}", ["", "seconds", "recall"], measure_rows(settings, data))
