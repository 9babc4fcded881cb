"""Better similarities from the data's own neighborhoods.

    ids, scores = twinwalk.rerank(vectors, top=100)

Functions accept NumPy arrays, SciPy sparse matrices, data frames, tensors, faiss's (distances, ids)
and paths. Invalid input raises ValueError, an unknown keyword raises TypeError, and other failures
raise RuntimeError. Warnings go to the logger "twinwalk". `twinwalk.sklearn` provides scikit-learn
estimators, and `twinwalk.dask` distributed re-ranking.
"""

from twinwalk import _core
from twinwalk._evaluate import evaluate, evaluate_mask, evaluate_segments
from twinwalk._files import load, load_data, load_labels
from twinwalk._index import Index
from twinwalk._learning import cluster, label, locate, locate_lists
from twinwalk._retrieval import affinity, find_neighbors, re_ranking, rerank
from twinwalk._types import (
    Clustering,
    Data,
    DataOptions,
    GraphOptions,
    Labelling,
    LoadOptions,
    Location,
    Neighbors,
    Ranking,
    RunOptions,
    Segmentation,
    SegmentOptions,
    WalkOptions,
)
from twinwalk._vision import SegmentTree, cosegment, describe, list_images, segment

__version__: str = _core.VERSION

__all__ = [
    "Clustering",
    "Data",
    "DataOptions",
    "GraphOptions",
    "Index",
    "Labelling",
    "LoadOptions",
    "Location",
    "Neighbors",
    "Ranking",
    "RunOptions",
    "SegmentOptions",
    "SegmentTree",
    "Segmentation",
    "WalkOptions",
    "affinity",
    "cluster",
    "cosegment",
    "describe",
    "evaluate",
    "evaluate_mask",
    "evaluate_segments",
    "find_neighbors",
    "label",
    "list_images",
    "load",
    "load_data",
    "load_labels",
    "locate",
    "locate_lists",
    "re_ranking",
    "rerank",
    "segment",
]
