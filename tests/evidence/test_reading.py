"""A reading is accepted only as a reader could have written it, and says all that it chose."""

from dataclasses import fields, replace

import pytest

from separability.errors import InvalidCertificate
from separability.evidence.reading import ReadSpec

CSV = ReadSpec("delimited", 3, label=2)
COLUMN = ReadSpec("delimited", 2, label=0)
APART = ReadSpec("delimited", 3, labels_file="y.csv", labels=COLUMN)
ARRAY = ReadSpec("npz", 1, label=0, sheet="y")

IMPOSSIBLE = {
    "labels beside a label": replace(CSV, labels=replace(CSV, label=0)),
    "a labels file beside a label": replace(APART, label=2),
    "a table as its own labels file": replace(APART, labels_file=""),
    "a labels file that is not read": replace(APART, labels=None),
    "labels without a column": replace(APART, labels=replace(COLUMN, label=None)),
    "labels with columns left out": replace(APART, labels=replace(COLUMN, dropped=(1,))),
    "labels in memory": replace(APART, labels=ReadSpec("arrays", 1, label=0)),
    "ids on one side": replace(APART, ids=0),
    "one-hot data": ReadSpec("npy", 2, label=0, one_hot=True),
    "an archive's labels as text": ReadSpec("npz", 2, sheet="X", labels=COLUMN),
    "an archive without an array": ReadSpec("npz", 2, labels=ARRAY),
    "a LIBSVM feature as label": ReadSpec("libsvm", 2, label=0),
    "a LIBSVM feature as text": ReadSpec("libsvm", 2, levels={0: ("1",)}),
    "lines skipped in LIBSVM": ReadSpec("libsvm", 2, skip=1),
    "lines skipped in ARFF": ReadSpec("arff", 2, label=1, skip=1),
    "decimal commas in Parquet": ReadSpec("parquet", 2, label=1, decimal=","),
    "a sheet of a text file": replace(CSV, sheet="other"),
    "letter case in memory": ReadSpec("arrays", 2, fold_case=True),
    "a label left out": replace(CSV, dropped=(2,)),
    "a column left out twice": replace(CSV, dropped=(0, 0)),
    "a label with levels": replace(CSV, levels={2: ("a",)}),
    "a label as counts": replace(CSV, counts=2),
    "reference levels of nothing": replace(CSV, reference_levels=True),
    "an encoding that is not of text": replace(CSV, encoding="rot-13"),
}


@pytest.mark.parametrize("name", IMPOSSIBLE)
def test_a_reading_that_no_reader_writes_is_refused(name):
    with pytest.raises(InvalidCertificate, match="how the data was read"):
        ReadSpec.from_json(IMPOSSIBLE[name].to_json())


@pytest.mark.parametrize(
    "spec",
    [
        replace(CSV, na_values=("-999",)),
        replace(CSV, counts=0),
        replace(CSV, vectors={0: 384}),
        replace(APART, ids=0, labels=replace(COLUMN, ids=1)),
        ReadSpec("npz", 2, sheet="X", labels=replace(ARRAY, label=None, one_hot=True)),
        ReadSpec("stata", 2, label=0),
    ],
)
def test_what_version_1_lacks_needs_version_2(spec):
    assert spec.to_json()["version"] == 2
    assert ReadSpec.from_json(spec.to_json()) == spec
    with pytest.raises(InvalidCertificate, match="version 1"):
        ReadSpec.from_json(spec.to_json() | {"version": 1})


def test_every_choice_changes_the_description():
    others = {
        "format": "arff", "label": 0, "dropped": (0,), "levels": {}, "reference_levels": True,
        "drop_rows": True, "fold_case": True, "encoding": "cp1252", "separator": ";",
        "decimal": ",", "skip": 2, "first_index": 0, "sheet": "S", "labels_file": "z.csv",
        "labels": replace(COLUMN, label=1), "na_values": ("9",), "counts": 0, "vectors": {0: 2},
        "ids": 0, "verbatim": (0,), "filled": (0,), "fenced": True, "version": 1,
    }  # fmt: skip
    assert {item.name for item in fields(ReadSpec)} - others.keys() == {"width", "one_hot"}
    spec = replace(APART, levels={1: ("a", "b")}, version=2)
    for name, value in others.items():
        assert replace(spec, **{name: value}).describe() != spec.describe(), name
