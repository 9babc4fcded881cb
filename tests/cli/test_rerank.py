"""rerank, affinity and evaluate, and the behavior that all commands share."""

import contextlib
import csv
import os
import pty
import re
import signal
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.linalg
import scipy.sparse
from scipy.spatial.distance import cdist


def rerank_ids(twinwalk, *arguments):
    twinwalk("rerank", *arguments, "-o", "out.npz")
    with np.load("out.npz") as archive:
        ids, scores = archive["ids"], archive["scores"]
    assert np.isfinite(scores).all() and (np.diff(scores) <= 0).all()
    return ids


@pytest.fixture
def data(twinwalk, clouds):
    vectors, labels = clouds(apart=1.5)
    np.save("x.npy", vectors)
    np.savetxt("labels.txt", labels, "%d")
    return vectors, labels


def test_output_formats_have_equal_lists_and_scores(twinwalk, data):
    _, labels = data
    names = np.array([f"item {i}.jpg" for i in range(60)])
    Path("names.txt").write_text("\n".join(names))
    ids = rerank_ids(twinwalk, "x.npy", "--top", 10)
    assert ids.shape == (60, 10) and not (ids == np.arange(60)[:, None]).any()
    precision = (labels[ids] == labels[:, None]).mean()
    for name in ("o.npy", "o.npz", "o.csv", "o.txt"):
        summary = twinwalk.json(
            "rerank",
            "x.npy",
            "--top",
            10,
            "--names",
            "names.txt",
            "--labels",
            "labels.txt",
            "-o",
            name,
        )
        evaluation = twinwalk.json("evaluate", name, "--labels", "labels.txt")
        assert summary["after"]["precision"]["@10"] == pytest.approx(precision)
        assert evaluation["precision"]["@10"] == pytest.approx(precision)
    assert (np.load("o.npy") == ids).all()
    assert (pd.read_csv("o.csv")["item"] == names[ids].ravel()).all()
    assert Path("o.txt").read_text().splitlines()[7].split("\t") == [names[7], *names[ids[7]]]
    assert twinwalk("rerank", "x.npy", "--top", 10).stdout.splitlines()[1].split()[1:] == [
        *map(str, ids[0])
    ]
    assert rerank_ids(twinwalk, "o.txt", "--kind", "neighbors", "--top", 5).shape == (60, 5)


def test_large_rankings_spill_to_disk(twinwalk, clouds):
    np.save("x.npy", clouds(2100)[0])
    ids = rerank_ids(twinwalk, "x.npy", "--top", "all")
    assert (np.sort(np.c_[ids, np.arange(2100)]) == np.arange(2100)).all()
    assert sorted(os.listdir()) == ["out.npz", "x.npy"]


def test_affinity_solves_the_lyapunov_equation(twinwalk):
    transition = np.random.default_rng(0).random((12, 12))
    transition /= transition.sum(1, keepdims=True)
    scipy.io.mmwrite("a.mtx", scipy.sparse.coo_matrix(transition))
    expected = scipy.linalg.solve_discrete_lyapunov(0.9 * transition, np.eye(12))
    command = ("affinity", "a.mtx", "--kind", "transition", "--damping", 0.9)
    for name, read in (("q.npy", np.load), ("q.mtx", scipy.io.mmread), ("q.txt", np.loadtxt)):
        twinwalk(*command, "-o", name)
        np.testing.assert_allclose(read(name), expected, atol=1e-5)
    truncated = np.where(expected >= np.sort(expected)[:, -3, None], expected, 0)
    for name, read in (("q.npz", scipy.sparse.load_npz), ("q.mtx", scipy.io.mmread)):
        twinwalk(*command, "--top", 3, "-o", name)
        np.testing.assert_allclose(read(name).toarray(), truncated, atol=1e-4)


def test_large_jobs_under_a_memory_limit(twinwalk, clouds):
    np.save("x.npy", clouds(50_000, 32, 500)[0])
    twinwalk("rerank", "x.npy", "--top", 5, "-o", "o.npy", memory=2e9)
    assert np.load("o.npy").shape == (50_000, 5)
    for command in (("rerank", "--top", "all"), ("affinity",)):
        assert " GB" in twinwalk.expect_error(*command, "x.npy", "-o", "o.npy", memory=2e9)


def test_queries_do_not_affect_each_other(twinwalk, data):
    query = data[0][:1] + 0.3
    np.save("one.npy", query[0])
    np.save("many.npy", np.r_[query, query + 1e-3 * data[0][:20], query + 1e6])
    many = rerank_ids(twinwalk, "x.npy", "--queries", "many.npy", "--top", "all")
    assert (rerank_ids(twinwalk, "x.npy", "--queries", "one.npy", "--top", "all") == many[0]).all()
    assert sorted(many[-1]) == list(range(60))
    pd.DataFrame(data[0], columns=[*"abcd"]).to_csv("x.csv")
    pd.DataFrame(query, columns=[*"abcd"])[[*"dbac"]].to_csv("q.csv")
    assert (rerank_ids(twinwalk, "x.csv", "--queries", "q.csv", "--top", "all") == many[0]).all()


