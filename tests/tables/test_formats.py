"""Parquet, NumPy files, LIBSVM and ARFF."""

import gzip
import shutil
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction as F

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet
from sklearn.datasets import load_svmlight_file

import separability as sep
from separability.checker.readers import file_data
from separability.errors import InputError, InvalidCertificate
from separability.tables.formats import libsvm

X = np.array([[0.1, 2], [3, -4], [5, 0]])
BINARY = [[F(0.1), 2], [3, -4], [5, 0]]


def test_parquet_keeps_each_type_exact(read, content, tmp_path):
    columns = {
        "double": [0.1, 1.5, 2.0],
        "big": [2**62 + 1, None, 3],
        "decimal": [Decimal("0.10"), Decimal("2"), Decimal("-3.25")],
        "flag": [True, False, False],
        "code": pa.array(["7", "8", None]).dictionary_encode(),
        "vector": [["a"], ["b"], ["c"]],
        "label": ["a", "b", "b"],
    }
    parquet.write_table(pa.table(columns), path := tmp_path / "a.parquet", row_group_size=2)
    with pytest.raises(InputError, match="'vector' holds lists"):
        read(path)
    with pytest.raises(InputError, match=r"row 1 \(counting from 0\), column 'big' is missing"):
        read(path, drop=["vector"])
    rows = [[F(0.1), 2**62 + 1, F(1, 10), 1, 1, 0], [2, 3, F(-13, 4), 0, 0, 1]]
    assert content(read(path, drop=["vector"], missing="drop-rows")) == (rows, ["a", "b"])


def test_the_index_that_pandas_stores_is_no_feature(read, tmp_path):
    frame = pd.DataFrame({"x": [0.5, 1, 2], "kind": ["a", "b", "a"]}, index=[9, 2, 4])
    frame.to_parquet(tmp_path / "a.parquet")
    table = read(tmp_path / "a.parquet", label=-1)
    assert (table.columns, table.label) == (["x"], "kind")
    assert "column '__index_level_0__' left out" in table.notes


@pytest.mark.parametrize("name", ["y.npy", "y.txt", "y.csv", "y.npz", "words.npy"])
@pytest.mark.parametrize("order", ["C", "F"])
def test_embeddings_with_a_file_of_labels(read, content, tmp_path, name, order):
    np.save(tmp_path / "x.npy", np.asarray(X, order=order))
    np.save(tmp_path / "y.npy", [0, 1, 1])
    np.save(tmp_path / "words.npy", ["0", "1", "1"])
    np.savez(tmp_path / "y.npz", [0, 1, 1])
    (tmp_path / "y.txt").write_text("0\n1\n1\n")
    (tmp_path / "y.csv").write_text("file,label\na,0\nb,1\nc,1\n")
    table = read(tmp_path / "x.npy", labels=tmp_path / name)
    assert content(table) == (BINARY, ["0", "1", "1"])
    assert table.rounding == 2**-53


def test_the_file_of_labels_is_part_of_the_data(read, tmp_path):
    (folder := tmp_path / "first").mkdir()
    np.save(folder / "x.npy", X)
    (folder / "y.txt").write_text("sea lion\ncat\ncat\n")
    table = read(folder / "x.npy", labels=folder / "y.txt")
    assert table.classes == ("cat", "sea lion")
    moved = shutil.move(folder, tmp_path / "second")
    before = file_data(moved / "x.npy", table.record).digest()
    (moved / "y.txt").write_text("cat\ndog\n")
    assert file_data(moved / "x.npy", table.record).digest() != before
    with pytest.raises(InputError, match=r"3 rows but 2 labels in y\.txt"):
        read(moved / "x.npy", labels=moved / "y.txt")


def test_a_label_column_in_an_array(read, content, tmp_path):
    np.save(path := tmp_path / "x.npy", np.column_stack([X, [0, 1, 1]]))
    assert content(read(path)) == (BINARY, ["0", "1", "1"])
    assert content(read(gzip.compress(path.read_bytes()), drop=[1]))[0] == [[2], [-4], [0]]


def test_archives(read, content, tmp_path):
    np.savez_compressed(path := tmp_path / "a.npz", X=X, y=[0, 1, 1], fold=[1, 1, 2], Z=2 * X)
    assert content(read(path)) == (BINARY, ["0", "1", "1"])
    assert content(read(path, label="fold", sheet="Z"))[1] == ["1", "1", "2"]
    np.savez(path, a=X, b=X, y=[0, 1, 1])
    with pytest.raises(InputError, match=r"which array holds the features.*--sheet"):
        read(path)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (self.path, "w")


