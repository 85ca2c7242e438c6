"""A sweep's verdicts and statistics agree with independent calculations."""

import math
import warnings
from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse, stats

import separability as sep
from separability.questions.intervals import binomial_interval, quantile_interval
from separability.questions.synthetic import built_in

SMALL = "rings:2,points=24"


def sweep(*data, **settings):
    return sep.sweep(*data, jobs=1, **settings)


def fraction_features(values, network):
    def activate(h):
        if network.activation == "step":
            return Fraction(h > 0)
        return h if h > 0 or network.activation == "linear" else network.leak * h

    rows = [[Fraction(x) for x in row] for row in values.tolist()]
    for (weights, biases), scale in zip(network.layers, network.scales, strict=True):
        neurons = [([*map(Fraction, w)], Fraction(b)) for w, b in zip(weights, biases, strict=True)]
        rows = [
            [scale * activate(sum(map(Fraction.__mul__, w, row)) + b) for w, b in neurons]
            for row in rows
        ]
    return rows


@pytest.mark.slow
@pytest.mark.parametrize("activation", ["relu", "leaky", "step", "linear"])
def test_verdicts_equal_those_on_features_in_fractions(activation):
    values, signs = built_in(SMALL)
    grid = {"width": [4, 14, 26], "depth": [1, 2], "bias": "positive"} | {"max_bias": 150}
    result = sweep(SMALL, **grid, activation=activation, trials=2)
    for row, verdict in enumerate(result.trials.verdict):
        assert sep.verify(fraction_features(values, result.network(row)), signs).verdict == verdict
    assert result.trials.verdict.nunique() == (1 if activation == "linear" else 2)


def test_a_linear_network_never_separates_inseparable_data():
    grid = {"width": [1, 2, 24, 60], "depth": [1, 2, 4], "weights": ["gaussian", "sphere"]}
    result = sweep(SMALL, **grid, activation="linear", trials=3)
    assert set(result.trials.verdict) == {"inseparable"}


@pytest.mark.parametrize("activation", ["relu", "step"])
def test_the_minimal_width_search_equals_solving_each_width(activation):
    values, signs = built_in(SMALL)
    result = sweep(SMALL, width="1:40", activation=activation, trials=3)
    trials = result.trials
    for row, verdict in enumerate(trials.verdict):
        assert sep.verify(values, signs, network=result.network(row)).verdict == verdict
    separable = trials[trials.verdict == "separable"].groupby("trial")
    assert len(separable) > 0
    assert (separable.width.min() == separable.minimal_width.first()).all()


def test_a_minimal_width_beyond_the_first_draw_is_found():
    data = "rings:2,points=40"
    result = sweep(data, width=[1, 5000], max_bias=30_000, trials=2)
    for trial, least in result.trials.groupby("trial").minimal_width.first().items():
        assert least > 256
        radius = {"max_bias": 30_000, "trial": trial}
        verdicts = [
            sep.verify(*built_in(data), network=sep.random_network(2, n, **radius)).verdict
            for n in (least - 1, least)
        ]
        assert verdicts == ["inseparable", "separable"]


def test_random_labels_follow_covers_formula():
    settings = {"width": "14:26:3", "max_bias": 0, "activation": "leaky", "leak": 0.5}
    summary = sweep("gaussian:60,points=40", **settings, random_labels=True, trials=400).summary
    for width, count in zip(summary.width, summary.separable, strict=True):
        assert stats.binomtest(count, 400, stats.binom.cdf(width, 39, 0.5)).pvalue > 0.002


def test_a_trial_is_the_same_in_any_grid():
    common = {"metrics": "accuracy,margin", "seed": 5}
    keys = ["depth", "width", "trial"]
    small = sweep(SMALL, width=12, depth=[1, 2], trials=4, **common).trials.set_index(keys)
    large = sweep(SMALL, width=[8, 12, 70], depth=[3, 2, 1], trials=6, **common).trials
    columns = ["verdict", "accuracy", "margin_lower", "margin_upper"]
    assert large.set_index(keys).loc[small.index, columns].equals(small[columns])
    assert small.verdict.nunique() == 2


def test_the_summary_follows_from_the_trials():
    result = sweep(SMALL, width=[2, 16, 40], depth=[1, 2], trials=9, metrics="accuracy,margin,svm")
    trials, values_signs = result.trials, built_in(SMALL)
    for point in result.summary.itertuples():
        own = trials[(trials.depth == point.depth) & (trials.width == point.width)]
        assert point.separable == (own.verdict == "separable").sum()
        assert point.svm_separable == (own.svm_verdict == "separable").sum() <= point.separable
        assert point.accuracy == pytest.approx(own.accuracy.mean(), abs=1e-6)
        exact = stats.binomtest(point.separable, 9).proportion_ci()
        assert (point.ci_low, point.ci_high) == pytest.approx(exact, abs=1e-6)
        if point.separable:
            assert point.margin_median == own.margin_lower.quantile(0.5, interpolation="lower")
    assert trials.accuracy.min() >= 2 / 3
    assert ((trials.accuracy == 1) == (trials.verdict == "separable")).all()
    last = trials.dropna(subset="margin_lower").iloc[-1]
    margin = sep.max_margin(*values_signs, network=result.network(int(last.row)))
    assert last.margin_lower <= margin.lower <= margin.upper <= last.margin_upper


