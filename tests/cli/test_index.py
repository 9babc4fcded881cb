"""The index commands and search, with corrupt files, killed and concurrent writers."""

import os
import shutil
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import cdist


@pytest.fixture
def vectors(twinwalk, clouds):
    vectors = clouds(330, apart=2)[0]
    np.save("x.npy", vectors[:300])
    np.save("new.npy", vectors[300:])
    twinwalk("index", "build", "x.npy", "-o", "x.twx")
    return vectors


def run_search(twinwalk, *arguments):
    twinwalk("search", "x.twx", *arguments, "-o", "out.npy")
    return np.load("out.npy")


def test_search_by_vectors_items_and_lists(twinwalk, vectors):
    squared = cdist(vectors[300:], vectors[:300], "sqeuclidean")
    nearest = np.argsort(squared)[:, :100]
    assert (run_search(twinwalk, "new.npy", "--plain") == nearest).all()
    np.savez("faiss.npz", I=nearest, D=np.take_along_axis(squared, nearest, 1))
    # The lists' distances are not in the index's learned metric, so the results are only similar.
    from_lists, from_vectors = (
        run_search(twinwalk, name, "--top", 10) for name in ("faiss.npz", "new.npy")
    )
    assert np.mean(from_lists[:, :, None] == from_vectors[:, None]) * 10 > 0.8
    np.savez("filtered.npz", I=nearest[:, ::10], D=np.take_along_axis(squared, nearest[:, ::10], 1))
    assert (np.sort(run_search(twinwalk, "filtered.npz")) == np.sort(nearest[:, ::10])).all()
    assert run_search(twinwalk, "filtered.npz", "--expand").shape == nearest.shape
    stored = run_search(twinwalk, "--item", "7,3", "--top", "all")
    assert stored.shape == (2, 299) and 7 not in stored[0] and 3 not in stored[1]
    assert "built with euclidean" in twinwalk.expect_error(
        "search", "x.twx", "new.npy", "--metric", "cosine"
    )


def test_large_query_batch_is_processed_in_blocks(twinwalk, vectors):
    np.save("many.npy", np.tile(vectors[300:], (230, 1)))
    result = run_search(twinwalk, "many.npy", "--plain", "--top", "all")
    assert (result == np.tile(result[:30], (230, 1))).all()


def test_names_and_row_numbers_are_stable_across_updates(twinwalk, vectors):
    names = [f"photo {i}" for i in range(330)]
    Path("old.txt").write_text("\n".join(names[:300]))
    Path("new.txt").write_text("\n".join(names[300:]))
    Path("removed.txt").write_text("\n".join(names[:10]))
    twinwalk("index", "build", "x.npy", "--names", "old.txt", "-o", "x.twx")
    twinwalk("index", "remove", "x.twx", "photo 20", "--items", "removed.txt")
    assert twinwalk.json("index", "add", "x.twx", "new.npy", "--names", "new.txt")["first"] == 300
    info = twinwalk.json("index", "info", "x.twx")
    assert (info["items"], info["removed"], info["dimensions"]) == (319, 11, 4)
    (result,) = twinwalk.json("search", "x.twx", "--item", "photo 305", "--top", "all")["lists"]
    assert set(result["ids"]) == set(range(10, 330)) - {20, 305}
    assert result["names"] == [names[i] for i in result["ids"]]
    assert "photo 20" in twinwalk.expect_error("index", "remove", "x.twx", "photo 20")


def test_corrupt_files_are_rejected(twinwalk, vectors):
    original = Path("x.twx").read_bytes()
    corrupt_files = [
        original[:length] for length in (0, 5, 40, len(original) // 2, len(original) - 1)
    ]
    for offset in [*range(16, 128, 7), len(original) // 2, len(original) - 1]:
        corrupt_files.append(
            original[:offset] + bytes([original[offset] ^ 0x40]) + original[offset + 1 :]
        )
    for data in corrupt_files:
        Path("x.twx").write_bytes(data)
        assert "x.twx" in twinwalk.expect_error("search", "x.twx", "new.npy", memory=1e9)
    Path("x.twx").write_bytes(original[:8] + b"\x63" + original[9:])
    assert "newer" in twinwalk.expect_error("index", "info", "x.twx")


def test_failed_write_preserves_the_old_index(twinwalk, vectors):
    old = Path("x.twx").read_bytes()
    result = twinwalk("index", "add", "x.twx", "new.npy", file_size=len(old), status=1)
    assert "cannot write x.twx" in result.stderr and Path("x.twx").read_bytes() == old
    os.symlink("/dev/full", "full.npy")
    assert (
        "No space left" in twinwalk("search", "x.twx", "new.npy", "-o", "full.npy", status=1).stderr
    )


def test_killed_writer_leaves_the_old_or_the_new_index(twinwalk, vectors):
    shutil.copy("x.twx", "old.twx")
    start = time.perf_counter()
    twinwalk("index", "add", "x.twx", "new.npy")
    seconds = time.perf_counter() - start
    valid_contents = {Path(name).read_bytes() for name in ("old.twx", "x.twx")}
    for fraction in np.random.default_rng(0).uniform(0, 1.2, 100):
        shutil.copy("old.twx", "x.twx")
        command = twinwalk.command("index", "add", "x.twx", "new.npy", "--quiet")
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            time.sleep(fraction * min(seconds, 0.1))
            process.kill()
        assert Path("x.twx").read_bytes() in valid_contents


def test_concurrent_writers_lose_no_update(twinwalk, vectors):
    command = twinwalk.command("index", "add", "x.twx", "new.npy", "--quiet")
    writers = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(6)]
    assert [writer.wait() for writer in writers] == [0] * 6
    assert twinwalk.json("index", "info", "x.twx")["items"] == 300 + 6 * 30
