"""JSON Lines, and Stata's files."""

from fractions import Fraction as F

import numpy as np
import pandas as pd
import pytest

from separability.checker.readers.formats import column_names
from separability.errors import InputError

RECORDS = [
    '{"emb": [0.1, 1e-400], "n": 9007199254740993, "meta": {"label": "a"}}',
    '{"meta": {"label": "b"}, "n": true, "emb": [-2, 3], "city": "Oslo"}',
]


@pytest.mark.parametrize("text", ["\r\n\n".join(RECORDS), "[\n" + ",\n".join(RECORDS) + "]"])
def test_json_numbers_are_the_decimals_as_written(read, content, text):
    table = read(text, label="meta.label")
    rows = [[F(1, 10), F(1, 10**400), 2**53 + 1, 0, 1], [-2, 3, 1, 1, 0]]
    assert content(table) == (rows, ["a", "b"])
    assert column_names(text.encode(), table.record) == ["emb", "n", "meta.label", "city"]


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ('{"x": 1, "label": ', "line 3 is not JSON"),
        ("[1, 2]", "line 3 is not a JSON object"),
        ('{"x": NaN, "label": 1}', "line 3, column 'x' is missing"),
        ('{"label": 1}', "line 3, column 'x' is missing"),
        ('{"x": -Infinity, "label": 1}', "line 3, column 'x' is infinite"),
        ("", "single JSON object.*orient='records'"),
    ],
)
def test_bad_json(read, last, message):
    with pytest.raises(InputError, match=message):
        read('{"x": 1, "label": 0}\n\n' + last + "\n")


@pytest.mark.parametrize("version", [114, 117, 118])
def test_stata_value_labels_and_missing_codes(read, content, tmp_path, version):
    frame = pd.DataFrame(
        {
            "dose": np.float32([0.1, 2, 3, 4]),
            "age": np.int8([30, 99, 40, 77]),
            "region": np.int8([1, 2, 3, 1]),
            "label": np.int8([0, 1, 1, 0]),
        }
    )
    labels = {
        "age": {99: "Refused"},
        "region": {1: "NA", 2: "EU", 3: "EU"},
        "label": {0: "1.1", 1: "1.10"},
    }
    frame.to_stata(
        path := tmp_path / "a.dta", write_index=False, value_labels=labels, version=version
    )
    # The age of 77 becomes the missing code .a
    path.write_bytes(path.read_bytes().replace(b"\x40\x4d\x01\x00", b"\x40\x66\x01\x00"))
    with pytest.raises(InputError, match=r"row 3 .* column 'age' is missing"):
        read(path)
    table = read(path, missing="drop-rows")
    assert table.columns == ["dose", "age", "region=1 NA", "region=2 EU", "region=3 EU"]
    assert content(table)[0][0] == [F(float(np.float32(0.1))), 30, 1, 0, 0]
    assert table.classes == ("1.1", "1.10")
    assert any("'99 = Refused'" in text and "--na-values" in text for text in table.warnings)
    assert len(read(path, missing="drop-rows", na_values=["99"]).codes) == 2
    assert column_names(str(path), table.record) == list(frame)


@pytest.mark.parametrize(
    ("texts", "classes", "warns"), [("1234", ("1", "4"), True), ("0123", ("0", "1", "3"), False)]
)
def test_a_code_of_two_stata_categories_gets_a_warning(read, tmp_path, texts, classes, warns):
    frame = pd.DataFrame({"x": np.arange(8) / 2, "label": [0, 1, 2, 3] * 2})
    labels = {"label": dict(enumerate(texts))}
    frame.to_stata(path := tmp_path / "a.dta", write_index=False, value_labels=labels)
    table = read(path, na_values=[2], missing="drop-rows")
    assert table.classes == classes
    assert any("both are read as missing" in text for text in table.warnings) == warns


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_missing_code_may_be_too_large_for_single_precision(read):
    table = read("x,label\n1,a\n3.405e38,a\n2,b\n", na_values=[3.405e38], missing="drop-rows")
    assert table.source_rows([0, 1]) == [0, 2]


def test_labelled_codes_of_stata_can_be_missing(read, content, tmp_path):
    frame = pd.DataFrame({"age": [30, 40, 50, -9], "label": [0, 1, -9, 1]})
    labels = {"age": {-9: "Refused"}, "label": {0: "no", 1: "yes", -9: "Refused"}}
    frame.to_stata(path := tmp_path / "a.dta", write_index=False, value_labels=labels)
    table = read(path, na_values=[-9], missing="drop-rows")
    assert content(table) == ([[30], [40]], ["no", "yes"])
    assert not any("value labels" in warning for warning in table.warnings)
