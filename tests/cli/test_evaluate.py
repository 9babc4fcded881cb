"""nDCG and relevance judgments in evaluate, rerank and search."""

import gzip
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import ndcg_score

ITEM_COUNT, QUERY_COUNT = 60, 12


def compute_reference_ndcg(grades, ids, cutoff):
    """Return scikit-learn's mean nDCG of the lists `ids`, over the rows with a positive grade."""
    predicted = np.zeros(grades.shape)
    np.put_along_axis(predicted, ids, np.arange(ids.shape[1], 0, -1), 1)
    is_scored = (grades > 0).any(1)
    return ndcg_score(np.maximum(grades, 0)[is_scored], predicted[is_scored], k=cutoff)


def write_qrels(path, grades, line_format, header=""):
    lines = [line_format.format(q, d, grades[q, d]) + "\n" for q, d in np.argwhere(grades)]
    Path(path).write_text(header + "".join(lines))


@pytest.fixture
def grades(twinwalk, clouds):
    """Write x.npy, q.npy and their names, and return a queries × documents matrix of grades.

    The last three documents are not in the collection, and query 0 has no relevant document.
    """
    vectors, labels = clouds(ITEM_COUNT + QUERY_COUNT, apart=1)
    np.save("x.npy", vectors[:ITEM_COUNT])
    np.save("q.npy", vectors[ITEM_COUNT:])
    Path("names.txt").write_text("".join(f"d{row}\n" for row in range(ITEM_COUNT)))
    Path("query-names.txt").write_text("".join(f"q{row}\n" for row in range(QUERY_COUNT)))
    result = np.random.default_rng(0).integers(-1, 4, (QUERY_COUNT, ITEM_COUNT + 3))
    result *= labels[ITEM_COUNT:, None] == labels[: ITEM_COUNT + 3]
    result[0] = np.minimum(result[0], 0)
    return result


def test_ndcg_from_labels_matches_scikit_learn(twinwalk, clouds):
    vectors, labels = clouds(apart=1)
    np.save("x.npy", vectors)
    np.savetxt("labels.txt", labels, "%d")
    command = ("rerank", "x.npy", "--labels", "labels.txt", "--top", 50, "-o", "o.npy")
    summary = twinwalk.json(*command)
    is_relevant = (labels[:, None] == labels) & ~np.eye(60, dtype=bool)
    lists = {"before": cdist(vectors, vectors).argsort()[:, 1:51], "after": np.load("o.npy")}
    for stage, ids in lists.items():
        for cutoff in (1, 10, 50):
            expected = compute_reference_ndcg(1 * is_relevant, ids, cutoff)
            assert summary[stage]["ndcg"][f"@{cutoff}"] == pytest.approx(expected)
    assert (
        twinwalk.json("evaluate", "o.npy", "--labels", "labels.txt")["ndcg"]
        == summary["after"]["ndcg"]
    )
    text = twinwalk(*command).stdout
    assert "nDCG at 10" in text and "CMC at 10" in text


@pytest.mark.parametrize("is_named", [False, True])
@pytest.mark.parametrize("command", ["rerank", "search"])
def test_ndcg_from_qrels_matches_scikit_learn(twinwalk, grades, command, is_named):
    write_qrels("qrels.txt", grades, "q{} 0 d{} {}" if is_named else "{} 0 {} {}")
    options = ["--qrels", "qrels.txt"]
    options += ["--names", "names.txt", "--query-names", "query-names.txt"] * is_named
    twinwalk("index", "build", "x.npy", "-o", "x.twx")
    inputs = ["x.npy", "--queries", "q.npy"] if command == "rerank" else ["x.twx", "q.npy"]
    for output in ("o.npy", "o.csv", "o.txt"):
        summary = twinwalk.json(
            command, *inputs, *options, "--top", 10, "-o", output, "--report", "r.html"
        )
        scores = twinwalk.json("evaluate", output, *options)
        assert (scores["queries"], scores["skipped"]) == (QUERY_COUNT - 1, 1)
        assert {key: scores[key] for key in summary["after"]} == summary["after"]
    ids = np.load("o.npy")
    plain_ids = cdist(np.load("q.npy"), np.load("x.npy")).argsort()[:, :10]
    assert scores["ndcg"]["@10"] == pytest.approx(compute_reference_ndcg(grades, ids, 10))
    assert summary["before"]["ndcg"]["@5"] == pytest.approx(
        compute_reference_ndcg(grades, plain_ids, 5)
    )
    hit_counts = (np.take_along_axis(grades, ids, 1) > 0).sum(1)[1:]
    assert scores["recall"]["@10"] == pytest.approx(np.mean(hit_counts / (grades > 0).sum(1)[1:]))
    report = Path("r.html").read_text()
    assert (
        f"{scores['ndcg']['@10']:.1%}" in report and "tile hit" in report and "tile miss" in report
    )


