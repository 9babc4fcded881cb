"""Time and memory of label and cluster on 10,000 and 70,000 Fashion-MNIST images."""

from collections.abc import Callable, Iterator

import numpy as np
from sklearn.metrics import normalized_mutual_info_score

from bench import learning_peers as peers
from bench.datasets import LabeledDataset, load_fashion_mnist
from bench.harness import Measurement, Settings, print_table
from bench.learning import run_cluster, run_label


def _measure_peers(
    twinwalk_result: Measurement,
    names: list[str],
    dataset: LabeledDataset,
    known_rows: np.ndarray,
    compute_metric: Callable[[np.ndarray], float],
) -> Iterator[list[object]]:
    yield [
        "twinwalk",
        twinwalk_result.seconds,
        round(twinwalk_result.megabytes),
        compute_metric(twinwalk_result.result),
        "",
    ]
    for name in names:
        run = peers.measure_with_timeout(name, dataset, known_rows)
        if run is None:
            yield [
                name,
                f"over {peers.TIMEOUT_SECONDS}",
                "",
                "",
                f"over {peers.TIMEOUT_SECONDS / twinwalk_result.seconds:.1f}",
            ]
        else:
            yield [
                name,
                run.seconds,
                round(run.megabytes),
                compute_metric(run.result),
                run.seconds / twinwalk_result.seconds,
            ]


def measure_size(settings: Settings, item_count: int) -> None:
    dataset = load_fashion_mnist(settings, item_count)
    known_rows = peers.sample_known_rows(dataset.labels, 5, 0)
    title = f"{item_count:,} items ({dataset.path.stat().st_size / 1e6:.0f} MB)"

    def compute_accuracy(result: np.ndarray) -> float:
        return peers.compute_accuracy(result, dataset.labels, known_rows)

    def compute_nmi(result: np.ndarray) -> float:
        return 100 * normalized_mutual_info_score(dataset.labels, result)

    twinwalk_result = run_label(settings, dataset.path, known_rows, dataset.labels, repeat_count=2)
    rows = _measure_peers(
        twinwalk_result, ["LabelSpreading", "graphlearning"], dataset, known_rows, compute_accuracy
    )
    header = ["tool", "seconds", "peak MB", "accuracy", "time relative to twinwalk"]
    print_table(f"Label, five known per class: {title}", header, rows)

    twinwalk_result = run_cluster(settings, dataset.path, "--clusters", 10, repeat_count=2)
    rows = _measure_peers(twinwalk_result, peers.CLUSTERING_PEERS, dataset, known_rows, compute_nmi)
    header[3] = "NMI"
    print_table(f"Cluster, K = 10: {title}", header, rows)


def run_suite(settings: Settings) -> None:
    for item_count in (10_000, 70_000):
        measure_size(settings, item_count)
