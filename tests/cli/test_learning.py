"""label, cluster and locate, and the evaluation of their results."""

import html

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics


def read_lines(path):
    with open(path) as file:
        return file.read().splitlines()


def write_text(path, text):
    with open(path, "w") as file:
        file.write(text)


@pytest.fixture
def groups(twinwalk, clouds):
    """Three well-separated clusters in data.npy, named in names.txt; returns their labels."""
    vectors, labels = clouds(apart=100)
    np.save("data.npy", vectors)
    np.savetxt("truth.txt", labels, "%d")
    write_text("names.txt", "".join(f"item{row}\n" for row in range(len(labels))))
    return labels


def make_result_list(seed, size=120):
    """Return vectors whose even rows are a dense cluster, and whose odd rows are scattered."""
    random = np.random.default_rng(seed)
    vectors = random.normal(0, 3, (size, 12))
    vectors[::2] = random.normal(2, 1, (size // 2, 12))
    return vectors.astype(np.float32)


def test_label_leaves_an_unreached_component_empty(twinwalk, groups):
    write_text("known.csv", "0,cat\n1,dog\n")
    summary = twinwalk.json("label", "data.npy", "--known", "known.csv", "-o", "out.txt")
    assert read_lines("out.txt") == ["cat", "dog", ""] * 20
    assert summary["unreached"] == 20


def test_label_resolves_names_and_escapes_output(twinwalk, groups):
    write_text("known.csv", "name,label\nitem3,=1+1\nitem4,<b>\nitem5,c\n")
    names = ["--names", "names.txt"]
    twinwalk(
        "label", "data.npy", *names, "--known", "known.csv", "-o", "out.csv", "--report", "out.html"
    )
    table = pd.read_csv("out.csv")
    assert list(table["name"]) == read_lines("names.txt")
    assert list(table["label"]) == ["'=1+1", "<b>", "c"] * 20
    assert table["confidence"].between(0.99, 1).all()
    page = "".join(read_lines("out.html"))
    assert "label <b>" in html.unescape(page)
    assert "label <b>" not in page


def test_label_fills_missing_values_in_a_label_column(twinwalk, groups):
    table = pd.DataFrame(np.load("data.npy"), columns=list("abcd"))
    table["label"] = ["x", "y", "z"] + [""] * 57
    table.to_csv("data.csv", index=False)
    twinwalk("label", "data.csv", "-o", "out.txt")
    assert read_lines("out.txt") == ["x", "y", "z"] * 20


@pytest.mark.parametrize(
    ("known", "message"),
    [
        ("0,a\n60,b\n", "no row 60"),
        ("0,a\n1,b\n0,b\n", "labeled"),
        ("0,a\nfred,b\n", "fred"),
        ("", "empty"),
    ],
)
def test_label_rejects_invalid_labels(twinwalk, groups, known, message):
    write_text("known.csv", known)
    assert message in twinwalk.expect_error("label", "data.npy", "--known", "known.csv")


def test_cluster_estimates_the_count_and_writes_the_embedding(twinwalk, groups):
    outputs = ["-o", "out.npy", "--embedding", "points.npy", "--report", "out.html"]
    summary = twinwalk.json("cluster", "data.npy", "--labels", "truth.txt", *outputs)
    assert (np.load("out.npy") == groups).all()
    assert summary["sizes"] == [20, 20, 20]
    assert summary["nmi"] == pytest.approx(1)
    points = np.load("points.npy")
    assert points[0] @ points[3] > 0.9 > abs(points[0] @ points[1])
    assert "only 60 items" in twinwalk.expect_error("cluster", "data.npy", "--clusters", 61)


def test_cluster_gives_equal_results_for_distances_and_vectors(twinwalk, clouds):
    vectors, _ = clouds(150, count=4, apart=3)
    np.save("vectors.npy", vectors)
    np.save("distances.npy", metrics.pairwise_distances(vectors.astype(float)))
    twinwalk("cluster", "vectors.npy", "--clusters", 4, "-o", "a.txt")
    twinwalk("cluster", "distances.npy", "--kind", "distances", "--clusters", 4, "-o", "b.txt")
    assert read_lines("a.txt") == read_lines("b.txt")


def test_evaluate_agrees_with_scikit_learn(twinwalk):
    random = np.random.default_rng(0)
    truth = random.integers(5, size=300)
    result = np.where(random.random(300) < 0.6, truth, random.integers(7, size=300))
    np.savetxt("truth.txt", truth, "%d")
    np.savetxt("result.txt", result, "%d")
    scores = twinwalk.json("evaluate", "labels", "result.txt", "--labels", "truth.txt")
    assert scores["accuracy"] == pytest.approx(metrics.accuracy_score(truth, result))
    assert scores["nmi"] == pytest.approx(metrics.normalized_mutual_info_score(truth, result))
    assert scores["adjusted_rand"] == pytest.approx(metrics.adjusted_rand_score(truth, result))


@pytest.mark.parametrize("output", ["out.txt", "out.csv"])
def test_evaluate_reads_what_label_and_cluster_write(twinwalk, groups, output):
    write_text("known.csv", "0,0\n1,1\n")
    twinwalk("label", "data.npy", "--known", "known.csv", "-o", output)
    scores = twinwalk.json(
        "evaluate", "labels", output, "--labels", "truth.txt", "--known", "known.csv"
    )
    assert (scores["items"], scores["unlabelled"]) == (58, 20)
    assert scores["accuracy"] == pytest.approx(38 / 58)
    twinwalk("cluster", "data.npy", "-o", output)
    assert (
        twinwalk.json("evaluate", "clusters", output, "--labels", "truth.txt")["matched_accuracy"]
        == 1
    )


@pytest.mark.parametrize("method", ["auto", "paper"])
def test_locate_ranks_the_cluster_first_and_rejects_outlier_seeds(twinwalk, method):
    np.save("list.npy", make_result_list(1))
    common = ["locate", "list.npy", "--first", 30, "--method", method]
    summary = twinwalk.json(*common, "-o", "out.csv", "--report", "out.html")
    twinwalk(*common, "-o", "out.npy")
    table = pd.read_csv("out.csv")
    assert list(table["row"]) == list(np.load("out.npy"))
    assert (table["row"][:60] % 2 == 0).mean() > 0.9
    assert table["score"].is_monotonic_decreasing
    assert set(table["role"]) == {"core", "member", "noise"}
    assert sorted(table["row"][table["seed"] == "rejected"]) == summary["rejected"]
    assert sum(row % 2 for row in summary["rejected"]) >= 12


def test_locate_resolves_seed_names_and_logs_warnings(twinwalk, groups):
    write_text("seeds.txt", "item1\nitem4\nitem4\n")
    process = twinwalk(
        "locate", "data.npy", "--names", "names.txt", "--seeds", "seeds.txt", "-o", "out.txt"
    )
    assert set(read_lines("out.txt")[:20]) == set(read_lines("names.txt")[1::3])
    assert "repeated" in process.stderr
    assert "every item is a seed" in twinwalk("locate", "data.npy", "--first", 60).stderr
    np.save("few.npy", np.random.default_rng(0).normal(size=(8, 5)))
    assert "no dense cluster" in twinwalk("locate", "few.npy", "--first", 3).stderr


def test_locate_rejects_invalid_seeds(twinwalk, groups):
    write_text("out_of_range.txt", "0\n60\n")
    write_text("none.txt", "")
    assert "no row 60" in twinwalk.expect_error("locate", "data.npy", "--seeds", "out_of_range.txt")
    assert "empty" in twinwalk.expect_error("locate", "data.npy", "--seeds", "none.txt")
    assert "no seeds" in twinwalk.expect_error("locate", "data.npy", "--first", 0)
    assert "--first" in twinwalk.expect_error("locate", "data.npy")


@pytest.mark.parametrize("has_query_column", [False, True])
def test_locate_on_shuffled_lists_equals_separate_runs(twinwalk, has_query_column):
    lists = {"red fox": make_result_list(1), "owl": make_result_list(2, 80)}
    table = pd.concat(
        pd.DataFrame(vectors).add_prefix("f").assign(query=query, rank=range(1, len(vectors) + 1))
        for query, vectors in lists.items()
    ).sample(frac=1, random_state=0)
    if has_query_column:
        table.to_csv("all.csv", index=False)
        data = ["all.csv", "--query-column", "query", "--rank-column", "rank"]
    else:
        np.save("all.npy", table.iloc[:, :12])
        with open("lists.csv", "w") as file:
            file.write("Results of the search\n\n" + table[["query", "rank"]].to_csv(index=False))
        data = ["all.npy", "--lists", "lists.csv"]
    twinwalk("locate", *data, "--first", 20, "-o", "out.csv", "--report", "out.html")
    for query, rows in pd.read_csv("out.csv").groupby("query"):
        np.save("one.npy", lists[query])
        twinwalk("locate", "one.npy", "--first", 20, "-o", "single.npy")
        assert list(table["rank"].iloc[rows["row"]] - 1) == list(np.load("single.npy"))
