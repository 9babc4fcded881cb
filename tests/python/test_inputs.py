"""Every representation of the same data gives the same result, or an error that names the cause."""

import tracemalloc

import faiss
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
import twinwalk
from scipy.spatial.distance import cdist

from .helpers import assert_results_equal


def make_unaligned(x):
    return np.frombuffer(b"\0" + x.tobytes(), x.dtype, offset=1).reshape(x.shape)


CONVERTERS = {
    "float16": lambda x: x.astype("f2"),
    "float64": lambda x: x.astype("f8"),
    "long double": lambda x: x.astype("g"),
    "big-endian": lambda x: x.astype(">f4"),
    "uint8": lambda x: x.astype("u1"),
    "int64": lambda x: x.astype("i8"),
    "fortran": np.asfortranarray,
    "strided": lambda x: np.repeat(x, 2, axis=1)[:, ::2],
    "reversed": lambda x: x[::-1].copy()[::-1],
    "unaligned": make_unaligned,
    "lists": lambda x: x.tolist(),
    "list of rows": list,
    "frame": pd.DataFrame,
    "nullable frame": lambda x: pd.DataFrame(x).convert_dtypes(),
    "csr": scipy.sparse.csr_array,
    "lil": scipy.sparse.lil_matrix,
}


@pytest.mark.parametrize("representation", CONVERTERS)
def test_types_and_layouts(representation):
    x = np.random.default_rng(0).integers(0, 200, (50, 6)).astype(np.float32)
    assert_results_equal(
        twinwalk.rerank(CONVERTERS[representation](x), top=10), twinwalk.rerank(x, top=10)
    )


def test_float32_rows_are_not_copied():
    x = np.random.default_rng(0).random((200, 5000), np.float32)
    x.flags.writeable = False
    tracemalloc.start()
    twinwalk.rerank(x, top=5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 10


def search_with_faiss(x, k, index_class=faiss.IndexFlatL2):
    index = index_class(x.shape[1])
    index.add(x)
    return index.search(x, k)


def assert_rankings_close(result, expected):
    assert np.mean(result.ids == expected.ids) > 0.99
    np.testing.assert_allclose(result.scores, expected.scores, rtol=1e-2)


def test_neighbor_tables(x):
    expected = twinwalk.rerank(cdist(x, x), kind="distances", top=10)
    squared_distances, ids = search_with_faiss(x, 60)
    assert_rankings_close(twinwalk.rerank((squared_distances, ids), top=10), expected)
    assert_rankings_close(twinwalk.rerank((squared_distances[:, 1:], ids[:, 1:]), top=10), expected)
    assert_rankings_close(
        twinwalk.rerank((ids.astype(np.uint64), squared_distances), top=10), expected
    )
    assert_rankings_close(
        twinwalk.rerank((np.sqrt(squared_distances), ids), top=10, squared=False), expected
    )
    assert_rankings_close(twinwalk.rerank(twinwalk.find_neighbors(x, 60), top=10), expected)
    padded = search_with_faiss(x, 150)
    assert (padded[1] == -1).any()
    assert_rankings_close(twinwalk.rerank(padded, top=10), expected)
    ids_only_ranking = twinwalk.rerank(ids, kind="neighbors", top=10).ids
    assert (
        np.mean(ids_only_ranking[:, :, None] == expected.ids[:, None]) * 10 > 0.7
    )  # overlap fraction


def test_similarity_table_requires_kind(x):
    unit = x / np.linalg.norm(x, axis=1, keepdims=True)
    table = search_with_faiss(unit, 60, faiss.IndexFlatIP)
    with pytest.raises(ValueError, match="similarities, not distances; give kind='similarities'"):
        twinwalk.rerank(table)
    expected = twinwalk.rerank(cdist(unit, unit), kind="distances", top=10)
    assert_rankings_close(twinwalk.rerank(table, kind="similarities", top=10), expected)


def test_distance_matrices(x):
    distances = cdist(x, x)
    with pytest.raises(ValueError, match="looks like distances; give kind='distances'"):
        twinwalk.rerank(distances)
    expected = twinwalk.rerank(twinwalk.find_neighbors(x, len(x)), top=10)
    assert_rankings_close(twinwalk.rerank(distances, kind="distances", top=10), expected)
    sparse = scipy.sparse.csr_array(distances)
    assert_rankings_close(twinwalk.rerank(sparse, kind="distances", top=10), expected)


def test_views_have_independent_data_options(x):
    first, second = x[:, :4], x[:, 4:]
    expected = twinwalk.rerank(first, second, top=10)
    assert_results_equal(twinwalk.rerank([first, second], top=10), expected)
    distances = twinwalk.Data(cdist(second, second), kind="distances")
    assert_rankings_close(twinwalk.rerank(first, distances, top=10), expected)
    with pytest.raises(ValueError, match="pass it as a tuple"):
        twinwalk.rerank(*search_with_faiss(x, 8))
    with pytest.raises(ValueError, match="to fuse views, pass them in a list"):
        twinwalk.rerank((first, second))
    with pytest.raises(ValueError, match=r"data\[1\] has 7 items"):
        twinwalk.rerank(first, second[:7])


def test_data_frames(x):
    frame = pd.DataFrame(x, columns=list("abcdefgh"))
    expected = twinwalk.rerank(x, queries=x[:5], top=10)
    assert_results_equal(twinwalk.rerank(frame, queries=frame.iloc[:5, ::-1], top=10), expected)
    with pytest.raises(ValueError, match="'name' must contain real numbers"):
        twinwalk.rerank(frame.assign(name="cat"))
    for column in {"id": np.arange(len(x))}, {"target": np.arange(len(x)) % 3}:
        with pytest.raises(ValueError, match="may be ids or labels; drop the column"):
            twinwalk.rerank(frame.assign(**column))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([], "no items"),
        (np.empty((0, 4)), "no items"),
        (np.ones(5), r"shape \(5,\)"),
        (np.ones((5, 2, 2)), "two dimensions"),
        ([[1, 2], [3, 4], [5]], "row 2: found 1 values, expected 2"),
        ([[1, 2], [3, 4], [5, np.nan]], "row 2: column 1 is NaN"),
        ([[1, 2], [1e300, 4], [5, 6]], "row 1: column 0 is infinite"),
        (np.ones((3, 2), complex), "real numbers, got complex128"),
        (np.ma.masked_equal([[1, 2], [3, 4], [5, 6]], 4), "masked"),
        (None, "got NoneType"),
        ((np.ones((2, 1)), np.array([[2**32 + 1], [0]])), "4294967297, which overflows int32"),
        ("absent.npy", "absent.npy"),
    ],
)
def test_invalid_data_raises(data, message):
    with pytest.raises(ValueError, match=message):
        twinwalk.rerank(data)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"damping": 1.2}, "^damping is 1.2; it must be above 0 and below 1"),
        ({"top": -1}, "top must be a positive integer or 'all', got -1"),
        ({"top": 0}, "top is 0"),
        ({"top": "every"}, "top must be .*, got 'every'"),
        ({"neighbors": 2.5}, "neighbors must be a positive integer, got 2.5"),
        ({"metric": "manhattan"}, "metric .*euclidean"),
        ({"exact": "no"}, "exact must be True or False, got 'no'"),
    ],
)
def test_invalid_options_raise(x, options, message):
    with pytest.raises(ValueError, match=message):
        twinwalk.rerank(x, **options)