def test_undecided_trials_are_counted_on_their_own():
    summary = sweep(SMALL, width=[5, 30], depth=[1, 2], trials=3, time_limit=0).summary
    found = summary[["undecided", "separable", "ci_low", "ci_high"]].values.tolist()
    assert found == [[3, 0, 0, 1]] * 4


def test_arrays_of_any_kind_give_the_same_trials():
    values, signs = built_in(SMALL)
    grid = {"width": np.arange(10, 30, 5), "depth": range(1, 3), "trials": 3}
    expected = sweep(SMALL, **grid).trials.verdict
    for X in (values.tolist(), sparse.csr_array(values)):
        assert sweep(X, np.where(signs > 0, "b", "a"), **grid).trials.verdict.equals(expected)


def test_a_trial_is_the_network_that_random_network_draws():
    result = sweep(SMALL, layers=[5, 3], seed=7, trials=3)
    radius = result.summary.max_bias[0]
    assert result.network(2) == sep.random_network(2, [5, 3], radius=radius, seed=7, trial=2)


def test_intervals_at_their_edges():
    assert binomial_interval(0, 10) == pytest.approx((0, 1 - 0.025**0.1))
    assert binomial_interval(3, 10, unknown=7)[1] == 1
    assert quantile_interval(range(10), 0.95)[1] == math.inf
    assert quantile_interval(range(1, 1001), 0.95, alpha=0.1) == (938, 962)


def test_the_widths_on_gs22s_files(shared):
    for name, widths, expected in (("check20.csv", "1:80", 26), ("check21.csv", "90:150", 115)):
        trials = sweep(shared / "data" / name, width=widths, trials=60).trials
        assert trials.minimal_width.median() == pytest.approx(expected, abs=3)


def test_huge_numbers_are_decided_but_refused_for_the_svm():
    X, y = [[0.0], [1e250], [2e250]], [1, 0, 1]
    summary = sweep(X, y, width=[1, 60], trials=2, metrics="accuracy,margin").summary
    assert summary.separable.tolist() == [0, 2]
    with pytest.raises(sep.InputError, match="too large for the SVM"):
        sweep(X, y, width=3, trials=1, metrics="svm")


@pytest.mark.parametrize("width", [[1, 2], [3, 12, 40], [200, 5000], "1:40"])
def test_a_time_limit_that_is_not_reached_changes_no_trial(width):
    free, limited = (sweep(SMALL, width=width, trials=4, time_limit=x) for x in (None, 1000))
    assert limited.trials.equals(free.trials)


def test_the_grid_is_decided_before_the_search_uses_up_the_time(monkeypatch):
    from separability.solver.warm_start import WarmStartSolver

    grid, prove = [2, 60, 200], WarmStartSolver._prove

    def slow_off_the_grid(solver, points, proposal):
        if points.shape[1] not in grid:
            solver._budget._deadline = 0
        return prove(solver, points, proposal)

    monkeypatch.setattr(WarmStartSolver, "_prove", slow_off_the_grid)
    result = sweep(SMALL, width=grid, trials=2, time_limit=1000, target=0.5)
    assert (result.summary.separable.tolist(), result.undecided) == ([0, 2, 2], 0)
    assert result.trials.minimal_width.isna().all()
    assert result.widths[["width", "method"]].values.tolist() == [[60, "grid"]]


def test_a_time_limit_that_is_far_off_adds_no_proof(monkeypatch):
    from separability.solver.warm_start import WarmStartSolver

    proofs, prove = [], WarmStartSolver._prove
    monkeypatch.setattr(WarmStartSolver, "_prove", lambda *call: proofs.append(1) or prove(*call))
    sweep(SMALL, width="1:200", trials=3, time_limit=1000)
    assert len(proofs) == 2 * 3


@pytest.mark.parametrize(("time_limit", "method"), [(0, "grid"), (None, "order statistic")])
def test_an_empty_width_is_an_order_statistic_only_if_it_lies_beyond_the_grid(time_limit, method):
    with warnings.catch_warnings(action="ignore"):
        widths = sweep(SMALL, width=[1, 2], trials=3, target=0.5, time_limit=time_limit).widths
    assert (widths.width.isna().all(), widths.method[0]) == (True, method)
