"""The checker's side: records that are malformed, or that do not fit the data."""

import hashlib
import subprocess
import sys
from dataclasses import replace

import pytest

from separability.checker.readers import ReadSpec, array_data, file_data
from separability.errors import InputError, InvalidCertificate

TEXT = "x,city,label\n1,Oslo,a\n?,Rome,b\n0.5,Rome,b\n"
RECORD = ReadSpec("delimited", 3, 2, levels={1: ("Oslo", "Rome")}, drop_rows=True, skip=1)


@pytest.fixture
def path(tmp_path):
    (tmp_path / "a.csv").write_text(TEXT)
    return tmp_path / "a.csv"


def test_rows_are_integers_over_one_denominator(path):
    data = file_data(path, RECORD)
    assert data.digest() == "sha256:" + hashlib.sha256(TEXT.encode()).hexdigest()
    (row,) = data.rows([1, 2])
    assert (row.number, row.label, row.dense(3), row.denominator) == (2, "b", [5, 0, 10], 10)
    assert row.dot([1, 10, 100]) == 1005
    assert "incomplete rows left out" in RECORD.describe()


@pytest.mark.parametrize(
    "change",
    [
        {"version": 4},
        {"format": "pickle"},
        {"width": 10**12},
        {"width": True},
        {"width": "3"},
        {"label": 3},
        {"label": -1},
        {"dropped": [7]},
        {"levels": {"1": ["a", "a"]}},
        {"levels": {"one": []}},
        {"levels": []},
        {"separator": '"'},
        {"skip": -1},
        {"drop_rows": 1},
        {"labels": 5},
        {"surprise": 1},
    ],
    ids=str,
)
def test_malformed_records(change):
    with pytest.raises(InvalidCertificate, match="how the data was read"):
        ReadSpec.from_json(RECORD.to_json() | change)


@pytest.mark.parametrize(
    "change",
    [
        {"drop_rows": False},
        {"skip": 0},
        {"levels": {}},
        {"levels": {1: ("Oslo",)}},
        {"width": 4},
        {"separator": ";"},
        {"encoding": "rot13"},
        *({"format": name} for name in ("npy", "npz", "parquet", "libsvm", "arrays")),
    ],
    ids=str,
)
def test_a_record_that_does_not_fit_hides_no_row(path, change):
    with pytest.raises(InvalidCertificate):
        list(file_data(path, replace(RECORD, **change)).rows())


def test_huge_exponents_are_refused_at_once(path):
    path.write_text(TEXT.replace("0.5", "1e999999999"))
    with pytest.raises(InvalidCertificate, match="beyond the limits"):
        list(file_data(path, RECORD).rows())


@pytest.mark.parametrize(
    ("X", "y"), [([[1, 2], [3, 4]], [0, 1]), ([[1], [2]], [0]), ([[1], [2, 3]], [0, 1]), (5, [0])]
)
def test_arrays_that_do_not_fit(X, y):
    with pytest.raises(InvalidCertificate):
        list(array_data(X, y, ReadSpec("arrays", 1)).rows())


def test_an_absent_file_is_bad_input(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        file_data(tmp_path / "absent.csv", RECORD)


def test_text_and_lists_need_only_the_standard_library(path):
    script = f"""
import sys
from separability.checker.readers import ReadSpec, array_data, file_data
for data in file_data(sys.argv[1], {RECORD!r}), array_data([[0.5]], [1], ReadSpec("arrays", 1)):
    print(len(list(data.rows())), data.digest())
print("numpy" in sys.modules)
"""
    lines = subprocess.check_output([sys.executable, "-c", script, path], text=True).splitlines()
    assert [line.split()[0] for line in lines] == ["2", "1", "False"]
