"""scikit-learn estimators. Requires `pip install twinwalk[sklearn]`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from twinwalk import Index, _core, cluster, find_neighbors, label
from twinwalk._labels import is_labeled
from twinwalk._types import Array, Floats, Metric

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = ["DiffusionClustering", "DiffusionNeighborsTransformer", "LabelSpreading"]


class _GraphEstimator(BaseEstimator):
    def __init__(
        self,
        *,
        metric: Metric | Literal["precomputed"] | None = None,
        graph_neighbors: int | None = None,
        damping: float | None = None,
        exact: bool | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.metric = metric
        self.graph_neighbors = graph_neighbors
        self.damping = damping
        self.exact = exact
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = self.metric == "precomputed"
        return tags

    def _validate_samples(self, X: Any, reset: bool) -> Any:
        if not reset:
            check_is_fitted(self)
        dtypes = [np.float64, np.float32]
        return validate_data(self, X, reset=reset, accept_sparse="csr", dtype=dtypes)

    def _get_data_options(self) -> dict[str, Any]:
        threads = self.n_jobs if self.n_jobs is not None and self.n_jobs > 0 else None
        if self.metric == "precomputed":
            return {"kind": "distances", "threads": threads}
        return {"kind": "vectors", "metric": self.metric, "threads": threads}

    def _get_graph_options(self) -> dict[str, Any]:
        graph = {"neighbors": self.graph_neighbors, "damping": self.damping, "exact": self.exact}
        return graph | self._get_data_options()


class LabelSpreading(ClassifierMixin, _GraphEstimator):
    """Semi-supervised classifier that propagates a few labels over the training set.

    An out-of-sample point gets the prediction of its nearest training sample. For a sample that is
    unreachable from every labeled sample, the prediction is -1 ("" or None for string labels) and
    every probability is 0.

    Parameters
    ----------
    metric : {"euclidean", "cosine", "precomputed"}, optional
        With "precomputed", `X` holds distances to the training samples. The default is "euclidean".
    graph_neighbors : int, optional
        The number of neighbors per sample in the graph. By default it is selected from the data.
    damping : float, optional
        The probability that the walk continues at each step, in (0, 1). By default it is selected
        from the data.
    exact : bool, optional
        True disables approximate neighbor search.
    n_jobs : int, optional
        The maximum number of threads. The default uses every core.

    Attributes
    ----------
    classes_ : numpy.ndarray, shape (n_classes,)
        The known classes, sorted.
    transduction_ : numpy.ndarray, shape (n_samples,)
        The label of each training sample.
    label_distributions_ : numpy.ndarray, shape (n_samples, n_classes)
        The class probabilities of each training sample.
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Propagate the labels in `y` over `X`.

        Parameters
        ----------
        X : array-like or sparse matrix, shape (n_samples, n_features)
            The training samples.
        y : array-like, shape (n_samples,)
            The labels, with -1 for unlabeled samples.

        Returns
        -------
        self
            The fitted estimator.

        Raises
        ------
        ValueError
            If `X`, `y` or a parameter of the estimator is invalid.
        """
        X = self._validate_samples(X, reset=True)
        if y is None:
            raise ValueError("LabelSpreading requires y to be passed, but the target y is None")
        y = column_or_1d(y, warn=True)
        check_classification_targets(y[is_labeled(y)])
        result = label(X, y, **self._get_graph_options())
        self.classes_ = result.classes
        self.transduction_ = result.labels
        self.label_distributions_ = result.shares
        self.X_ = X
        return self

    def _find_nearest_samples(self, X: Any) -> Array:
        X = self._validate_samples(X, reset=False)
        return find_neighbors(self.X_, 1, queries=X, **self._get_data_options()).ids[:, 0]

    def predict(self, X: Any) -> Array:
        """Predict class labels.

        Parameters
        ----------
        X : array-like or sparse matrix, shape (n_samples, n_features)
            The query samples.

        Returns
        -------
        numpy.ndarray, shape (n_samples,)
            The label of each query's nearest training sample.

        Raises
        ------
        sklearn.exceptions.NotFittedError
            If `fit` has not been called.
        ValueError
            If `X` is invalid, or its feature count differs from that of the training samples.
        """
        nearest = self._find_nearest_samples(X)
        return self.transduction_.take(nearest)

    def predict_proba(self, X: Any) -> Floats:
        """Predict class probabilities.

        Parameters
        ----------
        X : array-like or sparse matrix, shape (n_samples, n_features)
            The query samples.

        Returns
        -------
        numpy.ndarray of float32, shape (n_samples, n_classes)
            The class probabilities of each query's nearest training sample.

        Raises
        ------
        sklearn.exceptions.NotFittedError
            If `fit` has not been called.
        ValueError
            If `X` is invalid, or its feature count differs from that of the training samples.
        """
        nearest = self._find_nearest_samples(X)
        return self.label_distributions_.take(nearest, axis=0)


class DiffusionClustering(ClusterMixin, _GraphEstimator):
    """Clustering by the normalized cut of the learned affinities.

    Parameters
    ----------
    n_clusters : int, optional
        The number of clusters. By default it is estimated from the data.
    max_clusters : int, optional
        The upper bound of that estimate.
    metric : {"euclidean", "cosine", "precomputed"}, optional
        With "precomputed", `X` holds distances to the training samples. The default is "euclidean".
    graph_neighbors : int, optional
        The number of neighbors per sample in the graph. By default it is selected from the data.
    damping : float, optional
        The probability that the walk continues at each step, in (0, 1). By default it is selected
        from the data.
    exact : bool, optional
        True disables approximate neighbor search.
    n_jobs : int, optional
        The maximum number of threads. The default uses every core.

    Attributes
    ----------
    labels_, confidence_, n_clusters_, embedding_
        The fields `labels`, `confidence`, `clusters` and `embedding` of `twinwalk.Clustering`.
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        max_clusters: int | None = None,
        metric: Metric | Literal["precomputed"] | None = None,
        graph_neighbors: int | None = None,
        damping: float | None = None,
        exact: bool | None = None,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            metric=metric,
            graph_neighbors=graph_neighbors,
            damping=damping,
            exact=exact,
            n_jobs=n_jobs,
        )
        self.n_clusters = n_clusters
        self.max_clusters = max_clusters

    def fit(self, X: Any, y: Any = None) -> Self:
        """Cluster `X`.

        Parameters
        ----------
        X : array-like or sparse matrix, shape (n_samples, n_features)
            The training samples.
        y : None
            Ignored.

        Returns
        -------
        self
            The fitted estimator.

        Raises
        ------
        ValueError
            If `X` or a parameter of the estimator is invalid.
        """
        X = self._validate_samples(X, reset=True)
        result = cluster(
            X, self.n_clusters, max_clusters=self.max_clusters, **self._get_graph_options()
        )
        self.labels_, self.confidence_, self.n_clusters_, self.embedding_, _ = result
        return self


