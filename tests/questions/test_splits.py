"""Groups and folds: how they are read, and what the folds keep together."""

import re
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import separability as sep
from separability.points import ArrayPoints
from separability.questions.held_out import HeldOut, held_out
from separability.questions.inputs import as_table
from separability.questions.intervals import binomial_interval
from separability.questions.split_options import Splitting
from separability.questions.splits import make_split
from separability.support.budget import Budget
from separability.tables.options import ReadOptions

GROUPS = np.arange(60) // 3
Y = GROUPS % 2
X = np.random.default_rng(0).standard_normal((60, 2)) + 9 * Y[:, None]
NAMES = [f"p{group:02}" for group in GROUPS]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = pd.DataFrame(X, columns=["a", "b"]).assign(label=Y)
    frame.to_csv("plain.csv", index=False)
    frame.assign(prompt=NAMES, fold=GROUPS % 3 - 1).to_csv("data.csv", index=False)
    pd.Series(NAMES, name="prompt").to_csv("named.csv", index=False)
    pd.Series(GROUPS, name="prompt").to_csv("indexed.csv")
    pd.Series(GROUPS[1:], name="prompt").to_csv("short.csv", index=False)
    np.savetxt("bare.txt", NAMES, "%s")
    np.save("groups.npy", GROUPS)
    np.savez("data.npz", X=X, y=Y, prompt=NAMES)


def read(data, groups=None, folds=5, **reading):
    splitting = Splitting(groups, folds)
    table = as_table(data, None, splitting.reading(data, ReadOptions(**reading)))
    return table, *splitting.read(data, table)


@pytest.mark.parametrize(
    "groups", ["named.csv", "indexed.csv", "bare.txt", "groups.npy", NAMES, pd.Series(GROUPS)]
)
def test_groups_come_from_a_file_or_an_array(groups):
    assert read("plain.csv", groups)[1].tolist() == GROUPS.tolist()


@pytest.mark.parametrize("values", [GROUPS, GROUPS + 1, GROUPS * 1.0, np.array(NAMES), GROUPS % 3])
@pytest.mark.parametrize("name", [None, "prompt"])
@pytest.mark.parametrize("index", [False, True])
def test_a_file_that_is_one_value_short_is_never_shifted_in_silence(values, name, index):
    pd.Series(values[:-1], name=name).to_csv("g.csv", index=index)
    np.save("X.npy", X)

    def about_labels():
        table = as_table("X.npy", None, ReadOptions(labels="g.csv"))
        return *table.warnings, *table.notes

    for remarks in about_labels, lambda: chain(*read("plain.csv", "g.csv")[3]):
        try:
            said = " ".join(remarks())
        except sep.InputError as error:
            said = str(error)
        assert re.search("59 (labels|values)|may be a header|not as a header", said)


@pytest.mark.parametrize(
    "values", [NAMES, GROUPS, GROUPS + 1, GROUPS * 1.0, GROUPS[::-1], GROUPS % 3, np.arange(60)]
)
@pytest.mark.parametrize("saving", [{"index": False}, {}, {"index": False, "header": False}])
def test_groups_are_read_as_pandas_saved_them_without_a_warning(values, saving):
    pd.Series(values).to_csv("g.csv", **saving)
    _, groups, _, remarks = read("plain.csv", "g.csv")
    assert groups.tolist() == np.unique(values, return_inverse=True)[1].tolist()
    assert remarks.warnings == []


def test_the_labels_tell_when_a_first_0_was_misread():
    np.savetxt("long.txt", [*GROUPS, 19], "%d")
    with pytest.raises(sep.InputError, match="labels suggest that it is a value"):
        read("plain.csv", "long.txt")
    pd.Series(GROUPS[:-1]).to_csv("short.csv", index=False)
    assert "may be a header" in read("plain.csv", "short.csv")[3].warnings[0]


@pytest.mark.parametrize("labels", [["other", *Y[1:]], ["anomaly", *[0] * 59]])
def test_a_first_label_may_be_the_only_word_among_numbers(labels):
    np.save("X.npy", X)
    np.savetxt("y.txt", labels, "%s")
    table = as_table("X.npy", None, ReadOptions(labels="y.txt"))
    assert [table.classes[code] for code in table.codes] == list(map(str, labels))
    assert "may be a header" in " ".join(table.warnings)


@pytest.mark.parametrize(
    ("spelling", "match_case", "count", "warning"),
    [
        ("p\xa00", False, 20, "were joined"),
        ("P 0", False, 20, "were joined"),
        ("p\xa00", True, 21, "differ only in their spaces"),
        ("p  0", False, 21, "differ only in their spaces"),
        ("p 0\u200b", False, 21, "invisible"),
    ],
)
def test_groups_are_spelt_by_the_rules_for_labels(spelling, match_case, count, warning):
    names = [spelling if row == 1 else f"p {group}" for row, group in enumerate(GROUPS)]
    pd.Series(names, name="prompt").to_csv("g.csv", index=False)
    _, groups, _, remarks = read("plain.csv", "g.csv", match_case=match_case)
    assert len(set(groups)) == count
    assert warning in remarks.warnings[0]


@pytest.mark.parametrize(("top", "form"), [("prompt\n(id)\n", "{}"), ("prompt\n", '"1,{:03}"')])
def test_warnings_about_groups_name_no_option_that_is_for_the_data(top, form):
    Path("g.csv").write_text(top + "\n".join(map(form.format, GROUPS)))
    (warning,) = read("plain.csv", "g.csv")[3].warnings
    assert not re.search("skip=|decimal=|header=", warning)


