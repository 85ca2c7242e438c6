"""A refusal names all that is wrong with a table, and the flags that it gives can be pasted."""

import random
import re
import shlex

import numpy as np
import pandas as pd
import pytest

import separability as sep
from separability import errors
from separability.errors import InputError
from separability.points import streamed
from tests.cli.running import run

ROWS = 40


def _some(cells, draw, *odd):
    for row in draw.sample(range(ROWS), draw.randint(1, 4)):
        cells[row] = draw.choice(odd)
    return cells


def _measured(draw):
    return [f"{draw.uniform(0, 50):.2f}" for _ in range(ROWS)]


FAULTY_COLUMNS = {
    "children": lambda draw, y: _some([draw.choice("012") for _ in y], draw, "3+"),
    "income": lambda draw, y: _some(_measured(draw), draw, "unknown", "not given"),
    "lead level": lambda draw, y: _some(_measured(draw), draw, "<0.5", ">99"),
    "note": lambda draw, y: _some(_measured(draw), draw, "4,5 or so"),
    "mass": lambda draw, y: [f"{cell} kg" for cell in _measured(draw)],
    "ratio": lambda draw, y: _some(_measured(draw), draw, "inf", "-Infinity"),
    "huge": lambda draw, y: _some(_measured(draw), draw, "1e99999"),
    "vector": lambda draw, y: _some(["[1, 2]"] * ROWS, draw, "[1, 2, 3]"),
    "age": lambda draw, y: _some(_measured(draw), draw, "", "NA"),
    "deck": lambda draw, y: _some([""] * ROWS, draw, "1.5", "2.5"),
    "refund": lambda draw, y: [draw.choice(["1.5", "7.5"]) if c == "yes" else "" for c in y],
}


def messy_table(seed):
    """A table, the names of its faulty columns, and the name of its label."""
    draw = random.Random(seed)
    y = [draw.choice(["yes", "no"]) for _ in range(ROWS)]
    faulty = draw.sample(sorted(FAULTY_COLUMNS), draw.randint(2, 5))
    columns = {name: FAULTY_COLUMNS[name](draw, y) for name in faulty}
    columns |= {"height": _measured(draw), "smoker": [draw.choice("YN") for _ in y]}
    if draw.random() < 0.5:
        columns["ticket"] = [f"T{k}" for k in range(ROWS)]
        faulty.append("ticket")
    if draw.random() < 0.5:
        columns["pulse"] = _some(_measured(draw), draw, "-999")
    label = draw.choice(["label", "paid"])
    if label == "label" and draw.random() < 0.5:
        columns["outcome"] = [str(int(c == "yes")) for c in y]
    columns[label] = _some(y, draw, "") if draw.random() < 0.3 else y
    return pd.DataFrame(columns), faulty, label


def pasted_flags(message):
    return shlex.split(re.split(", or | or ", message.rpartition(", pass ")[2])[0])


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(20))
def test_one_message_names_every_fault_and_its_flags_mend_them(seed, tmp_path):
    frame, faulty, label = messy_table(seed)
    frame.to_csv(path := tmp_path / "messy.csv", index=False)
    given = [[], ["--missing", "drop-rows"], [], ["--missing", "drop-columns"]][seed % 4]
    first = run("verify", path, "--no-margin", *given)
    if first.out:
        assert given  # the user's own flag was enough
        return
    if not given:
        assert all(f"'{name}'" in first.err for name in faulty), first.err
    assert "such as --" not in first.err
    flags = [*given, *pasted_flags(first.err), "--label", label]
    second = run("verify", path, "--no-margin", "--json", *flags)
    assert second.json["rows"] >= ROWS * 0.4, first.err
    assert second.json["warnings"] == [], first.err


@pytest.mark.parametrize("stream_cells", [1, 1 << 24])
def test_codes_and_copies_are_named_in_the_first_refusal(read, tmp_path, monkeypatch, stream_cells):
    monkeypatch.setattr(streamed, "STREAM_CELLS", stream_cells)
    x, y = np.arange(40) / 7, np.arange(40) % 2
    frame = pd.DataFrame({"a": x, "b": x * x, "copy": 1 - y, "label": y})
    frame.loc[3, "a"], frame.loc[5, "b"] = np.inf, -999
    frame.to_parquet(path := tmp_path / "t.parquet")
    flags = "2 of 40 rows, pass --drop copy --na-values[ =]-999,inf --missing drop-rows$"
    with pytest.raises(InputError, match=f"3 problems.*-999 lies far.*'copy' copies.*{flags}"):
        read(path)


