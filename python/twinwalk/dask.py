"""Re-ranking of vectors that exceed one machine's memory. It needs the `dask` extra."""

from __future__ import annotations

from collections.abc import Callable
from itertools import accumulate
from typing import TYPE_CHECKING, Any, NamedTuple

import dask.array as da
import numpy as np
from dask.delayed import delayed
from dask.local import get_sync
from dask.optimization import cull

import twinwalk
from twinwalk import _core
from twinwalk._arrays import check_matrix_shape, is_instance
from twinwalk._inputs import Keywords, convert_input, pop_data_options
from twinwalk._types import Array, Data, GraphOptions, Metric, Top

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["Neighbors", "Ranking", "find_neighbors", "rerank"]

Pair = tuple[Array, Array]
LearnedMetric = tuple[list[float], list[float]]  # the parameters, empty for none, and the origin


class Ranking(NamedTuple):
    """A lazy `twinwalk.Ranking`, chunked as the rows were. Compute or store both at once."""

    ids: da.Array
    scores: da.Array


class Neighbors(NamedTuple):
    """A lazy `twinwalk.Neighbors`, chunked as the rows were."""

    distances: da.Array
    ids: da.Array


class _ChunkGraph:
    """The task graph of one chunk, hidden from the scheduler so that each task computes its own.

    Every chunk is compared with every other, so shared chunks would accumulate on each worker.
    """

    def __init__(self, graph: dict[Any, Any], key: Any) -> None:
        self.graph, self.key = cull(graph, [key])[0], key

    def __dask_tokenize__(self) -> Any:
        return self.key


def _load_vectors(chunk: Any) -> Any:
    return get_sync(chunk.graph, chunk.key) if isinstance(chunk, _ChunkGraph) else chunk


def _is_in_memory(graph: dict[Any, Any]) -> bool:
    """Return whether `graph` starts from arrays, or from results that the cluster holds."""
    return any(
        isinstance(getattr(node, "value", node), np.ndarray)
        or is_instance(node, "distributed", "Future")
        or any(key not in graph for key in getattr(node, "dependencies", ()))
        for node in graph.values()
    )


class _Chunk(NamedTuple):
    vectors: Any
    name: str
    start: int
    stop: int
    rows: Any = None  # the rows to search; None for all


def _make_task(function: Callable[..., Any], *arguments: Any) -> Any:
    return delayed(function, pure=True)(*arguments)


def _split_into_chunks(vectors: Any, name: str) -> list[_Chunk]:
    array = da.asarray(vectors)
    check_matrix_shape(array.shape, name)
    if np.isnan(array.shape).any():
        raise ValueError(f"{name} has chunks of unknown size; call .compute_chunk_sizes() first")
    if not 0 < len(array) < 2**31:
        raise ValueError(f"{name} has {len(array)} items; it must have from 1 to {2**31 - 1}")
    array = array.rechunk({1: -1})
    graph = dict(array.__dask_graph__())
    if _is_in_memory(graph):
        blocks = list(array.to_delayed().ravel())
    else:
        blocks = [_ChunkGraph(graph, key) for (key,) in array.__dask_keys__()]
    stops = list(accumulate(array.chunks[0]))
    return [
        _Chunk(block, f"{name}[{start}:{stop}]", start, stop)
        for block, start, stop in zip(blocks, [0, *stops], stops, strict=False)
        if stop > start
    ]


def _hash_chunk(chunk: Any, name: str, search_options: Keywords) -> Array:
    data_options = {"kind": "vectors", "metric": search_options["metric"]}
    data = convert_input(Data(_load_vectors(chunk), source=name), name, data_options)
    return _core.hash_chunk(data, {"threads": search_options["threads"]})


def _find_representatives(hashes: list[Array], options: Keywords) -> Array:
    """Return the lowest id among each item's exact duplicates and itself."""
    return _core.find_representatives(np.concatenate(hashes), options)


def _list_distinct_items(representative_of: Array) -> Array:
    return np.flatnonzero(representative_of == np.arange(len(representative_of))).astype(np.int32)


def _find_group_representatives(representative_of: Array, table: Pair, options: Keywords) -> Array:
    """Return one item of each near-duplicate group; none if such groups are rare."""
    return _core.find_group_representatives(representative_of, _wrap_table(table), options)


def _select_metric_sample(distinct_items: Array) -> Array:
    return _core.select_metric_sample(distinct_items)


def _select_rows(items: Array, start: int, stop: int) -> Array | None:
    rows = items[(items >= start) & (items < stop)] - start
    return None if len(rows) == stop - start else rows


def _restrict_chunks(chunks: list[_Chunk], items: Any) -> list[_Chunk]:
    return [c._replace(rows=_make_task(_select_rows, items, c.start, c.stop)) for c in chunks]


