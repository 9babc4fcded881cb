"""Label propagation, clustering and dense-cluster location."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from twinwalk import _core
from twinwalk._arrays import as_id_vector
from twinwalk._inputs import convert_input, pop_data_options
from twinwalk._labels import as_label_array, decode_labels, encode_labels
from twinwalk._types import (
    Clustering,
    DataLike,
    Floats,
    GraphOptions,
    Ids,
    Labelling,
    Location,
    WalkOptions,
)

if TYPE_CHECKING:
    from typing_extensions import Unpack

_ROLES = np.array(_core.ROLES)


def label(data: DataLike, known: Any, **options: Unpack[GraphOptions]) -> Labelling:
    """Propagate a few known labels to the other items.

    Parameters
    ----------
    data : array-like, sparse matrix, neighbor table, path or Data
        The items, one per row.
    known : mapping or array-like
        A mapping from row index to label, or one label per item with -1, None, NaN or "" for
        unlabeled items. Labels may be numbers or strings.
    **options
        See `GraphOptions`.

    Returns
    -------
    Labelling
        Items that are unreachable from every labeled item have a confidence of 0.

    Raises
    ------
    ValueError
        If `data` or an option is invalid, or `known` has no label or does not match `data`.
    """
    items = convert_input(data, "data", pop_data_options(options))
    rows = None
    if isinstance(known, Mapping):
        rows, known = as_id_vector(list(known), "known"), list(known.values())
    classes, class_indices = encode_labels(as_label_array(known, "known"))
    if rows is not None and -1 in class_indices.tolist():
        row = rows[class_indices.tolist().index(-1)]
        raise ValueError(
            f'known[{row}] is -1, None, NaN or "", which denote a missing label; remove the entry'
        )
    predicted, confidence, class_scores = _core.label(items, rows, class_indices, options)
    return Labelling(decode_labels(predicted, classes), confidence, classes, class_scores)


def cluster(
    data: DataLike,
    clusters: int | None = None,
    *,
    max_clusters: int | None = None,
    **options: Unpack[GraphOptions],
) -> Clustering:
    """Cluster the items by the normalized cut of the learned affinities.

    Parameters
    ----------
    data : array-like, sparse matrix, neighbor table, path or Data
        The items, one per row.
    clusters : int, optional
        The number of clusters. By default it is estimated from the data.
    max_clusters : int, optional
        The upper bound of that estimate. A larger value takes longer.
    **options
        See `GraphOptions`.

    Returns
    -------
    Clustering
        The cluster of each item, and the spectral embedding.

    Raises
    ------
    ValueError
        If `data`, a cluster count or an option is invalid.
    """
    items = convert_input(data, "data", pop_data_options(options))
    keywords = {"clusters": clusters, "max_clusters": max_clusters, **options}
    return Clustering(*_core.cluster(items, keywords))


def locate(
    data: DataLike,
    seeds: Any = None,
    *,
    first: int | None = None,
    method: Literal["auto", "paper", "spread"] | None = None,
    repeats: int | None = None,
    **options: Unpack[WalkOptions],
) -> Location:
    """Find the dense cluster that noisy seeds belong to, and rank every item by relevance to it.

    Parameters
    ----------
    data : array-like, sparse matrix, neighbor table, path or Data
        The items, one per row.
    seeds : array-like, optional
        Row indices or a boolean mask. The seeds may include outliers.
    first : int, optional
        For search results in rank order, the number of top rows to use as seeds.
    method : {"auto", "paper", "spread"}, optional
        "auto" weights the seeds, the density and the input order by their estimated reliability.
        "paper" removes noise, finds the dominant cluster and diffuses from the purified seeds.
        "spread" diffuses from the unfiltered seeds.
    repeats : int, optional
        With ``method="paper"``, the maximum number of times that the noise filter is refitted.
    **options
        See `WalkOptions`.

    Returns
    -------
    Location
        The ranking, and the role of each item.

    Raises
    ------
    ValueError
        Unless exactly one of `seeds` and `first` is given, or if an argument is invalid.
    """
    if (seeds is None) == (first is None):
        received = "neither" if seeds is None else "both"
        raise ValueError(f"specify either seeds or first, got {received}")
    items = convert_input(data, "data", pop_data_options(options))
    keywords = {"first": first, "method": method, "repeats": repeats, **options}
    rows = as_id_vector([] if seeds is None else seeds, "seeds")
    return _make_location(*_core.locate(items, rows, keywords))


def locate_lists(
    data: DataLike,
    queries: Any,
    first: int,
    *,
    ranks: Any = (),
    method: Literal["auto", "paper", "spread"] | None = None,
    repeats: int | None = None,
    **options: Unpack[WalkOptions],
) -> dict[Any, tuple[Ids, Location]]:
    """Run `locate` on the result lists of many queries, in parallel.

    Parameters
    ----------
    data : array-like, sparse matrix, neighbor table, path or Data
        The items, one per row.
    queries : array-like, shape (n_items,)
        The query of each row. Rows with the same query form one list.
    first : int
        The number of top rows of each list to use as seeds.
    ranks : array-like, shape (n_items,), optional
        The sort key of each row within its list. The default is row order.
    method : {"auto", "paper", "spread"}, optional
        "auto" weights the seeds, the density and the input order by their estimated reliability.
        "paper" removes noise, finds the dominant cluster and diffuses from the purified seeds.
        "spread" diffuses from the unfiltered seeds.
    repeats : int, optional
        With ``method="paper"``, the maximum number of times that the noise filter is refitted.
    **options
        See `WalkOptions`.

    Returns
    -------
    dict
        Maps each query to ``(rows, location)``. `rows` holds the list's row indices in rank order,
        and the indices in `location` are positions in `rows`.

    Raises
    ------
    ValueError
        If `queries` or `ranks` does not have one entry per item, or an argument is invalid.
    """
    items = convert_input(data, "data", pop_data_options(options))
    keywords = {"first": first, "method": method, "repeats": repeats, **options}
    names = np.asarray(queries).tolist()
    results = _core.locate_lists(items, list(map(str, names)), list(map(float, ranks)), keywords)
    return {names[rows[0]]: (rows, _make_location(*location)) for rows, location in results}


def _make_location(order: Ids, scores: Floats, roles: Ids, rejected: Ids, dense: bool) -> Location:
    return Location(order, scores, _ROLES.take(roles), rejected, dense)
