"""GS22's bounds on their own networks, the margin curve, several data sets, and the pages."""

import math
import pickle
from dataclasses import replace
from fractions import Fraction
from itertools import combinations, islice

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats

import separability as sep
from separability.features.networks.distribution import NetworkDistribution
from separability.features.networks.streams import Purpose, stream
from separability.points import ArrayPoints
from separability.questions import folder
from separability.questions.minimal_widths import minimal_widths
from separability.questions.page import Image
from separability.questions.theory import report
from separability.questions.theory.measured import affordable_trials
from separability.questions.theory.rare_kinks import ThinnedTrials, moved_points
from separability.solver import bracket_margin, decide
from tests.cli.running import run
from theory import Dataset, Question, Width

SQUARE, XOR = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]]), np.array([-1, 1, 1, -1], np.int8)
XOR_FILE = "x,y,label\n0,0,a\n0,1,b\n1,0,b\n1,1,a\n"
QUICK = {"effort": 0.02, "jobs": 1}


def thinned(points, signs, max_bias, unit_weights=False):
    data, options = Dataset(points, signs), {"max_kept": 4096, "seed": 0, "near": 4}
    options["unit_weights"] = unit_weights
    return ThinnedTrials(data, moved_points(data), Fraction(max_bias), **options)


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr(folder, "_write_figure", lambda _, figure: Image(figure.caption, None))


@pytest.fixture(scope="module")
def found():
    return sep.compare_bounds(SQUARE, XOR, trials=60, margin=True, **QUICK)


@pytest.mark.slow
@pytest.mark.parametrize("weights", ["gaussian", "sphere"])
def test_skipping_neurons_keeps_the_distribution_of_the_width(weights):
    points, max_bias = SQUARE + 30, 400
    trials = thinned(points, XOR, max_bias, weights == "sphere")
    skipping = [trials.minimal_width(trial).separable_from for trial in range(200)]
    distribution = NetworkDistribution(max_bias, 44, weights=weights)
    whole = minimal_widths(ArrayPoints(points), XOR, distribution, 10**5, 200, jobs=1, near=500)
    assert np.median(skipping) > 200  # beyond the neurons that are drawn one by one
    assert stats.ks_2samp(skipping, [each.separable_from for each in whole]).pvalue > 0.01


@pytest.mark.parametrize(("offset", "max_bias"), [(0, 1000), (100, 100)])
def test_kinks_come_at_their_true_rate_and_with_their_true_weights(offset, max_bias):
    trials = thinned([[offset], [offset + 1]], [1, -1], max_bias)
    kept = list(islice(trials.kept_neurons(0), 5000))
    w = np.linspace(-8, 8, 100_001)
    ends = np.clip([w * offset, w * (offset + 1)], -max_bias, max_bias)
    density = stats.norm.pdf(w) * np.ptp(ends, axis=0) / (2 * max_bias)
    assert len(kept) / kept[-1].place == pytest.approx(density.sum() * (w[1] - w[0]), rel=0.05)
    mean_size = np.mean([abs(neuron.weights[0]) for neuron in kept])
    assert mean_size == pytest.approx(np.average(abs(w), weights=density), rel=0.03)


@pytest.mark.parametrize("signs", [XOR, [1, 1, 1, -1]])
@pytest.mark.parametrize("trial", range(4))
def test_the_place_found_is_the_minimal_width_of_the_whole_layer(signs, trial):
    trials = thinned(SQUARE, signs, 4)
    result = trials.minimal_width(trial)
    assert result.separable_from == result.inseparable_up_to + 1 <= 128
    _, weights, biases = trials._draw_all(stream(0, Purpose.RARE_KINKS, trial))
    moved = trials.points.floats(slice(None))
    for width in {max(result.inseparable_up_to, 1), result.separable_from}:
        network = sep.Network([(weights[:width], biases[:width])])
        verdict = sep.verify(moved, signs, network=network).verdict
        assert (verdict == "separable") == (width == result.separable_from)


@pytest.mark.slow
def test_the_bound_is_worked_out_and_measured_on_its_own_network(found):
    steps = {symbol: value for symbol, _, value in report.worked_bound(found).rows}
    k, radius = float(steps["k"]), math.sqrt(2)
    assert k == pytest.approx(
        (32 * radius) ** 2 * (float(found.gaussian_width.value) ** 2 + 2), 1e-5
    )
    assert float(steps["λ"]) == pytest.approx(9 * radius * math.sqrt(k) / 8, 1e-5)
    log10_q = -math.log10(4.5 * k) + k * math.log10(1 / 81)
    assert steps["q"] == f"10^{log10_q:,.0f}"
    line = f"n ≥ log(N/η)/q = {steps['n']}, with N = 4, η = 0.05 and q = {steps['q']}"
    assert found.facts()["GS22"].startswith(line)
    rows = found.table.set_index("bound")
    assert rows.formula["q"] == "n ≥ log(N/η)/q"
    assert rows.network["q"].endswith(f"λ = {steps['λ']}")
    assert "unit sphere" in rows.network["p"]
    own = rows.measured_on_network
    assert own["p"] < own["p/10"] < own["q"] == own["q on a cover"]
    assert own[rows.kind != "gs22"].isna().all()
    assert rows.note["p on a cover"].startswith("the cover saved nothing")