@pytest.mark.parametrize("name", ["a.npy", "a.npz"])
def test_nothing_is_unpickled(read, tmp_path, name):
    save = np.save if name == "a.npy" else np.savez
    save(tmp_path / name, np.array([[Trap(str(tmp_path / "sprung"))] * 2] * 2))
    with pytest.raises(InputError, match="pickled"):
        read(tmp_path / name)
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize(
    ("values", "cut", "message"),
    [
        (np.zeros((2, 2, 2)), None, r"shape \(2, 2, 2\)"),
        (X, -1, "shorter than its header"),
        (X, 20, "cannot be read"),
        (X.astype(complex), None, "not real numbers"),
        (np.array([[1, 0], [np.inf, 1]]), None, r"row 1 \(counting from 0\), column 1 is infinite"),
    ],
)
def test_bad_arrays(read, tmp_path, values, cut, message):
    np.save(tmp_path / "x.npy", values)
    with pytest.raises(InputError, match=message):
        read((tmp_path / "x.npy").read_bytes()[:cut], label=-1)


def test_libsvm(read, content):
    table = read("# made here\n+1 qid:4 3:0.1 1:2 # first\n-1\n\n-1 2:1e-400 \n")
    rows = [[2, 0, F(1, 10)], [0, 0, 0], [0, F(1, 10**400), 0]]
    assert (content(table), table.lines([2])) == ((rows, ["1", "-1", "-1"]), [5])
    assert read("# c, d\n" * 200 + "1 1:1\n0 2:1\n").record.format == "libsvm"
    assert content(read("a 0:1 2:3\nb 1:2\n", drop=[2]))[0] == [[1, 3], [0, 0]]


def test_wide_libsvm_stays_sparse(read, monkeypatch):
    monkeypatch.setattr("separability.tables.formats.libsvm.DENSE_BELOW", 0)
    table = read("1 90:1e-400 3:1\n0 7:nan\n0 5:0.5\n", missing="drop-rows")
    assert table.points.floats(slice(None)).nnz == 3
    exact = table.points.exact(np.array([1, 0]), np.array([89, 4]))
    assert exact.fractions() == [[0, F(1, 2)], [F(1, 10**400), 0]]


ARFF = """% a comment
@RELATION r
@attribute 'the size' REAL
@attribute shade {'dark, very', light}
@attribute play {no, yes}
@DATA
0.1, 'dark, very', yes % why not
2,?,no
{0 3, 2 yes}
{1 light}
"""


def test_arff(read, content):
    table = read(ARFF)
    assert table.columns == ["the size", "shade=dark, very", "shade=light", "shade=(missing)"]
    rows = [[F(1, 10), 1, 0, 0], [2, 0, 0, 1], [3, 1, 0, 0], [0, 0, 1, 0]]
    assert content(table) == (rows, ["yes", "no", "yes", "no"])
    assert (table.record.version, table.warnings) == (1, ())


@pytest.mark.parametrize(
    "row",
    [
        "2\tlight\tyes",
        "2 'light'  yes % so, {it is}",
        "2,light,yes,",
        "2 light,yes,",
        "2,light,yes,{0.5}",
        "2, light, yes {3} % weighted",
        "{0 2, 1 light, 2 yes}, {5}",
        "{0 2 1 light\t2 yes,} % was {0 3}",
    ],
)
def test_arff_rows_as_weka_reads_them(read, content, row):
    rows, labels = content(read(ARFF.replace("{no, yes}", "{no yes} % was {a,b}") + row))
    assert (rows[-1], labels[-2:]) == ([2, 0, 1, 0], ["no", "yes"])


def test_arff_values_are_as_declared(read, content):
    head = "@relation r\n@attribute a {NA, '?', 'x ', x}\n@attribute class {1.1, 1.10, No, no}\n"
    table = read(head + "@data\nNA,1.1\n'?',1.10\n?,No\n'x ',no\nx,no\n")
    assert table.columns == ["a=?", "a=NA", "a=x", "a=x ", "a=(missing)"]
    assert content(table)[1] == ["1.1", "1.10", "No", "no", "no"]


