"""Vectors with a large offset, such as timestamps, retain the precision that float32 loses."""

import numpy as np
import pandas as pd
import pytest
import twinwalk
from scipy.spatial.distance import cdist
from twinwalk.sklearn import DiffusionClustering

OFFSET = 1.7e9


def find_top_5(queries, items, metric="euclidean"):
    return np.argsort(cdist(queries, items, metric), axis=1)[:, :5]


@pytest.fixture
def shifted(x):
    shifted = x.astype(float) + OFFSET
    assert len(np.unique(shifted.astype(np.float32), axis=0)) == 1
    return shifted


def test_results_match_centered_data(x, shifted):
    expected = twinwalk.rerank(x, top=10).ids
    for data in (
        shifted,
        np.asfortranarray(shifted),
        pd.DataFrame(shifted),
        (shifted * 2**20).astype(np.int64),
    ):
        assert (twinwalk.rerank(data, top=10).ids == expected).mean() > 0.99
    assert (
        twinwalk.locate(shifted, first=20).order == twinwalk.locate(x, first=20).order
    ).mean() > 0.9
    clustering = DiffusionClustering(3)
    assert (clustering.fit_predict(shifted) == clustering.fit_predict(x)).all()


def test_cosine_resolves_small_angles(x):
    shifted = x.astype(float) + 1e8
    unit_vectors = shifted / np.linalg.norm(shifted, axis=1, keepdims=True)
    result = twinwalk.find_neighbors(shifted[10:], 5, queries=shifted[:10], metric="cosine")
    assert (result.ids == find_top_5(unit_vectors[:10], unit_vectors[10:])).all()


@pytest.mark.parametrize("name", ["shifted.npy", "shifted.csv"])
def test_saved_index_preserves_precision(cli, shifted, name):
    save = (
        np.save
        if name.endswith("npy")
        else lambda *arguments: np.savetxt(*arguments, delimiter=",")
    )
    for prefix, rows in ("", shifted[10:100]), ("more-", shifted[100:]), ("one-", shifted[:1]):
        save(prefix + name, rows)
    cli("index", "build", name, "-o", "shifted.twx")
    cli("index", "add", "shifted.twx", "more-" + name)
    cli("search", "shifted.twx", "one-" + name, "--plain", "--top", 5, "-o", "lists.npy")
    assert (np.load("lists.npy") == find_top_5(shifted[:1], shifted[10:])).all()
    result = twinwalk.Index.load("shifted.twx").search(shifted[:10], 5, plain=True)
    assert (result.ids == find_top_5(shifted[:10], shifted[10:])).all()
    assert (twinwalk.load(name) == shifted[10:100]).all()
    assert twinwalk.load("one-" + name).dtype == np.float32
