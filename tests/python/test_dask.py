"""twinwalk.dask on a local cluster of two worker processes."""

import os
import signal
from pathlib import Path

import dask
import dask.array as da
import numpy as np
import pytest
import twinwalk
import twinwalk.dask
from distributed import Client, LocalCluster, WorkerPlugin

from .helpers import assert_results_equal

WORKER_MEMORY = 400e6


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            memory_limit=WORKER_MEMORY,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            local_directory=str(tmp_path_factory.mktemp("dask")),
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.mark.parametrize(
    "options",
    [{"top": 5}, {"top": 60, "metric": "cosine", "shards": 3}, {"top": 9, "neighbors": 40}],
    ids=str,
)
def test_rerank_matches_single_process(client, clouds, options):
    x, _ = clouds(2600, 6, count=40)
    x[100:180] = x[2000]
    result = twinwalk.dask.rerank(da.from_array(x, ((1000, 1, 0, 1599), 4)), **options)
    assert result.ids.chunks[0] == (1000, 1, 1599)
    local_options = {name: value for name, value in options.items() if name != "shards"}
    ids, scores = dask.compute(*result)
    expected = twinwalk.rerank(x, exact=True, **local_options)
    np.testing.assert_array_equal(ids[:, :10], expected.ids[:, :10])
    np.testing.assert_array_equal(scores[:, :10], expected.scores[:, :10])
    assert np.mean(ids == expected.ids) > 0.998  # a rare candidate lies beyond the table


@pytest.mark.parametrize("options", [{"top": "all"}, {"top": 5, "preset": "paper"}], ids=str)
def test_small_sets_and_queries(client, x, options):
    items, queries = da.from_array(x[:100], (50, -1)), da.from_array(x[100:], (15, -1))
    assert_results_equal(
        dask.compute(*twinwalk.dask.rerank(items, **options)), twinwalk.rerank(x[:100], **options)
    )
    result = twinwalk.dask.rerank(items, queries=queries, **options)
    assert_results_equal(
        dask.compute(*result), twinwalk.rerank(x[:100], queries=x[100:], **options)
    )


@pytest.mark.parametrize("top", [7, "all"])
def test_exact_duplicates_match_single_process(client, x, top):
    rows = np.r_[:60, np.random.default_rng(0).integers(60, size=240), 60:100]
    items = da.from_array(x[rows], (50, -1))  # some chunks contain only duplicates
    for queries in None, x[100:]:
        result = twinwalk.dask.rerank(items, queries=queries, top=top)
        assert_results_equal(
            dask.compute(*result), twinwalk.rerank(x[rows], queries=queries, top=top)
        )


@pytest.mark.parametrize("repeat_count", [1, 2])
def test_near_duplicates_match_single_process(client, x, repeat_count):
    noise = 0.01 * np.random.default_rng(0).standard_normal((480, 8), np.float32)
    vectors = np.repeat(np.tile(x[:60], (8, 1)) + noise, repeat_count, axis=0)
    for queries in None, x[100:]:
        result = twinwalk.dask.rerank(da.from_array(vectors, (350, -1)), queries=queries, top=40)
        assert_results_equal(
            dask.compute(*result), twinwalk.rerank(vectors, queries=queries, top=40)
        )


def test_lazy_and_persisted_arrays(client, x):
    def read_chunk(start):
        return np.load(path)[start : start + 40]

    path = Path("x.npy").resolve()
    np.save(path, x)
    lazy = [dask.delayed(read_chunk)(start) for start in (0, 40, 80)]
    from_futures = [dask.delayed(np.copy)(future) for future in client.compute(lazy)]
    lazy, from_futures = (
        da.vstack([da.from_delayed(p, (40, 8), "f4") for p in s]) for s in (lazy, from_futures)
    )
    for source in lazy, lazy.rechunk((60, 3)), lazy.persist(), from_futures:
        assert_results_equal(dask.compute(*twinwalk.dask.rerank(source)), twinwalk.rerank(x))


def test_invalid_input_raises(client, x):
    with pytest.raises(ValueError, match="damping is 2"):
        twinwalk.dask.rerank(x, damping=2)
    x[70, 1] = np.nan
    with pytest.raises(ValueError, match=r"data\[60:120\], row 10: column 1 is NaN"):
        twinwalk.dask.rerank(da.from_array(x, (60, -1))).ids.compute()


def test_vectors_exceeding_worker_memory(client):
    def make_chunk(seed):
        return np.random.default_rng(seed).random((40, 100_000), np.float32)

    chunks = [da.from_delayed(dask.delayed(make_chunk)(i), (40, 100_000), "f4") for i in range(27)]
    x = da.concatenate(chunks)
    assert x.nbytes > WORKER_MEMORY
    workers = client.run(os.getpid)
    table = twinwalk.dask.find_neighbors(x, 5, queries=x[:40]).ids.compute()
    assert client.run(os.getpid) == workers
    in_memory = np.vstack([make_chunk(i) for i in range(27)])
    np.testing.assert_array_equal(
        table, twinwalk.find_neighbors(in_memory, 5, queries=in_memory[:40]).ids
    )


def test_recovers_from_killed_worker(client, clouds, tmp_path):
    class KillOneWorker(WorkerPlugin):
        """Kills the first worker that completes five search tasks, which loses their results."""

        searches = 0

        def transition(self, key, start, finish, **details):
            self.searches += str(key).startswith("_search") and start == "executing"
            if self.searches == 5:
                try:
                    Path(tmp_path, "killed").touch(exist_ok=False)
                except FileExistsError:
                    return
                os.kill(os.getpid(), signal.SIGKILL)

    x, _ = clouds(2400, 6, count=40)
    client.register_plugin(KillOneWorker(), name="kill")
    result = twinwalk.dask.rerank(da.from_array(x, (600, -1)), top=30)
    da.to_npy_stack(tmp_path / "ids", result.ids)
    assert (tmp_path / "killed").exists()
    expected = twinwalk.rerank(x, top=30, exact=True).ids
    np.testing.assert_array_equal(np.load(tmp_path / "ids/3.npy"), expected[1800:])
