"""Targets, predictions, gains, several classes, figures, and folders that grow or are damaged."""

import gc
import inspect
import pickle
import shutil
import warnings
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

import separability as sep
from separability.features.networks.distribution import NetworkDistribution
from separability.questions.folder import FigureWarning
from separability.questions.page import Image
from separability.questions.sweep.plot import SweepPicture
from separability.questions.sweep.predicted import random_layers
from separability.questions.sweep.spec import KEYS, METRICS
from separability.questions.sweep.trials import CurveJob
from tests.cli.running import run
from tests.questions.test_sweep_command import SMALL, replays, rows


@pytest.fixture
def undrawn(monkeypatch):
    """Skip the drawing, which takes most of a small sweep's time."""
    monkeypatch.setattr("separability.questions.folder._write_figure", lambda *_: Image("", b""))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name[0] != "."}


def test_every_key_of_a_spec_is_a_typed_keyword():
    parameters = inspect.signature(sep.sweep).parameters
    assert set(KEYS) <= set(parameters)
    assert all(p.kind != p.VAR_KEYWORD and p.annotation != p.empty for p in parameters.values())


def test_widths_are_order_statistics_of_the_minimal_widths():
    result = sep.sweep(SMALL, width=[2, 300], trials=100, target=[0.5, 0.99], jobs=1)
    least = sorted(result.trials.minimal_width[::2])
    median, rare = result.to_json()["widths"]
    names = ("width_low", "width", "width_high")
    assert [median[name] for name in names] == [least[39], least[49], least[60]]
    assert (rare["width"], rare["width_high"]) == (least[98], None)  # 100 trials bound no 99% width
    assert result.widths.width.tolist() == [least[49], least[98]]
    assert set(result.widths.method) == {"order statistic"}


def test_widths_of_deep_or_undecided_curves_claim_no_more_than_was_measured():
    (deep,) = sep.sweep(SMALL, width=[1, 90], depth=2, trials=9, target=0.5, jobs=1).widths.iloc
    assert (deep.width_low, deep.width, deep.width_high) == (2, 90, 90)
    assert deep.method == "grid"
    unknown = sep.sweep(SMALL, width=[1, 90], trials=9, target=0.5, time_limit=0, jobs=1)
    (row,) = unknown.to_json()["widths"]
    assert (row["width_low"], row["width"], row["width_high"]) == (1, None, None)


def test_the_prediction_follows_the_measured_width():
    settings = {"activation": "cos", "gain": 1 / 64, "metrics": "predicted", "target": 0.5}
    result = sep.sweep(SMALL, width="1:24", trials=60, jobs=1, **settings)
    (row,) = result.widths.iloc
    assert abs(row.predicted_width - row.width) <= 2
    assert result.summary.width[result.summary.predicted >= 0.5].min() == row.predicted_width
    legend = result.plot(Figure().subplots()).get_legend()
    assert [text.get_text() for text in legend.get_texts()] == ["measured", "predicted (no bound)"]


def test_the_gain_belongs_to_the_first_predicted_layer_alone():
    distribution = NetworkDistribution(3, 3, bias="positive", activation="tanh", gain=0.25)
    layers = random_layers(distribution, 2)
    assert [(layer.biases, layer.gain) for layer in layers] == [((0, 6), 0.25), ((0, 2), 1)]


def test_a_curve_without_a_prediction_says_why():
    with pytest.warns(UserWarning, match="no prediction: the layers differ in width"):
        result = sep.sweep(SMALL, layers=[3, 4], trials=1, metrics="predicted", jobs=1)
    assert result.summary.predicted.isna().all()


def test_the_gain_is_a_column_only_if_some_gain_is_not_1(tmp_path, undrawn):
    assert "gain" not in sep.sweep(SMALL, width=2, gain=1, trials=1, jobs=1).trials
    grid = {"width": [1, 30], "activation": "tanh", "gain": "0.5,2"}
    result = sep.sweep("moons:points=30", trials=1, jobs=1, out=tmp_path, **grid)
    assert (result.trials.gain.tolist(), result.varying) == ([0.5, 0.5, 2, 2], ["width", "gain"])
    assert [replays(tmp_path, row) for row in (0, 3)] == ["inseparable", "separable"]


