"""Held-out accuracy in a sweep, with groups and folds."""

import numpy as np
import pandas as pd
import pytest

import separability as sep
from tests.cli.running import run
from tests.questions.test_sweep_results import undrawn  # noqa: F401

pytestmark = [pytest.mark.usefixtures("undrawn"), pytest.mark.filterwarnings("ignore:many rows")]
DRAWS = np.random.default_rng(0)
GROUPS = np.repeat(np.arange(30), 4)
X = DRAWS.normal(size=(30, 12))[GROUPS] + 0.01 * DRAWS.normal(size=(120, 12))
Y = DRAWS.integers(2, size=30)[GROUPS]
SETTINGS = {"width": 60, "trials": 2, "metrics": "held_out", "jobs": 1}


@pytest.mark.parametrize("labels", [Y, GROUPS % 3], ids=["two classes", "three"])
def test_a_trial_has_the_accuracy_that_probe_gives_its_features(labels):
    result = sep.sweep(X, labels, **SETTINGS)
    layers = {str(row): result.network(row)(X) for row in range(2)}
    probed = sep.probe(layers, labels, projections=0, controls=0).table.held_out_accuracy
    assert result.trials.held_out_accuracy.tolist() == pytest.approx(probed.tolist(), abs=1e-6)
    assert result.summary.held_out_accuracy[0] == pytest.approx(probed.mean(), abs=1e-6)


def test_coin_tosses_for_groups_are_not_learnt_once_the_groups_are_given():
    with pytest.warns(UserWarning, match="many rows nearly repeat"):
        assert sep.sweep(X, Y, **SETTINGS).summary.held_out_accuracy[0] > 0.9
    (row,) = sep.sweep(X, Y, groups=GROUPS, **SETTINGS | {"trials": 8}).to_json()["summary"]
    assert row["held_out_low"] < 0.5 < row["held_out_high"]
    assert row["held_out_high"] - row["held_out_low"] > 0.3  # 30 groups, however many trials


def test_columns_and_files_of_groups_and_folds_resume_and_replay(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = pd.DataFrame(X).add_prefix("x").assign(prompt=GROUPS, label=Y)
    frame.to_csv("data.csv", index=False)
    np.save("folds.npy", folds := np.where(GROUPS < 20, -1, 0))
    command = ["sweep", "data.csv", "--width=60", "--metrics=held_out", "--jobs=1", "--out=out"]
    answer = run(*command, "--trials=2", "--groups=prompt", "--folds=folds.npy")
    assert "12 columns; 40 rows held out in 1 fold, with each of 30 groups" in answer.out
    assert "differs in its folds" in run(*command, "--trials=2", "--groups=prompt").err
    monkeypatch.chdir("out")
    stored = sep.sweep(spec="spec.toml", jobs=1).trials.held_out_accuracy
    in_memory = sep.sweep("../data.csv", groups="prompt", folds=folds, out="again", **SETTINGS)
    assert in_memory.trials.held_out_accuracy.equals(stored)
    for folder in ".", "again":
        assert sep.replay(folder, 1).network.dimension == 12
    with pytest.raises(sep.InputError, match="lacks its folds"):
        sep.sweep(spec="again/spec.toml")


def test_built_in_data_random_labels_and_no_time():
    settings = SETTINGS | {"width": 4, "trials": 12, "folds": 2}
    tiny = sep.sweep("gaussian:2,points=4", random_labels=True, **settings)
    assert tiny.trials.held_out_accuracy.between(0, 1).all()
    assert sep.sweep(X, Y, time_limit=0, **settings).summary.held_out_accuracy.isna().all()


def test_groups_need_the_metric():
    with pytest.raises(sep.InputError, match="groups is for the metric held_out"):
        sep.sweep(X, Y, width=3, groups=GROUPS)
