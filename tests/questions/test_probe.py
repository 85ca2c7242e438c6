"""`probe`: each figure against a second way to it, the inputs it takes, and those it refuses."""

import json
import math
import pickle
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import sparse

import separability as sep
from separability.features.networks.streams import Purpose, on_grid, stream
from separability.points import ArrayPoints
from separability.questions import logistic
from separability.questions.held_out import count_right, held_out
from separability.questions.probe.measure import Findings, LayerRow
from separability.questions.probe.report import accuracy_sentence
from separability.questions.probe.result import findings_of
from separability.questions.repeats import repeat_warnings
from separability.questions.splits import make_split
from separability.support.budget import Budget

RANDOM = np.random.default_rng(0)
Y = np.arange(60) % 2
NOISE = RANDOM.standard_normal((60, 8))
LAYERS = {"noise": NOISE, "signal": NOISE + 3 * Y[:, None]}
THREE = np.arange(60) % 3
CLUSTERS = NOISE + 8 * np.eye(8)[THREE]
QUICK = {"controls": 2, "projections": 0}


def test_the_result_is_a_table_with_the_methods_of_every_result():
    result = sep.probe(LAYERS, Y, **QUICK)
    assert isinstance(result, pd.DataFrame)
    assert type(result.table) is type(result[["layer"]]) is pd.DataFrame
    assert result["verdict"].tolist() == ["inseparable", "separable"]
    assert result["critical_dimension"].isna().all()
    stored = json.loads(json.dumps(result.to_json(), allow_nan=False))
    assert [list(row) for row in stored["layers"]] == [list(result.columns)] * 2
    assert pickle.loads(pickle.dumps(result)).to_json() == stored
    ax = Figure().subplots()
    assert result.plot(ax=ax) is ax
    assert [label.get_text() for label in ax.get_xticklabels()] == list(LAYERS)


@pytest.mark.parametrize("scale", [1, 2.0**600, 2.0**-600])
def test_margins_are_absolute_and_relative(scale):
    X = LAYERS["signal"]
    row, margin = sep.probe({"a": X * scale}, Y, **QUICK).iloc[0], sep.max_margin(X, Y)
    assert (
        row.margin_lower <= row.margin_upper == pytest.approx(float(margin.upper) * scale, 1e-9, 0)
    )
    spread = math.sqrt(((X - X.mean(axis=0)) ** 2).sum(axis=1).mean())
    assert row.relative_margin == pytest.approx(float(margin.lower) / spread)


@pytest.mark.parametrize("y", [Y[:18], THREE[:18]], ids=["two", "three"])
def test_controls_count_the_separable_shuffles(y):
    row = sep.probe({"a": NOISE[:18]}, y, controls=12, projections=0, seed=3).iloc[0]
    shuffles = [stream(3, Purpose.LABELS, k).permutation(y) for k in range(12)]
    count = sum(sep.verify(NOISE[:18], each).verdict == "separable" for each in shuffles)
    assert 0 < row.controls_separable == count < row.controls == 12
    assert row.cover_chance == (0.5 if y.max() == 1 else 1 - 67 / 2048)


@pytest.mark.parametrize(("X", "y"), [(LAYERS["signal"], Y), (CLUSTERS, THREE)], ids=["2", "3"])
def test_the_critical_dimension_is_the_median_of_the_least_that_separate(X, y):
    def least(trial):
        weights = on_grid(stream(0, Purpose.WEIGHTS, trial, 0, 0).randn(8, 8))
        maps = {k: sep.Network([(weights[:k], [0] * k)], "linear") for k in range(1, 9)}
        return next(k for k in maps if sep.verify(X, y, network=maps[k]).verdict == "separable")

    row, found = (
        sep.probe({"a": X}, y, controls=0, projections=7).iloc[0],
        sorted(map(least, range(7))),
    )
    ends = row.critical_dimension_low, row.critical_dimension, row.critical_dimension_high
    assert ends == (found[0], found[3], found[6])
    assert abs(row.critical_dimension_predicted - found[3]) <= 2


