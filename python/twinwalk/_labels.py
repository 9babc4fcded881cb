"""Encoding of labels of any type as class indices, and decoding."""

from __future__ import annotations

from typing import Any

import numpy as np

from twinwalk._arrays import as_array, is_instance
from twinwalk._types import Array, Ids


def as_label_array(labels: Any, name: str) -> Array:
    """Convert `labels` to a one-dimensional array. `name` identifies it in error messages."""
    array = as_array(labels, name)
    if array.dtype.kind == "U" and isinstance(labels, (list, tuple)):
        # With mixed types, the object dtype prevents NaN from being converted to "nan".
        has_mixed_types = any(not isinstance(label, str) for label in labels)
        array = np.array(labels, dtype=object) if has_mixed_types else array
    if array.ndim != 1:
        raise ValueError(f"{name} has shape {array.shape}, expected one label per item")
    return array


def _is_missing(label: Any) -> bool:
    if label is None or is_instance(label, "pandas._libs.missing", "NAType"):
        return True
    return label != label or label in (-1, "", "-1")


def is_labeled(labels: Array) -> Array:
    """Return a boolean mask that is False where `labels` is -1, NaN, None or ""."""
    if labels.dtype.kind == "i":
        return np.asarray(labels != -1)
    if labels.dtype.kind in "uf":
        return np.asarray((labels != -1) & (labels == labels))
    return np.array([not _is_missing(label) for label in labels.tolist()], dtype=bool)


def encode_labels(labels: Array) -> tuple[Array, Ids]:
    """Return the sorted classes, and the class index of each label, which is -1 if missing."""
    labeled_mask = is_labeled(labels)
    known_labels = labels[labeled_mask]
    classes = np.array(sorted(set(known_labels.tolist())), dtype=labels.dtype)
    class_indices = labeled_mask.astype(np.int32) - 1
    class_indices[labeled_mask] = classes.searchsorted(known_labels)
    return classes, class_indices


def decode_labels(class_indices: Ids, classes: Array) -> Array:
    """Invert `encode_labels`. The index -1 becomes -1, "" or None, depending on the dtype."""
    if classes.dtype.kind in "if":
        missing = np.array([-1], dtype=classes.dtype)
    elif classes.dtype.kind in "ub":
        classes, missing = classes.astype(np.int64), np.array([-1])
    else:
        missing = np.array([""] if classes.dtype.kind == "U" else [None])
    return np.concatenate((classes, missing)).take(class_indices)


def encode_labels_jointly(label_arrays: list[Array]) -> list[Ids]:
    """Encode several arrays with common class indices. 3, 3.0 and "3" are the same class."""
    index_by_key: dict[str, int] = {}
    encoded = []
    for labels in label_arrays:
        classes, local_indices = encode_labels(labels)
        keys = (
            str(int(c) if isinstance(c, (bool, float)) and c == int(c) else c)
            for c in classes.tolist()
        )
        common_indices = [index_by_key.setdefault(key, len(index_by_key)) for key in keys]
        encoded.append(np.array([*common_indices, -1], dtype=np.int32).take(local_indices))
    return encoded
