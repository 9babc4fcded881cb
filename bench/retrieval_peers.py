"""Search and re-ranking by other libraries. prepare_* functions suit harness.measure_peer."""

import importlib.util
from collections.abc import Callable
from functools import partial
from pathlib import Path
from timeit import timeit
from typing import Any

import numpy as np

from bench.metrics import compute_overlap, remove_self_matches

Call = Callable[[], np.ndarray]


def prepare_faiss_exact(path: Path, top: int) -> Call:
    """Search in one call or in blocks, whichever is faster: faiss changes path at 10,000 items."""
    import faiss

    vectors = np.load(path)
    k = min(top + 1, len(vectors))

    def search_unblocked(queries: np.ndarray) -> np.ndarray:
        return faiss.knn(queries, vectors, k)[1]

    def search_in_blocks(queries: np.ndarray) -> np.ndarray:
        heap, block_offset = faiss.ResultHeap(len(queries), k), 0
        for block in np.array_split(vectors, len(vectors) // 10_000 + 1):
            distances, ids = faiss.knn(queries, block, k)
            heap.add_result(distances, ids + block_offset)
            block_offset += len(block)
        heap.finalize()
        return heap.I

    strategies = (
        [search_unblocked, search_in_blocks] if len(vectors) >= 10_000 else [search_unblocked]
    )
    search = min(
        strategies, key=lambda strategy: timeit(partial(strategy, vectors[:4096]), number=1)
    )
    return lambda: remove_self_matches(search(vectors)).astype(np.int32)


def find_exact_neighbors(vectors: np.ndarray, query_count: int, k: int) -> np.ndarray:
    """Return the `k` nearest neighbors of the first `query_count` vectors."""
    import faiss

    return remove_self_matches(faiss.knn(vectors[:query_count], vectors, k + 1)[1])


def prepare_faiss_hnsw(path: Path, k: int, exact_ids: np.ndarray) -> Call:
    """Build HNSW with M = 16, and search with the smallest efSearch that gives recall 0.95."""
    import faiss

    vectors = np.load(path)

    def find_lists() -> np.ndarray:
        index = faiss.IndexHNSWFlat(vectors.shape[1], 16)
        index.add(vectors)
        for ef_search in (12, 16, 24, 32, 48, 64, 96, 128, 256):
            index.hnsw.efSearch = ef_search
            ids = remove_self_matches(index.search(vectors[: len(exact_ids)], k + 1)[1])
            if compute_overlap(ids, exact_ids) >= 0.95:
                break
        return remove_self_matches(index.search(vectors, k + 1)[1])[: len(exact_ids)]

    return find_lists


def prepare_nn_descent(path: Path, k: int, exact_ids: np.ndarray) -> Call:
    from pynndescent import NNDescent

    vectors = np.load(path)
    NNDescent(vectors[:3000].copy(), n_neighbors=k + 1)  # triggers JIT compilation
    return lambda: remove_self_matches(
        NNDescent(vectors, n_neighbors=k + 1).neighbor_graph[0][: len(exact_ids)]
    )


def compute_distances(values: np.ndarray, kind: str = "vectors") -> np.ndarray:
    if kind == "distances":
        return values
    centered = values - values.mean(axis=0, dtype=np.result_type(values, np.float32))
    squared_norms = (centered**2).sum(axis=1)
    return np.sqrt(
        np.maximum(squared_norms[:, None] + squared_norms - 2 * centered @ centered.T, 0)
    )


def compute_squared_distances(queries: np.ndarray, items: np.ndarray) -> np.ndarray:
    """Return the squared Euclidean distances in float64, queries x items."""
    queries, items = queries.astype(np.float64), items.astype(np.float64)
    squared_norms = (queries**2).sum(axis=1)[:, None] + (items**2).sum(axis=1)
    return np.maximum(squared_norms - 2 * queries @ items.T, 0)


def select_smallest(values: np.ndarray, count: int) -> np.ndarray:
    """Return the column indices of each row's `count` smallest values, in ascending order."""
    columns = np.argpartition(values, count - 1, axis=1)[:, :count]
    order = np.take_along_axis(values, columns, axis=1).argsort(axis=1, kind="stable")
    return np.take_along_axis(columns, order, axis=1)


def rank_by_distance(distances: np.ndarray) -> np.ndarray:
    return remove_self_matches(np.argsort(distances, axis=1, kind="stable"))


def load_k_reciprocal() -> Callable[[np.ndarray], np.ndarray]:
    """Return torchreid's re-ranking as a function from n x n distances to n x n distances.

    Every item is a query, so the final slice that selects the gallery's columns is removed.
    """
    package = importlib.util.find_spec("torchreid")  # importing it would need PyTorch
    assert package is not None and package.origin is not None
    source = (Path(package.origin).parent / "reid/utils/rerank.py").read_text()
    assert source.count(", query_num:]") == 1
    module: dict[str, Any] = {}
    exec(source.replace(", query_num:]", "]"), module)
    return lambda distances: module["re_ranking"](distances[:, :0], distances, distances[:0, :0])


def prepare_k_reciprocal(path: Path, kind: str, top: int | None = None) -> Call:
    rerank = load_k_reciprocal()
    values = np.load(path)
    return lambda: rank_by_distance(rerank(compute_distances(values, kind)))[:, :top]
