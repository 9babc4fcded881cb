"""Degenerate inputs, resource limits and failure handling."""

from pathlib import Path

import numpy as np
import pytest
import twinwalk
from PIL import Image

from .helpers import assert_results_equal, compute_map


def test_memory_limit(python):
    output = python("""
import os, resource
os.environ["OPENBLAS_NUM_THREADS"] = "1"
resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9, 2 * 10**9))
import numpy as np, twinwalk
rng = np.random.default_rng(0)
x = rng.normal(size=(50_000, 4)) @ rng.normal(size=(4, 32))
print(twinwalk.rerank(x, top=10, threads=2).ids.shape)
for call in lambda: twinwalk.affinity(x), lambda: twinwalk.rerank(x, top="all"):
    try:
        call()
    except ValueError as error:
        print(error)
""").splitlines()
    assert output[0] == "(50000, 10)"
    assert ["GB of memory" in line for line in output[1:]] == [True, True]


def test_query_result_is_independent_of_batch(x):
    batch = x[0] + np.random.default_rng(0).normal(0, 0.01, (21, x.shape[1]))
    for search in twinwalk.Index(x).search, lambda queries: twinwalk.rerank(x, queries=queries):
        np.testing.assert_array_equal(search(batch[0]).ids[0], search(batch).ids[0])


def test_imbalanced_classes():
    rng = np.random.default_rng(0)
    labels = np.repeat(np.arange(41), [2] * 20 + [4] * 15 + [20] * 5 + [200])
    x = 1.3 * rng.normal(size=(41, 32))[labels] + rng.normal(size=(len(labels), 32))
    plain, reranked = twinwalk.find_neighbors(x, len(x)).ids, twinwalk.rerank(x, top="all").ids
    before, after = (compute_map(ids, labels, labels) for ids in (plain, reranked))
    assert after >= before - 0.005
    assert (
        np.mean(labels[reranked[:, 0]] == labels) >= np.mean(labels[plain[:, 0]] == labels) - 0.005
    )


def test_unreachable_items_are_ordered_by_distance(clouds):
    x, _ = clouds(200, count=2, apart=1000)
    distances = np.linalg.norm(x[:, None] - x, axis=2)
    ids, scores = twinwalk.rerank(distances, kind="distances", top="all")
    assert (np.diff(scores) <= 0).all()
    ranked_distances = np.take_along_axis(distances, ids, 1)
    np.testing.assert_allclose(ranked_distances[:, 99:], np.sort(distances)[:, 100:], rtol=1e-4)


@pytest.mark.parametrize("neighbors", [4, 5, 50])
def test_neighbor_count_is_clamped_to_item_count(x, neighbors):
    ids = twinwalk.rerank(x[:5], neighbors=neighbors).ids
    assert [sorted([i, *row]) for i, row in enumerate(ids)] == [[0, 1, 2, 3, 4]] * 5
    assert twinwalk.rerank(x[:1], neighbors=neighbors).ids.shape == (1, 0)
    assert twinwalk.Index(x[:1], neighbors=neighbors).search(x[1]).ids.tolist() == [[0]]


def test_more_duplicates_than_neighbors(x):
    x[:40] = x[0]
    ids, scores = twinwalk.rerank(x, top=50, neighbors=5)
    assert np.isfinite(scores).all()
    for i in range(40):
        assert set(ids[i, :39]) == set(range(40)) - {i}


@pytest.mark.parametrize("task", [twinwalk.rerank, twinwalk.cluster, twinwalk.Index])
def test_cosine_rejects_zero_vector(x, task):
    x[7] = 0
    with pytest.raises(ValueError, match="data, row 7: a zero vector"):
        task(x, metric="cosine")


def test_outlier_items_and_queries(x):
    outlier = x[:1] + 1e4
    as_item = twinwalk.rerank(np.vstack([outlier, x]), top=10)
    as_query = twinwalk.Index(x).search(outlier, top=10)
    assert np.isfinite(as_item.scores).all() and np.isfinite(as_query.scores).all()
    assert (as_item.ids != 0).all()
    nearest = twinwalk.find_neighbors(x, 40, queries=outlier).ids[0]
    assert as_query.ids[0, 0] in nearest and as_item.ids[0, 0] - 1 in nearest


