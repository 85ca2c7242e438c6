"""Choosing the label and the features; text, missing cells and warnings."""

import csv

import pytest

from separability.errors import InputError

PEOPLE = """age,city,smoker,label
30,Oslo,1,ill
40,Rome,0,well
50,NA,1,ill
?,Bern,0,well
60, Oslo ,0,well
"""


def test_text_is_one_hot_with_a_level_for_missing_cells(read, content):
    table = read(PEOPLE, missing="drop-rows")
    assert table.columns == ["age", "city=Oslo", "city=Rome", "city=(missing)", "smoker"]
    assert table.sources == [0, 1, 1, 1, 2]
    rows = [[30, 1, 0, 0, 1], [40, 0, 1, 0, 0], [50, 0, 0, 1, 1], [60, 1, 0, 0, 0]]
    assert content(table)[0] == rows
    assert "text column 'city' one-hot encoded as 3 columns" in table.notes


def test_reference_levels(read, content):
    table = read(PEOPLE, columns=["city"], reference_levels=True)
    assert table.columns == ["city=Oslo", "city=Rome", "city=(missing)"]
    assert content(table)[0][3] == [0, 0, 0]


def test_incomplete_columns_can_be_dropped(read):
    table = read(PEOPLE, missing="drop-columns", drop=["CITY"])
    assert (table.columns, len(table.codes)) == (["smoker"], 5)
    assert "column 'age' left out for missing values" in table.notes


def test_numbers_as_categories_are_in_numerical_order(read):
    table = read("doors,label\n10,a\n2,b\n5more,a\n", categorical=["doors"])
    assert table.columns == ["doors=2", "doors=10", "doors=5more"]


def test_many_levels_stay_sparse(read, monkeypatch):
    monkeypatch.setattr("separability.tables.feature_matrix.SPARSE_CELLS", 0)
    table = read("name,x,label\n" + "".join(f"n{i},{i}e-400,{i % 2}\n" for i in range(12)))
    assert table.points.sparse
    assert table.points.floats(slice(None)).nnz == 24


def test_a_name_wins_over_a_position(read):
    text = "3,b,c\nu,1,2\nv,3,4\n"
    assert read(text, header=True, label="3").classes == ("u", "v")
    assert read(text, header=True, label="2").label == "b"
    assert read(text, header=True, label="-1").label == "c"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": "lable"}, "no column is named 'lable'; did you mean 'label'"),
        ({"label": "0"}, "position from 1 to 4"),
        ({"drop": ["9"]}, "--drop 9: there is no such column"),
        ({"missing": "skip"}, "--missing is 'skip'"),
        ({"separator": "ab"}, "give one character"),
        ({"encoding": "klingon"}, "--encoding 'klingon'"),
        ({"scheduler": "unused"}, "needs a Parquet file"),
    ],
)
def test_bad_options(read, options, message):
    with pytest.raises(InputError, match=message):
        read(PEOPLE, **options)


def table_of(**columns):
    rows = zip(*(values.split() for values in columns.values()), strict=True)
    return "\n".join(map(",".join, [columns, *rows]))


SIZES, TWO, THREE, WORDS = ".1 .2 .3 .4 .5 .6", "0 1 0 1 1 0", "1 2 3 1 2 3", "m f m f f m"


@pytest.mark.parametrize(
    ("columns", "label"),
    [
        ({"a": TWO, "Target": TWO, "b": TWO}, "Target"),
        ({"a": SIZES, "b": TWO}, "b"),
        ({"a": THREE, "b": SIZES}, "a"),
        ({"a": THREE, "b": TWO}, "b"),
        ({"a": TWO, "outcome": TWO}, "outcome"),
        ({"x": SIZES, "y": SIZES, "kind": WORDS}, "kind"),
        ({"a": TWO, "b": TWO}, None),
        ({"died": TWO, "age": SIZES, "sex": WORDS}, None),
        ({"a": SIZES, "garden": TWO, "price": SIZES}, None),
        ({"survived": TWO, "class": THREE, "age": SIZES}, None),
        ({"x": SIZES, "y": SIZES}, None),
        ({"kind": TWO, "x": THREE, "y": THREE}, None),
    ],
)
def test_the_label_is_guessed_only_where_that_is_safe(read, columns, label):
    if label:
        assert read(table_of(**columns)).label == label
    else:
        with pytest.raises(InputError, match=r"not clear which column is the label.*--label"):
            read(table_of(**columns))


def test_classes_are_ordered_numerically_and_merged_by_value(read):
    table = read(table_of(x="1 2 3 4", label="10 9 +9.0 1e1"))
    assert (table.classes, table.two_classes().signs.tolist()) == (("9", "10"), [1, -1, -1, 1])
    assert table.two_classes(positive="9.00").signs.tolist() == [-1, 1, 1, -1]
    assert table.two_classes(negative=10).signs.tolist() == [-1, 1, 1, -1]


def test_letter_case_of_labels(read):
    text = table_of(x="1 2 3", label="Yes no YES")
    assert read(text).two_classes("yes").signs.tolist() == [1, -1, 1]
    assert "--match-case" in read(text).warnings[0]
    assert read(text, match_case=True).classes == ("YES", "Yes", "no")


def test_two_of_several_classes(read):
    table = read(table_of(x="1 2 3 4", label="a b c a"))
    pair = table.two_classes("a", "c")
    assert (pair.signs.tolist(), pair.table.lines(range(3))) == ([1, -1, 1], [2, 4, 5])
    assert pair.points.floats(slice(None)).tolist() == [[1], [3], [4]]
    assert table.two_classes("b").signs.tolist() == [-1, 1, -1, -1]
    for labels, message in (((), "3 classes"), (("d",), "no row has"), (("a", "a"), "both")):
        with pytest.raises(InputError, match=message):
            table.two_classes(*labels)


@pytest.mark.parametrize(
    ("name", "values", "warning"),
    [
        ("", "0 1 2 3 4 5", "row id"),
        ("n", "1 2 3 4 5 6", "row id"),
        ("patient_id", "17 5 99 3 41 8", "row id"),
        ("who", "ann bo cy di ed flo", "row id"),
        ("height", "1cm 2cm 3cm 1cm 2cm 3cm", "a date or a quantity"),
        ("site", "a b a b a Total", "line 7 is marked 'Total'"),
        ("sex", "m M f f m m", "letter case"),
        ("age", "17 5 99 3 41 8", None),
    ],
)
def test_warnings(read, name, values, warning):
    warnings = read(table_of(**{name: values}, x=SIZES, label=TWO)).warnings
    assert [warning in text for text in warnings] == [True] * bool(warning)


@pytest.mark.slow
@pytest.mark.parametrize("folder", ["data", "cases"])
def test_real_files_have_their_known_shapes(shared, read, folder):
    with (shared / folder / "TRUTH.csv").open() as file:
        problems = list(csv.DictReader(file))
    for problem in problems:
        steps = problem.get("preparation", "")
        table = read(
            shared / folder / problem["file"],
            label=-1 if problem["file"] == "divorce.csv" else problem.get("label_column"),
            drop=[1] if "drop column" in steps else [],
            missing="drop-rows" if "rows holding" in steps else "error",
        )
        negative = problem.get("negative")
        pair = table.two_classes(problem.get("positive"), None if negative == "rest" else negative)
        assert pair.points.shape == (int(problem["rows"]), int(problem["features"]))