def test_arff_with_bare_spaces_and_empty_cells(read):
    head = "@relation r\n@attribute a real\n@attribute class {sea lion, cat}\n@data\n"
    table = read(head + "1,sea lion\n,cat\n3,cat\n4,dog,{0}\n", missing="drop-rows")
    assert table.classes == ("cat", "dog", "sea lion")
    assert "does not declare ('dog')" in table.warnings[0]
    assert "weight 0" in table.warnings[1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 1:2 1:3\n0 1:1\n", "line 1 has the index 1 twice"),
        ("1 1:2\n0 1:1\n1 1:3 4\n", "line 3 has '4' where LIBSVM"),
        ("1 1:2\n0 7:x\n", "line 2, index 7 is 'x'"),
        ("1 1:2\n0 1:1e999999999\n", "exponent beyond"),
        ("1 1:2\n0 99999999999:1\n", "more than the limit"),
        ("1,2 1:1 2:3\n2 1:2 2:1\n", "multilabel LIBSVM: line 1"),
        ("1.0,2.0 1:1\n2.0 1:2\n", "multilabel LIBSVM: line 1"),
        ("3 2 4\n 1:1 2:3\n0,3 1:2 2:1\n1 1:1 2:2\n", "multilabel LIBSVM: line 3"),
        (ARFF + "1,light\n", "line 11 has 2 values"),
        (ARFF + "big,light,no\n", "line 11, column 'the size' is 'big'"),
        (ARFF + "1,'light,no\n", "line 11 is not ARFF"),
        (ARFF + "{3 1}\n", "index 3, beyond"),
        (ARFF.replace("REAL", "relational"), "line 3"),
        (ARFF.partition("@DATA")[0], "no @data"),
    ],
)
def test_bad_libsvm_and_arff(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_millions_of_empty_libsvm_columns_are_left_out(read, tmp_path):
    text = "1 1:0.1 7:2\n-1 30000000:1\n"
    table = read(text)
    assert table.columns == ["column 1", "column 7", "column 30000000"]
    assert read(text, drop=[2, 7]).columns == ["column 1", "column 30000000"]
    assert read(text, columns=[7]).columns == ["column 7"]
    with pytest.raises(InvalidCertificate, match="out of range"):
        list(file_data(tmp_path / "data.csv", replace(table.record, filled=(0, 6))).rows())


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("first", [0, 1])
def test_a_hyperplane_applies_to_a_libsvm_file_with_its_empty_columns(tmp_path, monkeypatch, first):
    monkeypatch.setattr(libsvm, "MAX_EMPTY_COLUMNS", 10)
    (path := tmp_path / "wide").write_text(f"1 {first}:1 7:2\n-1 7:3 50:1\n2 9:1\n")
    X = load_svmlight_file(path)[0]
    result = sep.verify(path, positive=1, margin=True)
    assert result.columns == X.shape[1]
    for hyperplane in (result.hyperplane, result.short_hyperplane, result.margin.hyperplane):
        normal, offset = hyperplane.to_numpy()
        assert (X @ normal + offset > 0).tolist() == [True, False, False]
    assert {len(score.normal) for score in sep.verify(path).scores} == {X.shape[1]}
    assert result.to_json()["indices"] == [first, 7, 9, 50]
    sep.check(result.certificate(), path)


@pytest.mark.parametrize(
    "text",
    [
        '{"x": 1.5, "label": "a"}\n{"x": 2, "label": "b"}',
        '[\n {"x": 1.5, "label": "a"},\n {"x": 2, "label": "b"}\n]',
        "a 1:1.5\nb 1:2",
        "@relation r\n@attribute x real\n@attribute label {a,b}\n@data\n1.5,a\n2,b",
    ],
)
def test_any_text_format_may_stand_in_a_markdown_fence(read, content, text):
    assert content(read(f"```text\n{text}\n```\n")) == ([[1.5], [2]], ["a", "b"])


def test_records_below_a_title_are_not_read_as_csv(read):
    with pytest.raises(InputError, match="line 1 is not JSON"):
        read("My data\n" + '{"x": 1, "label": "a"}\n{"x": 2, "label": "b"}\n' * 3)


def test_labels_on_another_drive_are_recorded_by_their_whole_path(read, tmp_path, monkeypatch):
    def on_another_drive(path, start):
        raise ValueError("path is on mount 'D:', start on mount 'C:'")

    (labels := tmp_path / "labels.txt").write_text("a\nb\na\n")
    with monkeypatch.context() as patch:
        patch.setattr("os.path.relpath", on_another_drive)
        assert read("x\n1\n2\n5\n", labels=labels).record.labels_file == labels.as_posix()
