"""What the pages and figures of sweeps and probes say, and that they fit."""

import re
from dataclasses import fields

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.spatial.distance import cdist

import separability as sep
from separability.points import ArrayPoints
from separability.questions import geometry
from separability.questions.page import Facts, Grid, Link, Page, page_html
from separability.questions.probe.measure import LayerRow
from separability.questions.probe.page import MEANINGS
from separability.questions.sweep.plot import SweepPicture
from separability.support.exponents import number_text, with_exponents
from separability.support.figures import keep_text_as_text, styled
from tests.questions.test_sweep_command import SMALL
from tests.questions.test_sweep_results import undrawn  # noqa: F401

pytestmark = pytest.mark.usefixtures("undrawn")
TIMES = "\N{MULTIPLICATION SIGN}"


def test_exponents_are_raised():
    assert number_text(-2.5e-7) == f"-2.5{TIMES}10⁻⁷"
    assert with_exponents("10^133.6, 10^-566.5.") == f"4{TIMES}10¹³³, 3{TIMES}10⁻⁵⁶⁷."
    assert with_exponents("10^9.99 and run1e5 and 1e5.csv") == "10¹⁰ and run1e5 and 1e5.csv"


def test_axes_have_raised_exponents():
    with styled():
        axes = Figure().subplots()
        axes.semilogy([1e9, 2e9], [1e-9, 1e-6])
        keep_text_as_text(axes)
        axes.figure.draw_without_rendering()
    assert "10⁻⁸" in [label.get_text() for label in axes.get_yticklabels()]
    assert axes.xaxis.get_offset_text().get_text() == "10⁹"


def test_a_wide_table_is_split_and_each_piece_names_its_rows():
    row = {"name": "1e-05"} | {f"value_{k}": k + 0.125 for k in range(30)}
    html = page_html(Page("", [Grid(list(row), [row])]), {})
    assert html.count("<table>") == html.count(">1e-05<") == 3
    assert re.findall(r">value (\d+)</th>", html) == [str(k) for k in range(30)]


def test_users_text_is_neither_markup_nor_an_address():
    text = '"><b>'
    parts = [Grid([text], [{text: text}]), Facts({text: Link(text, f"https:{text}/index.html")})]
    html = page_html(Page(text, parts), {})
    assert "<b>" not in html
    assert 'href="./https%3A%22%3E%3Cb%3E/index.html"' in html


@pytest.mark.parametrize(
    ("columns", "classes", "scale"), [(2, 2, 1), (30, 5, 1e-200), (9, 3, 1e200)]
)
def test_the_gap_is_that_of_the_closest_pair_of_classes(columns, classes, scale, monkeypatch):
    values, labels = np.random.default_rng(0).normal(size=(90, columns)), np.arange(90) % classes
    true = scale * cdist(values, values)[labels[:, None] != labels].min()
    points = ArrayPoints(values * scale)
    assert geometry.gap_value(geometry.class_gap(points, labels)) == pytest.approx(
        true, abs=0, rel=1e-6
    )
    monkeypatch.setattr(geometry, "_MAX_ROWS", 10)
    sampled = geometry.class_gap(points, labels)
    assert sampled.upper >= true
    assert geometry.gap_value(sampled).startswith("at most")


def test_a_sample_for_the_gap_keeps_a_rare_class():
    values = np.arange(20_000.0)[:, None] % 19_999
    gap = geometry.class_gap(ArrayPoints(values), np.arange(20_000) == 19_999)
    assert geometry.gap_value(gap) == "0, within rounding"


def test_a_probes_page_states_the_layers_and_explains_every_column(tmp_path):
    assert list(MEANINGS) == [field.name for field in fields(LayerRow)]
    layers = {"<in>": [[0], [2], [5]], "out": [[0, 0], [3, 4], [0, 1]]}
    sep.probe(layers, [0, 1, 0], projections=0).save(tmp_path)
    html = (tmp_path / "index.html").read_text()
    assert "Proved separable: 1 of 2 layers" in html
    assert re.findall(r'data-label="[Rδ]">([^<]*)', html) == ["5", "2", "5", "4.243"]
    assert "&lt;in&gt;" in html


def test_a_sweeps_page_states_the_data_and_which_widths_were_snapped(tmp_path):
    X, y = [[0], [2], [5]], [0, 1, 0]
    sep.sweep(X, y, width=[1, 60], depth=[1, 2], trials=3, target=0.5, out=tmp_path, jobs=1)
    html = (tmp_path / "index.html").read_text()
    assert re.findall(r'data-label="[NdRδ]">([^<]*)', html) == ["3", "1", "5", "2"]
    assert "60 (depth 2; snapped to the grid)" in html
    assert (tmp_path / "widths.csv").read_text().splitlines()[0].endswith("width_high,method")


def test_eighteen_curves_get_panels_in_which_a_label_keeps_its_colour():
    grid = {"depth": [1, 2, 3], "bias": "symmetric,positive", "activation": "relu,step,linear"}
    rows = sep.sweep(SMALL, width=[1, 2, 3, 4], trials=1, jobs=1, **grid).to_json()["summary"]
    SweepPicture(rows, "").fill(figure := Figure())
    assert len({axes.get_title() for axes in figure.axes}) == 6
    lines = [(line.get_label(), line.get_color()) for axes in figure.axes for line in axes.lines]
    assert (len(lines), len(set(lines))) == (18, 3)


@pytest.mark.slow
def test_the_predicted_margin_and_its_limit_lie_beside_the_measured_one():
    settings = {"width": [2, 1000], "metrics": "margin,predicted", "target": 0.5}
    result = sep.sweep([[0], [2], [5]], [0, 1, 0], trials=9, jobs=1, **settings)
    wide = result.summary.iloc[1]
    assert [wide.margin_predicted, wide.margin_limit] == pytest.approx(
        [wide.margin_median] * 2, 0.1
    )
    assert list(result.summary)[-3:] == ["predicted", "margin_predicted", "margin_limit"]
    assert list(result.widths)[-2:] == ["predicted_width", "method"]
    SweepPicture(result.to_json()["summary"], "").fill(figure := Figure())
    assert sum("no certificate" in text.get_text() for text in figure.legends[0].get_texts()) == 2
