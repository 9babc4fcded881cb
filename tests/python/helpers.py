import numpy as np


def assert_results_equal(actual, expected):
    """Assert that two result tuples are exactly equal, field by field."""
    for actual_field, expected_field in zip(actual, expected, strict=True):
        np.testing.assert_array_equal(actual_field, expected_field)


def compute_map(ids, query_labels, labels):
    """Return the mean average precision of lists that rank every item."""
    hits = labels[ids] == query_labels[:, None]
    precision = hits.cumsum(1) / np.arange(1, hits.shape[1] + 1)
    return np.mean((precision * hits).sum(1) / hits.sum(1))
