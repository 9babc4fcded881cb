"""The scikit-learn estimators, the k-reciprocal `re_ranking` replacement, and the examples."""

import re
import runpy

import numpy as np
import pytest
import twinwalk
from cli.conftest import ROOT
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.datasets import make_moons
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator
from twinwalk.sklearn import DiffusionClustering, DiffusionNeighborsTransformer, LabelSpreading

from .helpers import compute_map


@pytest.fixture
def moons():
    return make_moons(400, noise=0.05, random_state=0)


@pytest.mark.parametrize(
    "estimator", [LabelSpreading(), DiffusionClustering(), DiffusionNeighborsTransformer()], ids=str
)
def test_estimator_checks(estimator):
    check_estimator(estimator, on_skip=None)


def test_label_spreading_in_a_pipeline(moons):
    x, y = moons
    known = np.where(np.arange(300) < 6, y[:300], -1)
    model = clone(make_pipeline(StandardScaler(), LabelSpreading())).fit(x[:300], known)
    assert model.score(x[300:], y[300:]) > 0.95
    assert model.classes_.tolist() == [0, 1]
    np.testing.assert_array_equal(model.predict(x[:300]), model[-1].transduction_)


def test_label_spreading_leaves_unreachable_samples_unlabeled(clouds):
    x, groups = clouds(apart=100)
    model = LabelSpreading().fit(x, np.where(np.arange(len(x)) < 2, groups, -1))
    assert model.predict(x[:3] + 0.1).tolist() == [0, 1, -1]
    assert model.predict_proba(x[2:3]).tolist() == [[0, 0]]


def test_clustering_in_a_pipeline(moons):
    x, y = moons
    labels = make_pipeline(StandardScaler(), DiffusionClustering(2)).fit_predict(x)
    np.testing.assert_array_equal(labels, y != y[0])
    precomputed_labels = DiffusionClustering(2, metric="precomputed").fit_predict(cdist(x, x))
    np.testing.assert_array_equal(precomputed_labels, labels)


@pytest.mark.filterwarnings("error")
def test_transformer_feeds_a_precomputed_estimator(moons):
    x, y = moons
    steps = DiffusionNeighborsTransformer(50), KNeighborsClassifier(50, metric="precomputed")
    assert make_pipeline(*steps).fit(x[:300], y[:300]).score(x[300:], y[300:]) > 0.98
    graph = DiffusionNeighborsTransformer(4, mode="affinity").fit(x[:300]).transform(x[300:])
    ids, scores = twinwalk.Index(x[:300]).search(x[300:], 4)
    np.testing.assert_array_equal(np.take_along_axis(graph.toarray(), ids, 1), scores)


def test_re_ranking(moons):
    x, y = moons
    q, g = x[:50], x[50:]
    matrices = cdist(q, g), cdist(q, q), cdist(g, g)
    distances = twinwalk.re_ranking(*matrices, k1=20, k2=6, lambda_value=0.3)
    order = np.argsort(distances, axis=1)
    lists = twinwalk.rerank(matrices[2], queries=matrices[0], kind="distances", top="all")
    np.testing.assert_array_equal(order, lists.ids)
    baseline = compute_map(np.argsort(matrices[0], axis=1), y[:50], y[50:])
    assert compute_map(order, y[:50], y[50:]) > baseline + 0.1
    single_query = twinwalk.re_ranking(matrices[0][:1], None, matrices[2], 20, 6, 0.3)
    np.testing.assert_array_equal(np.argsort(single_query[0]), order[0])
    joint = np.argsort(twinwalk.re_ranking(*matrices, joint=True), axis=1)
    assert joint.shape == order.shape and (joint != order).any()
    assert compute_map(joint, y[:50], y[50:]) > baseline + 0.1
    with pytest.raises(ValueError, match="the order is"):
        twinwalk.re_ranking(matrices[0], matrices[2], matrices[1])


@pytest.mark.parametrize("example", ["rerank_faiss", "label_from_few"])
def test_examples_beat_their_baselines(example, capsys):
    runpy.run_path(ROOT / f"examples/{example}.py")
    baseline, reranked = map(float, re.findall(r"is (0\.\d+)", capsys.readouterr().out))
    assert reranked > baseline + 0.05