@pytest.mark.parametrize("settings", [{}, {"depth": 2}, {"random_labels": True}])
def test_several_classes_get_the_verdicts_of_verify(tmp_path, settings, undrawn):
    path, out = tmp_path / "three.csv", tmp_path / "out"
    path.write_text("x,z,y\n" + "".join(f"{k / 2},{k * k % 7},{'abc'[k % 3]}\n" for k in range(12)))
    result = sep.sweep(
        path, width=[2, 60], trials=1, metrics="accuracy", out=out, jobs=1, **settings
    )
    assert [replays(out, row) for row in (0, 1)] == ["inseparable", "separable"]
    assert 0.3333 <= result.summary.accuracy[0] < result.summary.accuracy[1] == 1
    if not settings:
        least = result.trials.minimal_width[0]
        verdicts = [sep.verify(path, width=int(width)).verdict for width in (least - 1, least)]
        assert verdicts == ["inseparable", "separable"]
        with pytest.raises(sep.InputError, match="a margin is for two"):
            sep.sweep(path, width=2, metrics="margin")


def test_more_trials_extend_a_folder_to_the_bytes_of_a_fresh_run(tmp_path):
    title = "Income $50k_vs_$100k \x1b[31m<i>"
    settings = {"width": "4,8,16", "target": 0.5, "title": title, "jobs": 1}
    first, counts = sep.sweep(SMALL, trials=2, out=tmp_path / "a", **settings), []
    sep.sweep(SMALL, trials=5, out=tmp_path / "a", progress=lambda *c: counts.append(c), **settings)
    sep.sweep(SMALL, trials=5, out=tmp_path / "b", **settings)
    files = contents(tmp_path / "a")
    assert (counts[0], files) == ((2, 5), contents(tmp_path / "b"))
    assert (first.summary.trials[0], first.trials.row.tolist()) == (2, list(range(6)))
    assert files["figure.pdf"].startswith(b"%PDF")
    assert rb"Income $50k_vs_$100k \x1b[31m&lt;i&gt;" in files["index.html"]
    assert b"$50k_vs_$100k" in files["figure.svg"]
    assert not any(b"\x1b" in files[name] for name in ("index.html", "figure.svg", "spec.toml"))
    with pytest.raises(sep.InputError, match="it has 5, which can only rise"):
        sep.sweep(SMALL, trials=4, out=tmp_path / "a", **settings)


def test_a_folder_of_the_release_is_extended(tmp_path, undrawn):
    old = shutil.copytree(Path(__file__).parents[1] / "release/samples/finished", tmp_path / "old")
    for out in (old, tmp_path / "new"):
        sep.sweep(spec=old / "spec.toml", trials=5, out=out, jobs=1)
    verdicts = [[row["verdict"] for row in rows(f / "trials.csv")] for f in (old, tmp_path / "new")]
    assert verdicts[0] == verdicts[1]
    assert (old / "run.json").read_bytes() == (tmp_path / "new/run.json").read_bytes()


def test_an_interrupted_extension_leaves_the_folder_whole(tmp_path, undrawn):
    def interrupt(done, total):
        if done > 2:
            raise KeyboardInterrupt

    result = sep.sweep(SMALL, width=[3, 9], trials=2, target=0.5, out=tmp_path, jobs=1)
    before = contents(tmp_path)
    with pytest.raises(KeyboardInterrupt):
        sep.sweep(SMALL, width=[3, 9], trials=9, out=tmp_path, jobs=1, progress=interrupt)
    assert contents(tmp_path) == before
    sep.sweep(SMALL, width=[3, 9], trials=9, out=tmp_path, jobs=1)
    assert (len(result.widths), (tmp_path / "widths.csv").exists()) == (1, False)


@pytest.mark.parametrize("damage", [b"", b'{"format": 1, "comm', b'{"format": 1}', b"\xff[]"])
def test_a_damaged_record_costs_no_trial(tmp_path, monkeypatch, damage, undrawn):
    settings = {"width": 5, "trials": 3, "out": tmp_path, "jobs": 1}
    sep.sweep(SMALL, **settings)
    before = contents(tmp_path)
    (tmp_path / "run.json").write_bytes(damage)
    monkeypatch.delattr(CurveJob, "run")
    for other in ({"seed": 1}, {"trials": 2}):
        with pytest.raises(sep.InputError, match="would be lost"):
            sep.sweep(SMALL, **settings | other)
    sep.sweep(SMALL, **settings)
    assert contents(tmp_path) == before


