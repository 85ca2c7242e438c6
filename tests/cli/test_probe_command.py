"""`separability probe`: the files that it takes and writes, and what it prints."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import separability as sep
from tests.cli.running import run

Y = np.arange(30) % 2
NOISE = np.random.default_rng(0).standard_normal((30, 3))
SIGNAL = NOISE + 9 * Y[:, None]
QUICK = "--controls", 3, "--projections", 0


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    arrays = {
        "noise": NOISE,
        "signal": SIGNAL,
        "y": Y,
        "ids": np.arange(30) // 2,
        "stack": [NOISE, SIGNAL],
        "square": np.zeros((30, 30, 2)),
        "tokens": np.zeros((2, 30, 4, 3)),
        "short": NOISE[1:],
        "coded": np.c_[NOISE, Y],
    }
    for name, values in arrays.items():
        np.save(name, values)
    np.savez("stack", states=[NOISE, SIGNAL], y=Y, prompt=np.arange(30) // 2)
    np.savez("bare", noise=NOISE, signal=SIGNAL)
    np.savez("whole", noise=NOISE, topic=Y, signal=SIGNAL)
    np.savez("uneven", noise=NOISE, signal=SIGNAL[1:], labels=Y)
    for name, X, y in ("noise", NOISE, Y), ("signal", SIGNAL, Y), ("flipped", NOISE, 1 - Y):
        pd.DataFrame(X, columns=list("abc")).assign(label=y).to_csv(f"{name}.csv", index=False)


@pytest.mark.parametrize(
    "given",
    [
        "noise.npy signal.npy --labels y.npy",
        "bare.npz --labels y.npy",
        "whole.npz",
        "whole.npz --folds 3 --groups ids.npy",
        "whole.npz --label topic",
        "noise.csv signal.csv",
    ],
)
def test_each_kind_of_input_gives_the_same_layers(given):
    outcome = run("probe", *given.split(), *QUICK, "--json")
    assert (outcome.status, outcome.err) == (0, "")
    found = [(row["layer"], row["columns"], row["verdict"]) for row in outcome.json["layers"]]
    assert found == [("noise", 3, "inseparable"), ("signal", 3, "separable")]


@pytest.mark.parametrize("given", ["stack.npy --labels y.npy", "stack.npz --groups prompt"])
def test_stacked_layers_are_read_as_layers(given):
    outcome = run("probe", *given.split(), *QUICK, "--json")
    assert (outcome.status, outcome.err) == (0, "")
    assert [row["verdict"] for row in outcome.json["layers"]] == ["inseparable", "separable"]


def test_copies_of_rows_with_random_labels_are_no_finding():
    path = Path(__file__).parents[1] / "advice" / "probe_repeated_rows.npz"
    found = run("probe", path, "--projections", 0, "--json").json
    row = found["layers"][0]
    assert (row["groups"], row["controls_separable"], row["cover_chance"]) == (40, 20, 1)
    assert row["held_out_low"] < 0.5 < row["held_out_high"]
    assert "reflects the number of rows" in found["advice"]


@pytest.mark.slow
def test_the_folder_holds_the_functions_table_and_a_figure():
    assert run("probe", "whole.npz", "--out", "out").status == 0
    written, table = pd.read_csv("out/layers.csv"), sep.probe("whole.npz").table
    pd.testing.assert_frame_equal(*(t.drop(columns=["note", "limit"]) for t in (written, table)))
    assert Path("out/layers.png").read_bytes().startswith(b"\x89PNG")


def test_a_saved_network_gives_a_row_for_each_layer():
    sep.random_network(3, 6, depth=2, radius=9, activation="tanh").save("net.json")
    outcome = run("probe", "signal.csv", "--network", "net.json", *QUICK, "--json")
    assert [row["columns"] for row in outcome.json["layers"]] == [6, 6]


def test_identical_rows_come_first_and_an_unused_array_is_named():
    np.savez("tied", a=SIGNAL[[0, 0, *range(2, 30)]], b=SIGNAL, labels=Y, ids=np.arange(30))
    outcome = run("probe", "tied.npz", *QUICK)
    assert outcome.out.startswith("In 'a', rows 0")
    assert outcome.err.count("warning") == outcome.err.count("left out 'ids'") == 1


def test_a_time_limit_has_its_own_status():
    outcome = run("probe", "whole.npz", "--time-limit", 0, "--out", "out")
    assert outcome.status == 3
    assert set(pd.read_csv("out/layers.csv")["verdict"]) == {"undecided"}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("bare.npz", "--labels"),
        ("coded.npy coded.npy", "--labels"),
        ("uneven.npz", "layer 'signal'"),
        ("noise.npy short.npy --labels y.npy", "layer 'short'"),
        ("noise.csv flipped.csv", "different labels at line 2"),
        ("square.npy --labels y.npy", "which of the first two axes"),
        ("tokens.npy --labels y.npy", "pool the tokens"),
        ("stack.npy", "--labels"),
        ("noise.csv --groups promt", "--groups"),
        ("whole.npz --folds 1", "--folds is 1"),
        ("absent.npy --labels y.npy", "absent.npy"),
        ("whole.npz --controls -1", "--controls is -1"),
    ],
)
def test_bad_input_is_refused_before_work_starts(given, message):
    outcome = run("probe", *given.split(), "--out", "out")
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err
    assert not Path("out").exists()


def test_another_programs_table_is_not_overwritten():
    Path("layers.csv").write_text("mine")
    assert run("probe", "whole.npz", "--out", ".").status == 2
    assert Path("layers.csv").read_text() == "mine"
