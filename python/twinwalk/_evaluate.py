"""Scores against ground truth."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from twinwalk import _core
from twinwalk._arrays import as_array, as_id_matrix, as_id_vector
from twinwalk._labels import as_label_array, encode_labels_jointly
from twinwalk._types import (
    Clustering,
    Ids,
    Labelling,
    Neighbors,
    Path,
    Ranking,
    RunOptions,
    Segmentation,
)

if TYPE_CHECKING:
    from typing_extensions import Unpack


def _encode_labels(**label_sets: Any) -> list[Ids]:
    """Encode each keyword's labels as class ids that are consistent across all of them."""
    return encode_labels_jointly(
        [
            as_label_array([] if labels is None else labels, name)
            for name, labels in label_sets.items()
        ]
    )


def _format_key(key: Any) -> str:
    """Format a name or row index as a qrels file would spell it; 3.0 becomes "3"."""
    if isinstance(key, (float, np.floating)) and float(key).is_integer():
        return str(int(key))
    return os.fsdecode(key) if isinstance(key, bytes) else str(key)


def _convert_qrels(qrels: Any) -> Path | list[tuple[str, str, float]] | None:
    """Return a path or None unchanged, and any other form as (query, item, grade) tuples."""
    if qrels is None or isinstance(qrels, (str, os.PathLike)):
        return qrels
    rows = []
    if isinstance(qrels, Mapping):
        for query, grades in qrels.items():
            if not isinstance(grades, Mapping):
                raise ValueError(
                    f"qrels[{query!r}] must be a dict of grades, got {type(grades).__name__}"
                )
            rows += [(query, item, grade) for item, grade in grades.items()]
    else:
        table = np.asarray(qrels, dtype=object)
        if table.size and table.shape[1:] != (3,):
            raise ValueError(f"qrels has shape {table.shape}, expected (n, 3): query, item, grade")
        rows = table.tolist()
    records = []
    for query, item, grade in rows:
        try:
            gain = float(grade)
        except (TypeError, ValueError):
            gain = math.nan
        if not math.isfinite(gain):
            raise ValueError(
                f"qrels: query {query!r} and item {item!r} have grade {grade!r}, "
                "expected a finite number"
            )
        records.append((_format_key(query), _format_key(item), gain))
    return records


