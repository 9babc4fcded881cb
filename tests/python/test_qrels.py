"""`evaluate` with relevance judgments."""

import numpy as np
import pandas as pd
import pytest
import twinwalk
from sklearn.metrics import ndcg_score

RANDOM = np.random.default_rng(0)
GRADES = RANDOM.integers(1, 4, (8, 30)) * (RANDOM.random((8, 30)) < 0.3)
SCORES = RANDOM.random(GRADES.shape)
IDS = np.argsort(-SCORES)
TRIPLES = np.c_[np.argwhere(GRADES), GRADES[GRADES > 0]]


def test_every_form_of_qrels_matches_scikit_learn(tmp_path):
    np.savetxt(tmp_path / "qrels.txt", TRIPLES, "%d 0 %d %d")
    nested = {query: dict(enumerate(grades)) for query, grades in enumerate(GRADES)}
    forms = [TRIPLES, 1.0 * TRIPLES, TRIPLES.tolist(), pd.DataFrame(TRIPLES), nested]
    for qrels in [*forms, tmp_path / "qrels.txt", str(tmp_path / "qrels.txt")]:
        scores = twinwalk.evaluate(IDS, qrels=qrels)
        assert scores["ndcg@10"] == pytest.approx(ndcg_score(GRADES, SCORES, k=10))


def test_ndcg_from_labels_matches_scikit_learn():
    labels, query_labels = np.arange(30) % 3, np.arange(8) % 3
    expected = ndcg_score(query_labels[:, None] == labels, SCORES, k=5)
    assert twinwalk.evaluate(IDS, labels, query_labels=query_labels)["ndcg@5"] == pytest.approx(
        expected
    )


def test_unknown_name_is_missed_and_not_read_as_a_row():
    qrels = {"q": {10: 1, 0: 1}, "other": {10: 1}}
    scores = twinwalk.evaluate([[0, 1, -1]], qrels=qrels, names=[20, 10], query_names=["q"], at=2)
    assert (scores["queries"], scores["recall@2"], scores["map"]) == (1, 0.5, 0.25)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"qrels": {}}, "no judgments"),
        ({"qrels": [[0, 1]]}, r"expected \(n, 3\)"),
        ({"qrels": {0: [1, 2]}}, "must be a dict"),
        ({"qrels": {0: {1: "high"}}}, "expected a finite number"),
        ({"qrels": {"q": {1: 1}}}, "query_names"),
        ({"qrels": [[0, 1.5, 1]]}, "not a row number"),
        ({"qrels": TRIPLES, "labels": range(30)}, "replaces labels"),
        ({"qrels": TRIPLES, "names": ["a"]}, "names has 1 entries"),
        ({"qrels": TRIPLES, "query_names": ["a"]}, "expected 8"),
        ({"names": ["a"]}, "require qrels"),
    ],
)
def test_invalid_qrels_are_rejected(keywords, message):
    with pytest.raises(ValueError, match=message):
        twinwalk.evaluate(IDS, **keywords)