def test_a_network_that_meets_the_hypotheses_is_its_own():
    found = sep.compare_bounds(SQUARE, XOR, max_bias=7, trials=20, **QUICK)
    assert found.widths["p/10"].applies
    assert found.own_networks["p/10"].measured == found.widths["measured"]
    assert "needs at least 59 trials" in found.facts()["measured"]
    assert found.margin_curve.empty
    assert not found.facts()["margin"]


def test_a_far_constant_column_gets_a_width_and_a_reason():
    points = np.column_stack([SQUARE, np.full(4, 1e9)])
    found = sep.compare_bounds(points, XOR, trials=20, margin=True, **QUICK)
    assert 1e9 < found.widths["measured"].neurons < 1e11
    assert "far from the origin" in found.facts()["note"]
    assert "too costly to measure" in found.facts()["margin"]
    assert found.curve.measured.iloc[-1] == 1


@pytest.mark.parametrize(("eta", "expected"), [(0.05, 60), (0.01, 100), (0.001, 60)])
def test_other_networks_get_fewer_trials_but_enough_for_eta(eta, expected):
    question = Question(Dataset(SQUARE, XOR), eta=eta, effort=0.02)
    assert affordable_trials(question, 200, work_of_one=1e7) == expected
    assert affordable_trials(question, 200, work_of_one=1) == 200
    assert affordable_trials(question, 5, work_of_one=1e7) == 5


def test_a_predicted_margin_is_flagged_on_columns_of_unlike_scales(found):
    points = np.c_[SQUARE / 1000, [0, 1, 2, 3]]
    with pytest.warns(UserWarning, match="differ in scale"):
        unlike = sep.compare_bounds(points, [1, 1, -1, -1], trials=0, margin=True, **QUICK)
    assert "can be 30% off" in unlike.facts()["margin"]
    assert "30% off" not in found.facts()["margin"]


def test_no_margin_is_measured_beyond_the_maximal_width():
    found = sep.compare_bounds(SQUARE, XOR, trials=3, max_width=40, margin=True, **QUICK)
    curve = found.margin_curve
    assert curve.measured.isna().tolist() == (curve.width > 40).tolist()
    assert "at this maximal width" in found.facts()["margin"]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:the columns differ")
@pytest.mark.parametrize(
    ("points", "max_bias"),
    [(SQUARE, 1e99), (SQUARE * 1e80, 1e179), (np.c_[SQUARE * 1e-200, np.full(4, 1e50)], None)],
)
def test_extreme_biases_and_offsets_get_an_answer(points, max_bias):
    options = {"max_bias": max_bias, "trials": 3, "max_width": 32, "margin": True}
    found = sep.compare_bounds(points, [1, 1, 1, -1], **options, **QUICK)
    assert "nan" not in str(found.facts())


@pytest.mark.parametrize("seed", range(6))
def test_a_guessed_support_changes_no_bracket(seed):
    generator = np.random.default_rng(seed)
    values = generator.integers(-3, 4, size=(30, 4)) * 10.0 ** generator.integers(-4, 4, size=4)
    signs = np.where(values @ generator.normal(size=4) > 0, 1, -1).astype(np.int8)
    points, guess = ArrayPoints(values), generator.permutation(30)[: 2 * seed + 1]
    verdict, width = decide(points, signs), Fraction(1, 10_000)
    tight = bracket_margin(points, signs, verdict)
    loose = bracket_margin(points, signs, verdict, width=width, support=guess)
    assert loose.lower <= tight.upper
    assert tight.lower <= loose.upper <= loose.lower * (1 + 2 * width)


def test_a_useless_bound_is_called_so(found):
    widths = {name: w for name, w in found.widths.items() if w.kind != "sufficient"}
    widths["p*"] = Width("p*", "sufficient", 108, True, "")
    widths["rank"] = Width.too_costly("rank", "sufficient", "")
    text = replace(found, widths=widths).facts()["proved"]
    assert "no upper bound of ours is useful here, since the sharper ones are too costly" in text
    assert "at most" not in text


@pytest.mark.slow
def test_the_margins_are_those_of_the_scaled_layer(found):
    row = found.margin_curve.iloc[-3]
    layers = [
        sep.random_network(2, int(row.width), max_bias=math.sqrt(2), trial=trial)
        for trial in range(int(row.trials))
    ]
    margins = [float(sep.max_margin(SQUARE, XOR, network=layer).lower) for layer in layers]
    expected = [*np.quantile(margins, [0.5, 0.25, 0.75]), min(margins)]
    names = ["measured", "measured_q25", "measured_q75", "guaranteed"]
    assert row[names].tolist() == pytest.approx(expected, rel=2e-4)
    last = found.margin_curve.iloc[-1]
    assert last.measured == pytest.approx(last.limit, rel=0.1)
    assert last.measured == pytest.approx(last.predicted, rel=0.1)
    assert "no certificate" in found.facts()["margin"]