class DiffusionNeighborsTransformer(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, _GraphEstimator
):
    """Transformer from samples to a sparse graph of their top training samples by learned affinity.

    It replaces `KNeighborsTransformer` before an estimator with ``metric="precomputed"``. As there,
    a training sample is its own first neighbor, and ``mode="distance"`` stores one extra entry.

    Parameters
    ----------
    n_neighbors : int, default 5
        The number of entries per row.
    mode : {"distance", "affinity", "connectivity"}, default "distance"
        The stored values: ln(1 + 1/s) of the affinity s, s itself, or 1.
    metric : {"euclidean", "cosine", "precomputed"}, optional
        With "precomputed", `X` holds distances to the training samples. The default is "euclidean".
    graph_neighbors : int, optional
        The number of neighbors per sample in the graph. By default it is selected from the data.
    damping : float, optional
        The probability that the walk continues at each step, in (0, 1). By default it is selected
        from the data.
    exact : bool, optional
        True disables approximate neighbor search.
    n_jobs : int, optional
        The maximum number of threads. The default uses every core.

    Attributes
    ----------
    index_ : twinwalk.Index
        The index of the training samples.
    n_samples_fit_ : int
        The number of training samples.
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        mode: Literal["distance", "affinity", "connectivity"] = "distance",
        metric: Metric | Literal["precomputed"] | None = None,
        graph_neighbors: int | None = None,
        damping: float | None = None,
        exact: bool | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.mode = mode
        super().__init__(
            metric=metric,
            graph_neighbors=graph_neighbors,
            damping=damping,
            exact=exact,
            n_jobs=n_jobs,
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        """Build the index of `X`.

        Parameters
        ----------
        X : array-like or sparse matrix, shape (n_samples, n_features)
            The training samples.
        y : None
            Ignored.

        Returns
        -------
        self
            The fitted estimator.

        Raises
        ------
        ValueError
            If `X` or a parameter of the estimator is invalid.
        """
        if self.mode not in ("distance", "affinity", "connectivity"):
            raise ValueError(
                f"mode must be 'distance', 'affinity' or 'connectivity', got {self.mode!r}"
            )
        self.index_ = Index(self._validate_samples(X, reset=True), **self._get_graph_options())
        self.n_samples_fit_ = self._n_features_out = len(self.index_)
        return self

    def transform(self, X: Any) -> Any:
        """Compute the neighbor graph from `X` to the training samples.

        Parameters
        ----------
        X : array-like or sparse matrix, shape (n_samples, n_features)
            The query samples.

        Returns
        -------
        scipy.sparse.csr_matrix, shape (n_samples, n_samples_fit_)
            The values that `mode` selects, for each query's top training samples.

        Raises
        ------
        sklearn.exceptions.NotFittedError
            If `fit` has not been called.
        ValueError
            If `X` is invalid, or its feature count differs from that of the training samples.
        """
        X = self._validate_samples(X, reset=False)
        top = self.n_neighbors + (self.mode == "distance")
        ids, values = self.index_.search(X, top, expand=True, **self._get_data_options())
        if self.mode == "distance":
            values = _core.convert_scores_to_distances(values)
        elif self.mode == "connectivity":
            values = np.ones_like(values)
        offsets = np.arange(0, ids.size + 1, ids.shape[1])
        return csr_matrix((values.ravel(), ids.ravel(), offsets), (len(ids), self.n_samples_fit_))