def _load_rows(vectors: Any, name: str, rows: Array | None) -> Data:
    if rows is None:
        return Data(_load_vectors(vectors), source=name)
    return Data(_load_vectors(vectors)[rows] if len(rows) else rows, source=name)


def _fit_metric(samples: list[Data], metric: Metric | None, options: Keywords) -> LearnedMetric:
    vectors = np.concatenate([np.asarray(data.values) for data in samples if len(data.values)])
    sample = convert_input(vectors, "data", {"kind": "vectors", "metric": metric})
    return _core.fit_shard_metric(sample, options)


def _transform_rows(data: Data, learned: LearnedMetric | None, search_options: Keywords) -> Data:
    if learned is None or not learned[0]:
        return data
    data_options = {"kind": "vectors", "metric": search_options["metric"]}
    vectors = convert_input(data, "data", data_options, True)
    images = _core.transform_chunk(*learned, vectors, {"threads": search_options["threads"]})
    return Data(images, metric="euclidean", source=data.source)


def _search_chunk(
    items: tuple[Any, ...],
    queries: tuple[Any, ...] | None,
    k: int,
    learned: LearnedMetric | None,
    search_options: Keywords,
) -> Pair:
    data, rows = _load_rows(*items), items[2]
    query_data = None if queries is None else _load_rows(*queries)
    query_count = len((query_data or data).values)
    if query_count == 0 or len(data.values) == 0:
        return np.empty((query_count, 0), np.float32), np.empty((query_count, 0), np.int32)
    data = _transform_rows(data, learned, search_options)
    query_data = query_data and _transform_rows(query_data, learned, search_options)
    table = twinwalk.find_neighbors(
        data, k, queries=query_data, exact=True, kind="vectors", **search_options
    )
    return table.distances, table.ids if rows is None else rows[table.ids]


def _merge_tables(merged: Pair | None, table: Pair, first_item: int, k: int, threads: int) -> Pair:
    tables = [(*table, first_item)] if merged is None else [(*merged, 0), (*table, first_item)]
    return _core.merge_neighbors(tables, k, {"threads": threads})


def _build_tables(
    items: list[_Chunk],
    queries: list[_Chunk],
    k: int,
    search_options: Keywords,
    learned: Any = None,
) -> list[Any]:
    """Return the neighbor table of each chunk of queries. No task loads more than two chunks."""
    tables = []
    for query_chunk in queries:
        merged = None
        for chunk in items:
            item_rows = (chunk.vectors, chunk.name, chunk.rows)
            query_rows = (query_chunk.vectors, query_chunk.name, query_chunk.rows)
            table = _make_task(
                _search_chunk,
                item_rows,
                None if chunk is query_chunk else query_rows,
                k,
                learned,
                search_options,
            )
            merged = _make_task(
                _merge_tables, merged, table, chunk.start, k, search_options["threads"]
            )
        tables.append(merged)
    return tables


def _concatenate_tables(tables: list[Pair]) -> Pair:
    nonempty = [table for table in tables if len(table[0])] or tables
    distances, ids = map(np.concatenate, zip(*nonempty, strict=True))
    return distances, ids


def _wrap_table(table: Pair) -> _core.Input:
    distances, ids = table
    if ids.shape[1] == 0:  # a single distinct item has no neighbors
        distances, ids = np.zeros((len(ids), 1), np.float32), np.full((len(ids), 1), -1, np.int32)
    return convert_input(twinwalk.Neighbors(distances, ids), "the neighbors", {})


def _rerank_shard(
    representative_of: Array,
    tables: list[Pair | None],
    shard: tuple[int, int, int],
    options: Keywords,
) -> tuple[Array, ...]:
    """`tables` are those of the items, of the group representatives and of the queries.

    `shard` is (length of the vectors, shard index, shard count).
    """
    inputs = [_wrap_table(table) if table and len(table[0]) else None for table in tables]
    return _core.rerank_shard(representative_of, inputs, *shard, options)


def _collect_rows(shards: list[tuple[Array, ...]], start: int, stop: int, top: int) -> Pair:
    """A shard holds rows that are adjacent in the graph, so a chunk needs rows of all shards."""
    ids = np.empty((stop - start, top), np.int32)
    scores = np.empty((stop - start, top), np.float32)
    for rows, *lists in shards:
        in_chunk = (rows >= start) & (rows < stop)
        for result, values in zip((ids, scores), lists, strict=True):
            result[rows[in_chunk] - start] = values.reshape(len(rows), top)[in_chunk]
    return ids, scores