def test_names_stay_text_and_numbers_read_back_exactly(tmp_path):
    paths = [tmp_path / name for name in ("NA", "_$a_b_c$")]
    for path in paths:
        path.write_text("x,y\n0,a\n1,b\n3,a\n")
    biases = np.random.default_rng(0).random(2).tolist()
    result = sep.sweep(data=paths, width=[1, 2, 4, 8], max_bias=biases, trials=1, jobs=1)
    assert set(result.summary.data) == {"NA", "_$a_b_c$"}
    assert (set(result.trials.max_bias), result.summary.layers.isna().all()) == (set(biases), True)
    axes = result.plot(Figure().subplots())
    axes.figure.draw_without_rendering()
    assert sum("_$a_b_c$" in text.get_text() for text in axes.get_legend().get_texts()) == 2
    ticks = [tick.get_text() for tick in axes.get_xticklabels()]
    assert (axes.get_xscale(), ticks) == ("log", ["1", "2", "4", "8"])


def test_a_pickled_sweep_keeps_its_trials_after_its_temporary_folder_is_gone():
    result = sep.sweep(SMALL, width=[3, 40], trials=2, target=0.5, jobs=1)
    pickled, folder = pickle.dumps(result), result._files["trials.csv"].parent
    trials, facts, network = result.trials, result.to_json(), result.network(3)
    del result
    gc.collect()
    assert not folder.exists()
    loaded = pickle.loads(pickled)
    assert loaded.trials.equals(trials)
    assert (loaded.to_json(), loaded.network(3)) == (facts, network)


def test_a_replay_pickles(tmp_path, undrawn):
    sep.sweep(SMALL, width=3, trials=1, out=tmp_path, jobs=1)
    replayed = sep.replay(tmp_path, 0)
    assert pickle.loads(pickle.dumps(replayed)) == replayed


def test_a_failed_figure_costs_the_command_nothing_else(tmp_path, monkeypatch):
    monkeypatch.setattr(SweepPicture, "fill", lambda *_: 1 / 0)
    with warnings.catch_warnings():
        warnings.simplefilter("always", FigureWarning)
        done = run("sweep", SMALL, "--width", "3,9", "--trials", 2, "--jobs", 1, "--out", tmp_path)
    assert (done.status, "2 grid points" in done.out) == (0, True)
    assert "Wrote summary.csv, trials.csv and index.html" in done.out
    assert f"warning: a figure could not be drawn, so {tmp_path / 'figure.png'}" in done.err


@pytest.mark.filterwarnings("ignore:a curve has no prediction")
def test_the_page_explains_every_column_of_every_metric(tmp_path, undrawn):
    pytest.importorskip("sklearn")
    settings = {"metrics": METRICS, "target": 0.5, "gain": 2, "activation": "tanh"}
    result = sep.sweep(SMALL, layers=[3, 4], trials=1, out=tmp_path, jobs=1, **settings)
    page = (tmp_path / "index.html").read_text()
    assert all(f"<dt>{name}</dt>" in page for name in (*result.summary, *result.widths))
    assert all(f"<dt>{name}</dt>" in page for name in result.trials)


def test_the_command_prints_the_results_json(tmp_path, undrawn):
    printed = run(
        "sweep",
        SMALL,
        "--width",
        "3,9",
        "--target",
        "0.5",
        "--out",
        tmp_path,
        "--json",
        "--jobs",
        1,
    )
    result = sep.sweep(SMALL, width=[3, 9], target=0.5, out=tmp_path)
    assert printed.json == {"file": SMALL} | result.to_json()


def test_the_hinge_loss_is_that_of_verify_and_falls_to_zero_at_the_minimal_width():
    result = sep.sweep(SMALL, width=[2, 6, 200], trials=3, metrics="hinge_loss", jobs=1)
    for row in result.trials.itertuples():
        found = sep.verify(SMALL, network=result.network(row.row), hinge_loss=True).hinge_loss
        assert row.hinge_loss == pytest.approx(float(found.upper), rel=2e-6)
        assert (row.hinge_loss == 0) == (row.verdict == "separable")
    means, summary = result.trials.groupby("width").hinge_loss.mean(), result.summary
    assert summary.hinge_loss.tolist() == pytest.approx(means.tolist(), rel=1e-6)
    assert summary.hinge_loss.is_monotonic_decreasing
    assert summary.hinge_loss_low[0] < summary.hinge_loss[0] < summary.hinge_loss_high[0]


def test_a_hinge_loss_that_is_not_settled_is_left_empty():
    result = sep.sweep(SMALL, width=3, trials=2, metrics="hinge_loss", time_limit=0, jobs=1)
    assert result.trials.hinge_loss.isna().all()
    (row,) = result.to_json()["summary"]
    assert (row["hinge_loss"], row["hinge_loss_low"], row["hinge_loss_high"]) == (None, 0, 1)
