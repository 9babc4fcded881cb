"""Every format yields the same values as NumPy, and an invalid file gets a clear error."""

import gzip
import io
import pickle
import struct
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse

GIGABYTE = 1e9
X = np.random.default_rng(0).integers(0, 120, (30, 8)).astype(np.float32)
REAL = np.random.default_rng(1).normal(size=(30, 3)).astype(np.float32)
NAMES = [f"{word} {i}" for i in range(6) for word in ("é", "名前", "ש", 'a "b"', "c,d;e")]


def run_rerank(twinwalk, *arguments, **options):
    lists = twinwalk.json("rerank", *arguments, "--top", 8, **options)["lists"]
    return [(entry["ids"], entry["scores"]) for entry in lists]


def rerank_as_npy(twinwalk, values, *arguments):
    np.save("clean.npy", values)
    return run_rerank(twinwalk, "clean.npy", *arguments)


def encode_vecs(values):
    return b"".join(struct.pack("<i", len(row)) + row.tobytes() for row in values)


def save_matlab_73(path, values):
    with h5py.File(path, "w", userblock_size=512) as file:
        file.create_dataset("X", data=values.T).attrs["MATLAB_class"] = np.array("single", "S7")
    with open(path, "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def make_npy_header(shape):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "<f4", "fortran_order": False, "shape": shape}
    )
    return header.getvalue()


def test_binary_formats(twinwalk):
    expected = rerank_as_npy(twinwalk, X)
    codes = "<f2 >f4 <f8 >f8 g i1 u1 <i2 >u2 >i4 <u4 <i8 >u8"
    for code in codes.split():
        for order in "CF":
            np.save("x.npy", np.asarray(X.reshape(30, 2, 4), code, order))
            assert run_rerank(twinwalk, "x.npy") == expected, (code, order)
    with open("v3.npy", "wb") as file:
        np.lib.format.write_array(file, X, (3, 0))
    np.savez("a.npz", X)
    np.savez_compressed("b.npz", features=X, note=np.arange(3))
    np.savez("two.npz", train=X + 1, test=X)
    scipy.io.savemat("a.mat", {"X": X.astype(np.int16), "about": "text"})
    scipy.io.savemat("two.mat", {"A": X.T, "B": X.astype(float)}, do_compression=True)
    scipy.io.savemat("sparse.mat", {"S": scipy.sparse.csc_matrix(X.astype(float))})
    save_matlab_73("v73.mat", X)
    scipy.io.mmwrite("dense.mtx", X)
    scipy.io.mmwrite("sparse.mtx", scipy.sparse.coo_matrix(X))
    for sparse_format in ("csr", "csc", "coo"):
        scipy.sparse.save_npz(
            f"{sparse_format}.npz", scipy.sparse.coo_matrix(X).asformat(sparse_format)
        )
    for type_code, code in (("f", "<f4"), ("i", "<i4"), ("b", "u1")):
        Path(f"x.{type_code}vecs").write_bytes(encode_vecs(X.astype(code)))
    idx = struct.pack(">4B3i", 0, 0, 8, 3, 30, 2, 4) + X.astype("u1").tobytes()
    Path("idx").write_bytes(idx)
    Path("idx.gz").write_bytes(gzip.compress(idx[:50]) + gzip.compress(idx[50:]))
    names = (
        "v3.npy a.npz b.npz two.npz:test a.mat two.mat:B sparse.mat dense.mtx sparse.mtx csr.npz "
        "csc.npz coo.npz x.fvecs x.ivecs x.bvecs idx idx.gz v73.mat"
    )
    for name in names.split():
        assert run_rerank(twinwalk, name) == expected, name
    assert run_rerank(twinwalk, "two.mat", "--variable", "B") == expected
    for name in ("x.npy", "a.mat", "v73.mat", "b.npz", "idx.gz"):
        assert run_rerank(twinwalk, "-", stdin=Path(name).read_bytes()) == expected, name
    assert "A (8 × 30), B (30 × 8)" in twinwalk.expect_error("rerank", "two.mat")


def test_symmetric_matrix_market(twinwalk):
    distances = np.abs(X[:, None] - X).sum(2)
    expected = rerank_as_npy(twinwalk, distances, "--kind", "distances")
    scipy.io.mmwrite("d.mtx", distances, symmetry="symmetric")
    assert run_rerank(twinwalk, "d.mtx", "--kind", "distances") == expected
    pd.DataFrame(distances, NAMES, NAMES).to_csv("d.csv")
    assert run_rerank(twinwalk, "d.csv", "--kind", "distances") == expected
    assert "--kind" in twinwalk.expect_error("rerank", "d.csv")