def test_imbalanced_classes_score_no_worse_than_plain_search(twinwalk):
    random = np.random.default_rng(0)
    labels = np.repeat(np.arange(36), [2] * 20 + [4] * 10 + [20] * 5 + [200])
    np.save("x.npy", 1.3 * random.normal(size=(36, 24))[labels] + random.normal(size=(380, 24)))
    np.save("labels.npy", labels)
    summary = twinwalk.json(
        "rerank", "x.npy", "--labels", "labels.npy", "--top", "all", "-o", "o.npy"
    )
    assert summary["after"]["map"] >= summary["before"]["map"]
    assert summary["after"]["precision"]["@1"] >= summary["before"]["precision"]["@1"]


def test_unreached_items_follow_in_plain_order(twinwalk, clouds):
    vectors, _ = clouds(120, apart=100)
    distances = cdist(vectors, vectors)
    np.save("x.npy", distances)
    ids = rerank_ids(twinwalk, "x.npy", "--kind", "distances", "--top", "all")
    ranked_distances = np.take_along_axis(distances, ids, 1)
    np.testing.assert_allclose(ranked_distances[:, 39:], np.sort(distances)[:, 40:], rtol=1e-4)


def test_tiny_sets_duplicates_and_outliers(twinwalk, data):
    vectors, _ = data
    np.save("five.npy", vectors[:5])
    for neighbors in (4, 5, 50):
        assert rerank_ids(twinwalk, "five.npy", "--neighbors", neighbors).shape == (5, 4)
    np.save("one.npy", vectors[:1])
    assert rerank_ids(twinwalk, "one.npy").shape == (1, 0)
    np.save("none.npy", vectors[:0])
    assert "none.npy is empty" in twinwalk.expect_error("rerank", "none.npy")
    np.save("x.npy", np.r_[np.repeat(vectors[:1], 30, 0), vectors[1:], vectors[:1] + 1e6])
    ids = rerank_ids(twinwalk, "x.npy", "--neighbors", 5, "--top", 29)
    assert all(set(ids[i]) == set(range(30)) - {i} for i in range(30))


def test_reads_faiss_neighbor_tables(twinwalk, data):
    squared = cdist(data[0], data[0], "sqeuclidean")
    ids = np.argsort(squared)[:, :31]
    squared = np.take_along_axis(squared, ids, 1)
    np.savez("plain.npz", ids=ids[:, 1:], distances=np.sqrt(squared[:, 1:]))
    expected = rerank_ids(twinwalk, "plain.npz", "--top", 10)
    np.savez("faiss.npz", I=np.c_[ids, np.full(60, -1)], D=np.c_[squared, np.full(60, 3.4e38)])
    np.savez("squared.npz", ids=ids, distances=squared)
    assert (rerank_ids(twinwalk, "faiss.npz", "--top", 10) == expected).all()
    assert (rerank_ids(twinwalk, "squared.npz", "--squared", "--top", 10) == expected).all()
    np.savez("inner.npz", I=ids, D=1 / (1 + squared))
    assert "--kind similarities" in twinwalk.expect_error("rerank", "inner.npz")
    assert rerank_ids(twinwalk, "inner.npz", "--kind", "similarities", "--top", 10).shape == (
        60,
        10,
    )
    np.save("ids.npy", ids)
    assert "--kind neighbors" in twinwalk.expect_error("rerank", "ids.npy")


@pytest.mark.parametrize("value", [np.nan, np.inf, 0])
def test_error_names_the_invalid_row(twinwalk, data, value):
    data[0][17] = value
    np.save("x.npy", data[0])
    assert re.match("x.npy, row 17", twinwalk.expect_error("rerank", "x.npy", "--metric", "cosine"))


def test_results_do_not_depend_on_thread_count(twinwalk, clouds):
    np.save("x.npy", clouds(600)[0])
    np.save("y.npy", clouds(600, seed=2)[0])
    outputs = set()
    for run in range(10):
        twinwalk("rerank", "x.npy", "y.npy", "--top", 10, "--threads", 1 + run % 2, "-o", "o.csv")
        outputs.add(Path("o.csv").read_bytes())
    assert len(outputs) == 1


def test_csv_output_escapes_formulas(twinwalk, data):
    names = ["=1+1", "+cmd|' /C calc'!A0", "@SUM(A1)", "-x", "-5", *map("n{}".format, range(55))]
    np.save("names.npy", names)
    twinwalk("rerank", "x.npy", "--names", "names.npy", "--top", 5, "-o", "o.csv")
    with open("o.csv") as file:
        assert [row[0] for row in csv.reader(file)][1:26:5] == ["'" + n for n in names[:4]] + ["-5"]
    assert (
        twinwalk.json("evaluate", "o.csv", "--names", "names.npy", "--labels", "labels.txt")[
            "queries"
        ]
        == 60
    )


