from fractions import Fraction
from pathlib import Path

import matplotlib
import numpy as np
import pytest

from separability.api.decision import decide_two
from separability.cli.verify import projection
from separability.support.budget import Budget
from separability.tables import from_arrays
from tests.cli.running import run

pytestmark = pytest.mark.usefixtures("small_files")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("apart.csv", ["margin 1.5", "2 nearest rows", "class b"]),
        ("crossed.csv", ["inseparable", "4 rows that cannot be separated"]),
        ("crossed.csv --width 20", ["the data", "signed distance"]),
        ("crossed.csv --width 20 --activation linear", ["good linear classifier"]),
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
    question = from_arrays(X, [0, 0, 1, 1]).two_classes()
    decision = decide_two(question, None, "auto", Budget()).with_margin(Budget())
    axis = projection.distance_axis(decision, decision.hyperplane, np.arange(4), Budget())
    assert np.sign(axis.coordinates).tolist() == [-1, -1, 1, 1]
    assert np.abs(axis.coordinates).min() / float(decision.bracket.lower) == pytest.approx(1)
