"""The retrieval problems of the embedding datasets, and their metrics.

A dataset is an .npz file with the vectors `x` and either the class labels `y` (-1 for no class) or
the queries `q` and their relevance judgments `qrels` (query, document, grade). If it has the key
`unit`, its rows are normalized after loading.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.harness import Settings
from bench.metrics import compute_map, compute_ndcg
from bench.retrieval_peers import compute_squared_distances

MAX_SCORED_QUERIES = 600
HOLDOUT_STRIDE = 5
NDCG_CUTOFF = 10
METRIC_NAMES = ("mAP", "nDCG@10")


@dataclass(frozen=True)
class Problem:
    """One dataset under one protocol: "self", "out-of-sample" or "search"."""

    dataset_name: str
    protocol: str
    vectors: np.ndarray  # the items and the queries, shared by the dataset's problems
    item_rows: np.ndarray  # rows of `vectors`
    query_rows: np.ndarray  # rows of `vectors`
    scored_queries: np.ndarray  # indices into `query_rows`
    relevance: np.ndarray  # boolean, scored queries x items

    @property
    def items(self) -> np.ndarray:
        return self.vectors[self.item_rows]

    @property
    def scored_rows(self) -> np.ndarray:
        return self.query_rows[self.scored_queries]


def list_dataset_paths(settings: Settings) -> list[Path]:
    return sorted(settings.get_dataset_directory("embeddings").glob("*.npz"))


def load_problems(path: Path) -> list[Problem]:
    """Return the search problem of a dataset with qrels, else the self and out-of-sample ones."""
    with np.load(path) as archive:
        arrays = dict(archive)
    vectors = np.concatenate([arrays[key] for key in ("x", "q") if key in arrays], dtype=np.float32)
    if "unit" in arrays:
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    rows = np.arange(len(vectors))

    relevance = np.zeros((len(rows), len(rows)), bool)
    if "qrels" in arrays:
        item_count = len(arrays["x"])
        queries, documents, grades = arrays["qrels"].T
        relevance[item_count + queries, documents] = grades > 0
        splits = {"search": (rows[:item_count], rows[item_count:])}
    else:
        labels = arrays["y"]
        np.equal(labels[:, None], labels, out=relevance, where=labels >= 0)
        np.fill_diagonal(relevance, False)
        held_out = rows[::HOLDOUT_STRIDE]
        splits = {"self": (rows, rows), "out-of-sample": (np.setdiff1d(rows, held_out), held_out)}

    problems = []
    for protocol, (item_rows, query_rows) in splits.items():
        block = relevance[query_rows][:, item_rows]
        scored = block.any(axis=1).nonzero()[0][:MAX_SCORED_QUERIES]
        problems.append(
            Problem(path.stem, protocol, vectors, item_rows, query_rows, scored, block[scored])
        )
    return problems


def rank_items(problem: Problem, dissimilarities: np.ndarray | None = None) -> np.ndarray:
    """Return each scored query's full list of item indices, with its own item last.

    Items are ordered by `dissimilarities` (scored queries x items), and ties by Euclidean distance.
    Without `dissimilarities`, this is plain search.
    """
    queries = problem.vectors[problem.scored_rows]
    squared_distances = compute_squared_distances(queries, problem.items)
    keys = [squared_distances] if dissimilarities is None else [squared_distances, dissimilarities]
    return np.lexsort([*keys, problem.scored_rows[:, None] == problem.item_rows])


def evaluate_lists(
    problem: Problem, full_lists: np.ndarray, top_lists: np.ndarray | None = None
) -> np.ndarray:
    """Return the mAP of `full_lists` and the nDCG@10 of `top_lists` (default: the same lists)."""
    top_lists = full_lists if top_lists is None else top_lists
    relevant_counts = problem.relevance.sum(axis=1)
    full_hits = np.take_along_axis(problem.relevance, full_lists, axis=1)
    top_hits = np.take_along_axis(problem.relevance, top_lists[:, :NDCG_CUTOFF], axis=1)
    return np.array([compute_map(full_hits), compute_ndcg(top_hits, relevant_counts)])


def compute_dataset_means(problems: Sequence[Problem], values: np.ndarray) -> np.ndarray:
    """Average `values` (one row per problem), without out-of-sample, so a dataset counts once."""
    return values[[problem.protocol != "out-of-sample" for problem in problems]].mean(axis=0)
