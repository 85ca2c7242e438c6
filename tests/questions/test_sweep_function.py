"""Sweeps over the networks or the features that a user's function makes."""

import pickle
import threading
import time
import warnings
from itertools import count, product
from types import SimpleNamespace

import ml_dtypes
import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import sparse

import separability as sep
from separability.questions.sweep import function_trials
from separability.questions.sweep.function import trial_seed
from tests.features.test_standardize import INCOMES
from tests.questions.test_sweep_results import contents, undrawn  # noqa: F401
from tests.questions.test_sweep_workers import stored

pytestmark = pytest.mark.usefixtures("undrawn")
X = np.random.default_rng(0).normal(size=(24, 2))
Y = (X**2).sum(axis=1) > 1.2
SMALL = {"width": [2, 30], "trials": 4, "jobs": 1}


def he(width, seed, activation="relu"):
    draws = np.random.default_rng(seed)
    return sep.Network([(draws.normal(size=(width, 2)), draws.normal(size=width))], activation)


def features(width, seed):
    return he(width, seed)(X)


def test_each_row_has_the_verdict_of_what_the_function_made():
    calls = []

    def shrinking(width, seed):
        calls.append((width, seed))
        return he(32 - width, seed)

    result = sep.sweep(X, Y, network=shrinking, metrics="margin,hinge_loss", target=0.5, **SMALL)
    assert result.summary.separable.tolist() == [4, 0]  # nothing nests
    assert result.trials.minimal_width.isna().all()
    assert result.summary.activation.isna().all()
    assert result.widths.method[0] == "grid"
    assert {type(number) for call in calls for number in call} == {int}
    assert len({seed for _, seed in calls}) == 4
    for row, call in enumerate(list(calls)):
        assert result.network(row) == shrinking(*call)
        assert sep.verify(X, Y, network=shrinking(*call)).verdict == result.trials.verdict[row]
    assert pickle.loads(pickle.dumps(result)).network(3) == result.network(3)


@pytest.mark.parametrize("labels", [Y, np.arange(24) % 3], ids=["two classes", "three"])
def test_true_features_do_not_separate_where_rounded_ones_do_with_a_warning(labels):
    def linear(width, seed):
        return he(width, seed, "linear")

    settings = {"width": 40, "trials": 2, "jobs": 1}
    assert sep.sweep(X, labels, network=linear, **settings).summary.separable[0] == 0
    with pytest.warns(UserWarning, match="2 of the 2 separations may rest on rounding"):
        sep.sweep(X, labels, network=lambda *call: linear(*call)(X), **settings)


@pytest.mark.slow
def test_features_in_bfloat16_are_known_to_be_coarsely_rounded():
    def coarse(width, seed):
        return he(width, seed, "linear")(X).astype(ml_dtypes.bfloat16)

    with pytest.warns(UserWarning, match="may rest on rounding"):
        sep.sweep(X, Y, network=coarse, width=40, trials=1, jobs=1)
    with pytest.warns(UserWarning, match="rounding"):
        sep.verify(coarse(40, 0), Y)


def test_features_have_a_row_for_each_row_of_the_input_even_if_some_are_left_out():
    labels = np.where(np.arange(24) < 4, "other", Y.astype(str))
    for form in np.asarray, sparse.coo_array, np.ndarray.tolist:
        settings = {"network": lambda *call, form=form: form(features(*call)), **SMALL}
        result = sep.sweep(X, labels, positive="True", negative="False", **settings)
        assert result.summary.separable.tolist() == [0, 4]


@pytest.mark.slow
def test_a_fitted_mlp_is_read_as_its_hidden_layers():
    MLPClassifier = pytest.importorskip("sklearn.neural_network").MLPClassifier

    def trained(width, seed):
        return MLPClassifier([width], random_state=seed).partial_fit(X, Y, classes=[False, True])

    assert sep.sweep(X, Y, network=trained, **SMALL).network(1).widths == (30,)
    settings = SMALL | {"network": trained, "metrics": "held_out", "trials": 1}
    with pytest.warns(UserWarning, match="trained gives trained networks.*fold -1"):
        sep.sweep(X, Y, **settings)
    with warnings.catch_warnings(action="error"):
        sep.sweep(X, Y, folds=np.arange(24) % 2 - 1, **settings)