def test_outputs_are_replaced_atomically(twinwalk, data):
    Path("real.npy").write_text("old")
    os.chmod("real.npy", 0o640)
    os.symlink("real.npy", "o.npy")
    before = sorted(os.listdir())
    assert (
        "cannot write o.npy"
        in twinwalk("rerank", "x.npy", "-o", "o.npy", file_size=999, status=1).stderr
    )
    assert Path("real.npy").read_text() == "old"
    twinwalk("rerank", "x.npy", "-o", "o.npy")
    assert np.load("real.npy").shape == (60, 59) and os.path.islink("o.npy")
    assert os.stat("real.npy").st_mode & 0o777 == 0o640 and sorted(os.listdir()) == before
    assert "both an input and the output" in twinwalk.expect_error(
        "rerank", "x.npy", "-o", "./x.npy"
    )
    assert "directory does not exist" in twinwalk.expect_error(
        "rerank", "absent.npy", "-o", "no/o.npy"
    )
    assert ".npz" in twinwalk.expect_error("rerank", "x.npy", "-o", "o.xlsx")


def test_progress_and_interruption(twinwalk, clouds):
    np.save("x.npy", clouds(60_000, 64)[0])
    terminal, stream = pty.openpty()
    process = subprocess.Popen(
        twinwalk.command("rerank", "x.npy", "--exact", "-o", "o.npy"),
        stderr=stream,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # CI may ignore it
    )
    os.close(stream)
    terminal_output = b""
    while b"%" not in terminal_output:
        terminal_output += os.read(terminal, 1000)
    process.send_signal(signal.SIGINT)
    with contextlib.suppress(OSError):
        while chunk := os.read(terminal, 1000):
            terminal_output += chunk
    os.close(terminal)
    assert process.wait() == -signal.SIGINT and b"interrupted" in terminal_output
    assert os.listdir() == ["x.npy"]


def test_help_and_suggestions(twinwalk):
    def check_help(*command):
        text = twinwalk(*command, "--help").stdout
        assert re.search(r"Examples?:\n  twinwalk ", text), command
        for name in re.findall(r"^  (\w+) ", text.partition("Commands:")[2].split("\n\n")[0], re.M):
            check_help(*command, name)

    check_help()
    assert "did you mean --neighbors?" in twinwalk.expect_error(
        "rerank", "x.npy", "--neighbours", 5
    )
    assert "did you mean rerank?" in twinwalk.expect_error("rernak")
    assert "--top is 'ten'" in twinwalk.expect_error("rerank", "x.npy", "--top", "ten")


def test_protocols_match_worked_values(twinwalk):
    def evaluate_lists(*arguments):
        return twinwalk.json("evaluate", "lists.txt", *arguments)

    rows = ["041253", "102345", "210435", "354012", "450123", "534012"]
    Path("classes.txt").write_text("".join(f"im{i}:{c}\n" for i, c in enumerate("AAAABB")))
    for length, expected in ((3, 0.7870), (6, 0.8743)):
        Path("lists.txt").write_text(
            "".join(" ".join("im" + i for i in row[:length]) + "\n" for row in rows)
        )
        udlf = evaluate_lists("--labels", "classes.txt", "--protocol", "udlf", "--at", "2,50")
        assert udlf["map"] == pytest.approx(expected, abs=1e-4)
    assert (udlf["precision"]["@2"], udlf["recall"]["@2"], udlf["recall"]["@50"]) == (
        0.75,
        0.5625,
        1,
    )
    assert udlf["ns"] == pytest.approx(16 / 6) and udlf["bullseye"] == 1

    files = {
        "lists.txt": "0 1 2 3 4\n",
        "labels.txt": "b\na\nb\na\n-1\n",
        "query.txt": "a\n",
        "cameras.txt": "1\n1\n1\n2\n2\n",
        "camera.txt": "1\n",
        "grades.csv": "query,item,grade\n0,0,junk\n0,2,easy\n0,4,hard\n",
    }
    for name, text in files.items():
        Path(name).write_text(text)
    labels = ("--labels", "labels.txt", "--query-labels", "query.txt")
    assert evaluate_lists(*labels)["map"] == 0.5
    assert evaluate_lists(*labels, "--at", 50)["precision"]["@50"] == 2 / 50
    assert evaluate_lists(*labels, "--protocol", "holidays")["map"] == pytest.approx(1 / 3)
    reid = evaluate_lists(
        *labels,
        "--protocol",
        "reid",
        "--cameras",
        "cameras.txt",
        "--query-cameras",
        "camera.txt",
        "--at",
        "2,3",
    )
    assert reid["map"] == pytest.approx(1 / 3) and reid["cmc"] == {"@2": 0, "@3": 1}
    oxford = ("--protocol", "oxford", "--judgments", "grades.csv")
    assert evaluate_lists(*oxford)["map"] == pytest.approx(1 / 3)
    assert evaluate_lists(*oxford, "--difficulty", "hard")["map"] == pytest.approx(1 / 6)
    Path("lists.txt").write_text("0 1 1\n")
    assert "item 1 twice" in twinwalk.expect_error("evaluate", "lists.txt", *labels)
