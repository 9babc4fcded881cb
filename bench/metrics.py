"""Metrics of ranked lists, implemented independently of twinwalk's."""

import numpy as np


def compute_map(hits: np.ndarray) -> float:
    """Return the mAP of full lists in percent; a list without a hit is skipped."""
    hits = hits[hits.any(axis=1)]
    precisions = hits.cumsum(axis=1) / np.arange(1, hits.shape[1] + 1)
    return 100 * float(((precisions * hits).sum(axis=1) / hits.sum(axis=1)).mean())


def compute_ndcg(hits: np.ndarray, relevant_counts: np.ndarray) -> float:
    """Return the mean nDCG in percent, with binary gains and the width of `hits` as the cutoff."""
    ranks = np.arange(hits.shape[1])
    discounts = 1 / np.log2(ranks + 2)
    ideal_hits = ranks < relevant_counts[:, None]
    return 100 * float(((hits @ discounts) / (ideal_hits @ discounts)).mean())


def compute_hits_with_self(lists: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the hits of `lists`, which exclude the query, with the query prepended as a hit."""
    return np.c_[np.ones(len(lists), bool), labels[lists] == labels[:, None]]


def compute_precision(lists: np.ndarray, labels: np.ndarray) -> float:
    return 100 * float((labels[lists] == labels[: len(lists), None]).mean())


def compute_bullseye(lists: np.ndarray, labels: np.ndarray) -> float:
    """Return MPEG-7's score: the percentage of an item's 20 class members in its top 40."""
    return 100 * float(compute_hits_with_self(lists[:, :39], labels).sum(axis=1).mean()) / 20


def compute_overlap(lists: np.ndarray, expected_lists: np.ndarray) -> float:
    """Return the mean fraction of each of `expected_lists` that is in the same row of `lists`."""
    pairs = zip(lists, expected_lists, strict=False)
    return float(np.mean([np.isin(expected, actual).mean() for actual, expected in pairs]))


def remove_self_matches(lists: np.ndarray) -> np.ndarray:
    """Remove index i from row i or, if it is absent, the row's last entry."""
    is_self = lists == np.arange(len(lists))[:, None]
    is_self[:, -1] |= ~is_self.any(axis=1)
    return lists[~is_self].reshape(len(lists), -1)
