"""An integer is never silently read as the wrong kind of key."""

from pathlib import Path

import numpy as np
import pytest
import twinwalk


@pytest.fixture
def index(x):
    """Row i has the name 3 * i + 20."""
    return twinwalk.Index(x, names=np.arange(len(x)) * 3 + 20)


def test_an_integer_is_ambiguous_among_numeric_names(index):
    for method in index.remove, index.search_items, index.contains, index.__contains__:
        with pytest.raises(ValueError, match="by='name' or by='row'"):
            method(23)
    with pytest.raises(ValueError, match="mixes"):
        index.remove(["20", 23])
    with pytest.raises(ValueError, match="by is 'id'"):
        index.contains(23, by="id")
    assert len(index) == 120


def test_by_selects_the_key_kind(index):
    index.remove([23], by="name")
    index.remove([23], by="row")
    index.remove("26")
    index.remove(np.arange(120) == 5)
    assert [name for name in index.names if name not in index] == ["23", "26", "35", "89"]
    for key, by in (23, "name"), (23, "row"), ("26", None), (24, "name"):
        assert not index.contains(key, by=by)
        with pytest.raises(ValueError):
            index.remove(key, by=by)
    assert len(index) == 116


def test_search_results_are_row_numbers(index, x):
    rows = index.search(x[7], 1).ids[0]
    by_row, by_name = index.search_items(rows, by="row"), index.search_items("41")
    np.testing.assert_array_equal(by_row.ids, by_name.ids)


def test_a_removed_numeric_name_keeps_integers_ambiguous(x):
    index = twinwalk.Index(x[:100], names=[f"item{row}" for row in range(100)])
    index.remove(3)
    index.add(x[100], names=["7"])
    index.remove("7")
    with pytest.raises(ValueError, match="could be a name or a row number"):
        index.remove(7)


def test_files_use_the_same_rule():
    Path("labels.txt").write_text("1,dog\n0,cat\n2,eel\n")
    Path("lists.txt").write_text("0 1\n1 2\n")
    names = ["10", "11", "12"]
    with pytest.raises(ValueError, match="by='row'"):
        twinwalk.load_labels("labels.txt", names)
    assert twinwalk.load_labels("labels.txt", names, by="row") == ["cat", "dog", "eel"]
    with pytest.raises(ValueError, match="by='row'"):
        twinwalk.load("lists.txt", kind="neighbors", names=names)
    ids = twinwalk.load("lists.txt", kind="neighbors", names=names, by="row")
    assert ids.tolist() == [[0, 1], [1, 2]]