def evaluate(
    result: Any,
    labels: Any = None,
    *,
    query_labels: Any = None,
    qrels: Any = None,
    names: Sequence[str | int] | None = None,
    query_names: Sequence[str | int] | None = None,
    at: int | Iterable[int] = (),
    protocol: Literal["standard", "udlf", "holidays", "oxford", "reid"] | None = None,
    cameras: Any = None,
    query_cameras: Any = None,
    judgments: Iterable[tuple[int, int, str]] = (),
    difficulty: Literal["easy", "medium", "hard"] | None = None,
    **options: Unpack[RunOptions],
) -> dict[str, Any]:
    """Score ranked lists, labels or clusters against ground truth.

    Parameters
    ----------
    result : Ranking, Neighbors, Labelling, Clustering or array-like
        Ranked lists (a matrix of row indices, padded with -1), or one predicted label per item.
    labels : array-like, optional
        The true label of each item. An item without one is relevant to no query, and is excluded
        from the scores of labels and clusters.
    query_labels : array-like, optional
        The true label of each query, if the queries are not the items.
    qrels : path, array-like or dict of dicts, optional
        Graded relevance judgments that replace `labels`: a TREC qrels or BEIR TSV file, n × 3 rows
        of (query, item, grade), or ``{query: {item: grade}}``. As in trec_eval, a positive grade is
        relevant and is the gain in nDCG, a relevant item that no list can contain counts as missed,
        and a query that appears in its own list is scored like any other item.
    names, query_names : sequence of str or int, optional
        The names of the items and of the queries, if `qrels` uses names. Without them, its keys
        are row indices.
    at : int or iterable of int, optional
        The cutoffs k. The default is those of 1, 5, 10, 20, 50 and 100 that do not exceed the
        longest list.
    protocol : {"standard", "udlf", "holidays", "oxford", "reid"}, default "standard"
        The scoring convention for ranked lists.
    cameras, query_cameras : array-like, optional
        The camera of each item and of each query, for the protocol "reid".
    judgments : iterable of (int, int, str), optional
        (query, item, grade) tuples that replace `labels` under the protocol "oxford". The grades
        are "easy", "hard" and "junk".
    difficulty : {"easy", "medium", "hard"}, default "medium"
        Which grades are hits under the protocol "oxford".
    **options
        See `RunOptions`.

    Returns
    -------
    dict
        Scores as fractions from 0 to 1. For ranked lists: "map", the per-query
        "average_precision", and "precision@k", "recall@k", "cmc@k" and "ndcg@k" for each cutoff,
        averaged over the "queries" that have a relevant item; the others are "skipped". For labels
        and clusters: "accuracy", "matched_accuracy", "nmi" and "adjusted_rand".

    Raises
    ------
    ValueError
        If the ground truth does not match the size of `result` or the protocol, or a list has an
        unknown or repeated item.
    """
    if qrels is None and not (names is None and query_names is None):
        raise ValueError("names and query_names require qrels")
    if isinstance(result, (Ranking, Neighbors)):
        result = result.ids
    elif isinstance(result, (Labelling, Clustering)):
        result = result.labels
    if as_array(result, "result").ndim == 1:
        if query_labels is not None or protocol is not None or qrels is not None:
            raise ValueError("result has one dimension; ranked lists require one row per query")
        return _core.score_labels(*_encode_labels(result=result, labels=labels))
    truth = _encode_labels(labels=labels, query_labels=query_labels)
    truth += _encode_labels(cameras=cameras, query_cameras=query_cameras)
    cutoffs = as_id_vector(list(at) if isinstance(at, Iterable) else at, "at")
    if (cutoffs < 0).any():
        raise ValueError(f"at is {cutoffs.min()}; ranks begin at 1")
    keywords = {"protocol": protocol, "difficulty": difficulty, **options}
    lists = as_id_matrix(result, "result")
    item_keys = [] if names is None else list(map(_format_key, names))
    query_keys = [] if query_names is None else list(map(_format_key, query_names))
    if names is not None and lists.max(initial=-1) >= len(item_keys):
        raise ValueError(
            f"result contains item {lists.max()}, but names has {len(item_keys)} entries"
        )
    if query_names is not None and len(query_keys) != len(lists):
        raise ValueError(f"query_names has {len(query_keys)} entries, expected {len(lists)}")
    return _core.score_lists(
        lists,
        truth,
        list(map(tuple, judgments)),
        _convert_qrels(qrels),
        item_keys,
        query_keys,
        cutoffs.tolist(),
        keywords,
    )


def _to_label_map(image: Any, name: str) -> Ids:
    if isinstance(image, (str, os.PathLike)):
        return _core.read_label_image(image)
    array = as_array(image.labels if isinstance(image, Segmentation) else image, name)
    if array.ndim != 2:
        raise ValueError(f"{name} has the shape {array.shape}; expected (height, width)")
    return as_id_matrix(array.astype(np.int32) if array.dtype == bool else array, name)


def evaluate_segments(result: Any, *truths: Any) -> dict[str, float]:
    """Score one image's segmentation against one or more ground-truth segmentations.

    Parameters
    ----------
    result : Segmentation, array-like or path
        A 2-D array of segment ids, or a label image.
    *truths : Segmentation, array-like or path
        One segmentation per annotator.

    Returns
    -------
    dict
        "pri", "voi" (in bits) and "covering".

    Raises
    ------
    ValueError
        If `truths` is empty, or the dimensions differ.
    """
    return _core.score_segments(
        _to_label_map(result, "result"), [_to_label_map(t, "truth") for t in truths]
    )


def evaluate_mask(mask: Any, truth: Any) -> float:
    """Return the intersection over union of the nonzero pixels of `mask` and `truth`.

    Each is a 2-D array or the path of an image. Raises ValueError if their dimensions differ.
    """
    return _core.mask_iou(_to_label_map(mask, "mask"), _to_label_map(truth, "truth"))
