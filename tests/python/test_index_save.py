"""Saving an index never discards another writer's changes."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import twinwalk


@pytest.fixture
def index(x):
    twinwalk.Index(x[:100]).save("items.twx")
    return twinwalk.Index.load("items.twx")


def test_save_rejects_a_file_that_another_writer_changed(cli, index, x):
    cli("index", "remove", "items.twx", 7)
    expected = Path("items.twx").read_bytes()
    index.add(x[100])
    with pytest.raises(RuntimeError, match=r"another writer.*load it again.*overwrite"):
        index.save(Path("items.twx").absolute())
    assert Path("items.twx").read_bytes() == expected
    index.save("items.twx", overwrite=True)
    assert len(twinwalk.Index.load("items.twx")) == 101


@pytest.mark.parametrize("clone", [copy.copy, lambda index: pickle.loads(pickle.dumps(index))])
def test_a_copy_is_a_separate_writer(index, clone):
    first, second = clone(index), clone(index)
    first.remove(1)
    first.save("items.twx")
    for stale in index, second:
        with pytest.raises(RuntimeError, match="another writer"):
            stale.save("items.twx")


def test_a_pickle_without_file_versions_loads(index):
    restored = twinwalk.Index.__new__(twinwalk.Index)
    restored.__setstate__(Path("items.twx").read_bytes())
    assert len(restored) == len(index)


def test_threads_that_share_an_index_are_one_writer(index, x):
    def add_and_save(row):
        index.add(x[row])
        index.save("items.twx")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add_and_save, range(100, 120)))
    assert len(twinwalk.Index.load("items.twx")) == 120


def test_concurrent_updates_keep_every_change(index, x):
    def add_row(row):
        with twinwalk.Index.update("items.twx") as locked:
            locked.add(x[row])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add_row, range(100, 120)))
    assert len(twinwalk.Index.load("items.twx")) == 120


def test_a_failed_update_writes_nothing_and_releases_the_lock(cli, index):
    with (
        pytest.raises(RuntimeError, match="already updating"),
        twinwalk.Index.update("items.twx") as locked,
    ):
        locked.remove(1)
        locked.save("items.twx")
    assert cli.json("index", "remove", "items.twx", 2)["items"] == 99