def test_several_classes_have_the_margin_of_the_closest_pair():
    table = sep.probe({"noise": NOISE, "clusters": CLUSTERS}, THREE, **QUICK)
    pairs = [sep.max_margin(CLUSTERS, THREE, positive=k, negative=(k + 1) % 3) for k in range(3)]
    assert table["verdict"].tolist() == ["inseparable", "separable"]
    assert table["margin_lower"][1] == pytest.approx(float(min(each.lower for each in pairs)))
    assert table["held_out_accuracy"][0] < 0.7 < table["held_out_accuracy"][1] == 1
    assert sep.probe({"a": CLUSTERS}, THREE, positive=2, negative=0, **QUICK)["rows"][0] == 40


def test_held_out_rows_are_not_learnt():
    row = sep.probe({"wide": RANDOM.standard_normal((200, 600))}, np.arange(200) % 2, **QUICK).iloc[
        0
    ]
    assert (row.verdict, row.controls_separable, row.held_out_rows) == ("separable", 2, 200)
    assert row.held_out_low < 0.5 < row.held_out_high


def test_tokens_of_one_prompt_get_a_warning_until_they_are_grouped():
    random, prompts = np.random.default_rng(1), np.arange(360) // 12
    X = random.standard_normal((30, 48))[prompts] + 0.1 * random.standard_normal((360, 48))
    y = random.integers(2, size=30)[prompts]
    with pytest.warns(UserWarning, match="nearly repeat.*groups"):
        result = sep.probe({"a": X}, y, **QUICK)
    assert "Warning: many rows nearly repeat" in result._repr_html_()
    by_token = result.iloc[0]
    assert (by_token.controls_separable, by_token.held_out_accuracy) == (0, 1)
    row = sep.probe({"a": X}, y, groups=prompts, **QUICK).iloc[0]
    assert (row.groups, row.controls_separable, row.cover_chance) == (30, 2, 1)
    assert row.held_out_low < 0.5 < row.held_out_high


@pytest.mark.parametrize(("prompts", "tokens", "noise"), [(30, 12, 0.6), (30, 12, 2), (20, 200, 1)])
def test_tokens_get_a_warning_even_if_they_vary_more_than_prompts(prompts, tokens, noise):
    random, prompt = np.random.default_rng(0), np.arange(prompts * tokens) // tokens
    X = random.standard_normal((prompts, 64))[prompt]
    assert repeat_warnings(X + noise * random.standard_normal(X.shape), prompt % 2)


@pytest.mark.parametrize("classes", [2, 10])
@pytest.mark.parametrize("signal", [0, 0.2, 1])
def test_independent_rows_that_are_sorted_by_class_get_no_warning(classes, signal):
    random, y = np.random.default_rng(0), np.arange(300) * classes // 300
    X = random.standard_normal((300, 64)) + signal * random.standard_normal((classes, 64))[y]
    assert not repeat_warnings(X, y)


def test_the_best_of_many_layers_needs_a_larger_lead_over_guessing():
    row = LayerRow("a", 100, 2, held_out_accuracy=0.62, held_out_low=0.52, held_out_rows=100)
    for count, is_luck in (1, False), (12, True):
        found = Findings([row] * count, [], {}, [], None, 0, baselines=[0.5] * count)
        assert ("not clearly better than chance" in accuracy_sentence(found)) == is_luck


def test_identical_rows_are_not_blamed_on_the_number_of_rows():
    with pytest.warns(UserWarning, match="identical"):
        result = sep.probe(NOISE[[0, 0, 1, 2]], [0, 1, 0, 1], **QUICK)
    assert "one identical pair is enough" in result.to_json()["advice"]