@pytest.mark.slow
@pytest.mark.parametrize("function", [he, features])
def test_held_out_rows_are_said_not_to_be_kept_from_the_function(function):
    settings = SMALL | {"network": function, "metrics": "held_out", "trials": 1}
    with warnings.catch_warnings(action="error"):
        result = sep.sweep(X, Y, **settings)
        set_aside = sep.sweep(X, Y, folds=np.arange(24) % 2 - 1, **settings)
    assert f"assumes that {function.__name__} does not train" in result.notes[-1]
    assert result.notes[-1] in repr(result)
    assert "assumes" not in repr(set_aside)


def test_a_folder_resumes_only_with_a_function_that_gives_what_was_stored(tmp_path):
    def sweep(function, trials, out=tmp_path / "grown"):
        sep.sweep(X, Y, network=function, out=out, **SMALL | {"trials": trials})
        return contents(out)

    before = sweep(he, 3)
    for odd_one in product(SMALL["width"], [trial_seed(0, trial) for trial in range(3)]):
        with pytest.raises(sep.InputError, match="no longer gives what was stored"):
            sweep(lambda *call, odd=odd_one: he(*call, "step" if call == odd else "relu"), 5)
    with pytest.raises(sep.InputError, match="another spec"):
        sweep(None, 5)
    assert contents(tmp_path / "grown") == before
    assert sweep(he, 5) == sweep(he, 5, tmp_path / "fresh")


@pytest.mark.parametrize(
    ("trials", "repeated", "named"), [(31, (0, 15, 30), "trials 0, 15 and 30"), (2, [0], "trial 0")]
)
def test_a_slow_function_is_repeated_on_a_tenth_of_the_trials(
    tmp_path, monkeypatch, trials, repeated, named
):
    calls, settings = [], SMALL | {"trials": trials, "out": tmp_path}
    with monkeypatch.context() as patch:  # each call seems to take 10 seconds
        patch.setattr(function_trials, "time", SimpleNamespace(monotonic=count(0, 10).__next__))
        sep.sweep(X, Y, network=he, **settings)
    result = sep.sweep(X, Y, network=lambda *call: calls.append(call) or he(*call), **settings)
    assert f"only for {named}," in repr(result)
    assert calls == [(width, trial_seed(0, trial)) for trial in repeated for width in (2, 30)]
    with pytest.raises(sep.InputError, match="no longer gives what was stored"):
        sep.sweep(X, Y, network=lambda *call: he(*call, "step"), **settings)


def test_an_exception_names_the_width_and_the_seed_and_keeps_the_finished_trials(tmp_path):
    fatal = trial_seed(0, 13)

    def failing(width, seed):
        return 1 / 0 if (width, seed) == (30, fatal) else he(width, seed)

    settings = SMALL | {"trials": 40, "out": tmp_path}
    with pytest.raises(sep.InputError, match=f"width=30, seed={fatal}.*ZeroDivision") as caught:
        sep.sweep(X, Y, network=failing, **settings)
    assert isinstance(caught.value.__cause__, ZeroDivisionError)
    assert stored(tmp_path) == 13
    assert len(sep.sweep(X, Y, network=he, **settings).trials) == 80


def test_replay_and_the_spec_say_that_they_need_the_function(tmp_path):
    sep.sweep("rings:2,points=30", network=he, out=tmp_path, **SMALL)
    with pytest.raises(sep.InputError, match=rf"function\(30, {trial_seed(0, 1)}\)"):
        sep.replay(tmp_path, 3)
    with pytest.raises(sep.InputError, match="network=function"):
        sep.sweep(spec=tmp_path / "spec.toml")
    assert len(sep.sweep(spec=tmp_path / "spec.toml", network=he, jobs=1).trials) == 8
    assert "function he(width, seed)" in (tmp_path / "index.html").read_text()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"network": he(2, 0)}, "takes a function"),
        ({"network": lambda width: None}, "TypeError.*but 2 were given$"),
        ({"network": he, "depth": 2}, "depth is for the built-in"),
        ({"network": he, "standardize": True}, "standardize is for the built-in"),
        ({"network": he, "metrics": "predicted"}, "have a prediction"),
        ({"network": lambda *_: None}, r"width=2, seed=\d+.*NoneType"),
        ({"network": lambda *_: X.T}, "a row for each of the 24 rows"),
        ({"network": lambda *_: X * np.nan}, "width=2.*48 NaN"),
        ({"network": lambda *_: [[1, None]] * 24}, "not numbers"),
        ({"network": lambda *_: Y.astype(str)}, "not numbers"),
        ({"network": lambda *_: sep.Network([([[1]], [0])])}, "width=2.*takes 1 columns"),
    ],
)
def test_refusals(settings, message):
    with pytest.raises(sep.InputError, match=message):
        sep.sweep(X, Y, **SMALL | settings)


