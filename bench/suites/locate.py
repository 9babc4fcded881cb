"""Quality and speed of locate: search-like lists, real Flickr results, and a full collection."""

from collections.abc import Callable, Iterator

import numpy as np
from threadpoolctl import threadpool_limits

from bench import seed_peers
from bench.datasets import load_fashion_mnist
from bench.harness import Settings, measure_peer, print_table, run_twinwalk
from bench.search_lists import (
    SearchList,
    compute_average_precision,
    compute_mean_metrics,
    keep_input_order,
    load_div400,
    make_search_list,
    make_search_lists,
    make_toy_lists,
    normalize_rows,
    run_locate,
    save_lists,
)

METHODS = ("spread", "paper", "auto")


def _compute_method_maps(
    settings: Settings, lists: list[SearchList], *options: object
) -> list[float]:
    rankings = [run_locate(settings, lists, "--method", method, *options) for method in METHODS]
    return [
        compute_mean_metrics(lists, method_rankings)[1]
        for method_rankings in [list(map(keep_input_order, lists)), *rankings]
    ]


def _measure_lists(settings: Settings) -> Iterator[list[object]]:
    yield ["two circles", *_compute_method_maps(settings, make_toy_lists())]
    for relevant_fraction, seed_precision in (
        (0.44, 0.2),
        (0.44, 0.57),
        (0.44, 1),
        (0.18, 0.57),
        (0.75, 0.85),
    ):
        name = f"{relevant_fraction:.0%} relevant, seed precision {seed_precision:.0%}"
        yield [
            name,
            *_compute_method_maps(
                settings, make_search_lists(settings, seed_precision, relevant_fraction)
            ),
        ]
    for metric in ("cosine", "euclidean"):
        yield [
            f"Div400, {metric}",
            *_compute_method_maps(settings, load_div400(settings), "--metric", metric),
        ]


def _measure_collection(settings: Settings) -> Iterator[list[object]]:
    """For each class, rank from 50 seeds of which 28 are relevant."""
    dataset = load_fashion_mnist(settings, 60_000)
    seeds_path = settings.work_directory / "seeds.txt"
    output_path = settings.work_directory / "order.npy"
    for method in ("spread", "auto"):
        rng = np.random.default_rng(0)
        scores = []
        for label in range(10):
            is_relevant = dataset.labels == label
            relevant_seeds = rng.choice(np.flatnonzero(is_relevant), 28, replace=False)
            irrelevant_seeds = rng.choice(np.flatnonzero(~is_relevant), 22, replace=False)
            np.savetxt(seeds_path, np.r_[relevant_seeds, irrelevant_seeds], "%d")
            options = ["--seeds", seeds_path, "--method", method, "-o", output_path]
            run_twinwalk(settings, "locate", dataset.path, *options)
            scores.append(compute_average_precision(is_relevant[np.load(output_path)]))
        yield [method, np.mean(scores)]


def _prepare_numpy_method(lists: list[SearchList]) -> Callable[[], object]:
    threadpool_limits(1)  # on matrices this small, more threads make NumPy slower
    return lambda: [seed_peers.rank_by_paper_method(search_list) for search_list in lists]


def _prepare_python_calls(lists: list[SearchList], method: str) -> Callable[[], object]:
    from bench.package import twinwalk

    return lambda: [
        twinwalk.locate(
            search_list.vectors, first=search_list.seed_count, method=method, threads=1
        ).order
        for search_list in lists
    ]


def _measure_speed(settings: Settings) -> Iterator[list[object]]:
    dataset = load_fashion_mnist(settings, 10_000)
    vectors, rng = normalize_rows(np.load(dataset.path)[:3000]), np.random.default_rng(0)
    is_relevant = [dataset.labels[:3000] == list_index % 10 for list_index in range(200)]
    lists = [make_search_list(vectors, mask, 0.57, 0.44, rng) for mask in is_relevant]
    peer_seconds = measure_peer(_prepare_numpy_method, lists, repeat_count=3).seconds
    yield ["the paper's method in NumPy, one thread", 1000 * peer_seconds / len(lists), 1.0]
    for method in ("paper", "auto"):
        twinwalk_seconds = measure_peer(
            _prepare_python_calls, lists, method, repeat_count=3
        ).seconds
        yield [
            f"{method}: a Python call per list, one thread",
            1000 * twinwalk_seconds / len(lists),
            peer_seconds / twinwalk_seconds,
        ]
    arguments = [*save_lists(settings, lists), "-o", settings.work_directory / "order.npy"]
    for method in ("paper", "auto"):
        for thread_count in sorted({1, settings.thread_count}):
            options = ["--method", method, "--threads", thread_count]
            twinwalk_seconds = run_twinwalk(settings, *arguments, *options, repeat_count=3).seconds
            yield [
                f"{method}: one command, --threads {thread_count}",
                1000 * twinwalk_seconds / len(lists),
                peer_seconds / twinwalk_seconds,
            ]


def run_suite(settings: Settings) -> None:
    header = ["200 lists of 200 × 784", "ms per list", "speedup"]
    print_table("Locate: speed", header, _measure_speed(settings))
    title = "Locate: 50 seeds, 56% relevant, among 60,000 Fashion-MNIST items"
    print_table(title, ["method", "mAP"], _measure_collection(settings))
    print_table(
        "Locate: mAP on lists", ["lists", "input order", *METHODS], _measure_lists(settings)
    )