def test_the_best_accuracy_stands_beside_guessing_and_the_other_layers():
    noise, y = np.random.default_rng(0).standard_normal((200, 2)), np.arange(200) % 10 == 0
    shown = sep.probe({"noise": noise}, y, **QUICK)._repr_html_()
    assert "not clearly better than chance: guessing the largest class gets 90.0%" in shown
    clear = noise + 20 * y[:, None]
    shown = sep.probe({"noise": noise, "a": clear, "b": 2 * clear}, y, **QUICK)._repr_html_()
    assert "is 100.0%" in shown
    assert "not clearly ahead of 1 other layer; guessing" in shown


@pytest.mark.parametrize("columns", [1, 2, 3, 50])
def test_independent_rows_and_tight_classes_do_not_nearly_repeat(columns):
    X, y = np.random.default_rng(0).standard_normal((200, columns)), np.arange(200) % 2
    assert not repeat_warnings(X, y)
    assert not repeat_warnings(X + 1000 * y[:, None], y)
    assert repeat_warnings(np.vstack([X, X * (1 + 1e-6)]), np.tile(y, 2))


@pytest.mark.parametrize(("columns", "words"), [(1000, 3), (3000, 8), (3000, 25)])
def test_sparse_rows_that_agree_in_some_columns_do_not_nearly_repeat(columns, words):
    random, X = np.random.default_rng(0), np.zeros((300, columns))
    odds = random.permutation(1 / np.arange(1, columns + 1))
    X[np.arange(300)[:, None], random.choice(columns, (300, words), p=odds / odds.sum())] = 1
    y = (random.random(300) < 0.1).astype(np.intp)
    assert not repeat_warnings(X, y)


def test_near_copies_are_found_in_wide_rows():
    random = np.random.default_rng(0)
    source = random.permutation(200) // 4
    X = random.standard_normal((50, 2000))[source] + 0.3 * random.standard_normal((200, 2000))
    assert repeat_warnings(X, source % 2)


@pytest.mark.slow
def test_held_out_accuracy_is_that_of_a_logistic_regression():
    from sklearn.datasets import load_digits
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import PredefinedSplit, cross_val_score

    (X, y), folds = load_digits(return_X_y=True), np.arange(1797) % 3
    theirs = cross_val_score(LogisticRegression(max_iter=500), X / 16, y, cv=PredefinedSplit(folds))
    points = ArrayPoints(X)
    ours = held_out(points, y, make_split(points, y, None, folds, 0), Budget())
    assert ours.accuracy >= theirs.mean() - 0.005