@pytest.mark.parametrize("step", [1, 7])
def test_text_with_commas_is_told_to_be_quoted(step):
    texts = [f"Well, {group}" if group % step == 0 else f"Hi {group}" for group in GROUPS]
    np.savetxt("g.txt", texts, "%s")
    with pytest.raises(sep.InputError, match="put double quotes") as refusal:
        read("plain.csv", "g.txt")
    assert "separator=" not in str(refusal.value)
    np.savetxt("g.txt", texts, '"%s"')
    assert pd.factorize(read("plain.csv", "g.txt")[1])[0].tolist() == GROUPS.tolist()


def test_a_column_of_groups_or_folds_is_no_feature():
    table, groups, folds, _ = read("data.csv", "prompt", "fold")
    assert (table.columns, list(groups), list(folds)) == (["a", "b"], [*GROUPS], [*GROUPS % 3 - 1])
    assert read("data.npz", "prompt", "3")[1].tolist() == GROUPS.tolist()


def test_rows_that_are_left_out_lose_their_groups():
    frame = pd.DataFrame({"a": [1, None, 3, 4], "label": [0, 0, 1, 1]})
    assert list(read(frame, [7, None, 8, 7], label="label", missing="drop-rows")[1]) == [0, 1, 0]


@pytest.mark.parametrize(
    ("groups", "folds", "message"),
    [
        (GROUPS[1:], 5, "60 rows, but groups has 59 values"),
        ([None, *NAMES[1:]], 5, "no value in row 0"),
        (X, 5, r"groups has shape \(60, 2\)"),
        ("absent.npy", 5, "the groups in absent.npy"),
        ("data.csv", 5, "5 columns"),
        ("short.csv", 5, "60 rows, but groups has 59 values"),
        (None, 1, "folds is 1"),
        (None, "2.5", "folds is 2.5"),
        (None, GROUPS / 2, "folds holds"),
        (None, [-1] * 60, "every row the fold -1"),
        (GROUPS, np.arange(60) % 2, "divides the group of row 1 "),
    ],
)
def test_bad_groups_and_folds_are_refused(groups, folds, message):
    with pytest.raises(sep.InputError, match=message):
        read("plain.csv", groups, folds)


def test_folds_keep_groups_and_equal_rows_together_and_balance_the_classes():
    split = make_split(ArrayPoints(X), Y, GROUPS, 5, 0)
    assert pd.crosstab(split.folds, Y).to_numpy().tolist() == [[6, 6]] * 5
    assert np.ptp(split.folds.reshape(20, 3), axis=1).max() == 0
    linked = make_split(ArrayPoints(X[[6, *range(1, 60)]]), Y, GROUPS, 5, 0)
    assert (linked.group_count, linked.folds[2]) == (19, linked.folds[8])


def test_a_row_that_every_group_has_does_not_join_them():
    split = make_split(ArrayPoints(X * (np.arange(60) % 3)[:, None]), Y, GROUPS, 5, 0)
    assert split.group_count == 20
    assert "kept apart" in split.warnings[0]


def test_a_row_that_most_groups_have_does_not_join_them():
    rows = X.copy()
    rows[:42:3] = 0
    split = make_split(ArrayPoints(rows), Y, GROUPS, 5, 0)
    assert split.group_count == 20
    assert "kept apart" in split.warnings[0]


def test_a_row_that_a_third_of_the_groups_have_does_not_make_one_large_group():
    rows, groups = np.arange(600)[:, None] + 1, np.arange(600) // 3
    rows[:200:3] = 0
    rows[-3:] = rows[-6:-3]  # a group that repeats as a whole is still joined to its copy
    split = make_split(ArrayPoints(rows), groups % 2, groups, 5, 0)
    assert (split.group_count, "kept apart" in split.warnings[0]) == (199, True)


def test_pairs_of_groups_that_begin_alike_are_joined():
    rows = X.copy()
    rows[3::6] = rows[::6]
    split = make_split(ArrayPoints(rows), Y, GROUPS, 5, 0)
    assert (split.group_count, split.warnings) == (10, ())


def test_a_few_distinct_rows_get_a_warning():
    (warning,) = make_split(ArrayPoints(np.arange(60)[:, None] // 20), Y, None, 5, 0).warnings
    assert "20 of the 60 rows are equal" in warning


def test_more_folds_than_groups_hold_out_each_group_by_itself():
    assert len(set(make_split(ArrayPoints(X), Y, GROUPS, 10**30, 0).folds)) == 20


def test_a_misspelt_array_is_not_taken_for_a_column():
    with pytest.raises(sep.InputError, match=r"no file or array is named 'promt'.*'prompt'"):
        read("data.npz", "promt")


def test_the_only_row_of_a_class_is_learnt_and_not_tested():
    points, codes = ArrayPoints(np.vstack([X, [-20, 20]])), np.append(Y, 2)
    split = make_split(points, codes, None, 5, 0)
    assert "leaves out 1 row" in split.warnings[0]
    assert held_out(points, codes, split, Budget()) == HeldOut(60, 60, 60)
    given = make_split(points, codes, None, np.arange(61) % 3, 0)
    assert "in fold 0" in given.warnings[0]
    assert held_out(points, codes, given, Budget()) == HeldOut(60, 61, 61)


def test_the_interval_counts_groups_and_not_rows():
    points = ArrayPoints(X)
    found = held_out(points, Y, make_split(points, Y, GROUPS, GROUPS % 4 // 2 - 1, 0), Budget())
    assert (found.rows, found.interval) == (30, binomial_interval(10, 10))