@pytest.mark.slow
@pytest.mark.usefixtures("no_figures")
def test_the_page_explains_every_column_and_stale_margins_go(found, tmp_path):
    found.save(tmp_path)
    page = (tmp_path / "index.html").read_text(encoding="utf-8")
    assert all(text in page for text in ("n ≥ log(N/η)/q", "Gap δ", "It needs a caveat"))
    tables = list(tmp_path.glob("*.csv"))
    assert len(tables) == 6
    assert all(f"<dt>{name}</dt>" in page for path in tables for name in pd.read_csv(path))
    replace(found, random_margins=None).save(tmp_path)
    assert not (tmp_path / "margin_curve.csv").exists()


@pytest.mark.slow
@pytest.mark.usefixtures("no_figures")
@pytest.mark.filterwarnings("always::UserWarning")
def test_unusable_sets_are_named_and_the_others_finished(tmp_path):
    files = [tmp_path / name for name in ("a/x.csv", "clash.csv", "absent.csv", "b/x.csv")]
    for path, text in zip(
        files, (XOR_FILE, XOR_FILE + "0,0,b\n", None, XOR_FILE + "2,2,b\n"), strict=True
    ):
        path.parent.mkdir(exist_ok=True)
        if text:
            path.write_text(text)
    out = tmp_path / "out"
    outcome = run("theory", *files, "--out", out, "--trials", 20, "--effort", 0.02, "--no-margin")
    assert outcome.status == 2
    assert "δ = 0" in outcome.out
    summary = pd.read_csv(out / "summary.csv")
    assert summary.folder.fillna("").tolist() == ["x", "", "", "x-2"]
    assert summary.error.notna().tolist() == [False, True, True, False]
    assert summary.rows.dropna().tolist() == [4, 5]
    assert pd.read_csv(out / "x-2/summary.csv").measured[0] == summary.measured[3]
    assert set(pd.read_csv(out / "x/bounds.csv").data) == {str(files[0])}
    assert 'href="./x-2/index.html"' in (out / "index.html").read_text(encoding="utf-8")
    assert run("theory", *files, "--eta", 2, "--out", tmp_path / "none").status == 2
    assert not (tmp_path / "none").exists()


@pytest.mark.slow
def test_several_sets_from_python(tmp_path):
    sets = {"xor": (SQUARE, XOR), "line": "rings:1,points=9", "bad": ([[1], [1]], [0, 1])}
    with pytest.warns(UserWarning, match="no results for bad"):
        found = sep.compare_bounds(sets, trials=0, **QUICK)
    assert (list(found.comparisons), list(found.errors)) == (["xor", "line"], ["bad"])
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(found)).table, found.table)
    labels = found.plot(Figure().subplots()).get_yticklabels()
    assert [label.get_text() for label in labels] == ["xor", "line"]
    found._save_summary(tmp_path)
    assert (tmp_path / "growth.svg").exists()


def test_a_time_limit_leaves_several_sets_undecided():
    outcome = run("theory", "rings", "moons", "--time-limit", 0, "--json")
    assert outcome.status == 3
    assert outcome.out.count("time limit") == 2


def test_construct_says_what_the_cover_saved():
    assert "saved nothing" in sep.construct(SQUARE, XOR, cover=True).facts()["layer"]
    points = [*SQUARE, [0, 1e-9]]
    assert "saved 1 neuron" in sep.construct(points, [*XOR, -1], cover=True).facts()["layer"]
    assert "cover" not in sep.construct(SQUARE, XOR).facts()["layer"]


def test_the_numbers_of_close_points_do_not_overlap():
    points = [*(SQUARE * 10), *(5 + np.random.default_rng(0).random((8, 2)) / 10)]
    axes = sep.construct(points, [*XOR, *XOR, *XOR]).plot(Figure().subplots())
    places = [np.array(text.get_position()) for text in axes.texts]
    assert len(places) == 12
    least = min(np.linalg.norm(a - b) for a, b in combinations(places, 2))
    assert least > 0.04 * np.ptp(axes.get_xlim())


@pytest.mark.usefixtures("no_figures")
def test_a_users_file_in_an_earlier_folder_is_never_lost(found, tmp_path):
    (tmp_path / "run.json").write_text('{"format": 1, "command": "theory"}')
    (tmp_path / "bounds.csv").write_text("written by a release")
    for name in ("summary.csv", "growth.png"):
        (tmp_path / name).write_text("mine")
        with pytest.raises(sep.InputError, match=f"{name} was not written by theory"):
            found.save(tmp_path)
        assert (tmp_path / name).read_text() == "mine"
        (tmp_path / name).unlink()
        found.save(tmp_path)