def test_messages_use_keyword_syntax(x):
    with pytest.raises(TypeError, match="unexpected keyword argument 'neighbours'"):
        twinwalk.rerank(x, neighbours=5)
    with pytest.raises(ValueError, match="^max_clusters"):
        twinwalk.cluster(x, max_clusters=0)
    with pytest.raises(ValueError, match="my--file.npy"):
        twinwalk.load("my--file.npy")
    numpy_options = {"top": np.int64(5), "damping": np.float32(0.5), "exact": np.True_}
    assert_results_equal(
        twinwalk.rerank(x, **numpy_options), twinwalk.rerank(x, top=5, damping=0.5)
    )


def test_load_round_trips_numpy_and_scipy_files(x):
    np.save("a.npy", np.asfortranarray(x.astype(">f8")))
    np.savez_compressed("a.npz", vectors=x, other=x[:5])
    np.savetxt("a.csv", x, delimiter=",")
    scipy.io.savemat("a.mat", {"fea": x})
    scipy.io.mmwrite("a.mtx", x.astype(float))
    np.hstack([np.full((len(x), 1), x.shape[1], "i4").view("f4"), x]).tofile("a.fvecs")
    for path in "a.npy", "a.npz:vectors", "a.csv", "a.mat", "a.mtx", "a.fvecs":
        np.testing.assert_array_equal(twinwalk.load(path), x)

    sparse = scipy.sparse.random_array((9, 7), density=0.3, rng=0)
    scipy.sparse.save_npz("s.npz", sparse.tocsc())
    scipy.io.mmwrite("s.mtx", sparse)
    scipy.io.savemat("s.mat", {"w": sparse})
    for path in "s.npz", "s.mtx", "s.mat":
        np.testing.assert_array_equal(twinwalk.load(path).toarray(), sparse.toarray())


def test_loaded_values_do_not_alias_file(x):
    np.save("a.npy", x)
    loaded = twinwalk.load("a.npy")
    loaded += 1
    np.save("a.npy", loaded)
    np.testing.assert_array_equal(np.load("a.npy"), x + 1)


def test_load_preserves_neighbor_table_kind(x):
    squared_distances, ids = search_with_faiss(x, 40)
    np.savez("table.npz", D=squared_distances, I=ids)
    assert_results_equal(
        twinwalk.rerank(twinwalk.load("table.npz")), twinwalk.rerank((squared_distances, ids))
    )
    np.save("ids.npy", ids)
    np.testing.assert_array_equal(twinwalk.load("ids.npy", kind="neighbors"), ids)


def test_load_data_returns_names_and_labels(x):
    frame = pd.DataFrame(x, index=[f"café {i}" for i in range(len(x))]).add_prefix("f")
    frame.assign(sort=np.arange(len(x)) % 3).to_csv("t.csv", sep=";", decimal=",")
    with pytest.raises(ValueError, match="label_column='sort'"):
        twinwalk.load("t.csv")
    data = twinwalk.load_data("t.csv", label_column="sort")
    np.testing.assert_array_equal(data.values, x)
    assert data.names == list(frame.index) == twinwalk.Index(data).names
    assert data.labels[:4] == ["0", "1", "2", "0"]
    assert data.columns == list(frame.columns)
    with open("classes.txt", "w") as file:
        file.write("b:dog\na:cat\n")
    assert twinwalk.load_labels("classes.txt", ["a", "b"]) == ["cat", "dog"]


def test_pickles_are_never_loaded():
    np.save("objects.npy", np.array([[{}, {}]], dtype=object))
    with pytest.raises(ValueError, match="pickle"):
        twinwalk.load("objects.npy")
