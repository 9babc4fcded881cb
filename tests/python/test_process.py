"""Interaction with other packages, threads, processes and signals."""

import ast
import copy
import importlib.util
import pickle
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import twinwalk

from .helpers import assert_results_equal

USAGE_SNIPPETS = {
    "twinwalk": "import twinwalk; print(twinwalk.rerank(x).ids[:, 0].sum())",
    "faiss": "import faiss; faiss.knn(x, x, 5)",
    "sklearn": "import sklearn.cluster; sklearn.cluster.KMeans(3).fit(x)",
    "torch": "import torch; torch.from_numpy(x) @ torch.from_numpy(x).T",
}


@pytest.fixture
def large_vectors():
    """Vectors whose search takes much longer than the 50 ms before the first progress report."""
    return np.random.default_rng(0).random((12_000, 200), np.float32)


@pytest.mark.parametrize("others", [("faiss", "sklearn"), ("torch",)])
@pytest.mark.parametrize("twinwalk_first", [True, False])
def test_import_order(python, clouds, others, twinwalk_first):
    if not importlib.util.find_spec(others[0]):
        pytest.skip(f"{others[0]} is not installed")
    x, _ = clouds(3000)
    np.save("x.npy", x)
    order = ["twinwalk"] * twinwalk_first + [*others, "twinwalk", *others]
    script = "\n".join(["import numpy; x = numpy.load('x.npy')", *map(USAGE_SNIPPETS.get, order)])
    assert set(python(script).split()) == {str(twinwalk.rerank(x).ids[:, 0].sum())}


def test_tensors(x):
    torch = pytest.importorskip("torch")
    tensor = torch.from_numpy(x).requires_grad_()
    assert_results_equal(twinwalk.rerank(tensor), twinwalk.rerank(x))
    bfloat16_tensor = tensor.bfloat16().T.contiguous().T
    assert_results_equal(
        twinwalk.rerank(bfloat16_tensor), twinwalk.rerank(bfloat16_tensor.detach().float().numpy())
    )


def test_import_loads_no_optional_package(python):
    loaded = python("import sys, twinwalk; print(*sys.modules)").split()
    assert not {"scipy", "sklearn", "pandas", "dask", "PIL", "typing_extensions"} & set(loaded)


def test_multiprocessing(python):
    output = python("""
import multiprocessing, numpy as np, twinwalk
x = np.random.default_rng(0).random((2500, 8))
photo = np.random.default_rng(0).random((40, 50, 3))

def run_job(index):
    results = twinwalk.rerank(x).ids, index.search(x[:9]).ids, twinwalk.segment(photo).labels
    return [int(result.sum()) for result in results]

if __name__ == "__main__":
    index = twinwalk.Index(x)
    expected = run_job(index)  # so that the parent has threads when it forks
    for method in "fork", "spawn":
        with multiprocessing.get_context(method).Pool(2) as pool:
            print(pool.map(run_job, [index] * 2) == [expected] * 2)
""")
    assert output.split() == ["True", "True"]


def test_threads_share_an_index(clouds):
    x, _ = clouds(400)
    index = twinwalk.Index(x[:360])
    expected = twinwalk.rerank(x)

    def run_job(row):
        (item_id,) = index.add(x[row])
        assert index.search(x[row], 1).ids[0, 0] == item_id
        if row % 10 == 0:
            assert_results_equal(twinwalk.rerank(x), expected)
        return item_id

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(run_job, range(360, 400))) == list(range(360, 400))


def test_calls_release_the_gil(large_vectors):
    poll_count = 0
    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(twinwalk.find_neighbors, large_vectors, 10, exact=True, threads=1)
        while not call.done():
            poll_count += 1
            time.sleep(0.001)
    assert call.result().ids.shape == (len(large_vectors), 10)
    assert poll_count > 10


def test_sigint_cancels_call(python):
    output = python("""
import os, signal, threading, numpy as np, twinwalk
signal.signal(signal.SIGINT, signal.default_int_handler)
x = np.random.default_rng(0).random((60_000, 100), np.float32)
stages = []
threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    twinwalk.rerank(x, exact=True, progress=lambda stage, fraction: stages.append(stage))
except KeyboardInterrupt:
    print("diffusing" in stages, twinwalk.rerank(x[:9]).ids.shape)
""")
    assert output == "False (9, 8)\n"


def test_progress_is_opt_in(large_vectors, capsys):
    twinwalk.find_neighbors(large_vectors, 10, exact=True, threads=1)
    assert capsys.readouterr().err == ""
    twinwalk.find_neighbors(large_vectors, 10, exact=True, threads=1, progress=True)
    assert "finding neighbors: " in capsys.readouterr().err


def test_index_supports_pickle_and_copy(x):
    index = twinwalk.Index(x, names=[f"n\udcff{i}" for i in range(len(x))], metric="cosine")
    index.remove(["n\udcff3"])
    for clone in pickle.loads(pickle.dumps(index)), copy.copy(index):
        assert_results_equal(clone.search(x), index.search(x))
        assert clone.names == index.names
        clone.remove(4)
        assert 4 in index and 4 not in clone and 3 not in clone and "absent" not in clone


def test_index_owns_its_vectors(x):
    queries = x[:5].copy()
    index = twinwalk.Index(x)
    expected = index.search(queries)
    x[:] = 0
    assert_results_equal(index.search(queries), expected)


def test_type_stub_matches_extension_module():
    stub = ast.parse(Path(twinwalk.__file__).with_name("_core.pyi").read_text())

    def assert_names_match(node, bound):
        declared = {n.name for n in node.body if isinstance(n, (ast.FunctionDef, ast.ClassDef))}
        assert declared - {"__init__"} == {
            n for n in dir(bound) if n[0] != "_" and callable(getattr(bound, n))
        }
        for inner in node.body:
            if isinstance(inner, ast.ClassDef):
                assert_names_match(inner, getattr(bound, inner.name))

    assert_names_match(stub, twinwalk._core)
