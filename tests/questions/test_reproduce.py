"""The study's experiments, and the statistics that judge its claims."""

import csv
import math

import numpy as np
import pytest

import separability as sep
from separability.questions.reproduce import statistics
from separability.questions.reproduce.claims import CLAIMS
from separability.questions.reproduce.experiments import FIGURES, SPECS
from separability.questions.reproduce.statistics import Series
from separability.questions.sweep.spec import make_spec
from separability.questions.sweep.trials import CurveJob
from tests.cli.running import run


def rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_every_shipped_spec_is_valid_and_drawn():
    shipped = {path.stem: make_spec(path, {}) for path in SPECS.glob("*.toml")}
    assert set(shipped) == {name for names in FIGURES.values() for name in names}
    assert {spec.trials for name, spec in shipped.items() if name.startswith("figure")} == {1000}


@pytest.mark.slow
def test_the_whole_study_runs(tmp_path):
    pytest.importorskip("sklearn")
    done = run("reproduce", "--trials", "1", "--jobs", "1", "--out", tmp_path, "--json")
    assert (done.status, done.json["undecided"]) == (0, 0), done.err
    for number in range(1, 11):
        assert rows(tmp_path / f"figure{number:02}.csv")
    assert (tmp_path / "index.html").read_text().count("<img") == len(FIGURES) - 1
    claims = rows(tmp_path / "claims.csv")
    assert [row["id"] for row in claims] == [claim.id for claim in CLAIMS]
    assert len({row["id"] for row in claims}) == len(claims)
    # One trial is no evidence; only the timings have intervals that it can narrow.
    assert {row["verdict"] for row in claims if "saves-time" not in row["id"]} == {"unclear"}

    replayed = run("replay", tmp_path / "runs" / "figure08", "100", "--json").json
    assert replayed["verdict"] == replayed["recorded"]
    assert run("check", replayed["certificate"], replayed["data"]).status == 0


@pytest.mark.slow
def test_figures_share_trials_and_add_up_in_one_folder(tmp_path, monkeypatch):
    settings = {"trials": 2, "svm": False, "jobs": 1}
    assert "zero-bias-worst" in set(sep.reproduce(tmp_path, 10, **settings).id)
    monkeypatch.delattr(CurveJob, "run")  # figure 3's curve is among those of figure 10
    assert "zero-bias-worst" in set(sep.reproduce(tmp_path, [3], **settings).id)
    assert (tmp_path / "index.html").read_text().count("<img") == 2
    with pytest.raises(sep.InputError, match="differs in its trials"):
        sep.reproduce(tmp_path, 3, trials=3)


def test_a_study_goes_on_after_its_time_limit_and_a_damaged_record(tmp_path):
    budget, counts = sep.Budget(1000), []

    def run_out(done, total):
        counts.append(done)
        if len(counts) == 2:
            budget._deadline = 0

    settings = {"trials": 4, "svm": False, "jobs": 1, "progress": run_out}
    with pytest.raises(sep.LimitReached, match="finished trials are kept"):
        sep.reproduce(tmp_path, 3, time_limit=budget, **settings)
    (tmp_path / "run.json").write_text("{")
    sep.reproduce(tmp_path, 3, **settings)
    assert (counts[:3], counts[-1]) == ([0, 1, 1], 4)
    assert run("reproduce", "--trials", 4, "--time-limit", 0, "--out", tmp_path).status == 3


@pytest.mark.slow
def test_gs22s_files_are_compared_with_the_published_widths(tmp_path, shared):
    sep.reproduce(tmp_path, "gs22", trials=3, svm=False, gs22=shared / "data", jobs=1)
    assert [row["data"] for row in rows(tmp_path / "widths.csv")] == ["check20.csv", "check21.csv"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--figure", "11"], "the figure '11' is unknown"),
        (["--figure", "gs22"], "needs --gs22"),
        (["--gs22", "nowhere"], "does not exist"),
        (["--trials", "0"], "trials is 0"),
    ],
)
def test_bad_requests_are_refused_before_any_work(tmp_path, flags, message):
    refused = run("reproduce", *flags, "--out", tmp_path / "out")
    assert (refused.status, message in refused.err) == (2, True), refused.err
    assert not (tmp_path / "out").exists()


def coins(*chances, seed=0):
    values = np.random.default_rng(seed).random((1000, len(chances))) < chances
    return Series("width", tuple(range(1, len(chances) + 1)), values)


@pytest.mark.parametrize(
    ("first", "least", "verdict"),
    [
        ((0.5, 0.8, 0.5), 0, "holds"),
        ((0.2, 0.8, 0.8), 0, "fails"),
        ((0.2, 0.8, 0.8), 2, "holds"),
        ((0.5, 0.5, 0.5), 0, "unclear"),
    ],
)
def test_dominance_follows_the_planted_truth(first, least, verdict):
    pairs = {"a": (coins(*first), coins(0.5, 0.5, 0.5, seed=1))}
    assert statistics.dominates(pairs, least).verdict == verdict


def test_crossings_and_peaks_are_enclosed():
    flat = coins(0.5, 0.5, 0.5, 0.5, 0.5, seed=1)
    assert statistics.crossing(flat, coins(0.1, 0.3, 0.5, 0.7, 0.9))[1:] == (2, 4)
    assert statistics.crossing(flat, coins(0.1, 0.1, 0.1, 0.1, 0.1)).high == math.inf
    assert statistics.best_place(coins(0.1, 0.8, 0.8, 0.5))[1:] == (2, 3)


def test_the_paired_interval_covers_the_true_difference():
    draws = np.random.default_rng(0).random((300, 2, 30))
    found = [statistics.difference(first < 0.6, second < 0.4) for first, second in draws]
    assert np.mean([each.low <= 0.2 <= each.high for each in found]) >= 0.93
