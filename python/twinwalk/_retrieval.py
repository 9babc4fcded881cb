"""Ranking by learned affinity."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from twinwalk import _core
from twinwalk._arrays import as_float32_matrix, as_real_array
from twinwalk._files import make_csr_array
from twinwalk._inputs import (
    align_columns,
    convert_input,
    convert_inputs,
    pop_data_options,
    split_views,
)
from twinwalk._types import DataLike, DataOptions, Floats, GraphOptions, Neighbors, Ranking, Top

if TYPE_CHECKING:
    from typing_extensions import Unpack


def rerank(
    data: DataLike,
    *views: DataLike,
    queries: DataLike | None = None,
    top: Top = _core.TOP,
    expand: bool = False,
    **options: Unpack[GraphOptions],
) -> Ranking:
    """Rank the items for each item or query.

    Parameters
    ----------
    data, *views
        The items. Several views of them, as `rerank(a, b)` or `rerank([a, b])`, are fused.
    queries
        Out-of-sample queries, one set for each view. A list does not depend on the other queries.
        By default each item is a query among the others.
    top
        The length of each list, or "all". It is clamped to the number of candidates.
    expand
        Rank all items for a query that is given as a neighbor list. By default only the items on
        its list are ranked, and a query with fewer than others is padded with -1.
    **options
        See `GraphOptions` and its base classes.

    Returns
    -------
    Ranking
        `ids` and `scores`, a row for each query, best first.

    Raises
    ------
    ValueError
        If the data or an option is invalid, or the result does not fit in memory.
    """
    data_options = pop_data_options(options)
    items = [*split_views(data), *views]
    query_sets = [] if queries is None else list(split_views(queries))
    if len(query_sets) == len(items):
        query_sets = [align_columns(*pair) for pair in zip(query_sets, items, strict=True)]
    inputs = (
        convert_inputs(items, "data", data_options),
        convert_inputs(query_sets, "queries", data_options, True),
    )
    return Ranking(*_core.rerank(*inputs, {"top": top, "expand": expand, **options}))


def affinity(data: DataLike, *, top: Top | None = None, **options: Unpack[GraphOptions]) -> Any:
    """Compute the matrix Q of the diffusion on the tensor product graph.

    Parameters
    ----------
    data
        The n items.
    top
        Keep only this many of each row's largest entries.
    **options
        See `GraphOptions` and its base classes.

    Returns
    -------
    numpy.ndarray or scipy.sparse.csr_array
        The n × n matrix; sparse if `top` is a number.

    Raises
    ------
    ValueError
        If the data or an option is invalid, or the result does not fit in memory.
    """
    items = convert_input(data, "data", pop_data_options(options))
    if top is None or top == "all":
        return _core.affinity(items, options)
    return make_csr_array(_core.sparse_affinity(items, {"top": top, **options}))


def find_neighbors(
    data: DataLike,
    k: int,
    *,
    queries: DataLike | None = None,
    exact: bool | None = None,
    **options: Unpack[DataOptions],
) -> Neighbors:
    """Find nearest neighbors by plain search, without diffusion.

    Parameters
    ----------
    data
        The items.
    k
        The number of neighbors, clamped to the number of candidates.
    queries
        Out-of-sample queries, which are searched exactly. By default each item is searched among
        the others, approximately in a large set.
    exact
        Never use approximate search.
    **options
        See `DataOptions`. Cosine distance is the Euclidean distance of the unit vectors.

    Returns
    -------
    Neighbors
        `distances` and `ids`, a row for each query, nearest first.

    Raises
    ------
    ValueError
        If the data or an option is invalid, or the result does not fit in memory.
    """
    data_options = pop_data_options(options)
    items = convert_input(data, "data", data_options)
    aligned = [] if queries is None else [align_columns(queries, data)]
    query_sets = convert_inputs(aligned, "queries", data_options, True)
    return Neighbors(*_core.find_neighbors(items, query_sets, {"k": k, "exact": exact, **options}))


def re_ranking(
    q_g_dist: DataLike,
    q_q_dist: DataLike,
    g_g_dist: DataLike,
    k1: int | None = None,
    k2: int | None = None,
    lambda_value: float | None = None,
    *,
    joint: bool = False,
    **options: Unpack[GraphOptions],
) -> Floats:
    """Replace the k-reciprocal `re_ranking` of re-identification code.

    Parameters
    ----------
    q_g_dist, q_q_dist, g_g_dist
        The query × gallery, query × query and gallery × gallery distances. Without `joint`, each
        query is ranked on its own, and `q_q_dist` may be None.
    k1, k2, lambda_value
        Parameters of the k-reciprocal method; ignored.
    joint
        Add the queries to the graph, so that they affect one another as in that method.
    **options
        See `GraphOptions` and its base classes.

    Returns
    -------
    numpy.ndarray
        The new query × gallery distances.

    Raises
    ------
    ValueError
        If the data or an option is invalid, or the result does not fit in memory.
    """
    data_options = {"kind": "distances"} | pop_data_options(options)
    query_distances = as_float32_matrix(as_real_array(q_g_dist, "q_g_dist"), "q_g_dist")
    count, size = query_distances.shape
    blocks = {"g_g_dist": (g_g_dist, size)}
    if joint or q_q_dist is not None:
        blocks["q_q_dist"] = q_q_dist, count
    for name, (block, expected) in blocks.items():
        if (shape := tuple(np.shape(block))) != (expected, expected):
            raise ValueError(
                f"{name} has the shape {shape}, but q_g_dist has {query_distances.shape}; "
                "the order is re_ranking(q_g_dist, q_q_dist, g_g_dist)"
            )
    gallery, queries = (
        convert_input(g_g_dist, "g_g_dist", data_options),
        convert_input(query_distances, "q_g_dist", data_options),
    )
    if joint:
        among_items, among_queries = (
            as_real_array(g_g_dist, "g_g_dist"),
            as_real_array(q_q_dist, "q_q_dist"),
        )
        joint_distances = np.block(
            [[among_items, query_distances.T], [query_distances, among_queries]]
        )
        gallery = convert_input(joint_distances, "the joined distances", data_options)
        queries = convert_input(joint_distances[size:], "the queries' distances", data_options)
    return _core.compute_reranked_distances(gallery, queries, options)[:, :size]