def test_table_dialects(twinwalk):
    expected = rerank_as_npy(twinwalk, REAL)
    numbered = pd.DataFrame(REAL)
    with_header = pd.DataFrame(REAL, columns=["x", "y", "z"])
    named = with_header.assign(name=NAMES, label=np.arange(30) % 3)
    plain = with_header.to_csv(index=False)
    space_separated = io.StringIO()
    np.savetxt(space_separated, REAL, header="x y z")
    tables = [
        numbered.to_csv(),
        numbered.to_csv(index=False),
        numbered.to_csv(index=False, header=False, sep="\t"),
        numbered.set_axis(NAMES).to_csv(),
        numbered.set_axis(NAMES).to_csv(header=False, sep=";", decimal=","),
        with_header.to_csv(sep=" ", decimal=",", index=False),
        with_header.assign(id=np.arange(30) * 7).to_csv(),
        with_header.to_string(index=False, float_format="%.9g"),
        named.to_csv(quoting=1),
        named.to_csv(sep=";", decimal=",", lineterminator="\r\n"),
        space_separated.getvalue(),
        pd.concat([with_header.set_axis(NAMES), with_header.sum().to_frame("Total").T]).to_csv(),
        "\ufeffExperiment 12, run 3\n\n" + plain,
        "Vectors,,\n" + plain.replace("\n", "\n,,\n\n"),
        plain.replace("\n", ",\r"),
        plain.replace(",", " , ").rstrip(),
    ]
    for text in tables:
        Path("t.csv").write_bytes(text.encode())
        assert run_rerank(twinwalk, "t.csv") == expected, text[:200]
    named.to_csv("t.csv")
    log = twinwalk("rerank", "t.csv").stderr
    assert log.count("\n") == 1 and "30 × 3" in log and "names from column 'name'" in log


def test_large_table_is_read_in_chunks(twinwalk):
    values = np.random.default_rng(2).normal(size=(400, 600)).astype(np.float32)
    table = pd.DataFrame(values, index=[f"item{i}" + "\n." * 2000 for i in range(400)])
    table.to_csv("t.csv")
    assert run_rerank(twinwalk, "t.csv") == rerank_as_npy(twinwalk, values)
    text = table.to_csv(index=False, header=False).replace("\n", "\n\n")
    Path("t.csv").write_text(text)
    assert run_rerank(twinwalk, "t.csv") == run_rerank(twinwalk, "clean.npy")
    Path("t.csv").write_text(text + "1,2\n")
    assert "line 801: 2 values where earlier rows have 600" in twinwalk.expect_error(
        "rerank", "t.csv"
    )


@pytest.mark.parametrize("values", [REAL, X], ids=["real", "integer"])
def test_id_and_label_columns_are_not_read_as_features(twinwalk, values):
    expected = rerank_as_npy(twinwalk, values)
    for extra, option in (
        (np.arange(30) + 100, "--name-column"),
        (np.arange(30) % 3, "--label-column"),
    ):
        for column_index, table in ((0, np.c_[extra, values]), (-1, np.c_[values, extra])):
            np.savetxt("t.txt", table)
            assert "may be ids or labels" in twinwalk.expect_error("rerank", "t.txt")
            assert run_rerank(twinwalk, "t.txt", f"{option}={column_index}") == expected
            assert run_rerank(twinwalk, "t.txt", f"--ignore-columns={column_index}") == expected
    assert run_rerank(twinwalk, "t.txt", "--feature-columns", "all") == rerank_as_npy(
        twinwalk, table
    )


