"""Tables that are easily misread. Each remedy that a message names is followed."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from separability.errors import InputError
from separability.points import streamed
from separability.questions.inputs import as_table, as_variables
from separability.tables.variables import Wanted

INPUTS = Path(__file__).parents[1] / "inputs"
X = [1.5, 8.5, 2.0, 7.0, 2.5, 9.0, 1.0, 7.5]
Y = [0, 1] * 4


def advice(table, cause):
    """The keywords that the only warning, which is about this cause, advises."""
    (warning,) = table.warnings
    assert cause in warning
    return {
        name.replace("-", "_"): value.split(",") if name in ("drop", "na-values") else value
        for name, value in re.findall(r"--([a-z-]+) ([^\s;]+)", warning)
    }


def csv(**columns):
    return pd.DataFrame(columns).to_csv(index=False)


@pytest.mark.parametrize(
    "copy", [Y, [1 - y for y in Y], [2.5 * y - 1 for y in Y], [["no", "yes"][y] for y in Y]]
)
def test_a_copy_of_the_label(read, take, copy):
    text = csv(x=X, leak=copy, label=Y)
    table = read(text, **advice(read(text), "'leak' copies or complements the label"))
    assert (table.columns, table.warnings) == (["x"], ())
    assert advice(take(pd.DataFrame({"x": X, "leak": copy}), Y), "'leak'") == {"drop": ["leak"]}


@pytest.mark.parametrize("dtype", [int, bool])
@pytest.mark.parametrize("stem", ["kind_", ""])
def test_the_other_one_hot_columns_of_the_label(read, dtype, stem):
    dummies = pd.get_dummies([*"abcabcab"], dtype=dtype).add_prefix(stem)
    text, label = dummies.assign(x=X).to_csv(index=False), f"{stem}a"
    remedy = advice(read(text, label=label), f"'{stem}b', '{stem}c' copy or complement")
    assert read(text, label=label, **remedy).columns == ["x"]


def test_the_first_rows_of_a_streamed_table_are_searched(read, monkeypatch):
    monkeypatch.setattr(streamed, "STREAM_CELLS", 0)
    frame = pd.DataFrame({"x": [-999, *(X * 150)[1:]], "leak": Y * 150, "label": Y * 150})
    code, copy = read(frame.to_parquet()).warnings
    assert (code.split()[0], copy.split()[1]) == ("-999", "'leak'")
    one_class_first = pd.DataFrame({"x": X * 150, "z": 1, "label": np.arange(1200) > 1100})
    assert not read(one_class_first.to_parquet()).warnings


@pytest.mark.parametrize("values", [[*X, -999.9, 2], [-300, 200, *X[2:], -999, -999]])
def test_codes_that_are_singles_or_recur(read, values):
    data = pd.DataFrame({"x": np.float32(values), "label": [0, 1] * 5}).to_parquet()
    assert not read(data, **advice(read(data), "lies far")).warnings


def test_one_row_in_many_makes_a_column_no_copy(read):
    labels = np.arange(1000) % 2
    assert not read(csv(x=labels % 1, z=labels ^ (np.arange(1000) == 777), label=labels)).warnings


@pytest.mark.slow
@pytest.mark.parametrize("code", [-999, -9999, 9999, 999, -99, 99, -99.9, 99999])
def test_a_code_far_outside_its_column(read, take, code):
    frame = pd.DataFrame({"x": [*X * 300, code], "z": [*X * 300, 1], "label": [*Y * 300, 0]})
    text = frame.to_csv(index=False)
    table = read(
        text, **advice(read(text), f"{code} lies far from the other numbers in column 'x'")
    )
    assert (table.points.shape, table.warnings) == ((2400, 2), ())
    assert advice(take(frame, "label"), str(code))["na_values"] == [str(code)]


def test_two_codes_in_one_column(read):
    warnings = read(csv(x=[*X, -999, 9999], label=[*Y, 0, 1])).warnings
    assert [warning.split()[0] for warning in warnings] == ["-999", "9999"]


@pytest.mark.parametrize(
    "values", [[40, 70, 99, 55], [0, 41310, 99999, 500], [-9, 3, -4, 1], [0, 0, 99, 0]]
)
def test_nines_among_their_like(read, values):
    assert not read(csv(x=values, label=Y[:4])).warnings


@pytest.mark.parametrize("name", ["Freq", "count", "n"])
def test_a_column_of_counts(read, name):
    text = csv(dose=[1, 1, 2, 2], label=[0, 1, 0, 1], **{name: [9, 0, 0, 7]})
    table = read(text, **advice(read(text), "looks like counts"))
    assert (table.columns, table.counts.tolist(), table.warnings) == (["dose"], [9, 7], ())


def test_counts_that_take_no_part(take):
    frame = pd.DataFrame({"dose": [1, 1, 2, 2], "y": [0, 1, 0, 1], "Freq": [9, 0, 0, 7]})
    assert advice(take(frame, "y", columns="dose"), "is 0 in 2 rows") == {"counts": "Freq"}
    assert advice(as_variables(frame, lambda _: Wanted(["y", "dose"])), "is 0") == {
        "counts": "Freq"
    }


def test_measurements_named_like_counts(read):
    assert not read(csv(x=X, weight=[60, 72, 81, 55] * 2, count=[3, 5, 5, 9] * 2, label=Y)).warnings


@pytest.mark.parametrize(
    "ages", [["50-", "55-", "60-", "65-"], ["20", "30", "40", "50-"], ["0", "1-", "5-", "100"]]
)
def test_age_bands(read, ages):
    text = csv(age=ages * 2, label=Y)
    assert f"age={ages[2]}" in read(text, **advice(read(text), "not as bands")).columns


def test_a_trailing_minus_in_accounts(read):
    assert not read(csv(sum=["12.50-", "3.00", "7.25-", "1.10"], label=Y[:4])).warnings


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["no", "no.", "yes", "yes"], "by a full stop"),
        (["A1", "Ａ１", "B", "B"], "in character width"),
    ],
)
def test_spellings_that_nearly_agree(read, take, words, cause):
    for table in (
        read(csv(x=X, g=words * 2, label=Y)),
        read(csv(x=X, label=words * 2)),
        take(X, words * 2),
    ):
        assert [f"differ only {cause}" in warning for warning in table.warnings] == [True]


@pytest.mark.parametrize("years", [["2022"], ["2019", "2020"], ["2021", "2020", "2019"]])
def test_a_header_of_years(read, years):
    rows = [
        [party, *[str(x)] * len(years)]
        for party, x in zip("ddrrdr", [1, 2, 3, 1950, 5, 6], strict=True)
    ]
    text = "\n".join(map(",".join, [["party", *years], *rows]))
    assert read(text, label=1).columns == years
    assert read(text, label=1, header=False).points.shape == (7, len(years))


def test_a_header_of_wavelengths_is_remarked_on(read):
    text = "variety,400,410.5,420\n" + "a,1,3,2\nb,4,2,6\n" * 2
    assert "pass --header" in read(text, label=1).warnings[0]
    assert read(text, label=1, header=True).columns == ["400", "410.5", "420"]


def with_labels(read, tmp_path, rows, labels, **options):
    (tmp_path / "labels.csv").write_text(labels)
    return read(rows, labels=tmp_path / "labels.csv", **options)


@pytest.mark.parametrize("names", [("sample", "sample"), ("", ""), ("well", "Sample ID")])
def test_labels_are_matched_by_their_ids(read, tmp_path, content, names):
    rows = f"{names[0]},x\ns1,1\ns2,2\ns3,3\ns4,4\n"
    labels = f"{names[1]},label\ns3,c\ns9,z\ns1,a\ns4,\ns2,b\n"
    table = with_labels(read, tmp_path, rows, labels, missing="drop-rows")
    assert content(table) == ([[1], [2], [3]], ["a", "b", "c"])
    assert (table.classes, "order" in table.warnings[0]) == (("a", "b", "c"), True)
    with pytest.raises(InputError, match="the label of line 5 of labels"):
        with_labels(read, tmp_path, rows, labels)


@pytest.mark.parametrize(
    ("name", "ids", "theirs"),
    [("", "0123", "1032"), ("id", "aabb", "abab"), ("id", "abcd", "abce")],
)
def test_ids_that_cannot_settle_the_order(read, tmp_path, name, ids, theirs):
    rows, labels = csv(**{name: [*ids]}, x=X[:4]), csv(**{name: [*theirs]}, label=Y[:4])
    table = with_labels(read, tmp_path, rows, labels, drop=[1])
    assert table.codes.tolist() == Y[:4]
    assert "put both files in one order" in table.warnings[0]


def test_ids_in_the_same_order(read, tmp_path):
    rows, labels = csv(id=[*"abcd"], x=X[:4]), csv(id=[*"abcd"], label=Y[:4])
    table = with_labels(read, tmp_path, rows, labels, drop="id")
    assert (table.warnings, table.record.version) == ((), 1)


def test_an_index_in_another_order(take):
    frame, y = pd.DataFrame({"x": X}), pd.Series(Y).sort_values()
    table = take(frame, y)
    assert table.codes.tolist() == y.tolist()
    assert "y.loc[X.index]" in table.warnings[0]
    assert (take(frame, y.loc[frame.index]).warnings, take(frame, y.to_numpy()).warnings) == (
        (),
        (),
    )


SAMPLES = pd.DataFrame({"a": X, "b": X[::-1], "c": np.square(X)}, [f"S{i}" for i in range(8)])
CLASSES = ["ctrl", "case"] * 4


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("labels", [CLASSES, Y, "file"], ids=["words", "numbers", "file"])
@pytest.mark.parametrize(("name", "options"), [("Label", {}), ("arm", {"label": "arm"})])
@pytest.mark.parametrize("separator", ",\t")
def test_a_transposed_table(read, tmp_path, monkeypatch, header, labels, name, options, separator):
    monkeypatch.chdir(tmp_path)
    frame = SAMPLES.copy()
    if labels == "file":
        Path("labels.txt").write_text("\n".join(CLASSES))
        options = {"labels": "labels.txt"}
    else:
        frame.insert(0, name, labels)
    frame.T.to_csv("columns.txt", sep=separator, header=header)
    with pytest.raises(InputError, match="transposed") as refusal:
        read(Path("columns.txt"), **options)
    eval(str(refusal.value).split("`")[1], {"pandas": pd, "FILE": "columns.txt"})
    table = read(Path("rows.csv"), **options)
    assert (table.columns, table.warnings) == (["a", "b", "c"], ())
    assert table.points.floats(slice(None)).tolist() == SAMPLES.to_numpy().tolist()


def test_a_transposed_table_is_not_told_to_take_its_last_column(read):
    with pytest.raises(InputError, match="transposed") as refusal:
        read(INPUTS / "genes_in_rows.tsv")
    assert "-1" not in str(refusal.value)
    assert "transposed" in read(INPUTS / "genes_in_rows.tsv", label=-1).warnings[-1]


@pytest.mark.parametrize("data", [SAMPLES.T, SAMPLES.T.reset_index(), SAMPLES.to_numpy().T])
def test_a_transposed_table_in_memory(data):
    with pytest.raises(InputError, match="transposed") as refusal:
        as_table(data, Y)
    table = as_table(eval(str(refusal.value).split("`")[1], {"X": data}), Y)
    assert table.points.floats(slice(None)).tolist() == SAMPLES.to_numpy().tolist()


def test_the_advice_to_drop_an_index_among_numbered_columns(read):
    text = pd.DataFrame(np.c_[X, X, X]).assign(label=Y).to_csv()
    (warning,) = read(text).warnings
    (name,) = shlex.split(warning.partition("--drop")[2])
    assert read(text, drop=name).columns == ["0", "1", "2"]


def test_a_file_of_labels_under_a_number(read, tmp_path):
    labels = pd.Series(Y).to_csv(index=False)
    with pytest.raises(InputError, match="remove the first line"):
        with_labels(read, tmp_path, csv(x=X), labels)
    assert with_labels(read, tmp_path, csv(x=X), labels.partition("\n")[2]).codes.tolist() == Y
    np.save(path := tmp_path / "X.npy", np.c_[X, X])
    with pytest.raises(InputError, match="pass --header"):
        with_labels(read, tmp_path, path, labels)
    assert with_labels(read, tmp_path, path, labels, header=True).codes.tolist() == Y


@pytest.mark.parametrize(
    ("flag", "options", "columns"),
    [
        ("--drop z", {"drop": "z"}, 1),
        ("--categorical z", {"categorical": "z"}, 4),
        ("--na-values", {"na_values": "refused", "missing": "drop-rows"}, 2),
    ],
)
def test_the_remedies_for_a_word_among_numbers(read, flag, options, columns):
    text = csv(x=X, z=[*"1212121", "refused"], label=Y)
    with pytest.raises(InputError, match=flag):
        read(text)
    assert read(text, **options).points.shape[1] == columns


def test_a_header_of_numbers_above_a_label_of_numbers(read):
    text = "450,400,sick\n" + "1,3,0\n4,2,1\n" * 2
    assert "pass --header" in read(text, label=-1).warnings[0]
    assert read(text, label=-1, header=True).columns == ["450", "400"]


def test_no_sample_of_a_transposed_table_is_advised_as_the_label(read):
    with pytest.raises(InputError, match=r"with --label, or .* looks transposed"):
        read("gene,a,b,c,d,e\nu,1,5,0,2,7\nv,2,6,1,3,8\nw,1,7,1,4,9\nsick,1,0,1,0,1\n")
