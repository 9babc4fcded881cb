"""Python and the command line return identical results."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import twinwalk
from PIL import Image, ImageDraw
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

from .helpers import assert_results_equal, compute_map


@pytest.fixture(autouse=True)
def input_files(working_directory, x):
    np.save("x.npy", x)
    np.save("other.npy", np.tanh(x))
    np.save("queries.npy", x[:9] + 0.5)
    np.savetxt("labels.txt", np.arange(len(x)) % 3, "%d")


def to_flags(options):
    for name, value in options.items():
        yield f"--{name.replace('_', '-')}"
        yield from [] if value is True else [value]


def load_output_ranking():
    with np.load("out.npz") as saved:
        return saved["ids"], saved["scores"]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"top": "all", "metric": "cosine"},
        {"top": 7, "neighbors": 6, "damping": 0.9, "exact": True},
        {"preset": "paper", "dominant": True},
        {"queries": "queries.npy"},
    ],
    ids=str,
)
def test_rerank(cli, x, options):
    cli("rerank", "x.npy", *to_flags(options), "-o", "out.npz")
    assert_results_equal(twinwalk.rerank(x, **options), load_output_ranking())


def test_fusion(cli, x):
    cli("rerank", "x.npy", "other.npy", "-o", "out.npz")
    assert_results_equal(twinwalk.rerank(x, np.tanh(x)), load_output_ranking())


def test_affinity(cli, x):
    cli("affinity", "x.npy", "-o", "q.npy")
    np.testing.assert_array_equal(twinwalk.affinity(x), np.load("q.npy"))
    cli("affinity", "x.npy", "--top", 5, "-o", "q.npz")
    assert (twinwalk.affinity(x, top=5) != scipy.sparse.load_npz("q.npz")).nnz == 0


def test_index_files_are_interchangeable(cli, x):
    index = twinwalk.Index(x)
    index.save("python.twx")
    cli("index", "build", "x.npy", "-o", "cli.twx")
    assert Path("python.twx").read_bytes() == Path("cli.twx").read_bytes()

    cli("index", "add", "cli.twx", "other.npy")
    cli("index", "remove", "cli.twx", 3, 4)
    assert index.add(np.tanh(x)).tolist() == list(range(120, 240))
    index.remove([3, 4])
    cli("search", "cli.twx", "queries.npy", "-o", "out.npz")
    loaded = twinwalk.Index.load("cli.twx")
    for candidate in index, loaded:
        assert_results_equal(candidate.search(np.load("queries.npy")), load_output_ranking())
    assert_results_equal(loaded.search_items([5, 200]), index.search_items([5, 200]))
    assert (len(index), index.info()["removed"]) == (238, 2)


def test_label(cli, x):
    Path("known.csv").write_text("0,ant\n1,bee\n2,cat\n")
    cli("label", "x.npy", "--known", "known.csv", "-o", "out.csv")
    result, saved = twinwalk.label(x, {0: "ant", 1: "bee", 2: "cat"}), pd.read_csv("out.csv")
    assert result.labels.tolist() == saved["label"].tolist()
    np.testing.assert_allclose(result.confidence, saved["confidence"], rtol=1e-5)


@pytest.mark.parametrize("options", [{}, {"clusters": 5}], ids=str)
def test_cluster(cli, x, options):
    cli("cluster", "x.npy", *to_flags(options), "-o", "out.txt")
    np.testing.assert_array_equal(twinwalk.cluster(x, **options).labels, np.loadtxt("out.txt"))


@pytest.mark.parametrize("method", ["auto", "paper", "spread"])
def test_locate(cli, x, method):
    seeds = [0, 3, 6, 9, 12, 1]
    np.savetxt("seeds.txt", seeds, "%d")
    cli("locate", "x.npy", "--seeds", "seeds.txt", "--method", method, "-o", "out.csv")
    result = twinwalk.locate(x, seeds, method=method)
    assert result.roles[result.order].tolist() == pd.read_csv("out.csv")["role"].tolist()
    cli("locate", "x.npy", "--first", 10, "--method", method, "-o", "out.npy")
    order = twinwalk.locate(x, first=10, method=method).order
    np.testing.assert_array_equal(order, np.load("out.npy"))


def test_locate_lists(cli, x):
    table = pd.DataFrame({"query": np.arange(len(x)) % 2, "rank": np.arange(len(x))[::-1]})
    table.to_csv("lists.csv", index=False)
    cli("locate", "x.npy", "--lists", "lists.csv", "--first", 8, "-o", "out.npy")
    results = twinwalk.locate_lists(x, table["query"], 8, ranks=table["rank"])
    assert list(results) == [0, 1]
    orders = [rows[location.order] for rows, location in results.values()]
    np.testing.assert_array_equal(np.concatenate(orders), np.load("out.npy"))


def assert_scores_equal(actual, expected, *names):
    assert [actual[name] for name in names] == pytest.approx([expected[name] for name in names])


def test_evaluate_lists(cli, x):
    labels = np.arange(len(x)) % 3
    lists = twinwalk.rerank(x, top="all")
    np.save("lists.npy", lists.ids)
    for protocol in "standard", "udlf", "holidays":
        cli_scores = cli.json(
            "evaluate", "lists.npy", "--labels", "labels.txt", "--protocol", protocol
        )
        scores = twinwalk.evaluate(lists, labels, protocol=protocol)
        assert_scores_equal(scores, cli_scores, "map", "bullseye")
        assert scores["recall@50"] == pytest.approx(cli_scores["recall"]["@50"])
    expected = compute_map(lists.ids, labels, labels)
    assert twinwalk.evaluate(lists, labels)["map"] == pytest.approx(expected)


def test_evaluate_separate_queries():
    lists = [[0, 1, 2, 3, 4]]
    truth = {"labels": ["7", "8", "7", "8", "7"], "query_labels": [7.0]}
    scores = twinwalk.evaluate(lists, **truth, at=50)
    assert (scores["map"], scores["recall@50"]) == pytest.approx(((1 + 2 / 3 + 3 / 5) / 3, 1))
    cameras = {"cameras": [0, 0, 1, 1, 1], "query_cameras": [0]}
    assert twinwalk.evaluate(lists, **truth, **cameras, protocol="reid")["map"] == 0.5
    judgments = [(0, 0, "junk"), (0, 1, "hard")]
    assert twinwalk.evaluate(lists, judgments=judgments, protocol="oxford")["map"] == 1


def test_evaluate_clusters(cli, x):
    labels = twinwalk.load_labels("labels.txt")
    result = twinwalk.cluster(x, 4)
    np.savetxt("out.txt", result.labels, "%d")
    scores = twinwalk.evaluate(result, labels)
    cli_scores = cli.json("evaluate", "clusters", "out.txt", "--labels", "labels.txt")
    assert_scores_equal(scores, cli_scores, "matched_accuracy", "nmi", "adjusted_rand")
    assert scores["nmi"] == pytest.approx(normalized_mutual_info_score(labels, result.labels))
    assert scores["adjusted_rand"] == pytest.approx(adjusted_rand_score(labels, result.labels))


@pytest.fixture
def photo_directory(photos):
    Path("photos").mkdir()
    for i, photo in enumerate(photos):
        Image.fromarray(photo).save(f"photos/{i}.png")
    return Path("photos")


@pytest.mark.parametrize("options", [{}, {"segments": 6}, {"detail": 3}], ids=str)
def test_segment(cli, photos, photo_directory, options):
    cli("segment", photo_directory / "0.png", *to_flags(options), "-o", "out")
    result = twinwalk.segment(photos[0], **options)
    np.testing.assert_array_equal(result.labels, Image.open("out/0.png"))
    tree = twinwalk.SegmentTree(photos[0])
    assert_results_equal(tree.cut(**options), result)
    assert len(tree.merges) == tree.superpixels.max()

    Image.fromarray(photos[0][..., 0] > 150).convert("L").save("truth.png")
    cli_scores = cli.json("evaluate", "segments", "out/0.png", "--truth", "truth.png")
    assert_scores_equal(
        twinwalk.evaluate_segments(result, "truth.png"), cli_scores, "pri", "voi", "covering"
    )


def test_cosegment(cli, photos, photo_directory):
    cli("cosegment", photo_directory, "-o", "out")
    masks = twinwalk.cosegment(photos)
    assert_results_equal(masks, [np.asarray(Image.open(f"out/{i}.png")) > 0 for i in range(4)])
    assert twinwalk.evaluate_mask(masks[0], photos[0][..., 0] > 150) > 0.8

    stroke_matrix = np.zeros((60, 80), int)
    stroke_matrix[28:32, 26:42], stroke_matrix[3:7, 10:70] = 1, -1
    drawing = np.uint8([(0, 0, 0), (0, 255, 0), (255, 0, 0)])[stroke_matrix]
    Path("strokes").mkdir()
    Image.fromarray(drawing).save("strokes/0.png")
    cli("cosegment", photo_directory, "--strokes", "strokes", "-o", "stroke_masks")
    for strokes in stroke_matrix, drawing:
        masks = twinwalk.cosegment(photo_directory, [strokes, None, None, None])
        assert_results_equal(
            masks, [np.asarray(Image.open(f"stroke_masks/{i}.png")) > 0 for i in range(4)]
        )


def test_describe_photos(cli, photos, photo_directory):
    cli("describe", photo_directory, "--as", "photos", "--words", 16, "-o", "out.npy")
    items, queries = twinwalk.describe(photos, photos[2:3], as_="photos", words=16)
    np.testing.assert_array_equal(items.values, np.load("out.npy"))
    assert twinwalk.rerank(items, queries=queries).ids[0, 0] == 2


def test_describe_shapes(cli):
    for i in range(6):
        image = Image.new("L", (64, 64))
        ImageDraw.Draw(image).regular_polygon((32, 32, 20 + i), 3 + i % 2, 9 * i, fill=255)
        Path(f"shapes/{3 + i % 2}").mkdir(parents=True, exist_ok=True)
        image.save(f"shapes/{3 + i % 2}/{i}.png")
    cli("describe", "shapes", "--as", "shapes", "-o", "out.npy")
    shapes = twinwalk.describe("shapes", as_="shapes")
    np.testing.assert_array_equal(shapes.values, np.load("out.npy"))
    assert shapes.names == twinwalk.list_images("shapes")
    assert twinwalk.evaluate(twinwalk.find_neighbors(shapes, 5), shapes.labels)["map"] == 1
