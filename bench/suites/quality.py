"""mAP with the defaults: items, small classes, out-of-sample queries, index updates, fusion."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from bench import retrieval_peers as peers
from bench.datasets import load_fashion_mnist, load_labeled_dataset, make_augmented_fashion_mnist
from bench.harness import MissingDataError, Settings, print_table, run_twinwalk
from bench.metrics import compute_hits_with_self, compute_map

ORIGINAL_DATASETS = ["mpeg7", "orl", "coil20", "digits", "holidays", "cub10"]
Sample = tuple[str, np.ndarray, np.ndarray, str]  # name, values, labels, kind


def save_array(settings: Settings, name: str, values: np.ndarray) -> Path:
    np.save(settings.work_directory / f"{name}.npy", values)
    return settings.work_directory / f"{name}.npy"


def compute_full_lists(settings: Settings, *arguments: object) -> np.ndarray:
    run_twinwalk(settings, *arguments, "--top", "all", "-o", settings.work_directory / "lists.npy")
    return np.load(settings.work_directory / "lists.npy")


def load_shuffled_sample(
    settings: Settings, name: str, class_sizes: list[int] | None = None, seed: int = 0
) -> Sample:
    """Return a dataset in random order, with its classes truncated to `class_sizes` cyclically."""
    data = load_labeled_dataset(settings, name)
    rows = np.random.default_rng(seed).permutation(len(data.labels))
    if class_sizes:
        classes = range(data.labels.max() + 1)
        class_rows = [
            rows[data.labels[rows] == c][: class_sizes[c % len(class_sizes)]] for c in classes
        ]
        rows = rows[np.isin(rows, np.concatenate(class_rows))]
        name = f"{name}, classes of {', '.join(map(str, class_sizes))}"
    values = np.load(data.path)[rows].astype(np.float32)
    return (
        name,
        values[:, rows] if data.kind == "distances" else values,
        data.labels[rows],
        data.kind,
    )


def generate_other_samples(settings: Settings) -> Iterator[Sample]:
    """Yield samples on which no constant was tuned."""
    data = load_fashion_mnist(settings, 70_000)
    yield "Fashion-MNIST, last 2,000", np.load(data.path)[-2000:], data.labels[-2000:], "vectors"
    data = make_augmented_fashion_mnist(settings, 2000)
    yield "Fashion-MNIST, shifted and rotated", np.load(data.path), data.labels, "vectors"
    for name in ("coil20", "digits"):
        yield load_shuffled_sample(settings, name, [2, 3, 4, 5], seed=7)
    yield load_shuffled_sample(settings, "cub10", [2, 4, 20, 60], seed=7)
    with suppress(MissingDataError):
        yield load_shuffled_sample(settings, "caltech12_dinov2")
        yield load_shuffled_sample(settings, "caltech12_dinov2", [2, 4, 20, 60])


def append_mean_row(rows: Iterator[list]) -> Iterator[list]:
    table = []
    for row in rows:
        table.append(row[1:])
        yield row
    yield ["mean", *np.mean(table, axis=0)]


def evaluate_samples(settings: Settings, samples: Iterator[Sample]) -> Iterator[list]:
    for name, values, labels, kind in samples:
        path = save_array(settings, "items", values)
        plain, reciprocal, reranked = (
            compute_hits_with_self(lists, labels)
            for lists in (
                peers.rank_by_distance(peers.compute_distances(values, kind)),
                peers.prepare_k_reciprocal(path, kind)(),
                compute_full_lists(settings, "rerank", path, "--kind", kind),
            )
        )
        scores = map(compute_map, (plain, reciprocal, reranked))
        yield [name, *scores, 100 * plain[:, 1].mean(), 100 * reranked[:, 1].mean()]


def evaluate_split(settings: Settings, name: str, seed: int) -> list[float]:
    _, values, labels, _ = load_shuffled_sample(settings, name, seed=seed)
    query_count = len(values) // 5
    queries, items = save_array(settings, "queries", values[:query_count]), values[query_count:]
    index_path = settings.work_directory / "index.twx"
    distances = peers.compute_distances(values)[:query_count, query_count:]
    lists = [np.argsort(distances, axis=1, kind="stable")]
    for initial_count in (len(items), len(items) * 4 // 5):
        initial_path = save_array(settings, "items", items[:initial_count])
        run_twinwalk(settings, "index", "build", initial_path, "-o", index_path)
        if initial_count < len(items):
            added_path = save_array(settings, "items", items[initial_count:])
            run_twinwalk(settings, "index", "add", index_path, added_path)
        lists.append(compute_full_lists(settings, "search", index_path, queries))
    hits = [labels[query_count:][result] == labels[:query_count, None] for result in lists]
    top_1_accuracies = [100 * result[result.any(axis=1), 0].mean() for result in hits[:2]]
    return [*map(compute_map, hits), *top_1_accuracies]


def rank_by_network_fusion(views: list[np.ndarray]) -> np.ndarray:
    import snf
    from sklearn.utils import check_array

    # snfpy passes an argument that scikit-learn has since renamed.
    snf.compute.check_array = lambda array, **_: check_array(array)
    return peers.rank_by_distance(-snf.snf(snf.make_affinity(views)))


def evaluate_fusion(settings: Settings) -> Iterator[list]:
    data = load_labeled_dataset(settings, "cub10")
    image, text = np.load(data.path), np.load(data.path.with_name("features_text.npy"))
    rng = np.random.default_rng(0)
    tags = np.where(rng.random(len(image)) < 1 / 3, rng.permutation(data.labels), data.labels)
    quantized = text[peers.compute_distances(text)[:, ::6].argmin(axis=1) * 6]
    for name, views in {
        "images": [image],
        "captions": [text],
        "images + captions": [image, text],
        "images + the nearest of 100 captions": [image, quantized],
        "images + tags, 70% correct": [image, np.eye(10)[tags]],
        "images + 300-d noise": [image, rng.normal(size=text.shape)],
        "images + 4-d noise": [image, rng.normal(size=(len(image), 4))],
        "images + captions + 300-d noise": [image, text, rng.normal(size=text.shape)],
    }.items():
        paths = [save_array(settings, f"view{v}", view) for v, view in enumerate(views)]
        lists = [compute_full_lists(settings, "rerank", *paths)]
        lists += [rank_by_network_fusion(views)] if len(views) > 1 else []
        scores = [compute_map(compute_hits_with_self(result, data.labels)) for result in lists]
        yield [name, *scores, ""][:3]


def run_suite(settings: Settings) -> None:
    header = ["dataset", "plain", "k-reciprocal", "twinwalk", "top-1 plain", "top-1 twinwalk"]
    samples = (load_shuffled_sample(settings, name) for name in ORIGINAL_DATASETS)
    print_table(
        "mAP on the six original datasets",
        header,
        append_mean_row(evaluate_samples(settings, samples)),
    )
    print_table(
        "mAP on other samples",
        header,
        append_mean_row(evaluate_samples(settings, generate_other_samples(settings))),
    )

    header = [
        "dataset",
        "plain",
        "twinwalk",
        "built on 80%, then 20% added",
        "top-1 plain",
        "top-1 twinwalk",
    ]
    rows = (
        [name, *np.mean([evaluate_split(settings, name, seed) for seed in range(10, 20)], axis=0)]
        for name in ORIGINAL_DATASETS[1:]
    )
    print_table("mAP of out-of-sample queries, over ten splits", header, append_mean_row(rows))
    print_table("mAP of fusion on cub10", ["views", "twinwalk", "snfpy"], evaluate_fusion(settings))