@pytest.mark.parametrize(
    ("classes", "missing"), [((7, 3), -1), (("cat", "dog"), ""), ((2.0, 5.0), -1)]
)
def test_unlabeled_component_gets_missing_label(clouds, classes, missing):
    x, groups = clouds(apart=100)
    result = twinwalk.label(x, dict(enumerate(classes)))
    assert result.labels.tolist() == [(*classes, missing)[group] for group in groups]
    assert (result.confidence[groups == 2] == 0).all()


def test_known_label_formats(x):
    expected = twinwalk.label(x, {0: "a", 1: "b", 2: "c"}).labels
    for missing in None, "", float("nan"), -1:
        known = ["a", "b", "c"] + [missing] * (len(x) - 3)
        assert twinwalk.label(x, known).labels.tolist() == expected.tolist()
    with pytest.raises(ValueError, match="3 labels for 120 items"):
        twinwalk.label(x, [0, 1, 2])
    with pytest.raises(ValueError, match="no label is known"):
        twinwalk.label(x, {})
    with pytest.raises(ValueError, match=r"known\[0\] is -1, .* missing label"):
        twinwalk.label(x, {0: -1, 1: 1})


def test_affinity_matches_kronecker_solve_on_cycle():
    cycle = 0.45 * (np.roll(np.eye(20), 1, 0) + np.roll(np.eye(20), -1, 0))
    expected = np.linalg.solve(np.eye(400) - np.kron(cycle, cycle), np.eye(20).ravel())
    q = twinwalk.affinity(cycle, kind="transition")
    np.testing.assert_allclose(q.ravel(), expected, atol=1e-5)


def test_disjoint_cliques_are_the_clusters():
    cliques = np.kron(np.eye(4), np.ones((6, 6)) / 7)
    result = twinwalk.cluster(cliques, kind="transition")
    assert result.labels.tolist() == np.repeat(range(4), 6).tolist()
    np.testing.assert_allclose(result.eigenvalues[:4], 1, atol=1e-4)


@pytest.mark.parametrize("shape", ["path", "joined cliques"])
def test_eigenvalues_agree_with_a_dense_solver(shape):
    if shape == "path":
        a = 0.45 * (np.eye(2000, k=1) + np.eye(2000, k=-1))
    else:
        a = np.kron(np.eye(2), np.ones((10, 10)) / 11)
        a[0, 10] = a[10, 0] = 1e-12
    q = np.linalg.inv(np.eye(len(a)) - a @ a)
    scales = q.sum(axis=1) ** -0.5
    expected = np.linalg.eigvalsh(q * scales * scales[:, None])[::-1]
    actual = twinwalk.cluster(a, clusters=3, kind="transition").eigenvalues
    np.testing.assert_allclose(actual[:3], expected[:3], atol=1e-3)


def test_segment_24_megapixel_image():
    photo = np.zeros((4000, 6000), np.uint8)
    photo[:, 3000:] = 255
    result = twinwalk.segment(photo)
    assert result.segments == 2 and result.labels.shape == photo.shape
    assert (result.labels[:, :2990] == 0).all() and (result.labels[:, 3010:] == 1).all()


def test_locate_reports_invalid_input(x, caplog):
    assert not twinwalk.locate(np.random.default_rng(0).normal(size=(8, 50)), [0, 1]).dense
    assert "no dense cluster" in caplog.text
    with pytest.raises(ValueError, match="seed"):
        twinwalk.locate(x, [])
    with pytest.raises(ValueError, match="either seeds or first"):
        twinwalk.locate(x)
    twinwalk.locate(x, np.ones(len(x), bool))
    assert "every item is a seed" in caplog.text
    assert_results_equal(twinwalk.locate(x, [0, 3, 3, 6]), twinwalk.locate(x, {0, 3, 6}))
    assert "repeated" in caplog.text


