"""`--time-limit` is one deadline for the whole command."""

import os
import signal
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

import separability as sep
from separability.cli import batch
from separability.support import budget
from separability.tables import file_source
from tests.cli.running import run

pytestmark = pytest.mark.usefixtures("small_files")
COMMANDS = [("verify", "verdict"), ("diagnose", "separation")]


@pytest.fixture
def slow_reading(monkeypatch):
    """A clock that stands still, but moves on by 100 s whenever a file is read."""
    now, read = [0.0], file_source._read

    def slowly(*arguments, **options):
        now[0] += 100
        return read(*arguments, **options)

    monkeypatch.setattr(budget, "time", SimpleNamespace(monotonic=lambda: now[0]))
    monkeypatch.setattr(file_source, "_read", slowly)


@pytest.mark.usefixtures("slow_reading")
@pytest.mark.parametrize(("command", "key"), COMMANDS)
def test_reading_counts_and_files_share_the_limit(command, key):
    outcome = run(command, *["apart.csv"] * 3, "--time-limit", 150, "--json", "--csv", "r.csv")
    first, *late = outcome.objects
    assert outcome.status == 3
    assert first[key] in ("separable", "complete")
    assert [each[key] for each in late] == ["undecided"] * 2
    assert all("limit of 150 s" in each["reason"] for each in late)
    assert Path("r.csv").read_text().count("limit of 150 s") == 2


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes and alarms")
@pytest.mark.parametrize(("command", "key"), COMMANDS)
def test_input_that_never_comes_is_undecided(monkeypatch, command, key):
    monkeypatch.setattr(batch, "GRACE_SECONDS", 0.1)
    os.mkfifo("silent.csv")
    handler = signal.getsignal(signal.SIGALRM)
    outcome = run(command, "silent.csv", "--time-limit", 0.2, "--json")
    assert (outcome.status, outcome.json[key]) == (3, "undecided")
    assert signal.getsignal(signal.SIGALRM) is handler


@pytest.mark.usefixtures("slow_reading")
def test_a_file_leaves_time_for_those_that_wait():
    shared = batch.Clock(60, files=3)
    assert [shared.next_share() for _ in range(3)] == [1 / 3, 1 / 2, 1]
    assert batch.Clock(60, files=1000).next_share() == 1 / 60
    assert shared.writing().remaining == 60 + batch.GRACE_SECONDS


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs alarms")
@pytest.mark.parametrize("step", ["with_margin", "to_json", "certificate", "save_plot"])
def test_a_step_that_never_ends_is_stopped_and_the_verdict_stands(monkeypatch, step):
    run("verify", "apart.csv")  # so that no import counts against the limit
    monkeypatch.setattr(batch, "GRACE_SECONDS", 0.1)
    monkeypatch.setattr(sep.Result, step, lambda *_: time.sleep(60))
    outputs = "--json", "--certificate", "c.json", "--plot", "p.svg", "--csv", "r.csv"
    outcome = run("verify", "apart.csv", "--time-limit", 0.5, *outputs)
    assert outcome.json["verdict"] == "separable"
    assert "limit of 0.5 s" in outcome.err
    assert not Path("p.svg").exists()
    assert "separable" in Path("r.csv").read_text()
