"""Every command on real tables, with every file that it can write.

A run either gives its answer and all its files, or is refused in the way that its case expects.
"""

import re
import shlex
from pathlib import Path

import pandas as pd
import pytest
from matplotlib.layout_engine import ConstrainedLayoutEngine

import separability as sep
from separability.support import figures
from tests.cli.running import run
from tests.real_data.tables import CASES, SEVERAL_CLASSES

pytestmark = pytest.mark.slow


class Commands:
    """Runs commands on the table of one case."""

    def __init__(self, case, path):
        self.case, self.path = case, path

    def answer(self, command, flags, writes, reading=None):
        """What the command prints, or None where the case expects the refusal that it gave."""
        reading = self.case.flags if reading is None else reading
        outcome = run(*command.split(), self.path, *shlex.split(f"{reading} {flags}"))
        if refusal := self.case.refusals.get(command.split()[0]):
            assert outcome.status == 2, outcome.out
            (message,) = [line for line in outcome.err.splitlines() if line.startswith("error: ")]
            assert re.search(refusal, message), message
            assert [name for name in writes if Path(name).exists()] == []
            return None
        assert outcome.status == 0, outcome.err
        assert [name for name in writes if not Path(name).stat().st_size] == []
        assert not re.search(r"\bnan\b|np\.\w+\(|\bNone\b", outcome.out), outcome.out
        assert [n for n in writes if n.endswith(".csv") and pd.read_csv(n).columns.size < 2] == []
        return outcome.out

    def checked_verdict(self, certificate):
        outcome = run("check", certificate, self.path, "--json")
        assert outcome.status == 0, outcome.out + outcome.err
        return outcome.json["verdict"]


@pytest.fixture(params=CASES)
def commands(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    case = CASES[request.param]
    return Commands(case, case.path(request.param, request))


def in_folder(*names):
    return [f"out/{name}" for name in names]


def test_verify_check_and_export(commands):
    flags = "--certificate proof.json --csv rows.csv --plot plot.png"
    if answer := commands.answer("verify", flags, ["proof.json", "rows.csv", "plot.png"]):
        assert f" {commands.case.verdict}" in answer.splitlines()[0]
        assert commands.checked_verdict("proof.json") == commands.case.verdict
        exported = in_folder("rows.jsonl", "certificate.json", "check.py", "problem.lp")
        commands.answer("export proof.json", "--out out", exported, reading="")


def test_verify_after_a_network(commands):
    flags = "--width 12 --certificate proof.json --save-network network.json --plot plot.svg"
    if answer := commands.answer("verify", flags, ["proof.json", "network.json", "plot.svg"]):
        assert f" {commands.checked_verdict('proof.json')}" in answer.splitlines()[0]


def test_diagnose(commands):
    flags, files = "--certificate proof.json --csv terms.csv", ["proof.json", "terms.csv"]
    if commands.answer("diagnose", flags, files):
        is_complete = commands.checked_verdict("proof.json") == "complete"
        assert is_complete == (commands.case.verdict == "separable")
    if commands.case.model:
        answer = commands.answer("diagnose", flags, files, reading=commands.case.model)
        separation = commands.checked_verdict("proof.json").replace("none", "no")
        assert f"has {separation} separation" in answer


@pytest.mark.usefixtures("few_copies")
def test_probe(commands):
    flags = "--controls 3 --projections 3 --out out"
    if commands.answer("probe", flags, in_folder("layers.csv", "layers.png")):
        assert list(pd.read_csv("out/layers.csv").verdict) == [commands.case.verdict]


@pytest.fixture
def few_copies(request, monkeypatch):
    """Most tables get each figure only as a small PNG with plain margins, which is far quicker."""
    if request.node.callspec.params["commands"] not in ("rings", "extreme_units"):
        monkeypatch.setattr(figures, "FORMATS", (".png",))
        monkeypatch.setitem(figures._STYLE, "savefig.dpi", 40)
        monkeypatch.setattr(ConstrainedLayoutEngine, "execute", lambda self, figure: None)


@pytest.mark.usefixtures("few_copies")
def test_sweep(commands):
    has_two_classes = commands.case.refusals is not SEVERAL_CLASSES
    metrics = "accuracy,held_out,margin,hinge_loss" if has_two_classes else "accuracy,held_out"
    flags = f"--width 3,30 --trials 2 --metrics {metrics} --target 0.5 --jobs 1 --out out"
    files = in_folder("summary.csv", "trials.csv", "widths.csv", "figure.png", "index.html")
    if answer := commands.answer("sweep", flags, files):
        trials = pd.read_csv("out/trials.csv")
        assert len(trials) == 4
        assert set(trials.verdict) <= {"separable", "inseparable"}
        assert set(trials.held_out_accuracy.between(0, 1)) == {"no row held out" not in answer}
        if has_two_classes:
            assert trials.hinge_loss.between(0, 1).all()
            assert list(trials.hinge_loss == 0) == list(trials.verdict == "separable")


@pytest.mark.usefixtures("few_copies")
def test_theory(commands, monkeypatch):
    monkeypatch.setattr("theory.model_inputs.MAX_RAYS", 2000)  # rice would take half a minute
    flags = "--trials 3 --max-width 64 --effort 0.004 --jobs 1 --details --out out"
    tables = ("summary", "bounds", "curve", "margin_curve", "margins", "probabilities")
    files = in_folder(
        *(f"{name}.csv" for name in tables), *figures.figure_files("bounds", "curve"), "index.html"
    )
    if answer := commands.answer("theory", flags, files):
        assert "n ≥ log(N/η)/q" in answer
        has_margins = not pd.read_csv("out/margin_curve.csv").empty
        assert Path("out/margin_curve.png").exists() == has_margins
        assert "could not be drawn" not in Path("out/index.html").read_text(encoding="utf-8")


@pytest.mark.usefixtures("few_copies")
def test_construct(commands):
    files = in_folder("certificate.json", "network.json", "readout.json")
    if commands.answer("construct", "--lean --out out", files):
        assert commands.checked_verdict("out/certificate.json") == "separable"
        is_in_the_plane = sep.load_network("out/network.json").dimension == 2
        assert Path("out/hyperplanes.png").exists() == is_in_the_plane