def test_results_are_independent_of_thread_count(clouds):
    x, _ = clouds(600, apart=1.5)
    for task in twinwalk.rerank, twinwalk.cluster:
        first = task(x)
        for run in range(10):
            assert_results_equal(task(x, threads=1 + run % 2), first)


def test_segment_trivial_images():
    halves = np.repeat([[False] * 20 + [True] * 20], 30, axis=0)
    assert twinwalk.segment(np.full((30, 40, 3), 0.5)).segments == 1
    assert twinwalk.segment(np.zeros((1, 1), np.uint8)).segments == 1
    np.testing.assert_array_equal(twinwalk.segment(halves).labels, halves)
    result = twinwalk.segment(halves, 5000)
    assert 2 <= result.segments == len(np.unique(result.labels)) < 5000


def test_image_input_formats(photos):
    photo = photos[0]
    image = Image.fromarray(photo)
    rotated = image.transpose(Image.Transpose.ROTATE_90)
    rotated.getexif()[0x0112] = 6
    rotated.save("rotated.png", exif=rotated.getexif())
    variants = [photo / 255, photo * np.uint16(257), photo.astype(int), np.asfortranarray(photo)]
    variants += [image, image.convert("RGBA"), image.convert("CMYK")]
    for variant in [*variants, Image.open("rotated.png"), "rotated.png"]:
        assert_results_equal(twinwalk.segment(variant, 3), twinwalk.segment(photo, 3))
    with pytest.raises(ValueError, match=r"expected .*\(height, width, channels\)"):
        twinwalk.segment(photo.transpose(2, 0, 1))
    with pytest.raises(ValueError, match=r"expected \[0, 1\] for dtype float64"):
        twinwalk.segment(photo.astype(float))


def test_unreadable_images_do_not_misalign_rows(photos, caplog):
    Path("images").mkdir()
    for i, photo in enumerate(photos):
        Image.fromarray(photo).save(f"images/{i}.png")
    Path("images/1.png").write_text("not an image")
    assert twinwalk.describe("images", words=8).names == ["0.png", "2.png", "3.png"]
    assert "1.png" in caplog.text
    for task in twinwalk.describe, twinwalk.cosegment:
        with pytest.raises(ValueError, match="1.png"):
            task(sorted(Path("images").iterdir()))


def test_corrupt_index_files_are_rejected(x):
    twinwalk.Index(x).save("valid.twx")
    valid = Path("valid.twx").read_bytes()
    for corrupt in valid[:-9], valid[:999] + bytes([valid[999] ^ 1]) + valid[1000:], b"other":
        Path("corrupt.twx").write_bytes(corrupt)
        with pytest.raises(ValueError, match="corrupt.twx"):
            twinwalk.Index.load("corrupt.twx")
    Path("newer.twx").write_bytes(valid[:8] + b"\x09" + valid[9:])
    with pytest.raises(ValueError, match="newer twinwalk"):
        twinwalk.Index.load("newer.twx")


def test_kill_during_save_preserves_existing_file(x, python):
    twinwalk.Index(x[:10]).save("items.twx")
    output = python("""
import os, resource, signal, numpy as np, twinwalk
if os.fork() == 0:
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)  # terminates the process mid-write
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (9999, 9999))
    twinwalk.Index(np.random.rand(500, 20)).save("items.twx")
print(os.WIFSIGNALED(os.wait()[1]))
""")
    assert output == "True\n"
    assert len(twinwalk.Index.load("items.twx")) == 10


def test_failed_save_preserves_existing_file(x, python):
    twinwalk.Index(x[:10]).save("items.twx")
    output = python("""
import resource, numpy as np, twinwalk
resource.setrlimit(resource.RLIMIT_FSIZE, (9999, 9999))
try:
    twinwalk.Index(np.random.rand(500, 20)).save("items.twx")
except RuntimeError as error:
    print(error)
""")
    assert "items.twx" in output
    assert len(twinwalk.Index.load("items.twx")) == 10
