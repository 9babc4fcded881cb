"""A key is a name or a row number, and is never tried as the other kind."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

NUMERIC_NAMES = [str(100 + row) for row in range(60)]
SHIFTED_NAMES = [str(1 + row) for row in range(60)]
TEXT_NAMES = [f"photo {row}" for row in range(60)]


@pytest.fixture
def build_index(twinwalk, clouds):
    """Writes x.npy, labels.txt and names.txt, and builds x.twx."""

    def build(names):
        vectors, labels = clouds()
        np.save("x.npy", vectors)
        np.savetxt("labels.txt", labels, "%d")
        Path("names.txt").write_text("\n".join(names))
        twinwalk("index", "build", "x.npy", "--names", "names.txt", "-o", "x.twx")

    return build


def list_removed_rows(twinwalk):
    (result,) = twinwalk.json("search", "x.twx", "--item", 59, "--by", "row", "--top", "all")[
        "lists"
    ]
    return sorted(set(range(59)) - set(result["ids"]))


@pytest.mark.parametrize(
    ("names", "key"),
    [
        (SHIFTED_NAMES, "17"),
        ([*TEXT_NAMES[:16], "17", *TEXT_NAMES[17:]], "17"),
        (TEXT_NAMES, "16"),
        (TEXT_NAMES[1:] + TEXT_NAMES[:1], "photo 17"),
    ],
    ids=["numeric_names", "one_numeric_name", "row_number", "name_that_contains_a_number"],
)
def test_repeated_remove_fails(twinwalk, build_index, names, key):
    build_index(names)
    Path("keys.txt").write_text(key)
    twinwalk("index", "remove", "x.twx", key)
    twinwalk("index", "remove", "x.twx", key, status=2)
    twinwalk("index", "remove", "x.twx", "--items", "keys.txt", status=2)
    assert list_removed_rows(twinwalk) == [16]


@pytest.mark.parametrize("text", ["image 17", "17 Main Street\n18 Main Street", "photo 3\n5"])
def test_unknown_name_is_not_split_into_a_row_number(twinwalk, build_index, text):
    build_index(TEXT_NAMES)
    Path("keys.txt").write_text(text)
    twinwalk("index", "remove", "x.twx", "--items", "keys.txt", status=2)


def test_option_or_header_selects_row_numbers(twinwalk, build_index):
    build_index(SHIFTED_NAMES)
    Path("rows.csv").write_text("row\n20\n")
    twinwalk("index", "remove", "x.twx", 10, "--by", "row")
    twinwalk("index", "remove", "x.twx", "--items", "rows.csv")
    assert list_removed_rows(twinwalk) == [10, 20]


def test_by_name_rejects_row_numbers(twinwalk, build_index):
    build_index(TEXT_NAMES)
    result = twinwalk("index", "remove", "x.twx", 10, "--by", "name", status=2)
    assert "no item is named '10'" in result.stderr


@pytest.mark.parametrize(
    ("command", "text"),
    [
        ("search x.twx --item 3", ""),
        ("search x.twx --items keys.txt", "3\n6\n"),
        ("search x.twx keys.txt --kind neighbors", "3 6 9 12\n"),
        ("locate x.npy --names names.txt --seeds keys.txt", "3\n6\n9\n"),
        ("label x.npy --names names.txt --known keys.txt", "3,a\n4,b\n"),
        (
            "rerank x.npy --names names.txt --labels keys.txt",
            "".join(f"{row},{row % 3}\n" for row in range(60)),
        ),
        ("evaluate lists.npy --names names.txt --labels labels.txt --queries keys.txt", "3\n"),
        ("evaluate lists.npy --names names.txt --protocol oxford --judgments keys.txt", "0,3,easy"),
        (
            "evaluate labels labels.txt --labels labels.txt --names names.txt --known keys.txt",
            "3,0\n4,1\n",
        ),
    ],
)
def test_row_numbers_need_an_option_among_numeric_names(twinwalk, build_index, command, text):
    build_index(NUMERIC_NAMES)
    np.save("lists.npy", (np.arange(60)[:, None] + [3, 6]) % 60)
    Path("keys.txt").write_text(text)
    assert "--by row" in twinwalk(*command.split(), status=2).stderr
    twinwalk(*command.split(), "--by", "row")
    Path("names.txt").write_text("\n".join(TEXT_NAMES))
    twinwalk("index", "build", "x.npy", "--names", "names.txt", "-o", "x.twx")
    twinwalk(*command.split())


def test_data_frame_index_is_rejected_only_if_ambiguous(twinwalk, build_index):
    command = ["evaluate", "labels", "frame.csv", "--labels", "labels.txt", "--names", "names.txt"]
    pd.DataFrame({"label": np.arange(60) % 3}).to_csv("frame.csv")
    build_index(SHIFTED_NAMES)
    assert twinwalk.json(*command)["accuracy"] == 1
    build_index([str((row + 1) % 60) for row in range(60)])
    assert "--by name or --by row" in twinwalk(*command, status=2).stderr
    assert twinwalk.json(*command, "--by", "row")["accuracy"] == 1
    assert twinwalk.json(*command, "--by", "name")["accuracy"] == 0


def test_query_lists_for_unnamed_items_hold_row_numbers(twinwalk, clouds):
    np.save("x.npy", clouds()[0])
    twinwalk("index", "build", "x.npy", "-o", "x.twx")
    Path("lists.txt").write_text("30 33 36\n33 30 36\n36 30 33\n")
    result = twinwalk.json("search", "x.twx", "lists.txt", "--kind", "neighbors", "--plain")
    assert [entry["ids"][0] for entry in result["lists"]] == [30, 33, 36]