@pytest.mark.parametrize(
    ("header", "line_format"),
    [
        ("query-id\tcorpus-id\tscore\n", "{}\t{}\t{}"),
        ("", "{}\tQ0\t{}\t{}\r"),
        ("# comment\n\n", "  {}   0\t{} {}.0 "),
        ("", "{}, {}, {}"),
        ("\ufeffrelevance;docno;topic\n", "{2},0;{1};{0}"),
        (",query-id,corpus-id,score\n", "7,{},{},{}"),
    ],
)
def test_qrels_layouts_give_equal_scores(twinwalk, grades, header, line_format):
    ids = np.random.default_rng(0).random((QUERY_COUNT, ITEM_COUNT)).argsort()
    np.save("o.npy", ids)
    write_qrels("qrels.txt", grades, line_format, header)
    Path("qrels.gz").write_bytes(gzip.compress(Path("qrels.txt").read_bytes()))
    for path in ("qrels.txt", "qrels.gz"):
        scores = twinwalk.json("evaluate", "o.npy", "--qrels", path)
        assert scores["ndcg"]["@20"] == pytest.approx(compute_reference_ndcg(grades, ids, 20))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "qrels.txt"),
        ("query-id\tcorpus-id\tscore\n", "has no judgments"),
        ("0 Q0 1 1 0.9 run\n", "line 1: found 6 fields, expected 4"),
        ("0 0 1 1\n0 0 2\n", "line 2: found 3 fields, expected 4"),
        ("0 0 1 high\n0 0 2 1\n", "line 1: the grade 'high' is not a number"),
        ("0 0 1 nan\n", "expected a finite number"),
        ("0 0 1 1\n0 0 1 2\n", "line 2: query '0' and document '1' have grade 2 here, but 1"),
        ("q0 0 1 1\n", "pass --query-names"),
        ("0 0 d1 1\n", "pass --names"),
        ("0 0 -1 1\n", "is not a row number"),
        ("99 0 1 1\n", "no query key matches a row number below 12"),
        ("0 0 99 1\n", "no document key matches a row number below 60"),
    ],
)
def test_invalid_qrels_are_rejected_before_any_output(twinwalk, grades, text, message):
    Path("qrels.txt").write_text(text)
    error = twinwalk.expect_error(
        "rerank", "x.npy", "--queries", "q.npy", "--qrels", "qrels.txt", "-o", "o.npy"
    )
    assert message in error and not Path("o.npy").exists()


def test_unknown_numeric_name_is_missed_and_not_read_as_a_row(twinwalk):
    np.save("o.npy", [[2, 1, 0]])
    Path("names.txt").write_text("10\n1\n30\n")
    Path("qrels.txt").write_text("0 0 2 1\n0 0 1 1\n5 0 10 1\n")
    command = ("evaluate", "o.npy", "--qrels", "qrels.txt", "--names", "names.txt", "--at", 3)
    scores = twinwalk.json(*command)
    assert (scores["recall"]["@3"], scores["map"]) == (0.5, 0.25)
    assert twinwalk.json(*command, "--by", "row")["map"] == 1
    log = twinwalk(*command).stderr
    assert "not in the collection" in log and "match no query" in log


def test_qrels_between_items_score_equally_in_every_format(twinwalk, grades):
    Path("qrels.txt").write_text("3 0 6 2\n3 0 9 1\n4 0 7 1\n")
    for output in ("o.npy", "o.txt"):
        summary = twinwalk.json("rerank", "x.npy", "--qrels", "qrels.txt", "-o", output)
        assert (
            twinwalk.json("evaluate", output, "--qrels", "qrels.txt")["ndcg"]
            == summary["after"]["ndcg"]
        )
    # Here list i begins with item i because it is the relevant document.
    Path("o.txt").write_text("0 1\n1 0\n")
    Path("qrels.txt").write_text("0 0 0 1\n1 0 1 1\n")
    assert twinwalk.json("evaluate", "o.txt", "--qrels", "qrels.txt")["map"] == 1


def test_removed_item_counts_as_missed(twinwalk, grades):
    twinwalk("index", "build", "x.npy", "--names", "names.txt", "-o", "x.twx")
    twinwalk("index", "remove", "x.twx", "d6")
    Path("qrels.txt").write_text("d3 0 d6 1\nd3 0 d9 1\n")
    summary = twinwalk.json("search", "x.twx", "--item", "d4,d3", "--qrels", "qrels.txt")
    assert summary["after"]["recall"]["@50"] == 0.5


def test_padded_lists_in_every_output(twinwalk, grades):
    candidates = np.array([[5, 3, 8], [7, -1, -1], [-1, -1, -1], [2, 4, -1]])
    np.savez("candidates.npz", ids=candidates, distances=np.tile([1.0, 2, 3], (4, 1)))
    Path("qrels.txt").write_text("0 0 3 1\n1 0 7 1\n1 0 99 1\n2 0 1 1\n3 0 2 1\n")
    twinwalk("index", "build", "x.npy", "-o", "x.twx")
    command = ("search", "x.twx", "candidates.npz", "--plain", "--top", 3)
    printed = [entry["ids"] for entry in twinwalk.json(*command)["lists"]]
    assert printed == [[5, 3, 8], [7], [], [2, 4]]
    for output in ("o.npy", "o.npz", "o.txt"):
        summary = twinwalk.json(
            *command, "--qrels", "qrels.txt", "--report", "r.html", "-o", output
        )
        assert summary["after"]["map"] == (0.5 + 0.5 + 0 + 1) / 4
        assert twinwalk.json("evaluate", output, "--qrels", "qrels.txt")["map"] == 0.5
    assert (np.load("o.npy") == candidates).all()
    twinwalk(*command, "--report", "r.html", "-o", "o.csv")
    assert len(Path("o.csv").read_text().splitlines()) == 1 + 6
    report = Path("r.html").read_text()
    assert "#-1" not in report and "changed most" not in report