def test_keywords_repeat_what_the_caller_gave(monkeypatch):
    monkeypatch.setattr(errors, "_in_shell", False)
    frame = pd.DataFrame(
        {"a": range(6), "b": ["x"] * 6, "c": [{"k": 1}] * 6, "d": [np.nan, *[2] * 5]}
    )
    with pytest.raises(InputError, match=r"pass drop=\['b', 'c'\], missing='drop-rows'$"):
        sep.verify(frame, [0, 0, 0, 1, 1, 1], drop=["b"])


def test_a_column_that_another_option_leaves_out_is_not_repeated(read):
    with pytest.raises(InputError, match=r"pass --drop mass$"):
        read("g,x,mass,label\n1,1,1e99999,a\n2,2,2.5,b\n", drop=[errors.Option("groups", "g")])


def test_infinities_and_gaps_of_a_matrix_are_named_together():
    X, y = np.arange(30.0).reshape(10, 3) / 7, [0, 1] * 5
    X[1], X[4, 2] = -np.inf, np.nan
    with pytest.raises(
        InputError, match="2 of 10 rows, pass --na-values inf,-inf --missing drop-r"
    ):
        sep.verify(X, y)
    assert sep.verify(X, y, na_values=["inf", "-inf"], missing="drop-rows").rows == 8


REFUNDS = "age,refund,label\n" + "".join(f"{k % 7}.5,{'3' * (k % 2)},{k % 2}\n" for k in range(12))


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (
            REFUNDS,
            {},
            "drop-rows would leave out every row with the label '0'.*pass --drop refund$",
        ),
        (REFUNDS, {"missing": "drop-rows"}, "drop-rows left out every row.*pass --drop refund$"),
        (REFUNDS, {"missing": "drop-columns", "drop": "age"}, "drop-columns left out column 'ref"),
        ("a,b,label\n1,,0\n,2,1\n", {"missing": "drop-rows"}, "drop-rows leaves no row"),
        ("a,label\n1,9\n2,1\n", {"missing": "drop-rows", "na_values": 9}, "once --na-values 9"),
        ("a,n,label\n1,0,0\n2,3,1\n", {"counts": "n"}, "once --counts n"),
    ],
)
def test_an_option_that_causes_the_trouble_is_named(read, text, options, message):
    with pytest.raises(InputError, match=message):
        read(text, **options)


@pytest.mark.parametrize(
    ("classes", "is_missing", "message"),
    [
        (3, lambda k: k % 3 == 2, "left out every row with the label '2'.*column 'b'"),
        (2, lambda k: k % 4 == 1, "the 15 rows .* all have the label '1'.*column 'b'"),
        (2, lambda k: k > 20, "left out 39 of 60 rows.*column 'b'"),
    ],
)
def test_dropped_rows_that_change_the_question_get_a_warning(read, classes, is_missing, message):
    rows = [f"{k % 7}.5,{'' if is_missing(k) else k % 5},{k % classes}\n" for k in range(60)]
    (warning,) = read("a,b,label\n" + "".join(rows), missing="drop-rows").warnings
    assert re.search(message, warning)


def test_all_ids_share_the_first_warning(read):
    rows = [f"{k},T{k},,{k % 7}.5,{k % 2}\n" for k in range(30)]
    first, second = read("id,ticket,empty,x,label\n" + "".join(rows)).warnings
    assert first.endswith("--drop id,ticket")
    assert "'empty'" in second


@pytest.mark.parametrize(
    "mark", ["\x00", "\x07", "\x1b[0m", "\x7f", "\u200b", "\ufeff", "\xad", "\u200e"]
)
def test_spellings_that_differ_by_a_control_character_get_a_warning(take, mark):
    cities, labels = ["Oslo", f"Os{mark}lo", "Rome"] * 4, ["a", "a", f"a{mark}", "b"] * 3
    warnings = take(pd.DataFrame({"city": cities}), labels).warnings
    assert ["invisible control character" in warning for warning in warnings] == [True, True]
    assert mark not in "".join(warnings)