def test_label_and_name_files(twinwalk):
    np.save("x.npy", REAL)
    labels = np.random.default_rng(3).integers(0, 3, 30)
    np.save("labels.npy", labels)
    Path("names.txt").write_text("\ufeffname\r\n" + "\r\n".join(NAMES))

    def evaluate_labels(path):
        return twinwalk.json("rerank", "x.npy", "--names", "names.txt", "--labels", path)["after"]

    expected = evaluate_labels("labels.npy")
    class_names = np.array(["group", "golden retriever", "Smith, J"])[labels]
    shuffled = pd.DataFrame({"name": NAMES, "class": class_names}).sample(frac=1, random_state=1)
    for text in (
        "".join(f"{label:e}\n\n" for label in labels),
        " ".join(map(str, labels)),
        "\n".join(class_names),
        "My labels\n\nlabel\n" + "\n".join(class_names),
        pd.Series(labels).to_csv(),
        shuffled.to_csv(),
        shuffled.to_csv(sep=";", index=False, header=False),
        shuffled["class"].to_csv(header=False),
        "".join(f"{NAMES[i]}:{labels[i]}\n" for i in shuffled.index),
    ):
        Path("labels.txt").write_text(text)
        assert evaluate_labels("labels.txt") == expected, text[:100]
    Path("labels.txt").write_text("1\n2\n" * 14)
    assert "28 labels for 30 items" in twinwalk.expect_error(
        "rerank", "x.npy", "--labels", "labels.txt"
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "t.csv is empty"),
        ("x,y\n", "no rows of numbers"),
        ("1.5,2.5\n3.5,nan\n", "t.csv, line 2, column 1: 'nan'"),
        ("a,b\n1.5,2.5\n\n-inf,1.5\n", "t.csv, line 4, column 'a': '-inf'"),
        ("1.5,2.5,1.5\n3.5,,1.5\n1.5,1.5,1.5\n", "line 2, column 1: the value is missing"),
        ("1.5,2.5,1.5\n3.5,1.5\n1.5,1.5,1.5\n", "line 2: 2 values where earlier rows have 3"),
        ("1.5,2.5\n3.5,1.5,1.5\n1.5,1.5,1.5\n", "line 1: 2 values where later rows have 3"),
        ("1.5,x\n3.5,1.5\n2.5,1.5\n", "line 1, column 1: 'x' is not a number"),
        ("#DIV/0!,1.5\n3.5,1.5\n2.5,1.5\n", "line 1, column 0: '#DIV/0!'"),
        ("a,b\n1.5,2%\n3.5,4%\n", "'2%' is not a number"),
        ("1,234\t5\n7\t8,500\n", "--decimal"),
        ("0,1\n5,2\n7,7\n", "--header"),
        ("1.5,2.5\n".encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_invalid_tables_are_rejected(twinwalk, text, message):
    Path("t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    assert message in twinwalk.expect_error("rerank", "t.csv")


def test_pickles_are_never_loaded(twinwalk):
    objects = np.array([[1, "a"], [2, None]], object)
    np.save("x.npy", objects)
    np.savez("x.npz", objects)
    Path("x.pkl").write_bytes(pickle.dumps(X))
    for name in ("x.npy", "x.npz", "x.pkl"):
        assert "pickled" in twinwalk.expect_error("rerank", name)


def test_truncated_files_are_rejected(twinwalk):
    np.save("x.npy", X)
    np.savez_compressed("x.npz", X)
    scipy.io.savemat("x.mat", {"X": X})
    save_matlab_73("v73.mat", X)
    scipy.io.mmwrite("x.mtx", X)
    Path("x.fvecs").write_bytes(encode_vecs(X))
    Path("x.gz").write_bytes(gzip.compress(Path("x.npy").read_bytes()))
    for path in sorted(Path().iterdir()):
        original = path.read_bytes()
        for length in (3, 50, len(original) - 21):
            path.write_bytes(original[:length])
            assert path.name in twinwalk.expect_error("rerank", path)


def test_oversized_headers_and_decompression_bombs_are_rejected(twinwalk):
    matrix_market = "%%MatrixMarket matrix {} real general\n{}\n"
    scipy.io.savemat("x.mat", {"X": X})
    shapes = struct.pack("<2i", 30, 8), struct.pack("<2i", 2**30, 2**30)
    files = {
        "x.npy": make_npy_header((10**12, 10**12)) + bytes(64),
        "x.idx": struct.pack(">4B2i", 0, 0, 8, 2, 2**31 - 1, 2**31 - 1),
        "x.fvecs": struct.pack("<i", 2**31 - 1) + bytes(64),
        "x.mat": Path("x.mat").read_bytes().replace(*shapes),
        "a.mtx": matrix_market.format("array", "2000000000 2000000000").encode(),
        "b.mtx": matrix_market.format("coordinate", "2000000000 2000000000 1\n1 1 1").encode(),
        "c.mtx": matrix_market.format("coordinate", "5 5 2000000000").encode(),
        "bomb.gz": gzip.compress(bytes(10**7)) * 500,
        "wide.csv": b"1," * 5_000_000,
    }
    with zipfile.ZipFile("bomb.npz", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("x.npy", make_npy_header((6000, 6000)) + bytes(4 * 6000 * 6000))
    for name, data in files.items():
        Path(name).write_bytes(data)
    for name in [*files, "bomb.npz"]:
        message = twinwalk.expect_error("rerank", name, memory=GIGABYTE)
        assert name in message and any(word in message for word in ("claims", "limit")), message
