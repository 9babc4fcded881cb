"""Argument and result types."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias, TypedDict

import numpy as np

Ids: TypeAlias = np.ndarray[Any, np.dtype[np.int32]]
Floats: TypeAlias = np.ndarray[Any, np.dtype[np.float32]]
Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Path: TypeAlias = str | os.PathLike[str]
Top: TypeAlias = int | Literal["all"]
Kind: TypeAlias = Literal["vectors", "distances", "similarities", "neighbors", "transition"]
Metric: TypeAlias = Literal["euclidean", "cosine"]
Preset: TypeAlias = Literal["auto", "paper"]

#: An array, a sparse matrix, a data frame, a tensor, a neighbor table, a path or a `Data`.
DataLike: TypeAlias = Any
#: An array of height × width or height × width × channels, a Pillow image or a path.
ImageLike: TypeAlias = Any


class RunOptions(TypedDict, total=False):
    """Execution options, which do not affect results. For every option, None selects the default.

    Attributes
    ----------
    threads : int
        The maximum number of threads. The default uses every core.
    progress : bool or callable
        True prints progress to standard error. A callable receives (stage, completed fraction).
    """

    threads: int | None
    progress: bool | Callable[[str, float], object] | None


class DataOptions(RunOptions, total=False):
    """Options that define how the input values are interpreted. Extends `RunOptions`.

    Attributes
    ----------
    kind : {"vectors", "distances", "similarities", "neighbors", "transition"}
        The default is "vectors". Required for a square matrix that looks like another kind.
    metric : {"euclidean", "cosine"}
        The distance between vectors. The default is "euclidean".
    squared : bool
        Whether the distances are squared. The default is True only for faiss's (distances, ids).
    """

    kind: Kind | None
    metric: Metric | None
    squared: bool | None


class WalkOptions(DataOptions, total=False):
    """Options of the kNN graph and the random walk on it. Extends `DataOptions`.

    The defaults are selected from the data.

    Attributes
    ----------
    neighbors : int
        The number of neighbors per item in the graph.
    damping : float
        The probability that the walk continues at each step, in (0, 1).
    exact : bool
        True disables approximate neighbor search.
    """

    neighbors: int | None
    damping: float | None
    exact: bool | None


class GraphOptions(WalkOptions, total=False):
    """Options that select the graph construction. Extends `WalkOptions`.

    Attributes
    ----------
    preset : {"auto", "paper"}
        "paper" builds the directed graph of the tensor product graph paper.
    dominant : bool
        With ``preset="paper"``, restricts each item's edges to its dominant neighborhood.
    """

    preset: Preset | None
    dominant: bool | None


class SegmentOptions(RunOptions, total=False):
    """Options of the region graph of an image. Extends `RunOptions`.

    Attributes
    ----------
    preset : {"auto", "paper"}
        "paper" weights edges by color only, and extracts the segments with k-means.
    hierarchy : bool
        False excludes the coarser regions from the graph.
    diffusion : bool
        False partitions the graph by its edge weights instead of the diffused affinities.
    """

    preset: Preset | None
    hierarchy: bool | None
    diffusion: bool | None


class LoadOptions(RunOptions, total=False):
    """Options that override format detection. Extends `RunOptions`.

    A column is specified by its name or its zero-based index.

    Attributes
    ----------
    kind : {"vectors", "distances", "similarities", "neighbors", "transition"}
        "neighbors" reads row indices or ranked lists.
    names : sequence of str
        The item names that ranked lists refer to. The default is the first name of each list.
    by : {"name", "row"}
        Whether ranked lists in a text file hold names or row numbers. The default is "name" if any
        of `names` is a number.
    variable : str
        The array to read from a .mat or .npz file. The path "FILE:NAME" is equivalent.
    header : bool
        Whether the first row of a text table contains column names.
    decimal : {".", ","}
        The decimal separator of a text table.
    name_column, label_column : str or int
        The columns that contain the item names and the labels.
    ignore_columns : str or sequence of str or int
        Columns to skip.
    feature_columns : str or sequence of str or int
        Columns to read as features although they look like ids or labels, or "all".
    """

    kind: Kind | None
    names: Sequence[str] | None
    by: Literal["name", "row"] | None
    variable: str | None
    header: bool | None
    decimal: Literal[".", ","] | None
    name_column: str | int | None
    label_column: str | int | None
    ignore_columns: str | Sequence[str | int] | None
    feature_columns: str | Sequence[str | int] | None


class Data(NamedTuple):
    """Values with their metadata, accepted wherever data is.

    Attributes
    ----------
    values : array-like, sparse matrix, neighbor table or path
        The data.
    kind, metric, squared : optional
        As in `DataOptions`. A field that is not None overrides the keyword of the call.
    names, labels : sequence of str, optional
        The name and the label of each row.
    columns : sequence of str, optional
        The column names.
    source : str, optional
        The name that identifies the data in messages.
    """

    values: DataLike
    kind: Kind | None = None
    metric: Metric | None = None
    squared: bool | None = None
    names: Sequence[str] | None = None
    labels: Sequence[str] | None = None
    columns: Sequence[str] | None = None
    source: str | None = None


class Ranking(NamedTuple):
    """Ranked lists, one per row, in order of non-increasing score.

    Attributes
    ----------
    ids : numpy.ndarray of int32, shape (n_queries, top)
        The item indices.
    scores : numpy.ndarray of float32, shape (n_queries, top)
        The score of each entry of `ids`.
    """

    ids: Ids
    scores: Floats


class Neighbors(NamedTuple):
    """Nearest-neighbor lists, one per row, in order of non-decreasing distance.

    Attributes
    ----------
    distances : numpy.ndarray of float32, shape (n_queries, k)
        The distances, not squared.
    ids : numpy.ndarray of int32, shape (n_queries, k)
        The item indices. Lists with fewer than k entries are padded with -1.
    """

    distances: Floats
    ids: Ids


class Labelling(NamedTuple):
    """The result of `label`.

    Attributes
    ----------
    labels : numpy.ndarray, shape (n_items,)
        The class of each item. For an item that is unreachable from every labeled item, it is -1,
        "" or None, depending on the dtype.
    confidence : numpy.ndarray of float32, shape (n_items,)
        The normalized score of the assigned class: 1 for a labeled item, 0 for an unreachable one.
    classes : numpy.ndarray, shape (n_classes,)
        The known classes, sorted.
    shares : numpy.ndarray of float32, shape (n_items, n_classes)
        The normalized score of every class for every item.
    """

    labels: Array
    confidence: Floats
    classes: Array
    shares: Floats


class Clustering(NamedTuple):
    """The result of `cluster`.

    Attributes
    ----------
    labels : numpy.ndarray of int32, shape (n_items,)
        The cluster of each item, numbered from 0 in order of first occurrence.
    confidence : numpy.ndarray of float32, shape (n_items,)
        Ranges from 1 at a cluster's centroid to 0 midway between two centroids.
    clusters : int
        The number of clusters.
    embedding : numpy.ndarray of float32
        The spectral embedding that was clustered, with one row per item.
    eigenvalues : numpy.ndarray
        The leading eigenvalues of the normalized affinities, in descending order.
    """

    labels: Ids
    confidence: Floats
    clusters: int
    embedding: Floats
    eigenvalues: Array


class Location(NamedTuple):
    """The result of `locate`.

    Attributes
    ----------
    order : numpy.ndarray of int32, shape (n_items,)
        All item indices, best first.
    scores : numpy.ndarray of float32, shape (n_items,)
        The score of each item, in [0, 1], indexed by item.
    roles : numpy.ndarray of str, shape (n_items,)
        "core", "member" or "noise", indexed by item.
    rejected : numpy.ndarray of int32
        The seeds that were classified as outliers, in ascending order.
    dense : bool
        False if the items contain no dense cluster.
    """

    order: Ids
    scores: Floats
    roles: Array
    rejected: Ids
    dense: bool


class Segmentation(NamedTuple):
    """The result of `segment`.

    Attributes
    ----------
    labels : numpy.ndarray of int32, shape (height, width)
        The segment of each pixel, numbered from 0 in row-major order of first occurrence.
    segments : int
        The number of segments.
    """

    labels: Ids
    segments: int
