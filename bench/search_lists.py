"""Inputs for locate: lists like an image search's results, the two-circle toy, and Div400."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bench.datasets import load_fashion_mnist, load_labeled_dataset
from bench.harness import Settings, run_twinwalk

SOURCE_DATASETS = ("digits", "coil20", "cub10")


@dataclass(frozen=True)
class SearchList:
    """Items in a search engine's order; the first `seed_count` are the seeds."""

    vectors: np.ndarray
    relevant: np.ndarray
    seed_count: int


@dataclass(frozen=True)
class SeedRanking:
    """A ranking of a list, and the seeds that its diffusion started from."""

    order: np.ndarray
    seeds: np.ndarray


def normalize_rows(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def compute_average_precision(hits: np.ndarray) -> float:
    """Return the average precision in percent; `hits` is the relevance at each rank."""
    ranks = np.flatnonzero(hits) + 1
    return 100 * float(np.mean(np.arange(1, len(ranks) + 1) / ranks))


def compute_mean_metrics(
    lists: Sequence[SearchList], rankings: Sequence[SeedRanking]
) -> tuple[float, float]:
    """Return the seed precision (the paper's query precision) and the mAP, in percent."""
    pairs = list(zip(lists, rankings, strict=True))
    seed_precision = np.mean(
        [search_list.relevant[ranking.seeds].mean() for search_list, ranking in pairs]
    )
    mean_ap = np.mean(
        [
            compute_average_precision(search_list.relevant[ranking.order])
            for search_list, ranking in pairs
        ]
    )
    return 100 * float(seed_precision), float(mean_ap)


def keep_input_order(search_list: SearchList) -> SeedRanking:
    return SeedRanking(np.arange(len(search_list.relevant)), np.arange(search_list.seed_count))


def make_search_list(
    vectors: np.ndarray,
    is_relevant: np.ndarray,
    seed_precision: float,
    relevant_fraction: float,
    rng: np.random.Generator,
) -> SearchList:
    """Return up to 200 items, `relevant_fraction` of them relevant and a quarter of them seeds.

    Two distractor groups of 6% each get high engine scores: near-duplicates of one irrelevant item,
    and the nearest neighbors of another. The rest is sampled from all the other classes.
    """
    size = min(200, int(is_relevant.sum() / relevant_fraction))
    relevant_count = round(relevant_fraction * size)
    distractor_count = round(0.06 * size)
    seed_count = size // 4
    background_count = size - relevant_count - 2 * distractor_count
    targets = rng.permutation(vectors[is_relevant])[:relevant_count]
    others = vectors[rng.permutation(np.flatnonzero(~is_relevant))]
    jitter = 0.01 * normalize_rows(rng.normal(size=(distractor_count, vectors.shape[1])))
    distractor_neighbors = others[np.argsort(-others @ others[0])[:distractor_count]]
    irrelevant = [
        normalize_rows(others[1] + jitter),
        distractor_neighbors,
        others[2 : 2 + background_count],
    ]
    items = np.vstack([targets, *irrelevant]).astype(np.float32)

    group_sizes = [relevant_count, 2 * distractor_count, background_count]
    engine_scores = rng.normal(np.repeat([0.5, 1, 0], group_sizes))
    engine_order = np.argsort(-engine_scores)
    relevant_seed_count = min(round(seed_precision * seed_count), relevant_count)
    is_seed = np.zeros(size, bool)
    is_seed[engine_order[engine_order < relevant_count][:relevant_seed_count]] = True
    is_seed[engine_order[engine_order >= relevant_count][: seed_count - relevant_seed_count]] = True
    order = np.lexsort((-engine_scores, ~is_seed))
    return SearchList(items[order], order < relevant_count, seed_count)


def make_search_lists(
    settings: Settings, seed_precision: float, relevant_fraction: float = 0.44
) -> list[SearchList]:
    """Return 20 lists of unit vectors from each of four labeled datasets."""
    rng = np.random.default_rng(2012)
    lists = []
    sources = [load_labeled_dataset(settings, name) for name in SOURCE_DATASETS]
    for source in [*sources, load_fashion_mnist(settings, 10_000)]:
        vectors = normalize_rows(np.load(source.path)[:3000].astype(np.float32))
        labels = source.labels[:3000]
        for list_index in range(20):
            is_relevant = labels == list_index % (labels.max() + 1)
            lists.append(
                make_search_list(vectors, is_relevant, seed_precision, relevant_fraction, rng)
            )
    return lists


def make_two_circles(rng: np.random.Generator) -> SearchList:
    """The paper's toy: 112 relevant points on an inner circle, 96 on an outer one, 92 of noise.

    The seeds are 12, 7 and 11 of these. Noise is at least 0.3 from the inner circle, where no
    method could distinguish it from the relevant points.
    """

    def sample_circle(count: int, radius: float) -> np.ndarray:
        revolutions = (np.arange(count) + rng.random(count)) / count
        return rng.permutation(rng.normal(radius, 0.03, count) * np.exp(2j * np.pi * revolutions))

    noise = rng.uniform(-3, 3, 400) + 1j * rng.uniform(-3, 3, 400)
    points = np.concatenate(
        [sample_circle(112, 1), sample_circle(96, 2), noise[abs(abs(noise) - 1) > 0.3][:92]]
    )
    is_seed = np.isin(np.arange(300), np.r_[0:12, 112:119, 208:219])
    order = np.lexsort((rng.random(300), ~is_seed))
    return SearchList(np.c_[points.real, points.imag][order], order < 112, 30)


def make_toy_lists() -> list[SearchList]:
    rng = np.random.default_rng(1)
    return [make_two_circles(rng) for _ in range(100)]


def load_div400(settings: Settings) -> list[SearchList]:
    """Return Flickr's results for each query with at least 40 photos and a relevant one."""
    directory = settings.get_dataset_directory("div400")
    vectors = np.load(directory / "features.npy").astype(np.float32)
    return [
        SearchList(vectors[rows.index], rows["relevant"].to_numpy() > 0, round(len(rows) / 4))
        for _, rows in pd.read_csv(directory / "results.csv").groupby("query")
        if len(rows) >= 40 and rows["relevant"].any()
    ]


def save_lists(settings: Settings, lists: Sequence[SearchList]) -> list[object]:
    """Write lists of the same seed count and dimension; return locate's arguments."""
    vectors_path = settings.work_directory / "results.npy"
    table_path = settings.work_directory / "results.csv"
    np.save(
        vectors_path, np.vstack([search_list.vectors for search_list in lists]).astype(np.float32)
    )
    list_indices = np.repeat(
        np.arange(len(lists)), [len(search_list.relevant) for search_list in lists]
    )
    pd.DataFrame({"query": list_indices}).to_csv(table_path, index=False)
    options = ["--kind", "vectors", "--lists", table_path, "--first", lists[0].seed_count]
    return ["locate", vectors_path, *options]


def run_locate(
    settings: Settings, lists: Sequence[SearchList], *options: object
) -> list[SeedRanking]:
    """Run twinwalk locate, once per batch of lists with the same seed count and dimension."""
    batches: dict[tuple[int, int], list[int]] = {}
    for list_index, search_list in enumerate(lists):
        key = search_list.seed_count, search_list.vectors.shape[1]
        batches.setdefault(key, []).append(list_index)
    rankings = {}
    output_path = settings.work_directory / "located.csv"
    for list_indices in batches.values():
        arguments = save_lists(settings, [lists[list_index] for list_index in list_indices])
        run_twinwalk(settings, *arguments, *options, "-o", output_path)
        groups = pd.read_csv(output_path).groupby("query")
        for list_index, (_, rows) in zip(list_indices, groups, strict=True):
            order = (rows["row"] - rows["row"].min()).to_numpy()
            rankings[list_index] = SeedRanking(order, order[rows["role"] == "core"])
    return [rankings[list_index] for list_index in range(len(lists))]
