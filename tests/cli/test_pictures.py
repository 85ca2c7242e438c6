from fractions import Fraction
from pathlib import Path

import matplotlib
import pytest
from matplotlib.figure import Figure

import separability as sep
from tests.cli.running import run

pytestmark = pytest.mark.usefixtures("small_files")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("apart.csv", ["margin 1.5", "2 nearest rows", "class b"]),
        ("crossed.csv", ["inseparable", "4 rows that cannot be separated"]),
        ("crossed.csv --width 20", ["the data", "signed distance"]),
        ("crossed.csv --width 20 --activation linear", ["good linear classifier"]),
        ("crossed.csv --degree auto", ["the data", "at degree 2"]),
        ("crossed.csv --width 20 --activation tanh", ["the data", "signed distance"]),
        ("three.csv", ["the rest", "1.5"]),
        ("three.csv --positive top --no-margin", ["hyperplane", "the rest"]),
        ("tiny.csv", ["in units of 1e-400"]),
    ],
)
def test_the_picture_is_labelled(line, words):
    Path("tiny.csv").write_text("x,y,label\n1e-400,1e400,a\n3e-400,2e400,b\n1e-400,4e400,a\n")
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        outcome = run("verify", *line.split(), "--plot", "p.svg")
    assert outcome.status == 0, outcome.err
    assert [word for word in words if word not in Path("p.svg").read_text()] == []


def test_no_row_changes_side_in_the_projection():
    X = [[1, 1, 1], [3, 3, 3], [2, 2, 2 + Fraction(1, 10**40)], [0, 0, 5]]
    margin = sep.max_margin(X, [0, 0, 1, 1])
    ax = margin.plot(Figure().subplots())
    positive, negative = (each.get_offsets()[:, 0] for each in ax.collections[:2])
    assert (positive > 0).all()
    assert (negative < 0).all()
    assert positive.min() / float(margin) == pytest.approx(1)


@pytest.mark.parametrize("options", [{}, {"degree": 2}, {"width": 9}, {"intercept": False}])
@pytest.mark.parametrize("labels", [[0, 0, 0, 1], [0, 1, 1, 0], [0, 1, 2, 2]])
def test_a_result_draws_on_the_given_axes_alone(labels, options):
    figure = Figure()
    left, right = figure.subplots(1, 2)
    result = sep.verify([[1, 1], [1, 2], [2, 1], [2, 2]], labels, **options)
    assert result.plot(ax=right) is right
    assert right.get_title().startswith(result.verdict)
    assert (figure.axes, figure.legends, left.has_data()) == ([left, right], [], False)


def test_a_fault_in_a_figure_costs_nothing_else(monkeypatch):
    written_before_drawing = []

    def fail(*_, **__):
        written_before_drawing.append(Path("report.csv").exists())
        raise ZeroDivisionError("a fault")

    monkeypatch.setattr(Figure, "savefig", fail)
    Path("out").mkdir()
    outputs = "--plot", "out", "--certificate", "out", "--csv", "report.csv"
    done = run("verify", "apart.csv", "three.csv", *outputs)
    assert done.status == 2
    assert "apart.csv is separable" in done.out
    assert "three.csv is separable" in done.out
    assert done.err.count("could not be drawn (ZeroDivisionError: a fault)") == 2
    assert written_before_drawing == [False, True]
    assert sorted(path.name for path in Path("out").iterdir()) == [
        "apart.csv.certificate.json",
        "three.csv.certificate.json",
    ]