@pytest.mark.parametrize("columns", [4, 40])
@pytest.mark.parametrize("others", [-1, 1 + np.arange(90) % 4], ids=["one fold", "five folds"])
@pytest.mark.parametrize(("offset", "change"), [(0, 50), (0, 1e20), (0, -1e300), (1e9, -1e9)])
def test_a_fold_is_classified_without_its_own_rows_or_labels(
    monkeypatch, columns, others, offset, change
):
    used = []
    monkeypatch.setattr(
        "separability.questions.held_out.count_right", lambda *given: used.append(given[2]) or 0
    )
    X, y = np.random.default_rng(0).standard_normal((90, columns)), np.arange(90) // 7 % 2
    X[:, 0] += y + offset
    folds = np.where(np.arange(90) < 30, 0, others)
    for values, codes in (X, y), (X + change * (folds[:, None] == 0), y ^ (folds == 0)):
        points = ArrayPoints(values)
        held_out(points, codes, make_split(points, codes, None, folds, 0), Budget())
    assert used[0].any()
    # The folds share matrix products, whose rounding depends on how many fits are unfinished.
    assert used[0] == pytest.approx(used[len(used) // 2], abs=1e-5, rel=1e-4)


def test_an_outlier_in_the_first_row_does_not_spoil_its_column():
    values = np.random.default_rng(0).standard_normal((200_000, 4)).astype(np.float32)
    values[0] = 100.3, 200.7, 300.1, 400.9
    expected = 1 / (2 * values.std(axis=0, dtype=float))
    assert logistic._describe(values, Budget())[1] == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize(("scale", "shift"), [(1e-200, 0), (1e200, 0), (1, 1e12), (1e-3, 7)])
def test_held_out_accuracy_does_not_depend_on_units(scale, shift):
    X, y = np.random.default_rng(0).standard_normal((90, 30)), np.arange(90) % 3
    X[:, :3] += 20 * np.identity(3)[y]
    points = ArrayPoints(np.column_stack([X[:, :2] * scale + shift, X[:, 2:8], np.ones(90)]))
    assert held_out(points, y, make_split(points, y, None, 7, 0), Budget()).accuracy == 1


def test_a_time_limit_that_is_not_reached_changes_no_figure():
    random = np.random.default_rng(0)
    layers = {"tall": NOISE, "wide": random.standard_normal((len(Y), 90))}
    free, timed = (sep.probe(layers, Y, time_limit=limit, **QUICK) for limit in (None, 600))
    for column in "verdict", "controls_separable", "hinge_loss", "held_out_right":
        assert free[column].tolist() == timed[column].tolist()
    assert free["margin_lower"][1] == pytest.approx(timed["margin_lower"][1], rel=1e-9)


@pytest.mark.parametrize("y", [Y, THREE], ids=["two", "three"])
def test_an_inseparable_layer_has_its_hinge_loss_drawn(y):
    result = sep.probe({"<noise>": NOISE}, y, **QUICK)
    losses = [sep.verify(NOISE, y == k, hinge_loss=True).hinge_loss.upper for k in set(y)]
    assert 0.999999 < result["hinge_loss"][0] / max(losses) < 1.000001
    assert list(result.plot(Figure().subplots()).lines[0].get_ydata()) == [result["hinge_loss"][0]]
    shown = result._repr_html_()
    assert "No layer is separable" in shown
    assert "<td>&lt;noise&gt;</td>" in shown


@pytest.mark.parametrize("y", [Y, THREE], ids=["two", "three"])
def test_a_large_layers_hinge_loss_has_five_digits_and_is_within_a_thousandth(monkeypatch, y):
    precise = sep.probe(NOISE, y, **QUICK)["hinge_loss"][0]
    monkeypatch.setattr("separability.questions.probe.measure.MAX_PRECISE_HINGE_WORK", 0)
    rough = sep.probe(NOISE, y, **QUICK)["hinge_loss"][0]
    assert 0.999999 < rough / precise < 1.001
    assert rough == round(rough, 5) != precise


def test_the_gap_of_a_small_layer_is_known_without_out():
    X, y = np.random.default_rng(0).standard_normal((800, 12)), np.arange(800) % 2
    ((_, gap),) = findings_of(sep.probe(X, y, controls=0, folds=2)).geometry
    least = np.linalg.norm(X[::2, None] - X[1::2], axis=2).min()
    assert gap == pytest.approx((least, least))


def test_a_hinge_loss_beyond_the_precision_of_doubles_is_a_note_and_no_limit():
    network = sep.Network([([[k / 99] for k in range(1, 13)], [0.1] * 12)], "tanh")
    row = sep.probe(NOISE[:, :1], Y, network=network, controls=0).iloc[0]
    assert (row.verdict, row.limit) == ("inseparable", None)
    assert row.note.startswith("the hinge loss is at most")


def test_the_labels_settle_the_axis_of_stacked_layers():
    expected = sep.probe(list(LAYERS.values()), Y, **QUICK).table
    stack = np.stack(list(LAYERS.values()))
    pd.testing.assert_frame_equal(sep.probe(stack, Y, **QUICK).table, expected)
    with pytest.warns(UserWarning, match="read as 2 layers of .* pool the tokens"):
        pd.testing.assert_frame_equal(sep.probe(stack.swapaxes(0, 1), Y, **QUICK).table, expected)


def test_rows_are_counted_exactly_and_a_tie_is_wrong():
    rows = np.array([[1e17, 1, -1e17], [1e17, -1, -1e17], [1, 0, -1], [5, 0, 0]])
    planes = np.array([[0.0] * 4, [1, 1, 1, 0]])
    assert count_right(ArrayPoints(rows), np.array([1, 0, 0, 1]), planes, Budget()) == 3


@pytest.mark.filterwarnings("ignore:.*too few distinct rows")
def test_each_layer_of_a_network_has_its_true_features():
    # In doubles, the saturated second layer has one value on all rows.
    network = sep.Network([([[1], [-1]], [0, 0]), ([[1, 1]], [40])], ["relu", "tanh"])
    table = sep.probe([[-2], [-1], [1], [2]], [0, 1, 1, 0], network=network, controls=0)
    assert table["relative_margin"][1] == pytest.approx(1)
    assert table["layer"].tolist() == ["layer 1", "layer 2"]
    assert table["verdict"].tolist() == ["separable"] * 2
    assert table["margin_lower"][1] == pytest.approx(math.exp(-82) - math.exp(-84), 1e-9, 0)
    assert table["critical_dimension"][1] == 1
    assert table["limit"].isna().all()


def test_identical_rows_are_named():
    layers = {name: X[[0, 0, *range(2, 60)]] for name, X in LAYERS.items()}
    with pytest.warns(UserWarning, match="rows 0.* 1 .* identical .* every layer"):
        result = sep.probe(layers, Y, **QUICK)
    assert result.identical_rows == {"noise": [[0, 1]], "signal": [[0, 1]]}
    assert set(result["verdict"]) == {"inseparable"}


def test_a_separation_by_rounding_is_noted():
    a, b = RANDOM.random((2, 40)) / 3
    errors = [Fraction(x) + Fraction(z) - Fraction(x + z) for x, z in zip(a, b, strict=True)]
    result = sep.probe({"sum": np.column_stack([a, b, a + b])}, [e > 0 for e in errors])
    row = result.iloc[0]
    assert (row.verdict, row.projections) == ("separable", 0)
    assert "rounding" in row.note
    assert result.plot(Figure().subplots()).lines[-1].get_label() == "only through rounding"


class Tensor:
    def __init__(self, values):
        self.values, self.shape, self.dtype = values, values.shape, "torch.float64"

    def detach(self):
        return self

    def numpy(self):
        return self.values


@pytest.mark.parametrize("container", [Tensor, pd.DataFrame, sparse.csr_array])
def test_containers_give_the_same_table(container):
    given = sep.probe(tuple(map(container, LAYERS.values())), Y, **QUICK)
    expected = sep.probe(LAYERS, Y, **QUICK).assign(layer=["layer 0", "layer 1"])
    pd.testing.assert_frame_equal(given.table, expected)


def test_out_of_time_nothing_is_claimed():
    row = sep.probe(LAYERS, Y, time_limit=0).iloc[1]
    assert (row.verdict, row.controls, row.held_out_rows) == ("undecided", 0, 0)
    assert "time limit" in row.limit


@pytest.mark.parametrize(
    ("layers", "keywords", "message"),
    [
        ({}, {}, "no layers"),
        ({"a": NOISE, "b": NOISE[1:]}, {}, "layer 'b'.*59"),
        ({"a": NOISE.reshape(60, 2, 4)}, {}, "layer 'a'.*pool the tokens"),
        (NOISE.reshape(20, 3, 8), {}, "60 labels, but neither"),
        ({"a": NOISE * np.nan}, {}, "layer 'a'"),
        (LAYERS, {"controls": -1}, "controls is -1"),
        (LAYERS, {"projections": 1.5}, "projections is 1.5"),
        (LAYERS, {"network": sep.Network([([[1] * 8], [0])])}, "one input"),
        (NOISE, {"network": sep.Network([([[1]], [0])])}, "takes 1 column"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(tmp_path, layers, keywords, message):
    with pytest.raises(sep.InputError, match=message):
        sep.probe(layers, Y, out=tmp_path / "out", **keywords)
    assert not (tmp_path / "out").exists()


def test_classes_with_equal_means_have_a_hinge_loss_of_one():
    square = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    assert sep.probe({"a": square}, [0, 1, 1, 0], **QUICK)["hinge_loss"][0] == 1