def _make_array(
    pairs: list[Any], index: int, chunks: list[_Chunk], width: int, dtype: type
) -> da.Array:
    blocks = [
        da.from_delayed(pair[index], (chunk.stop - chunk.start, width), dtype)
        for pair, chunk in zip(pairs, chunks, strict=True)
    ]
    array: da.Array = da.concatenate(blocks)
    return array


def find_neighbors(
    data: Any, k: int, *, queries: Any = None, metric: Metric | None = None, threads: int = 1
) -> Neighbors:
    """Run `twinwalk.find_neighbors(..., exact=True)` over the row chunks of Dask arrays.

    Parameters
    ----------
    data
        The items' vectors, an n × d array with known chunk sizes.
    k
        The number of neighbors, clamped to the number of candidates.
    queries
        The queries' vectors. By default each item is searched among the others.
    metric
        "euclidean" (the default) or "cosine".
    threads
        The maximum number of threads for each task.

    Returns
    -------
    Neighbors
        Lazy `distances` and `ids`, a row for each query or item.

    Raises
    ------
    ValueError
        If an array is not a matrix with known chunk sizes. Invalid values raise it on compute.
    """
    items = _split_into_chunks(data, "data")
    rows = items if queries is None else _split_into_chunks(queries, "queries")
    tables = _build_tables(items, rows, k, {"metric": metric, "threads": threads})
    width = min(k, items[-1].stop - (queries is None))
    return Neighbors(
        _make_array(tables, 0, rows, width, np.float32),
        _make_array(tables, 1, rows, width, np.int32),
    )


def rerank(
    data: Any,
    *,
    queries: Any = None,
    top: Top = _core.TOP,
    shards: int | None = None,
    **options: Unpack[GraphOptions],
) -> Ranking:
    """Run `twinwalk.rerank(..., exact=True)` over the row chunks of Dask arrays of vectors.

    Each pair of chunks is searched in a task of its own.

    Parameters
    ----------
    data
        The items' vectors, an n × d array with known chunk sizes.
    queries
        The queries' vectors. By default each item is a query among the others.
    top
        The length of each list, or "all".
    shards
        The number of diffusion tasks; by default, one for each chunk. Each holds the entire
        neighbor table, but no vectors.
    **options
        As in `twinwalk.rerank`, but `threads` applies to each task, and is 1 by default.

    Returns
    -------
    Ranking
        Lazy `ids` and `scores`, a row for each query or item.

    Raises
    ------
    ValueError
        For invalid options, or an array that is not a matrix with known chunk sizes. Invalid
        values raise it on compute.
    """
    data_options = pop_data_options(options)
    if data_options.get("kind", "vectors") != "vectors":
        raise ValueError(f"kind is {data_options['kind']!r}, but twinwalk.dask takes only vectors")
    items = _split_into_chunks(data, "data")
    rows = items if queries is None else _split_into_chunks(queries, "queries")
    shard_count = len(rows) if shards is None else shards
    if shard_count < 1:
        raise ValueError(f"shards is {shard_count}; it must be at least 1")
    keywords = {"top": top, "threads": 1, **options}
    dimensions = da.asarray(data).shape[1]
    length, width = _core.plan_shards(items[-1].stop, dimensions, queries is not None, keywords)
    search_options = {"metric": data_options.get("metric"), "threads": keywords["threads"]}

    hashes = [_make_task(_hash_chunk, c.vectors, c.name, search_options) for c in items]
    representative_of = _make_task(_find_representatives, hashes, keywords)
    distinct_items = _make_task(_list_distinct_items, representative_of)
    distinct = _restrict_chunks(items, distinct_items)
    sampled = _restrict_chunks(items, _make_task(_select_metric_sample, distinct_items))
    samples = [_make_task(_load_rows, c.vectors, c.name, c.rows) for c in sampled]
    learned = _make_task(_fit_metric, samples, search_options["metric"], keywords)

    def build_table(item_chunks: list[_Chunk], query_chunks: list[_Chunk]) -> Any:
        tables = _build_tables(item_chunks, query_chunks, width, search_options, learned)
        return _make_task(_concatenate_tables, tables)

    table = build_table(distinct, distinct)
    groups = _restrict_chunks(
        items, _make_task(_find_group_representatives, representative_of, table, keywords)
    )
    query_table = None if queries is None else build_table(distinct, rows)
    tables = [table, build_table(groups, groups), query_table]
    results = [
        _make_task(
            _rerank_shard, representative_of, tables, (dimensions, shard, shard_count), keywords
        )
        for shard in range(shard_count)
    ]
    lists = [_make_task(_collect_rows, results, c.start, c.stop, length) for c in rows]
    return Ranking(
        _make_array(lists, 0, rows, length, np.int32),
        _make_array(lists, 1, rows, length, np.float32),
    )
