"""label and cluster against scikit-learn, on other sizes and difficult distributions."""

from collections.abc import Iterator

from sklearn.metrics import normalized_mutual_info_score

from bench import learning_peers as peers
from bench.datasets import (
    LabeledDataset,
    load_fashion_mnist,
    make_gaussian_mixture,
    make_two_moons,
    make_uniform_cube,
)
from bench.harness import Settings, print_table
from bench.interfaces import (
    TIME_COLUMNS,
    choose_repeat_count,
    format_milliseconds,
    measure_python_call,
)
from bench.learning import run_cluster, run_label


def generate_datasets(settings: Settings) -> Iterator[tuple[str, LabeledDataset]]:
    for item_count in (100, 1000):
        yield f"Fashion-MNIST, {item_count:,} x 784", load_fashion_mnist(settings, item_count)
    yield "Gaussians, 10,000 x 8", make_gaussian_mixture(settings, 10_000, 8, 10, 1.5)
    yield "Gaussians, 5,000 x 2,048", make_gaussian_mixture(settings, 5000, 2048, 10, 1.2)
    yield (
        "5 duplicates of each, 10,000 x 128",
        make_gaussian_mixture(settings, 10_000, 128, 10, 1.2, duplicate_count=5),
    )
    yield (
        "10 near-duplicates of each, 10,000 x 128",
        make_gaussian_mixture(settings, 10_000, 128, 10, 1.2, 10, 0.02),
    )
    yield "100 components, 10,000 x 128", make_gaussian_mixture(settings, 10_000, 128, 100, 30)
    yield "200 adjacent classes, 10,000 x 128", make_gaussian_mixture(settings, 10_000, 128, 200, 2)
    for item_count in (2000, 20_000, 100_000):
        yield f"two moons, {item_count:,} x 2", make_two_moons(settings, item_count)
    for dimension in (1, 3):
        yield f"uniform cube, 5,000 x {dimension}", make_uniform_cube(settings, 5000, dimension)


def measure_labeling(settings: Settings) -> Iterator[list[object]]:
    for name, dataset in generate_datasets(settings):
        labels, repeat_count = dataset.labels, choose_repeat_count(len(dataset.labels))
        known_rows = peers.sample_known_rows(labels, 3, 0)
        command = run_label(settings, dataset.path, known_rows, labels, repeat_count=repeat_count)
        call = measure_python_call(
            settings, "label", dataset.path, {int(i): int(labels[i]) for i in known_rows}
        )
        peer_result = peers.measure_with_timeout(
            "LabelSpreading", dataset, known_rows, repeat_count
        )
        assert peer_result is not None
        times = format_milliseconds(command.seconds, call.seconds, call.result, peer_result.seconds)
        scores = [
            peers.compute_accuracy(run.result, labels, known_rows) for run in (command, peer_result)
        ]
        yield [name, *times, peer_result.seconds / call.seconds, *scores]


def measure_clustering(settings: Settings) -> Iterator[list[object]]:
    for name, dataset in generate_datasets(settings):
        class_count = int(dataset.labels.max()) + 1
        repeat_count = choose_repeat_count(len(dataset.labels))
        command = run_cluster(
            settings, dataset.path, "--clusters", class_count, repeat_count=repeat_count
        )
        call = measure_python_call(settings, "cluster", dataset.path, class_count)
        runs = [
            peers.measure_with_timeout(solver, dataset, None, min(repeat_count, 2))
            for solver in peers.CLUSTERING_PEERS
        ]
        peer_result = min(filter(None, runs), key=lambda run: run.seconds, default=None)
        score = 100 * normalized_mutual_info_score(dataset.labels, command.result)
        if peer_result is None:
            times = format_milliseconds(command.seconds, call.seconds, call.result)
            yield [name, *times, f"over {1000 * peers.TIMEOUT_SECONDS:,}", "", score, ""]
            continue
        times = format_milliseconds(command.seconds, call.seconds, call.result, peer_result.seconds)
        peer_score = 100 * normalized_mutual_info_score(dataset.labels, peer_result.result)
        yield [name, *times, peer_result.seconds / call.seconds, score, peer_score]


def run_suite(settings: Settings) -> None:
    header = ["", *TIME_COLUMNS, "peer ms", "ratio"]
    print_table(
        "Label, three known per class, against LabelSpreading",
        [*header, "accuracy", "peer's"],
        measure_labeling(settings),
    )
    print_table(
        "Cluster, against the faster of SpectralClustering's solvers",
        [*header, "NMI", "peer's"],
        measure_clustering(settings),
    )