def test_a_function_that_ignores_its_seed_is_noticed():
    with pytest.warns(UserWarning, match="only 1 distinct result in 4 trials"):
        sep.sweep(X, Y, network=lambda width, _: he(width, 0), **SMALL)
    result = sep.sweep(X, Y, network=lambda width, _: he(width, None), **SMALL)
    with pytest.raises(sep.InputError, match="draws without its seed"):
        result.network(0)


def test_two_sweeps_on_one_plot_differ_in_label_and_colour():
    axes = Figure().subplots()
    for function in he, features:
        sep.sweep(X, Y, network=function, **SMALL).plot(ax=axes)
    assert [line.get_label() for line in axes.lines] == ["he", "features"]
    assert axes.lines[0].get_color() != axes.lines[1].get_color()


@pytest.mark.slow
def test_processes_and_a_clusters_threads_give_the_same_trials(tmp_path):
    distributed = pytest.importorskip("distributed")

    def globally_seeded(width, seed):
        np.random.seed(seed)
        time.sleep(0.01)  # so that another thread gets its turn
        return he(width, np.random.randint(2**31))

    def trials(function=globally_seeded, **where):
        result = sep.sweep(X, Y, network=function, metrics="hinge_loss", **SMALL | where)
        return result.trials.to_csv()

    expected, lock = trials(), threading.Lock()
    assert trials(jobs=2) == expected
    with pytest.raises(sep.InputError, match=r"cannot be sent.*jobs=1"):
        trials(lambda *call: lock and he(*call), jobs=2)
    local = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None}
    in_process = {"processes": False, "protocol": "tcp://", "threads_per_worker": 2}
    with distributed.LocalCluster(n_workers=1, **local, **in_process) as cluster:
        trials(out=tmp_path, trials=2)
        assert trials(out=tmp_path, scheduler=cluster.scheduler_address) == expected
        with pytest.raises(sep.InputError, match="no longer gives what was stored"):
            trials(he, out=tmp_path, scheduler=cluster.scheduler_address)
        with pytest.raises(sep.InputError, match=r"width=2, seed=\d+.*KeyError"):
            trials(lambda width, _: {}[width], scheduler=cluster.scheduler_address)


def test_a_standardized_sweep_draws_the_networks_of_verify_and_replays(tmp_path):
    settings = {"width": [3, 60], "trials": 3, "jobs": 1}
    with pytest.warns(UserWarning, match="try standardize=True"):
        assert sep.sweep(INCOMES, **settings).summary.separable.tolist() == [0, 0]
    with warnings.catch_warnings(action="error"):
        result = sep.sweep(INCOMES, standardize=True, out=tmp_path / "file", **settings)
    assert result.summary.separable.tolist() == [0, 3]
    assert result.network(3) == sep.verify(INCOMES, width=60, trial=1, standardize=True).network
    sep.sweep("moons:2,points=30", standardize=True, out=tmp_path / "built-in", **settings)
    for folder in "file", "built-in":
        again = sep.replay(tmp_path / folder, 3)
        assert again.verdict == again.recorded == "separable"
        sep.check(again.certificate, again.data)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, np.ndarray.tolist])
@pytest.mark.parametrize("gap", [np.nan, -np.inf])
def test_features_with_gaps_get_no_advice_that_is_meant_for_the_data(form, gap):
    gaps = form(np.where(Y[:, None], gap, X))  # leaving these rows out would lose a class
    message = f"it has {2 * Y.sum()} NaN or infinite values; return finite numbers$"
    with pytest.raises(sep.InputError, match=message):
        sep.sweep(X, Y, network=lambda *_: gaps, **SMALL)
