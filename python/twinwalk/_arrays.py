"""Conversion of array-like arguments to the dtypes and layouts that the library requires.

In every function, `name` identifies the argument in error messages.
"""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from twinwalk._types import Array, Floats, Ids

_FLOAT32 = np.dtype(np.float32)
_INT32 = np.dtype(np.int32)
_MAX_ID = 2**31 - 1


def is_instance(value: object, module: str, class_name: str) -> bool:
    """Test `value` against a class of an optional package, without importing the package."""
    return isinstance(value, getattr(sys.modules.get(module), class_name, ()))


def as_array(value: Any, name: str) -> Array:
    """Convert `value` to an ndarray. Masked values and ragged rows raise ValueError."""
    if type(value) is np.ndarray:
        return value
    if is_instance(value, "torch", "Tensor"):
        value = value.detach().cpu()
        if value.is_floating_point() and value.element_size() < 4:  # NumPy has no bfloat16
            value = value.float()
    elif is_instance(value, "numpy.ma", "MaskedArray") and value.mask.any():
        raise ValueError(
            f"{name} has {value.mask.sum()} masked values; fill them or remove their rows"
        )
    try:
        return np.asarray(value)
    except ValueError:
        row = next((i for i, row in enumerate(value) if np.size(row) != np.size(value[0])), 0)
        if row == 0:
            raise
        raise ValueError(
            f"{name}, row {row}: found {np.size(value[row])} values, expected {np.size(value[0])}"
        ) from None


def as_real_array(value: Any, name: str) -> Array:
    """Convert `value` to an ndarray with a floating-point, integer or boolean dtype."""
    array = as_array(value, name)
    if array.dtype.kind in "fiub":
        return array
    if array.dtype.kind == "O" and array.ndim > 0:
        try:
            return array.astype(np.float64)
        except (TypeError, ValueError) as error:
            raise ValueError(f"{name} must contain real numbers: {error}") from None
    type_name = type(value).__name__ if array.ndim == 0 else array.dtype.name
    raise ValueError(f"{name} must contain real numbers, got {type_name}")


def _as_contiguous(array: Array, dtype: np.dtype[Any]) -> Array:
    if array.dtype == dtype and array.flags.c_contiguous and array.flags.aligned:
        return array
    with np.errstate(over="ignore"):  # the library reports the row of an infinite value
        return array.astype(dtype, order="C")


def check_matrix_shape(shape: tuple[int, ...], name: str) -> None:
    """Raise ValueError unless `shape` has two dimensions."""
    if shape == (0,):
        raise ValueError(f"{name} has no items")
    if len(shape) != 2:
        raise ValueError(f"{name} has shape {shape}, expected two dimensions with one row per item")


def as_float32_matrix(array: Array, name: str) -> Floats:
    """Convert `array` to a C-contiguous float32 matrix, without a copy if it already is one."""
    check_matrix_shape(array.shape, name)
    return _as_contiguous(array, _FLOAT32)


def as_id_array(value: Any, name: str) -> Ids:
    """Convert `value` to C-contiguous int32 row indices of the same shape."""
    array = as_array(value, name)
    if array.dtype != _INT32 and array.size:
        if array.dtype.kind not in "iu":
            raise ValueError(f"{name} must contain integer row indices, got {array.dtype.name}")
        for extremum in array.min(), array.max():
            if abs(int(extremum)) > _MAX_ID:
                raise ValueError(f"{name} contains the row index {extremum}, which overflows int32")
    return _as_contiguous(array, _INT32)


def as_id_matrix(value: Any, name: str) -> Ids:
    """Convert `value` to a matrix of row indices."""
    ids = as_id_array(value, name)
    check_matrix_shape(ids.shape, name)
    return ids


def as_id_vector(value: Any, name: str) -> Ids:
    """Convert an integer, a collection of integers or a boolean mask to a vector of row indices."""
    array = as_array(sorted(value) if isinstance(value, (set, frozenset)) else value, name)
    return as_id_array(np.flatnonzero(array) if array.dtype == bool else array.ravel(), name)
