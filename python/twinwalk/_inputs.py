"""Conversion of every supported form of data to `_core.Input`.

In every function, `name` identifies the argument in error messages, and `data_options` holds the
keywords "kind", "metric" and "squared".
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from twinwalk import _core
from twinwalk._arrays import (
    as_array,
    as_float32_matrix,
    as_id_array,
    as_id_matrix,
    as_real_array,
    check_matrix_shape,
    is_instance,
)
from twinwalk._files import read_file
from twinwalk._types import Array, Data, DataLike, Floats, Neighbors, Ranking

Keywords = dict[str, Any]
_DATA_OPTION_KEYS = ("kind", "metric", "squared")


def pop_data_options(options: Any) -> Keywords:
    """Remove "kind", "metric" and "squared" from `options`, and return those that are not None."""
    return {
        key: value for key in _DATA_OPTION_KEYS if (value := options.pop(key, None)) is not None
    }


def convert_input(
    data: DataLike, name: str, data_options: Keywords, queries: bool = False
) -> _core.Input:
    """Convert one data set. If `queries` is set, a single vector is accepted as one row."""
    if queries:
        data_options = {**data_options, "is_query": True}
    if type(data) is np.ndarray:  # fast path: conversion overhead dominates small calls
        return _convert_dense(data, name, {**data_options, "name": name}, queries)
    if isinstance(data, (str, os.PathLike)):
        data = read_file(data, {"kind": data_options.get("kind")}, copy=False)
    if isinstance(data, Data):
        overrides = pop_data_options(data._asdict())
        return convert_input(data.values, data.source or name, data_options | overrides, queries)

    data_options = {**data_options, "name": name}
    if isinstance(data, tuple) and len(data) == 2:
        return _convert_neighbor_table(data, name, data_options)
    if hasattr(data, "tocoo"):
        return _convert_sparse(data.tocoo(), name, data_options)
    if hasattr(data, "columns") and data_options.get("kind") != "neighbors":
        return _convert_frame(data, name, data_options, queries)
    return _convert_dense(data, name, data_options, queries)


def _convert_dense(data: DataLike, name: str, data_options: Keywords, queries: bool) -> _core.Input:
    array = as_real_array(data, name)
    if queries and array.ndim == 1:
        array = array[None]
    if data_options.get("kind") == "neighbors" and array.dtype.kind in "iu":
        return _core.make_input(None, as_id_matrix(array, name), None, data_options)
    return _make_dense_input(array, as_float32_matrix(array, name), data_options)


def _make_dense_input(original: Array, values: Floats, data_options: Keywords) -> _core.Input:
    """The library falls back to `original` if its float32 `values` have a large offset."""
    fallback = None if values is original else original
    return _core.make_input(values, None, None, data_options, fallback)


def _convert_neighbor_table(
    pair: tuple[Any, Any], name: str, data_options: Keywords
) -> _core.Input:
    values, ids = (as_real_array(element, name) for element in pair)
    if ids.dtype.kind == "f":  # hnswlib and Ranking use the order (ids, values)
        values, ids = ids, values
    if ids.dtype.kind == "f":
        raise ValueError(
            f"{name} is a tuple of two float arrays, expected a neighbor table (distances, ids); "
            "to fuse views, pass them in a list"
        )
    if isinstance(pair, Ranking):
        data_options["kind"] = "similarities"
    data_options.setdefault("squared", not isinstance(pair, Neighbors))
    return _core.make_input(
        as_float32_matrix(values, name), as_id_matrix(ids, name), None, data_options
    )


def _convert_sparse(matrix: Any, name: str, data_options: Keywords) -> _core.Input:
    check_matrix_shape(matrix.shape, name)
    values = as_real_array(matrix.data, name).astype(float)
    coo = (as_id_array(matrix.row, name), as_id_array(matrix.col, name), values, *matrix.shape)
    return _core.make_input(None, None, coo, data_options)


def _convert_frame(frame: Any, name: str, data_options: Keywords, queries: bool) -> _core.Input:
    column_names = list(frame.columns)
    array = as_array(frame, name)
    if array.dtype.kind not in "fiub":
        for column_name, column in zip(column_names, array.T, strict=True):
            as_real_array(column, f"{name}: column {column_name!r}")
    array = as_real_array(array, name)
    values = as_float32_matrix(array, name)
    if "kind" not in data_options and not queries and all(isinstance(c, str) for c in column_names):
        _core.check_frame(name, column_names, values)
    return _make_dense_input(array, values, data_options)


def align_columns(queries: DataLike, items: DataLike) -> DataLike:
    """Reorder the columns of `queries` to match `items`, if both have the same column names."""
    query_columns, item_columns = (getattr(data, "columns", None) for data in (queries, items))
    if query_columns is None or item_columns is None:
        return queries
    if list(query_columns) == list(item_columns) or set(query_columns) != set(item_columns):
        return queries
    index_by_name = {column_name: index for index, column_name in enumerate(query_columns)}
    order = [index_by_name[column_name] for column_name in item_columns]
    if isinstance(queries, Data):
        return queries._replace(values=as_array(queries.values, "queries")[:, order])
    return as_array(queries, "queries")[:, order]


def split_views(data: DataLike) -> Sequence[DataLike]:
    """Return a list of data sets unchanged, and wrap anything else, such as a list of rows."""
    if not isinstance(data, list) or not data:
        return [data]
    first = data[0]
    is_table = isinstance(first, tuple) and len(first) == 2 and hasattr(first[0], "shape")
    is_dataset = isinstance(first, (Data, str, os.PathLike)) or len(getattr(first, "shape", ())) > 1
    return data if is_table or is_dataset else [data]


def convert_inputs(
    views: Sequence[DataLike], name: str, data_options: Keywords, queries: bool = False
) -> list[_core.Input]:
    """Convert each of `views`. An unpacked (distances, ids) pair raises ValueError."""
    if len(views) == 1:
        return [convert_input(views[0], name, data_options, queries)]
    if len(views) == 2 and _is_unpacked_neighbor_table(*views):
        raise ValueError(
            f"{name} looks like a neighbor table; pass it as a tuple (distances, ids), or convert "
            f"the second array from {views[1].dtype.name} to float if these are two views"
        )
    return [
        convert_input(view, f"{name}[{i}]", data_options, queries) for i, view in enumerate(views)
    ]


def _is_unpacked_neighbor_table(first: Array, second: Array) -> bool:
    if not all(is_instance(array, "numpy", "ndarray") for array in (first, second)):
        return False
    return first.shape == second.shape and (first.dtype.kind, second.dtype.kind) == ("f", "i")
